"""The sources that an index remembers, with the options that they were named with."""

import json
from typing import Any

import sqlalchemy as sql

from indexer.catalog.schema import sources
from indexer.sources.listing import Source


def source_id(connection: sql.Connection, location: str) -> int | None:
    found: int | None = connection.scalar(
        sql.select(sources.c.id).where(sources.c.location == location)
    )
    return found


def remember(connection: sql.Connection, source: Source) -> int:
    """Returns the source's id. A new one counts as unfinished from the start."""
    options = json.dumps(dict(source.options))
    if known := source_id(connection, source.location):
        connection.execute(sources.update().where(sources.c.id == known).values(options=options))
        return known
    connection.execute(
        sources.insert().values(location=source.location, options=options, remaining=1)
    )
    return source_id(connection, source.location) or 0


def restored(location: str, stored: str, **given: Any) -> Source:
    """Returns the source of a row, with `given` over its options. Raises if it is missing."""
    options = json.loads(stored) | given
    return Source.named(options.pop("address", location), **options)


def with_stored_options(source: Source, stored: str) -> Source:
    """Returns a source that was named again, with the options that were not given this time."""
    kept = {name: value for name, value in json.loads(stored).items() if name != "address"}
    if kept.keys() <= source.options.keys():
        return source
    return restored(source.location, json.dumps(kept), **source.options)
