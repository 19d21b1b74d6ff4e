"""Word spotting, by example and by string."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from detector.common.errors import TextualityError
from indexer.text.search import MAX_QUERY_LENGTH
from service import uploads
from service.context import Context, Shared
from service.routes.images import BOX
from service.routes.search import Folder
from spotter.rows import MAX_LIMIT, Spot, parse_box

router = APIRouter(tags=["spot"])


class Options(BaseModel):
    limit: int = Field(50, ge=1, le=MAX_LIMIT)
    folder: Folder = None


class WordOptions(Options):
    q: str | None = Field(None, max_length=MAX_QUERY_LENGTH, description="The word.")
    image: int | None = Field(None, description="An indexed page, with `box`.")
    box: str | None = Field(None, pattern=BOX, description="x1,y1,x2,y2 round the word.")


class Spots(BaseModel):
    hits: list[Spot]


def _by_word(context: Context, options: WordOptions) -> list[Spot]:
    if options.q is not None and options.box is None:
        return context.finder.by_string(options.q, options.limit, options.folder)
    if options.q is None and options.box and options.image is not None:
        return context.finder.by_box(
            options.image, parse_box(options.box), options.limit, options.folder
        )
    raise TextualityError("Give q, or image with box, or POST a crop.")


@router.get("/spot")
async def spot_word(context: Shared, options: Annotated[WordOptions, Query()]) -> Spots:
    """Where a typed word, or the word in a box of an indexed page, is written."""
    async with context.heavy.place():
        return Spots(hits=await context.heavy.run(_by_word, context, options))


@router.post("/spot", openapi_extra=uploads.BODY)
async def spot_crop(
    context: Shared, request: Request, options: Annotated[Options, Query()]
) -> Spots:
    """Where the word that the uploaded crop shows is written."""
    async with context.heavy.place():
        crop, options = await uploads.upload(request, context.max_upload, options)
        return Spots(
            hits=await context.heavy.run(
                lambda: context.finder.by_example(crop, options.limit, options.folder)
            )
        )
