"""The stage of the batch job that stores each page's grid, and then adapts the index to them."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sql

from detector.word_table import digest
from indexer.job.progress import Progress
from indexer.job.stages import Stage
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from spotter.files import MODEL_FILES, SHIPPED, STAGE

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

_SHIPPED_FILES = [SHIPPED / name for name in MODEL_FILES]
_FILED_EVERY = 512
"""Pages. A query during the job must make up for those that are not in a volume yet."""


@functools.cache
def _shipped_name() -> str:
    return f"{STAGE}-{digest(_SHIPPED_FILES)}"


class Spotting(Stage):
    name, done = STAGE, "ready to spot"

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        """Every model was shipped: what a user trains is a hand, which lies beside it."""
        if before and not self.options.get("rebuild"):
            return before
        return writer.store.keep(_SHIPPED_FILES, _shipped_name())

    def is_outdated(self, model: Path) -> bool:
        return model.name != _shipped_name()

    def task(self, writer: Writer, workers: Workers, model: str) -> Callable[["Picture"], bytes]:
        self._store, self._model, self._kept = writer.store, model, 0
        return functools.partial(_grid, workers.share(writer.store.models / model))

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:
        from spotter.upkeep import keep_up

        self._kept += 1
        if self._kept % _FILED_EVERY == 0:
            keep_up(connection, self._store, [self._model])

    def finish(self, writer: Writer, workers: Workers, progress: Progress) -> None:
        from spotter.upkeep import keep_up

        keep_up(writer.connection, writer.store)


def _grid(model: os.PathLike[str], picture: "Picture") -> bytes:
    from spotter.extraction import page_grid
    from spotter.model import load_model

    return page_grid(picture, load_model(Path(model))).to_bytes()
