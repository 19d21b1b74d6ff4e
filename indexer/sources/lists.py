"""Lists of paths and URLs: one to a line, or a column of a table."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator

from detector.common.errors import TextualityError
from detector.decoding.formats import is_image_name
from indexer.sources import locations
from indexer.sources.tables import read_table

COLUMNS = ("uri", "url", "path", "image_url", "image_path", "image", "file", "filename")
_TABLES = (".csv", ".tsv")
SUFFIXES = (*_TABLES, ".txt", ".lst", ".list")


def listed(location: str) -> Iterator[str]:
    """The locations that a list names. A relative path starts from the list's own folder."""
    folder = os.path.dirname(locations.to_path(location) or location)
    with io.TextIOWrapper(
        locations.open_file(location), "utf-8-sig", "surrogateescape", newline=""
    ) as file:
        for name in _names(location, _without_nul(location, file)):
            if name:
                joined = (
                    name
                    if locations.is_url(name)
                    else os.path.join(folder, os.path.expanduser(name))
                )
                yield joined if locations.is_web(joined) else locations.locate(joined)


def _without_nul(location: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line:
            raise TextualityError(f"{location} is not UTF-8 text: save it as UTF-8.")
        yield line


def _names(location: str, lines: Iterator[str]) -> Iterator[str]:
    first = next(lines, "")
    lines = itertools.chain([first], lines)
    plain = first.strip().strip('"')
    headless = not set(plain) & set(",;\t") and (is_image_name(plain) or locations.is_url(plain))
    if headless or not location.lower().endswith(_TABLES):
        return (line.strip().strip('"') for line in lines)
    expected = "a column named " + ", ".join(COLUMNS)
    rows = read_table(lines, lambda names: bool(set(names) & set(COLUMNS)), location, expected)
    return (next(row[column] for column in COLUMNS if column in row) for _, row in rows)
