"""Tables as spreadsheets save them: any common delimiter, header case, title and empty rows."""

import csv
import itertools
from collections.abc import Callable, Iterable, Iterator

from detector.common.errors import TextualityError

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]


def read_table(
    lines: Iterable[str], is_header: Callable[[list[str]], bool], name: str, expected: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by lower-case column name."""
    lines = iter(lines)
    try:
        for start, line in enumerate(itertools.islice(lines, _MOST_TITLE_ROWS), 1):
            headers = {mark: _names(line, mark) for mark in _DELIMITERS}
            delimiter = max(
                headers, key=lambda mark: (is_header(headers[mark]), len(headers[mark]))
            )
            if not is_header(header := headers[delimiter]):
                continue
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            for row in rows:
                cells = [cell.strip() for cell in row]
                if any(cells) and [cell.lower() for cell in cells] != header:
                    pairs = itertools.zip_longest(header, cells, fillvalue="")
                    yield start + rows.line_num, dict(pairs)
            return
    except UnicodeDecodeError as error:
        raise TextualityError(f"{name} is not UTF-8 text: save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise TextualityError(f"{name} is not a well-formed table: {error}.") from error
    raise TextualityError(f"{name} has no header row with {expected}.")
