"""Text lines, of an upload or of an indexed image."""

import base64
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from detector import results
from detector.results import Detection, Method
from indexer.tasks import Thumbnail
from service import uploads
from service.context import Shared

router = APIRouter(tags=["detect"])


class Options(BaseModel):
    method: Method = Method.BEST
    read: bool = Field(False, description="Add each line's text.")
    explain: bool = Field(False, description="Add the textual words and their point estimates.")

    def request(self) -> results.Request:
        return results.Request(self.method, self.read, self.explain)


class UploadOptions(Options):
    page: int = Field(1, ge=1)
    preview: bool = Field(False, description="Add the page as a JPEG data URL.")


@router.post("/detect", response_model=Detection, openapi_extra=uploads.BODY)
async def detect(
    context: Shared, request: Request, options: Annotated[UploadOptions, Query()]
) -> JSONResponse:
    """The text lines of the image in the body, in reading order."""
    async with context.heavy.place():
        image, options = await uploads.upload(request, context.max_upload, options)
        detection = await context.heavy.run(context.detect, options.request(), image, options.page)
        row = detection.at("upload", options.page).row()
        if options.preview:
            pixels = await context.heavy.run(context.task, Thumbnail(2400), image, options.page)
            row["preview"] = "data:image/jpeg;base64," + base64.b64encode(pixels).decode()
    return JSONResponse(row)


@router.get("/images/{image}/lines", response_model=Detection)
async def lines(context: Shared, image: int, options: Annotated[Options, Query()]) -> JSONResponse:
    """The text lines of an indexed image."""
    async with context.heavy.place():
        hit, part = await context.heavy.run(context.record, image)
        detection = await context.heavy.run(context.detect, options.request(), part, part.page)
    return JSONResponse(detection.at(hit["uri"], part.page).row())
