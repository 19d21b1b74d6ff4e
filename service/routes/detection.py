"""Text lines, of an upload or of an indexed image."""

import base64
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from detector import results
from detector.results import Detection, Method
from indexer.output import columns
from indexer.output.formats import Format
from indexer.output.pages import PageNames
from indexer.output.writing import write_rows
from indexer.records import Record, record
from indexer.text.stored import stored_lines
from service import uploads
from service.context import Context, Shared
from service.downloads import download
from service.pixels import Thumbnail
from service.routes.images import uploaded
from service.subjects import Subject

router = APIRouter(tags=["detect"])


class DetectOptions(BaseModel):
    method: Method = Method.BEST
    read: bool = Field(False, description="Add each line's text.")
    explain: bool = Field(False, description="Add the textual words and their point estimates.")
    thorough: bool = Field(False, description="Look everywhere at full size, however slow.")

    def request(self) -> results.Request:
        return results.Request(self.method, self.read, self.explain, self.thorough)


class LinesOptions(DetectOptions):
    format: Literal["text", "page", "page2013", "alto"] | None = Field(
        None, description="Download the lines as such a file."
    )


class UploadOptions(DetectOptions):
    page: int = Field(1, ge=1)
    preview: bool = Field(False, description="Add the page as a JPEG data URL.")


@router.post("/detect", response_model=Detection, openapi_extra=uploads.BODY)
async def detect(
    context: Shared, request: Request, options: Annotated[UploadOptions, Query()]
) -> JSONResponse:
    """The text lines of the image in the body, in reading order."""
    image, options = await uploads.upload(request, context.max_upload, options)
    detection = await context.heavy.run(context.detect, options.request(), image, options.page)
    row = detection.at("upload", options.page).row()
    if options.preview:
        pixels = await context.heavy.run(context.task, Thumbnail(2400), image, options.page)
        row["preview"] = "data:image/jpeg;base64," + base64.b64encode(pixels).decode()
    return JSONResponse(row)


def _stored(context: Context, image: int, options: DetectOptions) -> tuple[Record, Any]:
    """Returns an image's record, and its stored lines if they answer `options`, or else None."""
    with context.store.reading() as (connection, snapshot):
        found = record(connection, snapshot, image)
        stored = stored_lines(connection, [image]).get(image)
    other_work = options.method != Method.BEST or options.explain or options.thorough
    never_read = any(line.get("unread") is None for line in stored or [])
    return found, None if other_work or (options.read and never_read) else stored


async def _lines_answer(row: dict[str, Any], options: LinesOptions) -> Response:
    if options.format is None:
        return JSONResponse(row)
    kind, own = Format(options.format), columns.detection(options.request())
    name = PageNames(".txt" if kind == Format.TEXT else ".xml").of(row["uri"], row["page"])
    return await anyio.to_thread.run_sync(
        download, name, lambda path: write_rows([row], own, kind, path)
    )


@router.get("/images/{image}/lines", response_model=Detection)
async def lines(context: Shared, image: int, options: Annotated[LinesOptions, Query()]) -> Response:
    """The text lines of an indexed image: those that the index has, or else found now."""
    (hit, part), stored = await anyio.to_thread.run_sync(_stored, context, image, options)
    if stored is None:
        detection = await context.heavy.run(context.detect, options.request(), part, part.page)
        row = detection.at(hit["uri"], part.page).row()
    else:
        page = hit["uri"], hit["page"], hit["width"], hit["height"], hit["textuality"]
        row = Detection(*page, []).row() | {"lines": stored}
    return await _lines_answer(row | {"stored": stored is not None}, options)


@router.get("/uploads/{upload}/{page}/lines", response_model=Detection)
async def upload_lines(
    context: Shared,
    subject: Annotated[Subject, Depends(uploaded)],
    options: Annotated[LinesOptions, Query()],
) -> Response:
    """The text lines of a page of a held upload."""
    source, page = subject.source, subject.page
    detection = await context.heavy.run(context.detect, options.request(), source, page)
    return await _lines_answer(detection.at("upload", page).row(), options)
