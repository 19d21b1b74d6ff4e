"""Lists of paths and URLs: one to a line, or a column of a table, JSON Lines or Parquet."""

import functools
import gzip
import io
import itertools
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast
from urllib.parse import urljoin

from detector.common.errors import ImageError, TextualityError, cause
from detector.decoding.formats import is_image_name
from indexer.sources import entries, iiif, locations, parts, selection
from indexer.sources.entries import Entry, Found, Skipped, Unreadable
from indexer.sources.selection import Selection
from indexer.sources.tables import KEY_COLUMNS, NAME_COLUMNS, choose, plain_name, read_table

_TABLES, _JSON_LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_SUFFIXES = (*_TABLES, *_JSON_LINES, ".txt", ".lst", ".list")
_LONGEST_LINE, _ROWS_AT_ONCE, _STORE_REQUESTS = 2**26, 256, 16
_Place = tuple[str, str, ImageError | None]


class _Row(NamedTuple):
    place: str
    """Where it is in its list, such as `line=7`."""
    name: str | ImageError
    key: str = ""


class NamedRow(NamedTuple):
    number: int
    """Of its last line, from 1, or of a Parquet file's row, from 0."""
    location: str
    secret: str
    """Its URL as it is written, if that has secrets."""


def is_json_lines(location: str) -> bool:
    return _plain(location).endswith(_JSON_LINES)


def named_rows(location: str, address: str, column: str) -> Iterator[NamedRow]:
    """Yields what each row of a list names, without looking at those files."""
    for row in _rows(location, address or location, column):
        named, secret, _ = _resolved(row, location, address)
        yield NamedRow(int(row.place.partition("=")[2]), named, secret and str(row.name))


def is_list_name(location: str) -> bool:
    return _plain(location).endswith(_SUFFIXES)


def _plain(location: str) -> str:
    return locations.file_name(location).lower().removesuffix(".gz")


def listed(location: str, address: str, chosen: Selection) -> Iterator[Entry]:
    """Yields the files that a list names. If it breaks off, the last entry says why."""
    rows, broken = _rows(location, address or location, chosen.column), None
    with ThreadPoolExecutor(_STORE_REQUESTS) as pool:
        while not broken:
            batch: list[_Row] = []
            try:
                batch.extend(itertools.islice(rows, _ROWS_AT_ONCE))
            except (OSError, EOFError, zlib.error, TextualityError) as error:
                broken = Unreadable(location, cause(error), is_folder=True)
            if not batch:
                break
            # An object store is asked for the stamp of each.
            places = [_resolved(row, location, address) for row in batch]
            judge, is_slow = (
                functools.partial(_entries, chosen),
                any(_is_stored(p[0]) for p in places),
            )
            judged = pool.map(judge, batch, places) if is_slow else map(judge, batch, places)
            yield from itertools.chain.from_iterable(judged)
    if broken:
        yield broken


def _is_stored(location: str) -> bool:
    is_local = locations.to_path(location) is not None or locations.split_member(location)
    return not is_local and not locations.is_web(location)


def _resolved(row: _Row, location: str, address: str) -> _Place:
    """Returns a row's location and address, or else its place in the list and what is wrong.

    A relative path starts from the list's own folder.
    """
    try:
        if isinstance(name := row.name, ImageError):
            raise name
        if not name:
            raise ImageError("the row names no image")
        if b"\0" in os.fsencode(name):
            raise ValueError
        if name.startswith("data:"):
            raise ImageError("data: URLs are not supported")
        if locations.is_web(location):
            name = name if locations.is_url(name) else urljoin(address or location, name)
            if not locations.is_web((locations.split_member(name) or [name])[-1]):
                raise ImageError("a list on the web may name only what is on the web")
        elif not locations.is_url(name):
            folder = os.path.dirname(locations.to_path(location) or location)
            beside = os.path.join(folder, name)
            is_home = name[:1] == "~" and not os.path.lexists(beside)
            name = os.path.join(folder, os.path.expanduser(name)) if is_home else beside
        return *locations.resolve(name), None
    except ImageError as error:
        return f"{location}#{row.place}", "", error
    except ValueError:
        return f"{location}#{row.place}", "", ImageError("not a valid path or URL")


def _entries(chosen: Selection, row: _Row, place: _Place) -> Iterable[Entry]:
    location, address, problem = place
    if problem:
        return [Found(location, "", data=problem) if row.name else Skipped(location, str(problem))]
    path = locations.to_path(location)
    if reason := chosen.path_reason(path or location, defaults=False):
        return [Skipped(location, reason)]
    if iiif.is_manifest(location):
        return iiif.canvases(location, address, chosen)
    if path is not None:
        entry = entries.local(path, chosen)
    elif _is_stored(location) and (skip := selection.by_name(location)):
        entry = Skipped(location, skip)
    else:
        entry = entries.named(location, address, chosen)
    return [entry._replace(key=row.key) if row.key and isinstance(entry, Found) else entry]


def _rows(location: str, address: str, column: str) -> Iterator[_Row]:
    if locations.archive_kind(location) == "parquet":
        yield from _parquet_rows(location, address, column)
        return
    with open_lines(location, address) as lines:
        yield from (_json_rows if is_json_lines(location) else _text_rows)(location, lines, column)


@contextmanager
def open_lines(location: str, address: str) -> Iterator[Iterator[str]]:
    """Gives the lines of a list that is text, with their line ends."""
    with locations.open_file(address or location) as source:
        is_packed = locations.file_name(location).lower().endswith(".gz")
        binary = cast(IO[bytes], gzip.open(source)) if is_packed else source  # noqa: SIM115
        with io.TextIOWrapper(binary, "utf-8-sig", "surrogateescape", newline="") as file:
            yield _lines(location, file)


def _lines(location: str, file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), "")):
        # So looks UTF-16, or a file's lost end. A scraped caption may have a NUL of its own.
        if line[0] == "\0" or ("\0" in line and not number):
            raise TextualityError(f"{location} is not UTF-8 text: save it as UTF-8.")
        if len(line) == _LONGEST_LINE:
            raise TextualityError(f"{location} has a line of over {_LONGEST_LINE:,} characters.")
        yield line


def _text_rows(location: str, lines: Iterator[str], column: str) -> Iterator[_Row]:
    first = next(lines, "")
    lines, plain = itertools.chain([first], lines), first.strip().strip('"')
    # A URL may hold commas, but hardly after an image's suffix.
    *cells, _ = re.split("[,;]", plain)
    is_url = locations.is_url(plain) and "\t" not in plain and not any(map(is_image_name, cells))
    headless = is_url or (is_image_name(plain) and not set(plain) & set(",;\t"))
    if (headless and not column) or not _plain(location).endswith(_TABLES):
        for number, line in enumerate(lines, 1):
            if name := line.strip().strip('"'):
                yield _Row(f"line={number}", name)
        return
    wanted = (plain_name(column),) if column else NAME_COLUMNS
    expected = "a column named " + ", ".join(wanted) + " (or name one with --column)" * (not column)
    for number, row in read_table(
        lines, lambda names: bool(choose(names, wanted)), location, expected, lenient=True
    ):
        key = next((row[name] for name in KEY_COLUMNS if name in row), "")
        name = next(row[name] for name in wanted if name in row)
        yield _Row(f"line={number}", name, parts.storable_key(key))


def _json_rows(location: str, lines: Iterator[str], column: str) -> Iterator[_Row]:
    steps, is_first = column.split("."), True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            yield _Row(f"line={number}", ImageError("the line is not valid JSON"))
            continue
        fields = record if isinstance(record, dict) else {NAME_COLUMNS[0]: record}
        first = choose(
            fields, [plain_name(column), plain_name(steps[0])] if column else NAME_COLUMNS
        )
        if is_first and first is None:
            names = ", ".join(fields)
            raise TextualityError(f"Name the images' field in {location} with --column: {names}.")
        value: Any = fields.get(first)
        for step in steps[1:] or ["path"]:
            value = value.get(step) if isinstance(value, dict) else value
        key, is_first = parts.storable_key(fields.get(choose(fields, KEY_COLUMNS))), False
        yield _Row(f"line={number}", _as_name(value), key)


def _parquet_rows(location: str, address: str, column: str) -> Iterator[_Row]:
    from indexer.sources.parquet import ParquetRows

    with ParquetRows(parts.Part(location, address=address)) as table:
        for row, key, value in table.cells(table.name_column(column)):
            yield _Row(f"row={row}", _as_name(value), parts.storable_key(key))


def _as_name(value: object) -> str | ImageError:
    if isinstance(value, ImageError):
        return value
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return ImageError("the row holds no path or URL, but something else")
