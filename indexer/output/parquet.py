"""Rows as Parquet, a group at a time."""

import itertools
from collections.abc import Iterable, Mapping
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from indexer.output.columns import Columns

_GROUP = 50_000
_TYPES = {
    int: pyarrow.int64(),
    float: pyarrow.float64(),
    str: pyarrow.string(),
    bool: pyarrow.bool_(),
}


def _type(column: Any) -> Any:
    if isinstance(column, dict):
        return pyarrow.struct({name: _type(inner) for name, inner in column.items()})
    return pyarrow.list_(_type(column[0])) if isinstance(column, list) else _TYPES[column]


def arrow_schema(columns: Columns) -> Any:
    return pyarrow.schema(list(_type(columns)))


def write_parquet(rows: Iterable[Mapping[str, Any]], columns: Columns, file: IO[bytes]) -> None:
    schema, stream = arrow_schema(columns), iter(rows)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while group := list(itertools.islice(stream, _GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
