"""`remove`: taking images, files, folders and sources out of an index."""

import os
from collections.abc import Callable, Sequence

import sqlalchemy as sql

from detector.common.errors import NotFoundError
from indexer.catalog import schema
from indexer.catalog.queries import batches, below, within
from indexer.catalog.schema import State, files, images, sources, unindexed
from indexer.job import ownership, registry
from indexer.job.writer import Writer
from indexer.sources import locations, parts
from indexer.store import Store

_PRESENT = images.c.state != State.REMOVED


def remove(
    store: Store,
    ids: Sequence[int],
    names: Sequence[str | os.PathLike[str]],
    say: Callable[[str], None] = lambda _: None,
) -> int:
    """Takes out all of them or, if one is unknown, none. Returns how many images went."""
    with Writer.of(store) as writer:
        count = 0
        for batch in batches(dict.fromkeys(ids)):
            valid = images.c.id.in_([image for image in batch if 0 < image < 2**32]) & _PRESENT
            found = writer.connection.scalars(sql.select(images.c.id).where(valid))
            if unknown := set(batch) - set(found):
                raise NotFoundError(f"There is no image {min(unknown)} in the index.")
            count += writer.bar_images(valid)
        for name in names:
            count += _remove_member(writer, os.fspath(name)) or _remove_place(
                writer, locations.locate(name), say
            )
        writer.connection.execute(schema.spare_results.delete())
        writer.commit()
        return count


def _remove_member(writer: Writer, uri: str) -> int:
    member, _, location = uri.partition("://")[2].partition("::")
    if not location or parts.uri(location, member) != uri:
        return 0
    file = sql.select(files.c.id).where(files.c.location == location).scalar_subquery()
    return writer.bar_images((images.c.file_id == file) & (images.c.member == member) & _PRESENT)


def _remove_place(writer: Writer, location: str, say: Callable[[str], None]) -> int:
    """Removes a file or folder with the sources in it. A source leaves what others hold too."""
    connection = writer.connection
    inside = below(location, sources.c.location)
    gone = connection.scalars(sql.select(sources.c.id).where(inside)).all()
    any_file = sql.select(files.c.location).where(within(location)).limit(1)
    if not gone and not connection.scalar(any_file):
        raise NotFoundError(f"The index holds nothing from {location}.")
    removed = 0
    if not registry.source_id(connection, location):
        removed += writer.delete_files(below(location))
    claimed = sql.select(schema.claims.c.file_id).where(schema.claims.c.source_id.in_(gone))
    held = files.c.source_id.in_(gone) | files.c.id.in_(claimed)
    count = sql.select(sql.func.count()).select_from(files)
    before, affected = (connection.execute(q).scalar_one() for q in (count, count.where(held)))
    removed += ownership.release(writer, gone, held)
    if staying := affected - (before - connection.execute(count).scalar_one()):
        say(f"{staying:,} files of {location} stay, since another source holds them too.")
    left_out = unindexed.c.source_id.in_(gone) | below(location, unindexed.c.location)
    connection.execute(unindexed.delete().where(left_out))
    connection.execute(sources.delete().where(inside))
    return removed
