"""A query's answer: a ranking of the segments or of the text, joined with the catalog's rows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NotRequired

import numpy as np
import sqlalchemy as sql
from typing_extensions import TypedDict

from detector.common.arrays import Array
from detector.common.errors import NotFoundError, NotReadyError, TextualityError
from indexer.catalog import schema
from indexer.catalog.queries import numbers, within
from indexer.catalog.schema import files, images, results
from indexer.segments import ranking
from indexer.segments.ranking import Filter, Ranking
from indexer.segments.snapshot import Snapshot
from indexer.sources import locations, parts
from indexer.text import search as text_search

MAX_ID = 2**32 - 1


class ReadLine(TypedDict):
    polygon: list[list[float]]
    score: float
    text: str


class Hit(TypedDict):
    id: int
    uri: str
    page: int
    score: float
    textuality: float
    text_area: float
    width: int
    height: int
    key: NotRequired[str]
    lines: NotRequired[list[ReadLine]]


@dataclass(frozen=True)
class Query:
    limit: int = 20
    """0 for all."""
    offset: int = 0
    textuality: float = 0.0
    max_textuality: float = 1.0
    max_text_area: float = 1.0
    words: int | None = None
    like: int | None = None
    text: str | None = None
    folder: str | None = None

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.words, self.like, self.text)) > 1:
            raise TextualityError("Rank by one of words, like and text, not by several.")
        if not all(0 <= x <= 1 for x in (self.textuality, self.max_textuality, self.max_text_area)):
            raise TextualityError("Textuality and text area are from 0 to 1.")
        if min(self.limit, self.offset) < 0 or (self.words is not None and self.words < 1):
            raise TextualityError("Limit and offset cannot be negative, and words is at least 1.")


class Answer(NamedTuple):
    total: int
    hits: Iterator[Hit]


def answer(connection: sql.Connection, snapshot: Snapshot, query: Query) -> Answer:
    """The hits come from the catalog as they are taken, so the connection must stay open."""
    matches = None
    if query.text is not None:
        if not connection.scalar(
            sql.select(schema.stages.c.name).where(schema.stages.c.name == "read")
        ):
            raise NotReadyError("This index was never read: run `textuality index --read` first.")
        matches = text_search.find(connection, query.text)
    total, keys = rank(connection, snapshot, query, matches)
    page = keys[query.offset :][: query.limit or None]
    return Answer(total, _hits(connection, snapshot, page, matches))


def rank(
    connection: sql.Connection,
    snapshot: Snapshot,
    query: Query,
    matches: text_search.Matches | None = None,
) -> Ranking:
    low, high = ranking.score_range(snapshot.word_table, query.textuality, query.max_textuality)
    filters = place_filters(connection, snapshot, query.folder)
    if query.max_text_area < 1:
        filters.append(lambda table: table["text_area"] <= np.float32(query.max_text_area))
    if not (query.words or query.like is not None or matches):
        key = "textuality", query.folder, query.max_text_area
        keys = snapshot.remembered(key, lambda: ranking.by_textuality(snapshot, _all(filters)))
        return Ranking(len(keys := ranking.between(keys, low, high)), keys)
    if query.textuality > 0 or query.max_textuality < 1:
        filters.append(lambda table: (table["score"] >= low) & (table["score"] < high))
    top = query.offset + (query.limit or max(1, snapshot.size))
    if matches:
        return ranking.by_grades(snapshot, matches.images, matches.scores, _all(filters))
    if query.words:
        return ranking.by_words(snapshot, query.words, top, _all(filters))
    assert query.like is not None
    return ranking.by_likeness(snapshot, max(0, min(query.like, MAX_ID)), top, _all(filters))


def place_filters(
    connection: sql.Connection, snapshot: Snapshot, folder: str | None
) -> list[Filter]:
    if folder is None:
        return []

    def members() -> Array:
        ids = numbers(connection, sql.select(images.c.id).join(files).where(within(location)))
        if not len(ids):
            raise NotFoundError(f"The index holds nothing from {folder}.")
        inside = np.zeros(ids.max() + 2, bool)
        inside[ids] = True
        return inside

    location = locations.locate(folder)
    inside = snapshot.remembered(("folder", location), members)
    return [lambda table: inside.take(table["id"], mode="clip")]


def _all(filters: list[Filter]) -> Filter | None:
    return (
        (lambda table: np.logical_and.reduce([test(table) for test in filters]))
        if filters
        else None
    )


_ROWS = (
    sql.select(
        *images.c["id", "member", "page", "score", "text_area", "width", "height"], files.c.location
    )
    .join(files)
    .where(images.c.id.in_(sql.bindparam("ids", expanding=True)))
)


def hits_by_id(connection: sql.Connection, snapshot: Snapshot, ids: list[int]) -> dict[int, Hit]:
    rows: Sequence[Any] = connection.execute(_ROWS, {"ids": ids}).all()
    chances = snapshot.word_table.textuality(np.array([row[3] for row in rows])).tolist()
    hits = {}
    for (image, member, page, score, area, width, height, location), chance in zip(
        rows, chances, strict=True
    ):
        hits[image] = Hit(
            id=image,
            uri=parts.uri(location, member),
            page=page,
            score=score,
            textuality=chance,
            text_area=area,
            width=width,
            height=height,
        )
        if key := parts.sample_key(location, member):
            hits[image]["key"] = key
    return hits


def _hits(
    connection: sql.Connection, snapshot: Snapshot, keys: Array, matches: text_search.Matches | None
) -> Iterator[Hit]:
    for start in range(0, len(keys), 2000):
        scores, ids = (column.tolist() for column in ranking.unpack(keys[start : start + 2000]))
        hits = hits_by_id(connection, snapshot, ids)
        if matches:
            stored = sql.select(results.c.image_id, results.c.data)
            for image, data in connection.execute(
                stored.where(results.c.stage == "read", results.c.image_id.in_(ids))
            ):
                lines = json.loads(data)
                hits[image]["lines"] = [_read_line(lines[place]) for place in matches.places(image)]
        for image, score in zip(ids, scores, strict=True):
            hits[image]["score"] = score
            yield hits[image]


def _read_line(line: dict[str, Any]) -> ReadLine:
    return ReadLine(polygon=line["polygon"], score=line["score"], text=line["text"])
