"""Results as streams, in the format that the user asks for."""

import io
import itertools
import json
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from detector.common.errors import TextualityError
from indexer.output.columns import Columns
from indexer.output.flat import Row, write_csv, write_table
from indexer.output.formats import Format

_BY_SUFFIX = {".jsonl": Format.JSONL, ".csv": Format.CSV, ".parquet": Format.PARQUET}


@contextmanager
def opened(output: Path | None) -> Iterator[IO[bytes]]:
    """A file gets its name once it is whole, so a failure leaves an earlier export as it was."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif output.is_symlink() or (output.exists() and not output.is_file()):
        with output.open("wb") as file:
            yield file
    else:
        if not output.parent.is_dir():
            raise TextualityError(f"No such folder: {output.parent}")
        draft = output.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(output)
        finally:
            draft.unlink(missing_ok=True)


def write_rows(
    rows: Iterable[Row],
    columns: Columns,
    kind: Format | None,
    output: Path | None,
    canvas: str | None = None,
) -> None:
    kind = kind or _BY_SUFFIX.get(output.suffix.lower() if output else "", Format.TABLE)
    _check(kind, columns, output)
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


def _check(kind: Format, columns: Columns, output: Path | None) -> None:
    needs = {Format.ANNOTATIONS: "id", Format.PATHS: "uri", Format.PATHS0: "uri"}.get(kind)
    if kind in (Format.PAGE, Format.ALTO) or (needs and needs not in columns):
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
