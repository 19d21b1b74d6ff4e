"""What a query could not look into yet: how much, and which files and why."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sql
from typing_extensions import TypedDict

from detector.common.errors import TextualityError
from indexer.catalog.queries import batches
from indexer.catalog.schema import State, files, images, queue, sources, unindexed
from indexer.segments.snapshot import Snapshot
from indexer.sources import parts

_NOT_INDEXED = "not indexed yet"
_INTERRUPTED = images.c.error.is_not(None) & (images.c.state == State.INTERRUPTED)


class Omission(TypedDict):
    uri: str
    reason: str


def pending(connection: sql.Connection, snapshot: Snapshot, stage: str | None = None) -> int:
    """Returns how many images an answer lacks for now: 0 only if it is complete.

    They are those not indexed yet and, for an answer that rests on a `stage`, those that await it;
    "*" stands for any stage. While sources are being listed the number is an estimate.
    """

    def count() -> int:
        waiting = sql.select(sql.func.count(queue.c.image_id.distinct())).where(~queue.c.refresh)
        counts = [
            sql.select(sql.func.sum(sources.c.remaining)),
            sql.select(sql.func.count()).where(unindexed.c.pending),
            sql.select(sql.func.count()).where(_INTERRUPTED),
            *([waiting if stage == "*" else waiting.where(queue.c.stage == stage)] * bool(stage)),
        ]
        return sum(int(connection.scalar(query) or 0) for query in counts)

    return snapshot.remembered(("pending", stage), count)


def pending_files(
    connection: sql.Connection, limit: int | None = None, offset: int = 0
) -> Iterator[Omission]:
    """Yields what `pending` counts. An unfinished source is listed again for that."""
    every = itertools.chain(_recorded(connection), _unlisted(connection))
    return itertools.islice(every, offset, None if limit is None else offset + limit)


def _recorded(connection: sql.Connection) -> Iterator[Omission]:
    unreadable = sql.select(unindexed.c.location, unindexed.c.reason).where(unindexed.c.pending)
    for location, reason in connection.execute(unreadable.order_by(unindexed.c.location)):
        yield Omission(uri=location, reason=reason)
    columns = files.c.location, images.c.member, images.c.page, images.c.pages
    named = sql.select(*columns, images.c.error).join_from(images, files)
    for one in connection.execute(named.where(_INTERRUPTED).order_by(images.c.id)):
        yield Omission(
            uri=parts.uri(one.location, one.member), reason=f"to be retried: {one.error}"
        )
    queued = sql.select(*columns, queue.c.stage, queue.c.error).join_from(queue, images).join(files)
    for row in connection.execute(queued.where(~queue.c.refresh).order_by(queue.c.image_id)):
        page, error = f"page {row.page} " * (row.pages > 1), f": {row.error}" * bool(row.error)
        reason = f"{page}awaits --{row.stage}{error}"
        yield Omission(uri=parts.uri(row.location, row.member), reason=reason)


def _unlisted(connection: sql.Connection) -> Iterator[Omission]:
    from indexer.job.registry import restored
    from indexer.sources.listing import Found

    for row in connection.execute(sources.select().where(sources.c.remaining > 0)).all():
        named = 0
        with suppress(TextualityError, OSError):
            entries = restored(row.location, row.options).entries()
            for batch in batches(entry for entry in entries if isinstance(entry, Found)):
                listed = files.c.location.in_([entry.location for entry in batch])
                query = sql.select(files.c.location, files.c.stamp).where(listed, files.c.complete)
                done = set(map(tuple, connection.execute(query)))
                for entry in batch:
                    if (entry.location, entry.stamp) not in done:
                        named += 1
                        yield Omission(uri=entry.location, reason=_NOT_INDEXED)
        if not named:
            yield Omission(uri=row.location, reason="its indexing has not ended")
