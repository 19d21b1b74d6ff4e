"""Results as streams, in the format that the user asks for."""

import io
import itertools
import json
import os
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from detector.common.errors import TextualityError
from indexer.output.columns import Columns
from indexer.output.files import Output, opened
from indexer.output.flat import Row, write_csv, write_plain_text, write_table
from indexer.output.formats import Format

LAYOUT_FORMATS = Format.PAGE, Format.PAGE2013, Format.ALTO
_BY_SUFFIX = {
    **{"": Format.TABLE, ".txt": Format.TEXT, ".csv": Format.CSV, ".parquet": Format.PARQUET},
    **{".jsonl": Format.JSONL, ".ndjson": Format.JSONL, ".html": Format.HTML, ".htm": Format.HTML},
}
_NEEDS = {
    **dict.fromkeys((Format.TEXT, *LAYOUT_FORMATS), "lines"),
    **{Format.ANNOTATIONS: "id", Format.PATHS: "uri", Format.PATHS0: "uri"},
}
"""The column without which a format has nothing to write."""


def chosen_format(kind: Format | None, output: Output, columns: Columns) -> Format:
    """Returns `kind` or, without one, the format that the output's suffix stands for."""
    suffix = output.suffix.lower() if isinstance(output, Path) else ""
    if kind is None and suffix not in _BY_SUFFIX:
        known = ", ".join(filter(None, _BY_SUFFIX))
        raise TextualityError(f"No format goes by {suffix}: give --format, or use one of {known}.")
    if kind is None and suffix == ".txt" and "lines" not in columns:
        return Format.TABLE
    return kind or _BY_SUFFIX[suffix]


def write_rows(
    rows: Iterable[Row],
    columns: Columns,
    kind: Format | None,
    output: Output,
    canvas: str | None = None,
) -> None:
    """Writes rows that have `columns`. `canvas` is the template of their annotations' targets."""
    kind = chosen_format(kind, output, columns)
    check_format(kind, columns, output)
    if kind in LAYOUT_FORMATS:
        from indexer.output.pages import write_pages

        write_pages(rows, kind, output)
        return
    # A refused query must not leave a header behind.
    stream = iter(rows)
    rows = itertools.chain(list(itertools.islice(stream, 1)), stream)
    with opened(output) as file:
        if kind == Format.PARQUET:
            from indexer.output.parquet import write_parquet

            write_parquet(rows, columns, file)
        elif kind in (Format.PATHS, Format.PATHS0):
            _write_paths(rows, b"\n" if kind == Format.PATHS else b"\0", file)
        else:
            text = io.TextIOWrapper(file, "utf-8", newline="", line_buffering=file.isatty())
            try:
                _write_text(rows, columns, kind, text, canvas)
            finally:
                text.detach()


def check_format(kind: Format, columns: Columns, output: Output) -> None:
    if kind == Format.HTML or (kind in _NEEDS and _NEEDS[kind] not in columns):
        raise TextualityError(f"This command has no {kind} format.")
    if kind == Format.PARQUET and output is None and sys.stdout.isatty():
        raise TextualityError("Parquet is not for a terminal: name a file with --output.")


def _write_text(
    rows: Iterable[Row], columns: Columns, kind: Format, file: IO[str], canvas: str | None
) -> None:
    if kind == Format.JSONL:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    elif kind == Format.ANNOTATIONS:
        from indexer.output.annotations import annotation_page, annotations, target_by

        file.write(json.dumps(annotation_page(uuid.uuid4().urn)).removesuffix("]}"))
        for number, item in enumerate(annotations(rows, target_by(canvas))):
            file.write(",\n"[not number :] + json.dumps(item, ensure_ascii=False))
        file.write("\n]}\n")
    elif kind == Format.TEXT:
        write_plain_text(rows, file)
    else:
        (write_csv if kind == Format.CSV else write_table)(rows, columns, file)


def _write_paths(rows: Iterable[Row], end: bytes, file: IO[bytes]) -> None:
    """Names as the disk has them."""
    from indexer.sources.locations import to_path

    for row in rows:
        name = os.fsencode(to_path(row["uri"]) or row["uri"])
        if end in name:
            raise TextualityError(f"A name has a line break: use --format paths0 ({row['uri']}).")
        file.write(name + end)
