"""The stage that stores the outlines of text lines, without reading them."""

import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from detector.results import LEAST_READ_TEXTUALITY, Request
from detector.word_table import WordTable
from indexer.job.stages import Stage
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.segments.ranking import score_range
from indexer.tasks import Detect

if TYPE_CHECKING:
    from detector.decoding.picture import Picture


class Outlines(Stage):
    name, done = "lines", "outlined"
    follows_thorough = True

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        return writer.model

    def least_score(self, word_table: WordTable) -> float:
        return float(score_range(word_table, LEAST_READ_TEXTUALITY, 1)[0])

    def task(self, writer: Writer, workers: Workers, model: str) -> Callable[["Picture"], bytes]:
        words = workers.share(writer.store.models / model)
        return functools.partial(stored_lines, Detect(words, Request(thorough=writer.thorough)))


def stored_lines(detect: Detect, picture: "Picture") -> bytes:
    """Returns a picture's lines as the catalog keeps them: a JSON list, in reading order."""
    return json.dumps(detect(picture).row()["lines"]).encode()
