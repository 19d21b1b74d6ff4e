"""Ranking and text search."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, BeforeValidator, Field

from indexer import search
from indexer.output.annotations import annotation_page, annotations, target_by
from indexer.search import MAX_ID, Hit
from indexer.text.search import MAX_QUERY_LENGTH
from service.context import Context, Shared

MAX_LIMIT = 10_000
router = APIRouter(tags=["search"])

Folder = Annotated[
    str | None,
    Field(max_length=2600, pattern=r"^[^\x00]+$", description="Only this source or folder."),
]


class Options(BaseModel):
    textuality: Annotated[float, Field(ge=0, le=1), BeforeValidator(lambda given: given or 0)] = (
        Field(0, description="The least probability of text. Without a value, no minimum.")
    )
    max_textuality: float = Field(1, ge=0, le=1)
    max_text_area: float = Field(1, ge=0, le=1)
    limit: int = Field(50, ge=1, le=MAX_LIMIT)
    offset: int = Field(0, ge=0, le=MAX_ID)
    words: int | None = Field(
        None, ge=1, description="Rank by this many of the most textual words."
    )
    like: int | None = Field(None, description="Rank by likeness to this image's text.")
    q: str | None = Field(
        None, max_length=MAX_QUERY_LENGTH, description="Words that the image shows."
    )
    folder: Folder = None


class AnnotationOptions(Options):
    canvas: str | None = Field(
        None, max_length=500, description="With {id}, {name}, {stem} or {page}."
    )


class Results(BaseModel):
    total: int
    hits: list[Hit]


def _results(context: Context, options: Options) -> Results:
    query = search.Query(**options.model_dump(exclude={"q", "canvas"}), text=options.q or None)
    with context.store.reading() as (connection, snapshot):
        total, hits = search.answer(connection, snapshot, query)
        return Results.model_construct(total=total, hits=list(hits))


@router.get("/search")
def search_images(context: Shared, options: Annotated[Options, Query()]) -> Results:
    """Every indexed image, the most textual first."""
    return _results(context, options)


@router.get("/annotations")
def annotate(
    context: Shared, request: Request, options: Annotated[AnnotationOptions, Query()]
) -> dict[str, Any]:
    """A search's hits as a page of W3C Web Annotations."""
    target = target_by(options.canvas or f"{request.base_url}images/{{id}}/file")
    items = list(annotations(_results(context, options).hits, target))
    return annotation_page(str(request.url)) | {"items": items}
