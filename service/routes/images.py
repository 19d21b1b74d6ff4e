"""Indexed images by id, and held uploads: no route opens a path or URL that a client names."""

import hashlib
import io
import posixpath
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sql
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from pydantic import BaseModel
from typing_extensions import TypedDict

from detector.common.errors import ImageError
from detector.common.urls import redacted
from detector.decoding.formats import HEAD_BYTES, media_type
from indexer import records
from indexer.catalog.schema import images
from indexer.search import Hit
from indexer.sources import parts
from service import pixels, uploads
from service.context import Context, Shared
from service.downloads import disposition
from service.pixels import Cut, PageOutline, Thumbnail, Tiles
from service.subjects import Subject
from spotter.rows import parse_box

router = APIRouter(tags=["images"])
BOX = r"^[0-9]{1,7}(,[0-9]{1,7}){3}$"
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}
_PRIVATE = {"Cache-Control": "private, no-cache"}
LongSide = Annotated[int, Query(ge=16, le=4096, description="The longer side, at most.")]
Count = Annotated[int, InPath(ge=0)]


class HeldUpload(TypedDict):
    id: str
    pages: list[PageOutline]


def indexed(context: Shared, image: int) -> Subject:
    hit, part = context.record(image)
    return Subject(part, part.page, hit["width"], hit["height"], repr(part))


async def uploaded(context: Shared, upload: str, page: int) -> Subject:
    return context.held.subject(upload, page)


@router.get("/images/{image}")
def record(context: Shared, image: int) -> Hit:
    return context.record(image).hit


@router.get("/images/{image}/pages")
def pages(context: Shared, image: int) -> list[PageOutline]:
    """Every page or frame that the index has of this image's document, failed ones too."""
    own = images.alias()
    same_document = (own.c.file_id == images.c.file_id) & (own.c.member == images.c.member)
    query = (
        sql.select(*images.c["page", "id", "width", "height", "error"])
        .join(own, same_document)
        .where(own.c.id == image)
        .order_by(images.c.page)
    )
    with context.store.reading() as (connection, snapshot):
        records.record(connection, snapshot, image)
        rows: list[Any] = [
            {name: value for name, value in row.items() if value is not None}
            for row in connection.execute(query).mappings()
        ]
    return rows


def _original(context: Context, image: int) -> Response:
    part = context.record(image).part
    content = parts.content(part)
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        # The path may hold something else by now, and a suffix may lie.
        if not (kind := media_type(file.read(HEAD_BYTES))):
            raise ImageError("the file is no longer an image of a supported format")
    name = posixpath.basename(part.member or redacted(part.location))
    headers = _PRIVATE | disposition("inline", name)
    if isinstance(content, Path):
        return FileResponse(content, headers=headers, media_type=kind)
    return Response(content, headers=headers, media_type=kind)


@router.get(
    "/images/{image}/file", response_class=Response, responses={200: {"content": {"*/*": {}}}}
)
async def file(context: Shared, image: int) -> Response:
    """The file as it is stored."""
    return await context.light.run(_original, context, image)


@router.post("/uploads", openapi_extra=uploads.BODY)
async def hold(context: Shared, request: Request) -> HeldUpload:
    """Lists the pages of the file in the body, and holds it in memory for the routes below."""
    content, _ = await uploads.upload(request, context.max_upload, _NoOptions())
    found = await context.heavy.run(context.workers.call, pixels.outline, content)
    return HeldUpload(id=context.held.hold(content, found), pages=found)


class _NoOptions(BaseModel):
    pass


async def _jpeg(request: Request, key: object, make: Callable[[], Awaitable[bytes]]) -> Response:
    tag = f'"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"'
    headers = _PRIVATE | {"ETag": tag}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(await make(), headers=headers, media_type="image/jpeg")


def _add_pixel_routes(prefix: str, find: Callable[..., Any]) -> None:
    @router.get(f"{prefix}/thumbnail", response_class=Response, responses=JPEG)
    async def thumbnail(
        context: Shared,
        request: Request,
        subject: Annotated[Subject, Depends(find)],
        size: LongSide = 320,
    ) -> Response:
        """The page as it is displayed, which is what all coordinates refer to."""
        task = Thumbnail(size)
        return await _jpeg(request, (subject.version, task), lambda: context.render(task, subject))

    @router.get(f"{prefix}/crop", response_class=Response, responses=JPEG)
    async def crop(
        context: Shared,
        request: Request,
        subject: Annotated[Subject, Depends(find)],
        box: Annotated[str, Query(pattern=BOX)],
        size: LongSide = 4096,
    ) -> Response:
        """A box of the page, such as a hit of word spotting."""
        task = Cut(parse_box(box), size)
        return await _jpeg(request, (subject.version, task), lambda: context.render(task, subject))

    @router.get(
        f"{prefix}/tiles/{{level}}/{{column}}/{{row}}", response_class=Response, responses=JPEG
    )
    async def tile(
        context: Shared,
        request: Request,
        subject: Annotated[Subject, Depends(find)],
        level: Count,
        column: Count,
        row: Count,
    ) -> Response:
        """512 x 512 pixels of the page halved `level` times; the level within 2,048 is whole."""
        key = level, column, row
        task = Tiles.holding(subject.width, subject.height, key)

        async def make() -> bytes:
            return (await context.render(task, subject))[key]

        return await _jpeg(request, (subject.version, key), make)


_add_pixel_routes("/images/{image}", indexed)
_add_pixel_routes("/uploads/{upload}/{page}", uploaded)
