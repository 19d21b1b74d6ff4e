"""Parquet files of images or of URLs, read a few rows at a time."""

import bisect
import itertools
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from detector.common.errors import ImageError, cause
from indexer.sources import locations
from indexer.sources.compression import check_expansion, size_of
from indexer.sources.tables import KEY_COLUMNS, NAME_COLUMNS, choose, plain_name

if TYPE_CHECKING:
    from indexer.sources.parts import Part

_IMAGE_COLUMNS = ("image", "img", "jpg", "jpeg", "png", "webp", "image_bytes", "bytes", "content")
_IMAGE_WORD = re.compile("image|img|photo|picture|thumb", re.IGNORECASE)
_BATCH_BYTES, _MOST_ROWS = 2**21, 4096


class Cell(NamedTuple):
    row: int
    key: str
    value: Any
    """Bytes, text or None, or an `ImageError` for the rest of a damaged row group."""


@contextmanager
def _parsing() -> Iterator[None]:
    """Arrow reports bad bytes as a bare `OSError`. A failing file's error has an errno or cause."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        passing = isinstance(error, OSError) and (error.errno or error.__context__)
        if passing or isinstance(error, MemoryError):
            raise
        raise ImageError(f"the Parquet file is damaged: {cause(error)}") from error


def _holds_bytes(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    return str(kind) in ("binary", "large_binary", "binary_view")


class ParquetRows:
    """An open Parquet file. Rows count from 0 over the whole file."""

    def __init__(self, file: "Part", source: IO[bytes] | None = None) -> None:
        self._source = source or locations.open_file(file.address or file.location)
        try:
            self._size = size_of(self._source)
            with _parsing():
                # Without these two, a whole row group is read at once.
                self._file = pq.ParquetFile(self._source, buffer_size=2**20, pre_buffer=False)
        except BaseException:
            self._source.close()
            raise
        self.schema: pa.Schema = self._file.schema_arrow
        self.row_groups: int = self._file.num_row_groups
        self._groups = [self._file.metadata.row_group(group) for group in range(self.row_groups)]
        self.starts = [0, *itertools.accumulate(group.num_rows for group in self._groups)]
        flat = [field.name for field in self.schema if not pa.types.is_nested(field.type)]
        self._key = choose(flat, KEY_COLUMNS)
        self._cursors: dict[str, tuple[range, Iterator[Cell]]] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()

    def image_column(self, asked: str = "") -> str | None:
        """Returns the column of image bytes, or None if there is none, or none as `asked`."""
        names = [field.name for field in self.schema if _holds_bytes(field.type)]
        if asked:
            return named if (named := self._named(asked)) in names else None
        if len(names) == 1 and not self._usual_name_column():
            return str(names[0])
        if not (column := choose(names, _IMAGE_COLUMNS)) and len(names) > 1:
            raise ImageError(f"name the images' column with --column: {', '.join(names)}")
        # Beside a column of URLs, bytes of another name may be a hash or an embedding.
        return column or next((name for name in names if _IMAGE_WORD.search(name)), None)

    def other_image_columns(self, column: str) -> list[str]:
        """Returns the columns beside `column` that hold Hugging Face's `{bytes, path}`."""
        structs = [field for field in self.schema if pa.types.is_struct(field.type)]
        return [f.name for f in structs if _holds_bytes(f.type) and f.name != column]

    def name_column(self, asked: str = "") -> str:
        """Returns the column of URLs or paths. Raises if none is asked for or has a usual name."""
        if column := self._named(asked) if asked else self._usual_name_column():
            return column
        raise ImageError(f"name the images' column with --column: {', '.join(self.schema.names)}")

    def _usual_name_column(self) -> str | None:
        flat = [field for field in self.schema if not pa.types.is_nested(field.type)]
        return choose((field.name for field in flat if "string" in str(field.type)), NAME_COLUMNS)

    def _named(self, asked: str) -> str:
        """A struct's field is named with a dot, as in `image.path`."""
        names = [*self.schema.names, *(f.name for field in self.schema for f in field.flatten())]
        if column := asked if asked in names else choose(names, [plain_name(asked)]):
            return column
        raise ImageError(f"there is no column {asked}, only {', '.join(self.schema.names)}")

    def batches(
        self, group: int, columns: list[str] | None = None
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yields a row group in batches of about 2 MB, each with the number of its first row."""
        row, metadata = self.starts[group], self._groups[group]
        check_expansion(metadata.total_byte_size, self._size)
        rows = _BATCH_BYTES * metadata.num_rows // max(1, metadata.total_byte_size)
        with _parsing():
            for batch in self._file.iter_batches(
                max(1, min(rows, _MOST_ROWS)), [group], columns, use_threads=False
            ):
                yield row, batch
                row += batch.num_rows
        # A page of images is tens of megabytes, and Arrow's allocator would keep several.
        pa.default_memory_pool().release_unused()

    def cells(self, column: str) -> Iterator[Cell]:
        """Yields a column's cells in order. A damaged row group ends with one that says so."""
        check_expansion(sum(group.total_byte_size for group in self._groups), self._size)
        for group in range(self.row_groups):
            yield from self._cells(column, group)

    def _cells(self, column: str, group: int) -> Iterator[Cell]:
        row, columns = self.starts[group], list(dict.fromkeys([column, self._key or column]))
        try:
            for _, batch in self.batches(group, columns):
                keys = batch[self._key].to_pylist() if self._key else [None] * len(batch)
                for key, value in zip(keys, _values(batch, column), strict=True):
                    text = key.hex() if isinstance(key, bytes) else str(row if key is None else key)
                    yield Cell(row, text, value)
                    row += 1
        except (ImageError, UnicodeDecodeError) as error:
            last = self.starts[group + 1] - 1
            yield Cell(row, "", ImageError(f"rows {row} to {last} cannot be read: {error}"))

    def cell(self, column: str, row: int) -> Cell:
        """Returns one cell. Cells that are asked for in order cost one pass in all."""
        if not 0 <= row < self.starts[-1]:
            raise ImageError(f"there is no row {row}: the file has {self.starts[-1]}")
        with self._lock:
            ahead, cells = self._cursors.pop(column, (range(0), iter(())))
            group = bisect.bisect_right(self.starts, row) - 1
            if row not in ahead:
                cells = self._cells(self._named(column), group)
            for cell in cells:
                if isinstance(cell.value, ImageError):
                    raise cell.value
                if cell.row == row:
                    self._cursors[column] = range(row + 1, self.starts[group + 1]), cells
                    return cell
        raise ImageError(f"the Parquet file is damaged: row {row} is missing")

    def key(self, row: int) -> str:
        """Returns a row's value in the key column, or else its number."""
        return self.cell(self._key, row).key if self._key else str(row)

    def read(self, member: str) -> bytes:
        """Returns the image that the member `column/row` names."""
        column, _, row = member.rpartition("/")
        if not isinstance(value := self.cell(column, int(row)).value, bytes):
            raise ImageError("the row holds no image")
        return value


def _values(batch: pa.RecordBatch, column: str) -> list[Any]:
    """Returns a column's values. Of Hugging Face's `{bytes, path}`, the bytes or else the path."""
    if column not in batch.schema.names:
        batch = pa.Table.from_batches([batch]).flatten()
    return [
        value.get("bytes") or value.get("path") if isinstance(value, dict) else value
        for value in batch[column].to_pylist()
    ]
