"""Keeps the text segments up to date with the lines that the catalog stores.

The segments hold nothing that the catalog lacks, so a lost one is simply built again.
"""

import itertools
import json
import math
import uuid
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.queries import insert_rows, numbers
from indexer.catalog.schema import images, results
from indexer.disk import sync_folder, write_whole
from indexer.text.schema import text_segments, texts
from indexer.text.scripts import UNREAD_BIT, script_bits
from indexer.text.segment import PageText, TextSegment, serialised
from indexer.text.stored import READ, StoredLine, page_text

FOLDER = "text-segments"
CAPACITY = 2**24
"""A segment is full at this size: its characters, and `_PAGE_SIZE` more for each page."""
_PAGE_SIZE = 32
_MOST_DEAD_SHARE = 0.25
_LARGE_TEXT = 0.08
"""A line this high, as a share of its image's side, has the full weight."""
_FETCHED_AT_ONCE = 500

# As a join, SQLite would go through all the stage's results for each few pages.
_LINES = sql.select(results.c.data).where(
    results.c.image_id == images.c.id, results.c.stage == READ
)
_PAGES = (
    sql.select(texts.c.number, *images.c["id", "width", "height"], _LINES.scalar_subquery())
    .join_from(texts, images)
    .where(texts.c.number.between(sql.bindparam("first"), sql.bindparam("last")))
    .order_by(texts.c.number)
)
_OUTDATED = (
    texts.update()
    .where(texts.c.image_id.in_(sql.bindparam("ids", expanding=True)))
    .values(image_id=None)
)


class Extent(NamedTuple):
    """A row of `text_segments`."""

    name: str
    first: int
    last: int
    documents: int
    size: int


def reindex(connection: sql.Connection, *ids: int) -> None:
    """Has some images' text in the index replaced, at the next `update`, by their stored lines."""
    connection.execute(_OUTDATED, {"ids": ids})
    connection.execute(texts.insert(), [{"image_id": image} for image in ids])


def extents(connection: sql.Connection) -> list[Extent]:
    """Returns the segments in order, and last, without a name, the texts that none has yet."""
    rows = connection.execute(text_segments.select().order_by(text_segments.c.first))
    written = [Extent(*row) for row in rows]
    covered = written[-1].last if written else 0
    newest = connection.scalar(sql.select(sql.func.max(texts.c.number))) or 0
    return [*written, Extent("", covered + 1, newest, 0, 0)] if newest > covered else written


def dead_numbers(connection: sql.Connection) -> Array:
    """Returns the numbers of the texts that were deleted or replaced, ascending."""
    return np.sort(
        numbers(connection, sql.select(texts.c.number).where(texts.c.image_id.is_(None)))
    )


def update(connection: sql.Connection, index: Path, lost: Container[Path] = ()) -> None:
    """Writes segments for new texts, and anew those that are small, wasteful or `lost`.

    The files are on disk on return, and count once the caller commits.
    """
    todo, dead = extents(connection), dead_numbers(connection)
    if todo and not todo[-1].name:
        groups = page_groups(connection, new := todo.pop())
        size, older = sum(map(_size, first := next(groups, []))), new._replace(last=new.first - 1)
        # Each segment stays over twice the size of the next, so there are few small ones.
        while todo and todo[-1].size <= min(2 * size, CAPACITY - size):
            size, older = size + todo[-1].size, older._replace(first=todo.pop().first)
        first[:0] = itertools.chain(*page_groups(connection, older))
        merged = itertools.chain([first] if first else [], groups)
        _rewrite(connection, index / FOLDER, new._replace(first=older.first), merged)
    for extent in todo:
        dead_count = int(np.diff(np.searchsorted(dead, [extent.first, extent.last + 1]))[0])
        if dead_count > _MOST_DEAD_SHARE * extent.documents or index / FOLDER / extent.name in lost:
            _rewrite(connection, index / FOLDER, extent, page_groups(connection, extent))


def _rewrite(
    connection: sql.Connection, folder: Path, extent: Extent, groups: Iterator[list[PageText]]
) -> None:
    if not folder.exists():
        folder.mkdir()
        sync_folder(folder.parent)
    bounds = extent.first, extent.last
    connection.execute(text_segments.delete().where(text_segments.c.first.between(*bounds)))
    connection.execute(
        texts.delete().where(texts.c.image_id.is_(None), texts.c.number.between(*bounds))
    )
    for pages in groups:
        write_whole(folder / (name := f"{uuid.uuid4().hex}.grams"), *serialised(pages))
        written = Extent(
            name, pages[0].number, pages[-1].number, len(pages), sum(map(_size, pages))
        )
        insert_rows(connection, text_segments, [written])


def sweep(connection: sql.Connection, index: Path) -> None:
    """Deletes the files that the catalog does not name. Call it only after a commit."""
    if present := list((index / FOLDER).glob("*.grams*")):
        named = set(connection.scalars(sql.select(text_segments.c.name)))
        for path in present:
            if path.name not in named:
                path.unlink()


def damaged(connection: sql.Connection, index: Path) -> list[Path]:
    """Returns the segments that are missing, or have a wrong byte."""
    paths = [index / FOLDER / extent.name for extent in extents(connection) if extent.name]
    return [path for path in paths if TextSegment.open(path, verify=True) is None]


def page_groups(connection: sql.Connection, extent: Extent) -> Iterator[list[PageText]]:
    """Yields the live pages of an extent from the catalog, as many at a time as fill a segment."""
    group: list[PageText] = []
    size = 0
    for first in range(extent.first, extent.last + 1, _FETCHED_AT_ONCE):
        bounds = {"first": first, "last": min(first + _FETCHED_AT_ONCE - 1, extent.last)}
        rows: Sequence[Any] = connection.execute(_PAGES, bounds).all()
        for row in rows:
            group.append(page := _page(*row))
            if (size := size + _size(page)) >= CAPACITY:
                yield group
                group, size = [], 0
    if group:
        yield group


def _size(page: PageText) -> int:
    return len(page.text) + _PAGE_SIZE


def _page(number: int, image: int, width: Any, height: Any, data: bytes | None) -> PageText:
    lines: list[StoredLine] = json.loads(data or b"[]")
    text, large = page_text(lines), _LARGE_TEXT * math.sqrt((width or 1) * (height or 1))
    scripts = script_bits(text, (line.get("script") for line in lines))
    scripts |= UNREAD_BIT * any(line.get("unread") for line in lines)
    return PageText(number, image, text, [_weight(line, large) for line in lines] or [1], scripts)


def _weight(line: StoredLine, large: float) -> int:
    polygon = line["polygon"]
    size = math.dist(polygon[0], polygon[-1]) / large if polygon else 0
    sureness = line.get("confidence") or line["score"]
    return 1 + int(254 * min(1, sureness) * (0.25 + 0.75 * math.sqrt(min(1, size))))
