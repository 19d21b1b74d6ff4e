"""Indexed images, by id alone: no route opens a path or URL that a client names."""

import hashlib
import posixpath
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import FileResponse

from indexer.search import Hit
from indexer.sources import parts
from indexer.tasks import Cut, Thumbnail
from service.context import Context, Shared
from spotter.rows import parse_box

router = APIRouter(prefix="/images/{image}", tags=["images"])
BOX = r"^[0-9]{1,7}(,[0-9]{1,7}){3}$"
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


@router.get("")
def record(context: Shared, image: int) -> Hit:
    return context.record(image).hit


def _original(context: Context, image: int) -> Response:
    from detector.decoding.document import open_document

    part = context.record(image).part
    # Opened first: the path may hold something else by now, and a suffix may lie.
    with open_document(content := parts.content(part)) as document:
        media_type = document.media_type
    name = quote(posixpath.basename(part.member or part.location), safe="")
    headers = {
        "Content-Disposition": f"inline; filename*=UTF-8''{name}",
        "Cache-Control": "private, no-cache",
    }
    if isinstance(content, Path):
        return FileResponse(content, headers=headers, media_type=media_type)
    return Response(content, headers=headers, media_type=media_type)


@router.get("/file", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def file(context: Shared, image: int) -> Response:
    """The file as it is stored."""
    async with context.light.place():
        return await context.light.run(_original, context, image)


@router.get("/thumbnail", response_class=Response, responses=JPEG)
async def thumbnail(
    context: Shared,
    image: int,
    size: Annotated[int, Query(ge=16, le=4096, description="The longer side, at most.")] = 320,
    if_none_match: Annotated[str | None, Header(include_in_schema=False)] = None,
) -> Response:
    """The page as it is displayed, which is what all coordinates refer to."""
    async with context.light.place():
        _, part = await context.light.run(context.record, image)
        tag = f'"{hashlib.sha256(repr((part, size)).encode()).hexdigest()[:24]}"'
        headers = {"ETag": tag, "Cache-Control": "private, no-cache"}
        if if_none_match == tag:
            return Response(status_code=304, headers=headers)
        pixels = await context.light.run(context.task, Thumbnail(size), part, part.page)
    return Response(pixels, headers=headers, media_type="image/jpeg")


@router.get("/crop", response_class=Response, responses=JPEG)
async def crop(context: Shared, image: int, box: Annotated[str, Query(pattern=BOX)]) -> Response:
    """A box of the page, such as a hit of word spotting."""
    async with context.light.place():
        _, part = await context.light.run(context.record, image)
        pixels = await context.light.run(context.task, Cut(parse_box(box)), part, part.page)
    return Response(pixels, media_type="image/jpeg")
