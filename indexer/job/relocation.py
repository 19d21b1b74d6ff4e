"""`relocate`: giving the records of a folder or source its new name, ids and results and all."""

import json
import os
import shlex
from collections.abc import Sequence

import sqlalchemy as sql

from detector.common.errors import NotFoundError, TextualityError
from indexer.catalog.queries import batches, below, size_in, upsert
from indexer.catalog.schema import claims, files, sources, unindexed
from indexer.job import registry
from indexer.job.progress import Progress
from indexer.job.writer import Writer
from indexer.sources import locations
from indexer.sources.listing import Source
from indexer.store import Store

_SAMPLE = 20
_RENAME = files.update().where(files.c.id == sql.bindparam("file"))


def _renamed(location: str, old: str, new: str) -> str:
    """Returns the name below `new` of a location at or below `old`."""
    whole, start, base = (locations.to_path(name) or name for name in (location, old, new))
    rest = whole[len(start.rstrip("/")) :]
    return (
        new + rest if locations.to_path(new) is None else locations.of_path(base.rstrip("/") + rest)
    )


def _sample(connection: sql.Connection, old: str) -> Sequence[sql.Row[str, str, int]]:
    columns = files.c.location, files.c.stamp, files.c.checksum
    return connection.execute(sql.select(*columns).where(below(old)).limit(_SAMPLE)).all()


def _is_copy(location: str, stamp: str, checksum: int) -> bool:
    """Whether the file at `location` has the size and checksum of one that was indexed."""
    try:
        same_size = size_in(locations.stamp(location)) == size_in(stamp)
        return same_size and (not checksum or locations.checksum(location) in (0, checksum))
    except OSError:
        return False


def _is_missing(location: str) -> bool:
    if (path := locations.to_path(location)) is None:
        return False
    try:
        with os.scandir(path) as children:
            return next(children, None) is None
    except OSError:
        return not os.path.exists(path)


def suggest_relocations(
    connection: sql.Connection, listed: list[Source], progress: Progress
) -> None:
    """Warns of each source that holds the files of a missing one."""
    places = [source.location for source in listed if source.kind in ("folder", "file")]
    for old in filter(_is_missing, connection.scalars(sql.select(sources.c.location)).all()):
        sample = _sample(connection, old)
        for new in places if sample else ():
            copies = sum(
                _is_copy(_renamed(name, old, new), stamp, crc) for name, stamp, crc in sample
            )
            if 2 * copies >= len(sample):
                command = shlex.join(["textuality", "relocate", old, new])
                progress.warn(
                    f"{new} holds the files of {old}, which is missing. If they have moved, "
                    f"`{command}` keeps their ids and lists each once."
                )


def relocate(
    store: Store, old_name: str | os.PathLike[str], new_name: str | os.PathLike[str]
) -> int:
    """Returns how many files were renamed. Where both names are indexed, the old records win."""
    old, target = locations.locate(old_name), Source.named(new_name)
    if old == (new := target.location):
        raise TextualityError(f"Both names stand for {new}.")
    with Writer.of(store) as writer:
        connection = writer.connection
        sample = _sample(connection, old)
        moved = connection.execute(sources.select().where(below(old, sources.c.location))).all()
        if not sample and not moved:
            raise NotFoundError(f"The index holds nothing from {old}.")
        # After a slip, the next job would drop every record.
        if sample and not any(locations.exists(_renamed(row.location, old, new)) for row in sample):
            expected = _renamed(sample[0].location, old, new)
            raise TextualityError(f"{new} lacks the files of {old}, such as {expected}.")
        count = _move_files(writer, old, new)
        for row in moved:
            options = {k: v for k, v in json.loads(row.options).items() if k != "address"}
            _move_source(
                connection, row.id, _renamed(row.location, old, new), options | dict(target.options)
            )
        _adopt(connection, new)
        left_out = unindexed.select().where(below(old, unindexed.c.location))
        rows = connection.execute(left_out).mappings().all()
        connection.execute(unindexed.delete().where(below(old, unindexed.c.location)))
        for batch in batches(rows):
            renamed = [{**row, "location": _renamed(row["location"], old, new)} for row in batch]
            connection.execute(upsert(connection, unindexed).on_conflict_do_nothing(), renamed)
        writer.commit()
        return count


def _move_files(writer: Writer, old: str, new: str) -> int:
    connection = writer.connection
    chosen = below(old)
    if new.startswith(tuple(locations.prefixes(old))):
        chosen &= ~below(new)
    # Short names first: in a move up, a file may take the name that another has just left.
    order = sql.func.length(files.c.location)
    ids = connection.scalars(sql.select(files.c.id).where(chosen).order_by(order)).all()
    for batch in batches(ids):
        rows = sql.select(files.c.id, files.c.location).where(files.c.id.in_(batch)).order_by(order)
        names = {file: _renamed(location, old, new) for file, location in connection.execute(rows)}
        writer.delete_files(files.c.location.in_(names.values()) & files.c.id.not_in(batch))
        connection.execute(
            _RENAME,
            [{"file": file, "location": name, "address": ""} for file, name in names.items()],
        )
    return len(ids)


def _move_source(connection: sql.Connection, source: int, location: str, options: object) -> None:
    """Renames a source. One that has the new name already is merged into it."""
    if (other := registry.source_id(connection, location)) not in (None, source):
        _hand_over(connection, other, source)
        connection.execute(sources.delete().where(sources.c.id == other))
    renamed = sources.update().where(sources.c.id == source)
    connection.execute(renamed.values(location=location, options=json.dumps(options)))


def _hand_over(connection: sql.Connection, giver: int | None, taker: int) -> None:
    for table in (files, unindexed):
        connection.execute(table.update().where(table.c.source_id == giver).values(source_id=taker))
    given = sql.select(claims.c.file_id, sql.literal(taker)).where(claims.c.source_id == giver)
    insert = upsert(connection, claims).from_select(claims.c.keys(), given)
    connection.execute(insert.on_conflict_do_nothing())
    connection.execute(claims.delete().where(claims.c.source_id == giver))


def _adopt(connection: sql.Connection, new: str) -> None:
    """Gives the files at `new` to the nearest source above them, or to a new source there.

    Otherwise a folder that has left its source would be dropped when that is next listed.
    """
    holders = [
        location
        for location in connection.scalars(sql.select(sources.c.location))
        if location == new or new.startswith(tuple(locations.prefixes(location)))
    ]
    inner = sql.select(sources.c.id).where(below(new, sources.c.location))
    strays = below(new) & files.c.source_id.not_in(inner)
    if connection.scalar(sql.select(files.c.id).where(strays).limit(1)):
        if not holders:
            connection.execute(sources.insert().values(location=new))
        holder = registry.source_id(connection, max(holders, key=len, default=new))
        connection.execute(files.update().where(strays).values(source_id=holder))
