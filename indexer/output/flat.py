"""Rows for people and spreadsheets: tables and CSV."""

import csv
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from detector.common.errors import printable
from indexer.output.columns import Columns

Row = Mapping[str, Any]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MEASURED_ROWS = 200


def _flattened(rows: Iterable[Row], columns: Columns) -> tuple[list[str], Iterator[Row]]:
    """A hit stays one row, with its lines' text. A detection has a row a line, or an empty one."""
    if "lines" not in columns:
        return list(columns), iter(rows)
    names = [name for name in columns if name not in ("lines", "words")]
    if "id" in columns:
        texts = ({**row, "text": " / ".join(line["text"] for line in row["lines"])} for row in rows)
        return [*names, "text", "lines"], texts
    return [*names, *columns["lines"][0]], (
        {**row, **line} for row in rows for line in row["lines"] or [{}]
    )


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return json.dumps(value, ensure_ascii=False)
    # Otherwise a spreadsheet would run a sign's text, or a file's name, as a formula.
    return (
        f"'{value}"
        if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
        else value
    )


def write_csv(rows: Iterable[Row], columns: Columns, file: IO[str]) -> None:
    names, flat = _flattened(rows, columns)
    writer = csv.writer(file)
    writer.writerow(names)
    writer.writerows([_csv_cell(row.get(name)) for name in names] for row in flat)


def _table_cell(name: str, value: Any) -> str:
    if name == "polygon":
        return " ".join(f"{x:.0f},{y:.0f}" for x, y in value) if value else "no lines"
    if name == "box":
        return ",".join(map(str, value))
    if isinstance(value, float):
        return f"{value:.3f}"
    return printable("" if value is None else str(value))


def write_table(rows: Iterable[Row], columns: Columns, file: IO[str]) -> None:
    """The first rows set the widths, so that any number can stream."""
    names, flat = _flattened(rows, columns)
    names = [name for name in names if name not in ("width", "height", "key", "lines", "unread")]
    names.sort(key=lambda name: name in ("uri", "text", "error"))
    shown = ({**row, "text": "(unread)"} if row.get("unread") else row for row in flat)
    cells = ([_table_cell(name, row.get(name)) for name in names] for row in shown)
    first = [names, *itertools.islice(cells, _MEASURED_ROWS)]
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for row in itertools.chain(first, cells):
        file.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")
