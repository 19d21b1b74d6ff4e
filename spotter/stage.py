"""The stage of the batch job that stores each page's grid."""

import functools
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sql

from detector.arrays import Array
from detector.errors import TextualityError
from detector.lexicon import Lexicon, digest
from indexer.catalog.queries import RECORDS, numbers, part_of
from indexer.catalog.schema import State, images
from indexer.job.work import Failure, examine_all
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.store import Store

if TYPE_CHECKING:
    from detector.reading.picture import Picture
    from spotter.grid import Codebook

NAME = "spot"
_SAMPLED_PAGES, _DESCRIPTORS = 12, 120_000


@dataclass(frozen=True)
class Spotting:
    requested: bool = False
    name: str = NAME

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        """The words come from a sample of the pages. While that was small, it is taken again."""
        ids = np.sort(
            numbers(writer.connection, sql.select(images.c.id).where(images.c.state == State.DONE))
        )
        if (
            before
            and (sampled := int(before.split("-")[1])) >= min(_SAMPLED_PAGES // 3, len(ids))
            and sampled
        ):
            return before
        chosen = ids[
            np.unique(np.linspace(0, len(ids) - 1, min(len(ids), _SAMPLED_PAGES)).astype(int))
        ]
        rows = writer.connection.execute(
            RECORDS.where(images.c.id.in_(chosen.tolist())).order_by(images.c.id)
        ).all()
        outcomes = examine_all(
            workers,
            functools.partial(_sample, _DESCRIPTORS // max(1, len(rows))),
            map(part_of, rows),
        )
        samples = [page.result for outcome in outcomes for page in outcome.pages]
        found = [sample for sample in samples if not isinstance(sample, Failure) and len(sample[1])]
        if not found and before:
            return before
        if not found:
            raise TextualityError("--spot found no writing on the pages that it sampled.")
        from spotter.grid import Codebook

        with tempfile.TemporaryDirectory() as folder:
            scales, descriptors = zip(*found, strict=True)
            files = Codebook.learn(np.concatenate(descriptors), list(scales)).save(Path(folder))
            return writer.store.keep(files, f"{NAME}-{len(rows)}-{digest(files)}")

    def least_score(self, lexicon: Lexicon) -> float:
        return 0.0

    def look(
        self, store: Store, workers: Workers, words: str, own: str
    ) -> Callable[["Picture"], bytes]:
        return functools.partial(_grid, workers.share(store.models / own))

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:
        """The grid is all that there is to keep."""


@functools.lru_cache(maxsize=2)
def load_codebook(folder: str) -> "Codebook":
    from spotter.grid import Codebook

    return Codebook.load(Path(folder))


def _sample(count: int, picture: "Picture") -> tuple[float, Array]:
    from spotter.grid import page_frames

    scale, ridges = page_frames(picture)
    rows = [ridge.descriptors.reshape(-1, ridge.descriptors.shape[2]) for ridge in ridges]
    return scale, np.random.default_rng(0).permutation(np.concatenate(rows or [np.zeros((0, 0))]))[
        :count
    ]


def _grid(codebook: os.PathLike[str], picture: "Picture") -> bytes:
    from spotter.grid import page_grid

    return page_grid(picture, load_codebook(os.fspath(codebook))).to_bytes()
