"""Rows for people and spreadsheets: tables, plain text and CSV."""

import csv
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any

from detector.common.errors import printable
from indexer.output.columns import Columns

Row = Mapping[str, Any]
_FORMULA_STARTS = (*"=+-@\t\r\n", *"\uff1d\uff0b\uff0d\uff20")
_MEASURED_ROWS = 200
_NOT_IN_TABLES = {"width", "height", "key", "canvas", "canvas_box", "pages", "matched"}
_NOT_IN_TABLES |= {"lines", "unread", "script", "confidence", "outline", "words"}
_ONLY_IF_FILLED = {"taken", "time", "near", "copies"}
_SNIPPET_LINES, _SNIPPET_MARGIN = 3, 40
_BRACKETS, _REVERSE_VIDEO = "[{}]", "\x1b[1;7m{}\x1b[0m"
UNREAD = "(unread)"


def pieces(line: Row) -> list[str]:
    """Returns a line's text cut at its matches, which are the pieces at odd places."""
    text = line.get("text") or ""
    cuts = [match[end] for match in line.get("matches", ()) for end in ("start", "end")]
    return [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]


def _flattened(
    rows: Iterable[Row], columns: Columns, summary: Callable[[Row], Row]
) -> tuple[list[str], Iterator[Row]]:
    """A hit stays one row, with its `summary`. A detection has a row a line, or an empty one."""
    if "lines" not in columns:
        return list(columns), iter(rows)
    if "id" in columns:
        names = [*columns, *["matched"] * ("near" in columns)]
        names.insert(names.index("lines"), "text")
        return names, ({**row, **summary(row)} for row in rows)
    names = [name for name in columns if name not in ("lines", "words")]
    return [*names, *columns["lines"][0]], (
        {**row, "words": None, **line} for row in rows for line in row["lines"] or [{}]
    )


def _whole_text(hit: Row) -> Row:
    return {
        "text": " / ".join(line["text"] for line in hit["lines"] if line.get("text")),
        "matched": " / ".join(piece for line in hit["lines"] for piece in pieces(line)[1::2]),
    }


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
    names, flat = _flattened(rows, columns, _whole_text)
    writer = csv.writer(file)
    writer.writerow(names)
    writer.writerows([_csv_cell(row.get(name)) for name in names] for row in flat)


def _marked(line: Row, mark: str) -> str:
    """Returns a line with its matches marked, and without what lies far from them."""
    parts = pieces(line)
    if len(parts) > 1 and len(parts[0]) > _SNIPPET_MARGIN:
        parts[0] = "…" + parts[0][-_SNIPPET_MARGIN:]
    if len(parts) > 1 and len(parts[-1]) > _SNIPPET_MARGIN:
        parts[-1] = parts[-1][:_SNIPPET_MARGIN] + "…"
    return "".join(mark.format(p) if at % 2 else p for at, p in enumerate(map(printable, parts)))


def _snippet(hit: Row, mark: str, *, whole: bool) -> str:
    """Returns a hit's first matching lines, or with `whole` all its lines. It is printable."""
    lines = [line for line in hit["lines"] if line.get("text") or line.get("unread")]
    shown = lines if whole else lines[:_SNIPPET_LINES]
    texts = [_marked(line, mark) or UNREAD for line in shown]
    if rest := len(hit["lines"]) - len(shown):
        texts.append(f"({rest:,} {'more ' * bool(shown)}line{'s' * (rest > 1)})")
    return " / ".join(texts)


class _Printable(str):
    """A cell that needs no escaping."""


def _table_cell(name: str, value: Any) -> str:
    if name == "polygon":
        return " ".join(f"{x:.0f},{y:.0f}" for x, y in value) if value else "no lines"
    if isinstance(value, list | tuple) and name in ("box", "copies"):
        return ",".join(map(str, value))
    if name == "near":
        return name * bool(value)
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, _Printable):
        return value
    return printable("" if value is None else str(value))


def write_table(rows: Iterable[Row], columns: Columns, file: IO[str]) -> None:
    """The first rows set the columns and their widths, so that any number can stream."""
    mark = _REVERSE_VIDEO if file.isatty() and not os.environ.get("NO_COLOR") else _BRACKETS

    def summary(hit: Row) -> Row:
        if "error" in hit:
            return {"text": f"({hit['error']})"}
        return {"text": _Printable(_snippet(hit, mark, whole="error" in columns))}

    names, flat = _flattened(rows, columns, summary)
    first = list(itertools.islice(flat, _MEASURED_ROWS))
    empty = {name for name in _ONLY_IF_FILLED if not any(row.get(name) for row in first)}
    hidden = _NOT_IN_TABLES | empty | ({"error"} if "lines" in columns else set())
    names = [name for name in names if name not in hidden]
    names.sort(key=lambda name: name in ("uri", "text", "error"))

    def cells(row: Row) -> list[str]:
        shown = {**row, "text": UNREAD} if row.get("unread") else row
        return [_table_cell(name, shown.get(name)) for name in names]

    measured = [names, *map(cells, first)]
    widths = [max(map(len, column)) for column in zip(*measured, strict=True)]
    for row in itertools.chain(measured, map(cells, flat)):
        file.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")


def write_plain_text(rows: Iterable[Row], file: IO[str]) -> None:
    """Writes each page's lines under a heading with its name."""
    for number, row in enumerate(rows):
        page = f", page {row['page']}" * (row["page"] > 1 or "pages" in row)
        texts = [UNREAD if line.get("unread") else line.get("text") for line in row["lines"]]
        texts.append(f"({row['error']})" if "error" in row else None)
        lines = [f"==> {row['uri']}{page} <==", *filter(None, texts)]
        file.write("\n" * bool(number) + "".join(f"{printable(line)}\n" for line in lines))
