"""What the stages have yet to do, and the results that spare them part of it."""

from typing import Any

import sqlalchemy as sql

from indexer.catalog.queries import Condition, upsert
from indexer.catalog.schema import images, queue, results, spare_results, stages


def has_stages(connection: sql.Connection) -> bool:
    return connection.execute(stages.select().limit(1)).first() is not None


def _is_queued(rows: sql.Table) -> Condition:
    return sql.exists().where(queue.c.image_id == rows.c.image_id, queue.c.stage == rows.c.stage)


def enqueue(connection: sql.Connection, which: Condition) -> None:
    """Queues these images for each stage that takes their score and has no result for them."""
    done = sql.exists().where(results.c.image_id == images.c.id, results.c.stage == stages.c.name)
    wanted = sql.select(images.c.id, stages.c.name).join_from(
        images, stages, images.c.score >= stages.c.least_score
    )
    insert = upsert(connection, queue).from_select(
        ["image_id", "stage"], wanted.where(which, ~done)
    )
    connection.execute(insert.on_conflict_do_nothing())


def refresh(connection: sql.Connection, which: Condition) -> None:
    """Queues these rows of `results` to be made again. They serve until then."""
    outdated = sql.select(results.c.image_id, results.c.stage, results.c.error.is_(None))
    insert = upsert(connection, queue).from_select(
        ["image_id", "stage", "refresh"], outdated.where(which)
    )
    connection.execute(insert.on_conflict_do_nothing())


def _current_results(*columns: sql.Column[Any]) -> sql.Select[*tuple[Any, ...]]:
    good = results.c.error.is_(None) & ~_is_queued(results)
    return sql.select(*columns).join_from(images, results).where(good)


def keep_spare(connection: sql.Connection, which: Condition) -> None:
    """Sets aside the results of images that are about to go."""
    columns = images.c.digest, images.c.page, results.c.stage, results.c.model, results.c.data
    kept = _current_results(*columns).where(which, images.c.digest != b"")
    insert = upsert(connection, spare_results).from_select(spare_results.c.keys(), kept)
    connection.execute(insert.on_conflict_do_nothing())


def _same_page(table: sql.Table, made_by: sql.Table) -> Condition:
    same = (table.c.digest == sql.bindparam("digest")) & (table.c.page == sql.bindparam("page"))
    return same & sql.and_(*(made_by.c[name] == sql.bindparam(name) for name in ("stage", "model")))


_TWIN = sql.union_all(
    sql.select(spare_results.c.data).where(_same_page(spare_results, spare_results)),
    _current_results(results.c.data).where(_same_page(images, results)),
).limit(1)


def twin_result(
    connection: sql.Connection, stage: str, model: str, digest: bytes, page: int
) -> bytes | None:
    """Returns what this model made of that page of the same bytes, under any name."""
    values = {"stage": stage, "model": model, "digest": digest, "page": page}
    data: bytes | None = connection.scalar(_TWIN, values)
    return data
