"""Tables as spreadsheets save them: any common delimiter, header case, title and empty rows."""

import csv
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from detector.common.errors import TextualityError

NAME_COLUMNS = (
    *("uri", "url", "path", "image_url", "img_url", "image_path"),
    *("image", "file", "filename", "file_name"),
)
"""The usual names of a column of paths or URLs, the likeliest first."""
KEY_COLUMNS = ("key", "__key__", "id", "uid", "sample_id", "image_id")
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30


def plain_name(column: str) -> str:
    """Returns a column's name in lower case, with underscores between its words."""
    return "_".join(column.lower().replace("-", " ").split())


def choose(columns: Iterable[str], wanted: Iterable[str]) -> str | None:
    """Returns the column that has the first of the `wanted` plain names, if any has."""
    by_name = {plain_name(column): column for column in columns}
    return next((by_name[name] for name in wanted if name in by_name), None)


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return list(map(plain_name, cells))


def _records(
    lines: Iterator[str], delimiter: str, lenient: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yields each record's cells, with the count of lines up to its end."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
            yield line

    count = 0
    while True:
        try:
            for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True):
                count += len(taken)
                taken.clear()
                yield count, row
            return
        except csv.Error:
            if not lenient:
                raise
            # Scraped captions have stray quotes, which must not swallow the rows after them.
            count, first = count + 1, taken[0]
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            yield count, first.split(delimiter)


def read_table(
    lines: Iterable[str],
    is_header: Callable[[list[str]], bool],
    name: str,
    expected: str,
    *,
    lenient: bool = False,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yields each row's line number and its cells by plain column name.

    If `lenient`, quotes that do not pair up are taken for text, instead of being an error.
    """
    lines = iter(lines)
    try:
        for start, line in enumerate(itertools.islice(lines, _MOST_TITLE_ROWS), 1):
            headers = {mark: _names(line, mark) for mark in _DELIMITERS}
            delimiter = max(
                headers, key=lambda mark: (is_header(headers[mark]), len(headers[mark]))
            )
            if not is_header(header := headers[delimiter]):
                continue
            for count, row in _records(lines, delimiter, lenient):
                cells = [cell.strip() for cell in row]
                if any(cells) and [cell.lower() for cell in cells] != header:
                    yield start + count, dict(itertools.zip_longest(header, cells, fillvalue=""))
            return
    except UnicodeDecodeError as error:
        raise TextualityError(f"{name} is not UTF-8 text: save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise TextualityError(f"{name} is not a well-formed table: {error}.") from error
    raise TextualityError(f"{name} has no header row with {expected}.")
