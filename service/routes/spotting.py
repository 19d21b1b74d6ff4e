"""Word spotting, by example and by string, and verdicts on its hits."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from detector.common.errors import TextualityError
from indexer.output.formats import Format
from indexer.query import MAX_QUERY_LENGTH
from service import uploads
from service.context import Shared
from service.downloads import rows_download
from service.routes.images import BOX
from service.routes.search import Folder
from spotter import rows
from spotter.rows import Box, Judgement, Spot, SpotList, SpotOptions, Verdict

router = APIRouter(tags=["spot"])
Word = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]


class CropOptions(BaseModel):
    limit: int = Field(50, ge=1, le=rows.MAX_LIMIT)
    offset: int = Field(0, ge=0, lt=rows.MAX_LIMIT)
    folder: Folder = None
    accepted: bool = Field(False, description="Only accepted hits.")
    format: Literal["csv", "jsonl", "annotations"] | None = Field(None, description="As a file.")
    canvas: str | None = Field(None, max_length=2000, description="For annotations: a template.")


class WordOptions(CropOptions):
    q: list[Word] = Field([], description="A word or phrase. Repeat it for several.")
    together: bool = Field(False, description="Only pages with all the words.")
    printed: bool = Field(False, description="Also what `--read` has read of the words.")
    image: int | None = Field(None, description="An indexed page, with `box`.")
    box: str | None = Field(None, pattern=BOX, description="x1,y1,x2,y2 round the word.")


class SpotAnswer(BaseModel):
    hits: list[Spot]
    pending: int = Field(description="Images that this query could not look into yet.")
    likely: float = Field(
        default=rows.LIKELY, description="A hit that scores less is probably wrong."
    )
    query: str


class GivenVerdict(BaseModel):
    query: Word
    id: int
    box: Box
    verdict: Verdict | None


def _answer(
    request: Request, options: CropOptions, search: Callable[[SpotOptions], SpotList]
) -> SpotAnswer | Response:
    spots = search(SpotOptions(**options.model_dump(include=set(SpotOptions.__dataclass_fields__))))
    if options.format is None:
        return SpotAnswer(hits=spots, pending=spots.pending, query=spots.query)
    listed = [{"canvas": f"{request.base_url}images/{spot['id']}/file", **spot} for spot in spots]
    kind = Format(options.format)
    response = rows_download(
        "spots",
        spots if kind != Format.ANNOTATIONS else listed,
        rows.SPOT_COLUMNS,
        kind,
        options.canvas,
    )
    response.headers["Textuality-Pending"] = str(spots.pending)
    return response


@router.get("/spot", response_model=SpotAnswer)
async def spot_word(
    context: Shared, request: Request, options: Annotated[WordOptions, Query()]
) -> SpotAnswer | Response:
    """Where typed words, or the word in a box of an indexed page, are written."""

    def search(own: SpotOptions) -> SpotList:
        if options.q and options.box is None:
            return context.finder.by_strings(options.q, own)
        if not options.q and options.box and options.image is not None:
            return context.finder.by_box(options.image, rows.parse_box(options.box), own)
        raise TextualityError("Give q, or image with box, or POST a crop.")

    return await context.heavy.run(_answer, request, options, search)


@router.post("/spot", response_model=SpotAnswer, openapi_extra=uploads.BODY)
async def spot_crop(
    context: Shared, request: Request, options: Annotated[CropOptions, Query()]
) -> SpotAnswer | Response:
    """Where the word that the uploaded crop shows is written."""
    crop, options = await uploads.upload(request, context.max_upload, options)
    return await context.heavy.run(
        _answer, request, options, lambda own: context.finder.by_example(crop, own)
    )


@router.put("/spot/verdicts", status_code=204)
def judge(context: Shared, given: GivenVerdict) -> None:
    """Accepts or rejects a hit, which reorders its query's others. A null takes that back."""
    context.finder.judge(given.query, given.id, given.box, given.verdict)


@router.get("/spot/verdicts", response_model=list[Judgement])
def verdicts(
    context: Shared, format: Literal["csv", "jsonl"] | None = None
) -> list[Judgement] | Response:
    """All the verdicts. As CSV, they are annotations for `train spotter`."""
    found = context.finder.judgements()
    return (
        rows_download("verdicts", found, rows.VERDICT_COLUMNS, Format(format)) if format else found
    )
