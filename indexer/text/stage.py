"""The stage that recognises the lines of the images that rank as textual."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sql

from detector.recognition.settings import SHIPPED, recogniser_files
from detector.results import Request
from detector.word_table import digest
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.store import Store
from indexer.tasks import Detect
from indexer.text.outlines import Outlines, stored_lines
from indexer.text.postings import reindex

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

NAME = "read"
_RAPIDOCR, _SHIPPED = "rapidocr", "shipped-"
"""What read the lines of format 1, and how the names of shipped recognisers begin."""


class Recognition(Outlines):
    name = done = NAME

    @property
    def requested(self) -> bool:
        return super().requested or bool(self.options.get("recogniser"))

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        if not (folder := self.options.get("recogniser")):
            renewed = not before or (self.options.get("rebuild") and _was_shipped(before))
            return _shipped_name() if renewed else str(before)
        from detector.recognition.recogniser import Recogniser

        Recogniser(Path(folder))
        files = recogniser_files(Path(folder))
        return writer.store.keep(files, digest(files))

    def task(self, writer: Writer, workers: Workers, model: str) -> Callable[["Picture"], bytes]:
        folder = recogniser_folder(writer.store, model)
        words = workers.share(writer.store.models / writer.model)
        request = Request(read=True, thorough=writer.thorough)
        detect = Detect(words, request, workers.share(folder) if folder else None)
        return functools.partial(stored_lines, detect)

    def is_outdated(self, model: Path) -> bool:
        return _was_shipped(model.name) and model.name != _shipped_name()

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:
        reindex(connection, image)


def _was_shipped(name: str) -> bool:
    return name == _RAPIDOCR or name.startswith(_SHIPPED)


def _shipped_name() -> str:
    return _SHIPPED + digest(recogniser_files(SHIPPED))


def recogniser_folder(store: Store, name: str | None) -> Path | None:
    """Returns the folder of the user's own recogniser, or None for the one that is installed."""
    return store.models / name if name and not _was_shipped(name) else None
