"""Whole pages as PAGE or ALTO: one file for each."""

import hashlib
import posixpath
import zipfile
from collections.abc import Iterable
from pathlib import Path

from detector.common.errors import TextualityError
from detector.results import Detection, TextLine
from indexer.output.annotations import file_name
from indexer.output.files import Output, opened
from indexer.output.flat import Row
from indexer.output.layout import LAYOUTS

_LONGEST_STEM = 60


class PageNames:
    """A file name for each page, after its image. No two are the same, whatever their case."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._taken: set[str] = set()

    def of(self, uri: str, page: int) -> str:
        stem = posixpath.splitext(file_name(uri))[0][:_LONGEST_STEM]
        name = stem.translate(dict.fromkeys(b"/\\\0", "_")) + f"-page{page}" * (page > 1)
        while name.casefold() in self._taken:
            name += "-" + hashlib.sha256(uri.encode()).hexdigest()[:8]
        self._taken.add(name.casefold())
        return name + self._suffix


def _detection(row: Row) -> Detection:
    lines = [
        TextLine([(x, y) for x, y in line["polygon"]], line["score"], line.get("text"))
        for line in row["lines"]
    ]
    return Detection(row["uri"], row["page"], row["width"], row["height"], row["textuality"], lines)


def write_pages(rows: Iterable[Row], layout: str, output: Output) -> None:
    """Writes into a folder or a zip archive, which an open file is; or one page as a file."""
    names = PageNames(".xml")
    # An empty page in place of one that was not read would say that it has no text.
    whole = (row for row in rows if "error" not in row)
    pages = ((names.of(row["uri"], row["page"]), LAYOUTS[layout](_detection(row))) for row in whole)
    suffix = output.suffix.lower() if isinstance(output, Path) else ".zip" if output else ".xml"
    if suffix == ".zip":
        with opened(output) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in pages:
                archive.writestr(name, data)
    elif isinstance(output, Path) and suffix != ".xml":
        for name, data in pages:
            output.mkdir(parents=True, exist_ok=True)
            (output / name).write_bytes(data)
    elif first := next(pages, None):
        if next(pages, None):
            raise TextualityError("Each page is a file of its own: name a folder with --output.")
        with opened(output) as file:
            file.write(first[1])
