"""The account of an index: what it holds, and what failed or was skipped, and why."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
import sqlalchemy as sql
from typing_extensions import TypedDict

from detector.word_table import SHIPPED_MODEL, fingerprint, is_shipped
from indexer.catalog import schema
from indexer.catalog.schema import State, files, images, queue, results, skipped_members, unindexed
from indexer.pending import Omission, pending
from indexer.search import Query, rank
from indexer.segments.snapshot import Snapshot
from indexer.sources import parts

if TYPE_CHECKING:
    from indexer.job.stages import Stage

_BINS = 20
_HAS_ERROR, _IS_REMOVED = images.c.error.is_not(None), images.c.state == State.REMOVED


class Status(TypedDict):
    images: int
    with_text: int
    """Images whose textuality is 0.5 or more."""
    failed: int
    skipped: int
    pending: int
    """Images that some query cannot look into yet."""
    outdated: int
    """Images whose results, of an older model, serve until a job replaces them."""
    rebuilding: bool
    thorough: bool
    newer_models: list[str]
    """What `index --rebuild` would upgrade: `words`, or a stage."""
    segments: int
    model: str
    features: str
    textual_words: int
    sources: list[str]
    stages: list[str]
    histogram: list[int]
    """Images in each twentieth of textuality."""


COLUMNS = {name: list(get_args(kind)) or kind for name, kind in Status.__annotations__.items()}
"""Of a `Status`, for `write_rows`."""


class FailedImage(TypedDict):
    uri: str
    page: int
    error: str


def _failures() -> sql.CompoundSelect[str, str, int, int, str]:
    where = files.c.location, images.c.member, images.c.page, images.c.id
    return sql.union_all(
        sql.select(*where, images.c.error).join_from(images, files).where(_HAS_ERROR, ~_IS_REMOVED),
        sql.select(*where, results.c.error)
        .join_from(results, images)
        .join(files)
        .where(results.c.error.is_not(None)),
    )


def failures(
    connection: sql.Connection, limit: int | None = None, offset: int = 0
) -> Iterator[FailedImage]:
    failed = _failures().subquery()
    for location, member, page, _, error in connection.execute(
        failed.select().order_by(failed.c.id, failed.c.error).limit(limit).offset(offset)
    ):
        yield FailedImage(uri=parts.uri(location, member), page=page, error=error)


def _skipped() -> sql.CompoundSelect[str, str, str]:
    # One source may skip a file that another has indexed.
    indexed = sql.exists().where(files.c.location == unindexed.c.location)
    no_member = sql.cast(sql.literal(""), schema.Name).label("member")
    return sql.union_all(
        sql.select(unindexed.c.location, no_member, unindexed.c.reason).where(
            ~unindexed.c.pending, ~indexed
        ),
        sql.select(files.c.location, *skipped_members.c["member", "reason"]).join_from(
            skipped_members, files
        ),
        sql.select(files.c.location, images.c.member, images.c.error)
        .join_from(images, files)
        .where(_HAS_ERROR, _IS_REMOVED),
    )


def skipped(
    connection: sql.Connection, limit: int | None = None, offset: int = 0
) -> Iterator[Omission]:
    """Yields the files and members that were met and not looked into, by name."""
    rows = _skipped().order_by("location", "member").limit(limit).offset(offset)
    for location, member, reason in connection.execute(rows):
        yield Omission(uri=parts.uri(location, member), reason=reason)


def newer_models(connection: sql.Connection, models: Path, stages: Sequence["Stage"]) -> list[str]:
    """Returns what `--rebuild` would upgrade among the `models` of an index."""
    head = connection.execute(schema.head.select()).one()
    own = {row.name: row.model for row in connection.execute(schema.stages.select())}
    words = head.next_model or head.model
    older = words != fingerprint(SHIPPED_MODEL) and is_shipped(models / words)
    return ["words"] * older + [
        stage.name
        for stage in stages
        if own.get(stage.name) and stage.is_outdated(models / own[stage.name])
    ]


def status(
    connection: sql.Connection, snapshot: Snapshot, models: Path, stages: Sequence["Stage"]
) -> Status:
    def count(rows: sql.FromClause) -> int:
        return connection.execute(sql.select(sql.func.count()).select_from(rows)).scalar_one()

    def gather() -> Status:
        at_least = [
            rank(connection, snapshot, Query(textuality=step / _BINS)).total
            for step in range(_BINS)
        ]
        head = connection.execute(schema.head.select()).one()
        outdated = sql.select(queue.c.image_id).where(queue.c.refresh).distinct()
        return Status(
            images=snapshot.size,
            with_text=at_least[_BINS // 2],
            failed=count(_failures().subquery()),
            skipped=count(_skipped().subquery()),
            pending=pending(connection, snapshot, "*"),
            outdated=count(outdated.subquery()),
            rebuilding=bool(head.next_model),
            thorough=head.thorough,
            newer_models=newer_models(connection, models, stages),
            segments=len(snapshot.segments),
            model=snapshot.model,
            features=snapshot.word_table.features,
            textual_words=snapshot.word_table.textual_count,
            sources=list(connection.scalars(sql.select(schema.sources.c.location).order_by("id"))),
            stages=list(connection.scalars(sql.select(schema.stages.c.name))),
            histogram=(-np.diff(at_least, append=0)).tolist(),
        )

    return snapshot.remembered("status", gather).copy()
