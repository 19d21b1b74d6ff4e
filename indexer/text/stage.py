"""The stage that recognises the lines of the images that rank as textual."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sql

from detector.results import Request
from detector.word_table import digest
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.store import Store
from indexer.tasks import Detect
from indexer.text.outlines import Outlines, stored_lines
from indexer.text.postings import index_lines

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

NAME = "read"
BUNDLED = "rapidocr"


class Recognition(Outlines):
    name = done = NAME

    @property
    def requested(self) -> bool:
        return super().requested or bool(self.options.get("recogniser"))

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        if not (folder := self.options.get("recogniser")):
            return before or BUNDLED
        from detector.recognition.recogniser import Recogniser, recogniser_files

        Recogniser(Path(folder))
        files = recogniser_files(Path(folder))
        return writer.store.keep(files, digest(files))

    def task(self, writer: Writer, workers: Workers, model: str) -> Callable[["Picture"], bytes]:
        folder = recogniser_folder(writer.store, model)
        words = workers.share(writer.store.models / writer.model)
        request = Request(read=True, thorough=writer.thorough)
        detect = Detect(words, request, workers.share(folder) if folder else None)
        return functools.partial(stored_lines, detect)

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:
        index_lines(connection, image, data)


def recogniser_folder(store: Store, name: str | None) -> Path | None:
    return store.models / name if name and name != BUNDLED else None
