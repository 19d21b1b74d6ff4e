"""Parquet files with only the chosen rows, and all their columns."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from detector.common.arrays import Array
from detector.common.errors import ImageError, cause
from detector.decoding.formats import looks_like_media
from indexer.export.choice import ChosenFile
from indexer.export.masker import Contents, Masked, Masker
from indexer.export.task import Exported, ExportTask
from indexer.sources import archives, parts
from indexer.sources.parquet import ParquetRows

_GROUP_BYTES = 2**25
_Rows = tuple[list[int], Any]
"""The numbers of some rows in their file, and their `RecordBatch`."""


def write_parquet(task: ExportTask, file: ChosenFile, target: IO[bytes]) -> Exported:
    members = {int(member.rpartition("/")[2]): member for member in file.samples}
    done = Exported()

    def fail(row: int, error: ImageError) -> None:
        done.failures.append((parts.uri(file.part.location, members[row]), cause(error)))

    def counted(batches: Iterable[_Rows]) -> Iterator[Any]:
        for rows, batch in batches:
            done.written += len(rows)
            task.advance(len(rows))
            yield batch

    with archives.unpacking(), ParquetRows(file.part) as table:
        batches = chosen_rows(table, np.array(sorted(members)), fail)
        if task.masker:
            batches = _masked(task.masker, table.schema, batches, done, fail)
        write_batches(counted(batches), table.schema, target)
    return done


def chosen_rows(
    table: ParquetRows, rows: Array, fail: Callable[[int, ImageError], None]
) -> Iterator[_Rows]:
    """Yields the `rows`, which are sorted. A row group without any of them is not read."""
    for group, limits in enumerate(itertools.pairwise(table.starts)):
        left = rows[slice(*np.searchsorted(rows, limits))]
        try:
            for first, batch in table.batches(group) if len(left) else ():
                taken, left = np.split(left, [np.searchsorted(left, first + len(batch))])
                if len(taken):
                    yield taken.tolist(), batch.take(taken - first)
                if not len(left):
                    break
        except ImageError as error:
            for row in left.tolist():
                fail(row, error)


def write_batches(batches: Iterable[Any], schema: Any, target: IO[bytes]) -> None:
    """Writes row groups of about 32 MB, so that readers can stream them."""
    flat = [field.name for field in schema if "binary" not in str(field.type)]
    with pq.ParquetWriter(target, schema, use_dictionary=flat, write_statistics=flat) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            if (size := size + batch.nbytes) >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group, schema))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group, schema))


def _masked(
    masker: Masker,
    schema: Any,
    batches: Iterable[_Rows],
    done: Exported,
    fail: Callable[[int, ImageError], None],
) -> Iterator[_Rows]:
    """Masks every image of a row, in whichever column and however deeply nested."""
    binary = [field.name for field in schema if "binary" in str(field.type)]
    samples = (
        (rows, batch, place, cells)
        for rows, batch in batches
        for place, cells in enumerate(batch.select(binary).to_pylist())
    )
    results = masker.map(samples, lambda sample: _images(sample[3]))
    for _, run in itertools.groupby(results, lambda result: result[0][0][0]):
        places, values = [], []
        for (rows, batch, place, cells), result in run:  # noqa: B007
            if isinstance(result, ImageError):
                fail(rows[place], result)
                continue
            places.append(place)
            values.append(_replaced(cells, result[::-1]))
            done.masked += any(result)
        kept = batch.take(pa.array(places, pa.int64()))
        columns = [
            pa.array([cells[field.name] for cells in values], field.type)
            if field.name in binary
            else column
            for field, column in zip(schema, kept.columns, strict=True)
        ]
        yield [rows[place] for place in places], pa.RecordBatch.from_arrays(columns, schema=schema)


def _images(value: Any) -> Contents:
    if isinstance(value, dict | list | tuple):
        inner = value.values() if isinstance(value, dict) else value
        return [image for each in inner for image in _images(each)]
    return [value] if _is_image(value) else []


def _replaced(value: Any, new: Masked) -> Any:
    """Returns `value` with its images replaced by those that it pops from the end of `new`."""
    if isinstance(value, dict):
        return {name: _replaced(each, new) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)([_replaced(each, new) for each in value])
    return encoded.data if _is_image(value) and (encoded := new.pop()) else value


def _is_image(value: Any) -> bool:
    # A hash or an embedding may begin with a JPEG's three bytes by chance, but is short.
    return isinstance(value, bytes) and len(value) > 64 and looks_like_media(value)
