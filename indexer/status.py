"""What an index holds, what failed, and whether its files are whole."""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sql
from typing_extensions import TypedDict

from indexer.catalog import schema
from indexer.catalog.schema import files, images, results
from indexer.search import Query, rank
from indexer.segments.snapshot import Snapshot
from indexer.sources import parts

_BINS = 20


class Status(TypedDict):
    images: int
    with_text: int
    """Images whose textuality is 0.5 or more."""
    failed: int
    segments: int
    model: str
    features: str
    textual_words: int
    sources: list[str]
    stages: list[str]
    histogram: list[int]
    """Images in each twentieth of textuality."""


class Failure(TypedDict):
    uri: str
    page: int
    error: str


def _failures() -> sql.CompoundSelect[str, str, int, int, str]:
    place = files.c.location, images.c.member, images.c.page, images.c.id
    return sql.union_all(
        sql.select(*place, images.c.error)
        .join_from(images, files)
        .where(images.c.error.is_not(None)),
        sql.select(*place, results.c.error)
        .join_from(results, images)
        .join(files)
        .where(results.c.error.is_not(None)),
    )


def failures(connection: sql.Connection, limit: int | None = None) -> Iterator[Failure]:
    failed = _failures().subquery()
    for location, member, page, _, error in connection.execute(
        failed.select().order_by(failed.c.id).limit(limit)
    ):
        yield Failure(uri=parts.uri(location, member), page=page, error=error)


def status(connection: sql.Connection, snapshot: Snapshot) -> Status:
    def counts() -> list[int]:
        return [
            rank(connection, snapshot, Query(textuality=step / _BINS)).total
            for step in range(_BINS)
        ]

    at_least = snapshot.remembered("histogram", counts)
    failed = sql.select(sql.func.count()).select_from(_failures().subquery())
    return Status(
        images=snapshot.size,
        with_text=at_least[_BINS // 2],
        failed=connection.execute(failed).scalar_one(),
        segments=len(snapshot.segments),
        model=snapshot.model,
        features=snapshot.word_table.features,
        textual_words=snapshot.word_table.textual_count,
        sources=list(connection.scalars(sql.select(schema.sources.c.location).order_by("id"))),
        stages=list(connection.scalars(sql.select(schema.stages.c.name))),
        histogram=(-np.diff(at_least, append=0)).tolist(),
    )
