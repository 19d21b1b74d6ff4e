"""Answers that a browser saves as a file."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from indexer.output.columns import Columns
from indexer.output.flat import Row
from indexer.output.formats import Format
from indexer.output.writing import write_rows

_CHUNK_BYTES = 2**20
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".txt": "text/plain",
    ".xml": "application/xml",
    ".zip": "application/zip",
}


def disposition(kind: str, name: str) -> dict[str, str]:
    """Returns the header that names a file which is sent `inline` or as an `attachment`."""
    encoded = quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"{kind}; filename*=UTF-8''{encoded}"}


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def download(name: str, write: Callable[[Path], object]) -> Response:
    """Returns what `write` puts at the path that it is given, as a file of this name. It blocks.

    The file is whole before its first byte is sent, so a fault is an error and not a short file,
    and a slow client keeps no transaction open.
    """
    suffix = Path(name).suffix
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / f"download{suffix}")
        size, file = path.stat().st_size, path.open("rb")
    headers = disposition("attachment", name) | {"Content-Length": str(size)}
    media_type = _MEDIA_TYPES.get(suffix, "application/octet-stream")
    return StreamingResponse(_chunks(file), headers=headers, media_type=media_type)


def rows_download(
    stem: str, rows: Iterable[Row], columns: Columns, kind: Format, canvas: str | None = None
) -> Response:
    """Returns rows in a format of the command line, as a file named by `stem` and the format."""
    return download(stem + kind.suffix, lambda path: write_rows(rows, columns, kind, path, canvas))
