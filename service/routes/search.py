"""Ranking and text search."""

from pathlib import Path
from typing import Annotated, Any, NotRequired

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, BeforeValidator, Field
from typing_extensions import TypedDict

from detector.common.errors import TooLargeError
from indexer import query
from indexer.hits import MAX_ID, Hit
from indexer.output.annotations import annotation_page, annotations, target_by
from indexer.output.answers import write_answer
from indexer.output.formats import Format
from indexer.search import Answer
from indexer.text.scripts import ScriptName
from service import downloads
from service.context import Context, Shared

MAX_LIMIT = 10_000
router = APIRouter(tags=["search"])

Folder = Annotated[
    str | None,
    Field(max_length=2600, pattern=r"^[^\x00]+$", description="Only this source or folder."),
]
Canvas = Annotated[
    str | None, Field(max_length=500, description="With {id}, {name}, {stem} or {page}.")
]
# A form sends its empty fields too.
_OR_NONE = BeforeValidator(lambda given: given or None)
Words = Annotated[str | None, _OR_NONE]


def _terms(given: Any) -> Any:
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        return given
    return "\n".join(texts).splitlines() or None


class Options(BaseModel):
    textuality: Annotated[float, Field(ge=0, le=1), BeforeValidator(lambda given: given or 0)] = (
        Field(0, description="The least probability of text. Without a value, no minimum.")
    )
    max_textuality: float = Field(1, ge=0, le=1)
    max_text_area: float = Field(1, ge=0, le=1)
    limit: int = Field(50, ge=1, le=MAX_LIMIT, description="With keywords, for each of them.")
    offset: int = Field(0, ge=0, le=MAX_ID)
    order: query.Order = Field("most", description="The most or the least textual first.")
    words: int | None = Field(
        None, ge=1, description="Rank by this many of the most textual words."
    )
    like: int | None = Field(None, description="Rank by likeness to this image's text.")
    verify: int = Field(
        query.VERIFIED, description="How many images `like` looks at again, without read text."
    )
    q: str | None = Field(
        None, max_length=query.MAX_QUERY_LENGTH, description='Words or a "phrase" that it shows.'
    )
    exact: bool = Field(False, description="Allow no near match.")
    regex: Words = Field(None, description="A regular expression, in RE2's syntax.")
    keywords: Annotated[list[str] | None, BeforeValidator(_terms)] = Field(
        None, description="Queries, each with its own hits: several, or one to a line."
    )
    folder: Folder = None
    after: Words = Field(None, description="Taken on this date or later.")
    before: Words = Field(None, description="Taken before this date.")
    script: Annotated[ScriptName | None, _OR_NONE] = None
    fold_copies: bool = Field(False, description="One hit for a file's copies.")
    with_lines: bool = Field(False, description="Add all stored lines.")

    def as_query(self) -> query.Query:
        given = self.model_dump(include=set(Options.model_fields) - {"q"})
        return query.Query.of(self.q or None, **given)


class AnnotationOptions(Options):
    canvas: Canvas = None


class DownloadOptions(AnnotationOptions):
    format: Format = Format.CSV
    limit: int = Field(0, ge=0, le=MAX_ID, description="0 for all.")


class Results(TypedDict):
    total: int
    pending: int
    """The images that this query could not look into yet: 0 when the answer is complete."""
    hits: list[Hit]
    terms: NotRequired[dict[str, int]]
    """How many images hold each keyword."""


def _results(context: Context, options: Options) -> Results:
    with context.store.reading() as (connection, snapshot):
        answer = Answer(connection, snapshot, options.as_query(), context.workers)
        if answer.count > MAX_LIMIT:
            raise TooLargeError(
                f"An answer holds {MAX_LIMIT:,} hits at most: lower the limit, or download them."
            )
        results = Results(total=answer.total, pending=answer.pending, hits=list(answer.hits))
    if answer.terms:
        results["terms"] = answer.terms
    return results


async def _search(context: Context, options: Options) -> Results:
    run = run_in_threadpool if options.like is None else context.light.run
    return await run(_results, context, options)


@router.get("/search")
async def search_images(context: Shared, options: Annotated[Options, Query()]) -> Results:
    """Every indexed image, the most textual first; or those that show some text."""
    return await _search(context, options)


@router.post("/search")
async def search_by_body(context: Shared, options: Options) -> Results:
    """The same with the options as JSON, for a long list of keywords."""
    return await _search(context, options)


def _download(context: Context, options: DownloadOptions) -> Response:
    asked, kind, headers = options.as_query(), options.format, {}

    def write(path: Path) -> None:
        with context.store.reading() as (connection, snapshot):
            answer = write_answer(
                connection, snapshot, asked, kind, path, options.canvas, context.workers
            )
        headers["Textuality-Total"] = str(answer.total)
        headers["Textuality-Pending"] = str(answer.pending)

    response = downloads.download(f"search{kind.suffix}", write)
    response.headers.update(headers)
    return response


@router.get("/search/download", response_class=Response)
async def download(context: Shared, options: Annotated[DownloadOptions, Query()]) -> Response:
    """All the hits of a search as a file. `html` is a report; PAGE and ALTO come in a zip."""
    return await context.heavy.run(_download, context, options)


@router.post("/search/download", response_class=Response)
async def download_by_body(context: Shared, options: DownloadOptions) -> Response:
    """The same with the options as JSON."""
    return await context.heavy.run(_download, context, options)


@router.get("/annotations")
def annotate(
    context: Shared, request: Request, options: Annotated[AnnotationOptions, Query()]
) -> dict[str, Any]:
    """A search's hits as a page of W3C Web Annotations."""
    target = target_by(options.canvas or f"{request.base_url}images/{{id}}/file")
    results = _results(context, options)
    items = list(annotations(results["hits"], target))
    return annotation_page(str(request.url)) | {"pending": results["pending"], "items": items}
