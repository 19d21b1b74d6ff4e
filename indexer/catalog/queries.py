"""Conditions and lookups that the job and the searches share."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import sqlalchemy as sql
from sqlalchemy.dialects import sqlite

from detector.common.arrays import Array
from indexer.catalog.schema import claims, files, images, sources
from indexer.sources import locations
from indexer.sources.parts import Part

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

T = TypeVar("T")
Condition = sql.ColumnElement[bool]
RECORDS = sql.select(images, files.c.location, files.c.stamp, files.c.address).join(files)


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(itertools.islice(stream, size)):
        yield batch


def below(location: str, column: sql.ColumnElement[str] = files.c.location) -> Condition:
    """The file at a location, or the files in the folder there."""
    ranges = [
        (column >= prefix) & (column < prefix[:-1] + chr(ord(prefix[-1]) + 1))
        for prefix in locations.prefixes(location)
    ]
    return sql.or_(column == location, *ranges)


def within(location: str) -> Condition:
    """Also the files that a glob or list by that name brought in."""
    source = sql.select(sources.c.id).where(sources.c.location == location).scalar_subquery()
    return below(location) | held_by(source)


def held_by(source: int | sql.ScalarSelect[int]) -> Condition:
    """The files that a source lists, whichever source met them first."""
    claimed = sql.select(claims.c.file_id).where(claims.c.source_id == source)
    return (files.c.source_id == source) | files.c.id.in_(claimed)


def upsert(connection: sql.Connection, table: sql.Table) -> "sqlite.Insert | postgresql.Insert":
    """Returns an INSERT that takes an ON CONFLICT clause."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def numbers(connection: sql.Connection, query: sql.Select[Any]) -> Array:
    """One column of integers. Joined in the database, as Python is slow to take rows."""
    [column] = query.subquery().c
    joined = connection.scalar(sql.select(sql.func.aggregate_strings(column.cast(sql.Text), " ")))
    return np.fromstring(joined or "", np.int64, sep=" ")


def insert_rows(
    connection: sql.Connection, table: sql.Table, rows: Sequence[tuple[Any, ...]]
) -> None:
    """Whole rows as plain tuples, which the drivers take three times as fast as dictionaries."""
    if rows:
        marks = ", ".join(
            ["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(table.c)
        )
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", list(rows))


def part_of(record: sql.Row[Any]) -> Part:
    """Returns where the pixels of a row of `RECORDS` are."""
    within_file = record.member, record.member_offset, record.member_size, record.page
    names = {name: getattr(record, name) for name in ("address", "key", "canvas")}
    return Part(record.location, record.stamp, *within_file, digest=record.digest or b"", **names)


def size_in(stamp: str) -> int:
    """Returns the bytes of a file by its stamp, or -1 if that does not say."""
    return int(size) if (size := stamp.partition(":")[0]).isdecimal() else -1
