"""Hits: the catalog's rows of some images, as every interface gives them."""

from collections.abc import Sequence
from typing import Any, NotRequired

import numpy as np
import sqlalchemy as sql
from typing_extensions import TypedDict

from indexer.catalog.schema import files, images
from indexer.segments.snapshot import Snapshot
from indexer.sources import parts
from indexer.text.stored import StoredLine

MAX_ID = 2**32 - 1


class Hit(TypedDict):
    id: int
    uri: str
    page: int
    score: float
    textuality: float
    text_area: float
    width: int
    height: int
    pages: NotRequired[int]
    """Of its file, if it has several."""
    key: NotRequired[str]
    taken: NotRequired[str]
    """The local time, in ISO 8601."""
    time: NotRequired[float]
    """Seconds into a video or an animation."""
    canvas: NotRequired[str]
    canvas_box: NotRequired[list[int]]
    """The x, y, width and height that the image covers on its IIIF canvas."""
    term: NotRequired[str]
    """The keyword that it is a hit for."""
    near: NotRequired[bool]
    """Whether a word of the query is there only as a near match."""
    copies: NotRequired[list[int]]
    """The ids of the other copies of its file, when those are folded."""
    lines: NotRequired[list[StoredLine]]
    """Those that match, or with `with_lines` all that are stored."""
    error: NotRequired[str]
    """With `with_lines`: why it has none, though it may show text."""


_ROWS = (
    sql.select(
        *images.c["score", "id", "member", "page", "pages", "text_area", "width", "height"],
        *images.c["key", "taken", "time", "canvas"],
        files.c.location,
    )
    .join(files)
    .where(images.c.id.in_(sql.bindparam("ids", expanding=True)))
)


def hits_by_id(connection: sql.Connection, snapshot: Snapshot, ids: list[int]) -> dict[int, Hit]:
    """Returns the hits of some images, with their scores in the default ranking."""
    rows: Sequence[Any] = connection.execute(_ROWS, {"ids": ids}).all()
    chances = snapshot.word_table.textuality(np.array([row[0] for row in rows])).tolist()
    hits = {}
    for row, chance in zip(rows, chances, strict=True):
        score, image, member, page, pages, area, width, height, key, taken, time, canvas, file = row
        hits[image] = hit = Hit(
            id=image,
            uri=parts.uri(file, member),
            page=page,
            score=score,
            textuality=chance,
            text_area=float(np.float32(area)),
            width=width,
            height=height,
        )
        if pages > 1:
            hit["pages"] = pages
        if key := key or parts.sample_key(file, member):
            hit["key"] = key
        if taken:
            hit["taken"] = taken
        if time is not None:
            hit["time"] = time
        if canvas:
            hit.update(parts.canvas_fields(canvas))  # type: ignore[typeddict-item]
    return hits
