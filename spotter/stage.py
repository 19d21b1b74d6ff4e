"""The stage of the batch job that stores each page's grid."""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.word_table import digest
from indexer.catalog.queries import RECORDS, numbers, part_of
from indexer.catalog.schema import State, images
from indexer.job.stages import Stage
from indexer.job.work import Failure, process_all
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.sources.parts import Part
from indexer.store import Store

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

NAME = "spot"
_SAMPLED_PAGES, _DESCRIPTORS = 12, 120_000


class Spotting(Stage):
    name, done = NAME, "ready to spot"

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
        return _learn(list(map(part_of, rows)), writer.store, workers, before)

    def task(self, writer: Writer, workers: Workers, model: str) -> Callable[["Picture"], bytes]:
        return functools.partial(_grid, workers.share(writer.store.models / model))


def _learn(pages: list[Part], store: Store, workers: Workers, before: str | None) -> str:
    """The name of a codebook from these pages, or of the one before if they show nothing."""
    from spotter.codebook import learn_codebook
    from spotter.features import SHIPPED_NETWORK
    from spotter.grid import typical_scales

    # An index keeps its network, since a trained hand depends on it.
    model = store.models / before if before else SHIPPED_NETWORK.parent
    task = functools.partial(_sample, workers.share(model), _DESCRIPTORS // max(1, len(pages)))
    outcomes = process_all(workers, task, pages)
    samples = [page.result for outcome in outcomes for page in outcome.pages]
    found = [sample for sample in samples if sample and not isinstance(sample, Failure)]
    if not found and before:
        return before
    if not found:
        causes = (sample.error for sample in samples if isinstance(sample, Failure))
        cause = next(causes, "they show no writing")
        raise TextualityError(f"--spot cannot use the pages that it sampled: {cause}.")
    with tempfile.TemporaryDirectory() as folder:
        scales, stretches, descriptors = zip(*found, strict=True)
        sizes = typical_scales(scales), float(np.median(stretches))
        files = learn_codebook(np.vstack(descriptors), *sizes, Path(folder))
        files.append(model / SHIPPED_NETWORK.name)
        return store.keep(files, f"{NAME}-{len(pages)}-{digest(files)}")


def _sample(
    model: os.PathLike[str], count: int, picture: "Picture"
) -> tuple[float, float, Array] | None:
    """A page's scale and stretch, and some of its descriptors. None if it shows no writing."""
    from detector.common.runtime import Network
    from spotter import features, grid, script

    if not (scale := grid.script_scale(picture)):
        return None
    stretch = script.stretch_for(grid.ink_at(picture, scale))
    network = Network(Path(model, features.SHIPPED_NETWORK.name))
    if not (ridges := grid.page_frames(network, grid.ink_at(picture, scale, stretch))):
        return None
    descriptors = np.random.default_rng(0).permutation(features.joined(ridges).descriptors)
    return scale, stretch, descriptors[:count]


def _grid(model: os.PathLike[str], picture: "Picture") -> bytes:
    from spotter.codebook import load_codebook
    from spotter.grid import page_grid

    return page_grid(picture, load_codebook(Path(model))).to_bytes()
