"""Lists of paths or URLs with only the rows that name a chosen file."""

import gzip
import hashlib
import itertools
import json
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from detector.common.errors import ImageError
from detector.common.urls import public
from indexer.catalog.queries import batches
from indexer.sources import lists, locations
from indexer.sources.lists import NamedRow
from indexer.sources.parts import Part


class LocationSet:
    """Locations, at eight bytes each. All are added, and the set closed, before any lookup."""

    def __init__(self) -> None:
        self._hashes = bytearray()

    def add(self, location: str) -> None:
        self._hashes += _hash(location)

    def close(self) -> None:
        np.frombuffer(self._hashes, np.uint64).sort()

    def holds(self, names: list[str]) -> list[bool]:
        known = np.frombuffer(self._hashes, np.uint64)
        asked = np.frombuffer(b"".join(map(_hash, names)), np.uint64)
        return list(known.searchsorted(asked) < known.searchsorted(asked, "right"))


def _hash(location: str) -> bytes:
    return hashlib.blake2b(location.encode(), digest_size=8).digest()


def write_list(file: Part, column: str, chosen: LocationSet, target: IO[bytes]) -> None:
    """Copies the header and the chosen rows as they are, but for the secrets in their URLs."""
    rows = (
        pair
        for batch in batches(lists.named_rows(file.location, file.address, column), 4096)
        for pair in zip(batch, chosen.holds([row.location for row in batch]), strict=True)
    )
    if locations.archive_kind(file.location) == "parquet":
        _write_parquet(file, (row for row, is_chosen in rows if is_chosen), target)
        return
    with ExitStack() as stack:
        lines = stack.enter_context(lists.open_lines(file.location, file.address))
        write = target.write
        if locations.file_name(file.location).lower().endswith(".gz"):
            write = stack.enter_context(gzip.GzipFile("", "wb", 6, target, mtime=0)).write
        for text in _records(lines, rows, lists.is_json_lines(file.location)):
            write(text.encode(errors="surrogateescape"))


def _records(
    lines: Iterator[str], rows: Iterator[tuple[NamedRow, bool]], is_json: bool
) -> Iterator[str]:
    read = 0
    for row, is_chosen in rows:
        own = list(itertools.islice(lines, row.number - read))
        if not read:
            header = _header_length(own)
            yield "".join(own[:header])
            own = own[header:]
        read, text = row.number, "".join(own)
        if is_chosen and row.secret and is_json:
            yield json.dumps(_public(json.loads(text))) + "\n"
        elif is_chosen:
            yield text.replace(row.secret, public(row.secret)) if row.secret else text


def _header_length(lines: list[str]) -> int:
    """Returns how many lines precede the last record, whose quoted cells may hold line breaks."""
    quotes = 0
    for first in reversed(range(len(lines))):
        if (quotes := quotes + lines[first].count('"')) % 2 == 0:
            return first
    return len(lines) - 1


def _write_parquet(file: Part, rows: Iterator[NamedRow], target: IO[bytes]) -> None:
    import pyarrow as pa

    from indexer.export.parquet import chosen_rows, write_batches
    from indexer.sources.parquet import ParquetRows

    def fail(_: int, error: ImageError) -> None:
        raise error

    def cleaned(batch: Any) -> Any:
        return pa.RecordBatch.from_pylist(_public(batch.to_pylist()), batch.schema)

    numbers, has_secrets = np.fromiter(
        ((row.number, bool(row.secret)) for row in rows), np.dtype((np.int64, 2))
    ).T
    with ParquetRows(file) as table:
        chosen = (batch for _, batch in chosen_rows(table, numbers, fail))
        write_batches(map(cleaned, chosen) if has_secrets.any() else chosen, table.schema, target)


def _public(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _public(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_public, value))
    return (
        public(value.strip())
        if isinstance(value, str) and locations.is_url(value.strip())
        else value
    )
