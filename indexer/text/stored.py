"""The lines that the catalog keeps of an image."""

import json
from collections.abc import Sequence
from typing import NotRequired

import sqlalchemy as sql
from typing_extensions import TypedDict

from indexer.catalog.queries import batches
from indexer.catalog.schema import queue, results

READ, OUTLINED = "read", "lines"
"""The stages that store lines: with their text, and without."""

Polygon = list[list[float]]


class StoredWord(TypedDict):
    start: int
    end: int
    polygon: Polygon


class MatchedSpan(TypedDict):
    """`text[start:end]` of a line, in code points, and its four corners in the image."""

    start: int
    end: int
    near: bool
    polygon: Polygon


class StoredLine(TypedDict):
    polygon: Polygon
    score: float
    text: NotRequired[str | None]
    unread: NotRequired[bool | None]
    script: NotRequired[str | None]
    confidence: NotRequired[float | None]
    outline: NotRequired[Polygon | None]
    words: NotRequired[list[StoredWord] | None]
    matches: NotRequired[list[MatchedSpan]]


_STORED = sql.select(results.c.image_id, results.c.stage, results.c.data).where(
    results.c.image_id.in_(sql.bindparam("ids", expanding=True)),
    results.c.stage.in_([READ, OUTLINED]),
    results.c.data.is_not(None),
)


def stored_lines(connection: sql.Connection, ids: Sequence[int]) -> dict[int, list[StoredLine]]:
    """Returns each image's lines in reading order: those that were read, or else its outlines.

    An image with nothing stored is left out.
    """
    found: dict[int, list[StoredLine]] = {}
    for batch in batches(ids, 2000):
        for image, stage, data in connection.execute(_STORED, {"ids": batch}):
            if stage == READ or image not in found:
                found[image] = json.loads(data)
    return found


def page_text(lines: Sequence[StoredLine]) -> str:
    """Returns the lines parted by line feeds. One that was not read is empty."""
    return "\n".join([(line.get("text") or "").replace("\n", " ") for line in lines])


def reading_errors(
    connection: sql.Connection, ids: Sequence[int], stage: str
) -> list[tuple[int, str]]:
    """Returns those of some images that a stage failed on or has yet to do, each with the cause."""
    failed = sql.select(results.c.image_id, results.c.error).where(
        results.c.image_id.in_(ids), results.c.stage == stage, results.c.error.is_not(None)
    )
    waiting = sql.select(queue.c.image_id, sql.literal(f"awaits --{stage}")).where(
        queue.c.image_id.in_(ids), queue.c.stage == stage
    )
    return [(image, str(cause)) for image, cause in connection.execute(waiting.union_all(failed))]
