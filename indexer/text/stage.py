"""The stage that recognises the lines of the images that rank as textual."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sql

from detector.results import LEAST_READ_TEXTUALITY, Request
from detector.word_table import WordTable, digest
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.segments.ranking import score_range
from indexer.store import Store
from indexer.tasks import Detect
from indexer.text.postings import index_lines
from indexer.text.schema import lines

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

NAME = "read"
BUNDLED = "rapidocr"


@dataclass(frozen=True)
class Recognition:
    requested: bool = False
    recogniser: Path | None = None
    name: str = NAME

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        if not self.recogniser:
            return before or BUNDLED
        from detector.recognition.recogniser import Recogniser, recogniser_files

        Recogniser(self.recogniser)
        files = recogniser_files(self.recogniser)
        if (name := writer.store.keep(files, digest(files))) != before:
            writer.connection.execute(lines.delete())
        return name

    def least_score(self, word_table: WordTable) -> float:
        return float(score_range(word_table, LEAST_READ_TEXTUALITY, 1)[0])

    def task(
        self, store: Store, workers: Workers, words: str, own: str
    ) -> Callable[["Picture"], bytes]:
        folder = recogniser_folder(store, own)
        recogniser = workers.share(folder) if folder else None
        return functools.partial(
            _read, Detect(workers.share(store.models / words), Request(read=True), recogniser)
        )

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:
        index_lines(connection, image, data)


def recogniser_folder(store: Store, name: str | None) -> Path | None:
    return store.models / name if name and name != BUNDLED else None


def _read(detect: Detect, picture: "Picture") -> bytes:
    return json.dumps(detect(picture).row()["lines"]).encode()
