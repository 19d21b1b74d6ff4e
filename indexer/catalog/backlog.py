"""What the stages have yet to do, and the results that spare them part of it."""

import sqlalchemy as sql

from indexer.catalog.queries import Condition, upsert
from indexer.catalog.schema import images, queue, results, spare_results, stages

_IS_CURRENT = results.c.error.is_(None) & ~sql.exists().where(
    queue.c.image_id == results.c.image_id, queue.c.stage == results.c.stage
)
"""Of a row of `results`: it is sound, and not to be made again."""


def enqueuing(connection: sql.Connection, which: Condition) -> sql.Insert:
    """Returns what queues these images for each stage that takes their score and lacks a result."""
    done = sql.exists().where(results.c.image_id == images.c.id, results.c.stage == stages.c.name)
    wanted = sql.select(images.c.id, stages.c.name).join_from(
        images, stages, images.c.score >= stages.c.least_score
    )
    insert = upsert(connection, queue).from_select(
        ["image_id", "stage"], wanted.where(which, ~done)
    )
    return insert.on_conflict_do_nothing()


def refresh(connection: sql.Connection, which: Condition) -> None:
    """Queues these rows of `results` to be made again. They serve until then."""
    outdated = sql.select(results.c.image_id, results.c.stage, results.c.error.is_(None))
    insert = upsert(connection, queue).from_select(
        ["image_id", "stage", "refresh"], outdated.where(which)
    )
    connection.execute(insert.on_conflict_do_nothing())


def keep_spare(connection: sql.Connection, which: Condition) -> None:
    """Sets aside the results of images that are about to go."""
    columns = images.c.digest, images.c.page, results.c.stage, results.c.model, results.c.data
    kept = sql.select(*columns).join_from(images, results)
    kept = kept.where(which, images.c.digest != b"", _IS_CURRENT)
    insert = upsert(connection, spare_results).from_select(spare_results.c.keys(), kept)
    connection.execute(insert.on_conflict_do_nothing())


def _same_page(table: sql.Table) -> Condition:
    return (table.c.digest == sql.bindparam("digest")) & (table.c.page == sql.bindparam("page"))


def _same_maker(table: sql.Table) -> Condition:
    return (table.c.stage == sql.bindparam("stage")) & (table.c.model == sql.bindparam("model"))


# A subquery, since in a join SQLite would walk every result of the model.
_OWN_RESULT = (
    sql.select(results.c.data)
    .where(results.c.image_id == images.c.id, _same_maker(results), _IS_CURRENT)
    .scalar_subquery()
)
_TWIN = sql.union_all(
    sql.select(spare_results.c.data).where(_same_page(spare_results), _same_maker(spare_results)),
    sql.select(_OWN_RESULT).select_from(images).where(_same_page(images), _OWN_RESULT.is_not(None)),
).limit(1)


def twin_result(
    connection: sql.Connection, stage: str, model: str, digest: bytes, page: int
) -> bytes | None:
    """Returns what this model made of that page of the same bytes, under any name."""
    values = {"stage": stage, "model": model, "digest": digest, "page": page}
    data: bytes | None = connection.scalar(_TWIN, values)
    return data
