"""Which sources hold a file. Sources may overlap, and a file stays while any of them holds it."""

from collections.abc import Collection

import sqlalchemy as sql

from indexer.catalog.queries import Condition, batches, numbers, upsert
from indexer.catalog.schema import claims, files
from indexer.job.writer import Writer


def claim(connection: sql.Connection, source: int, file_ids: Collection[int]) -> None:
    """Records that `source` holds these files too, which another met first."""
    if file_ids:
        rows = [{"file_id": file, "source_id": source} for file in file_ids]
        connection.execute(upsert(connection, claims).on_conflict_do_nothing(), rows)


def release(writer: Writer, sources: Collection[int], which: Condition) -> int:
    """Takes files from some sources, and deletes those that no other holds. Counts their images."""
    execute, removed = writer.connection.execute, 0
    heirs = sql.select(sql.func.min(claims.c.source_id)).where(claims.c.file_id == files.c.id)
    heir = heirs.scalar_subquery()
    for batch in batches(numbers(writer.connection, sql.select(files.c.id).where(which)).tolist()):
        claimed = claims.delete().where(claims.c.file_id.in_(batch))
        execute(claimed.where(claims.c.source_id.in_(sources)))
        orphans = files.c.id.in_(batch) & files.c.source_id.in_(sources)
        execute(files.update().where(orphans, heir.is_not(None)).values(source_id=heir))
        removed += writer.delete_files(orphans)
    return removed
