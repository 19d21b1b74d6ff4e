"""Spotting in one index: its pages in memory, its trained hand, and hits as rows."""

import functools
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import NotReadyError, TextualityError
from detector.common.geometry import check_box
from detector.decoding.inputs import ImageLike
from indexer.catalog.queries import batches
from indexer.catalog.schema import files, images, results
from indexer.job.stages import stage_model
from indexer.job.work import process_page
from indexer.job.workers import NoWorkers, Workers
from indexer.records import record
from indexer.search import hits_by_id, place_filters
from indexer.segments.snapshot import Snapshot
from indexer.store import Store
from spotter import example, hand
from spotter.annotations import read_annotations
from spotter.codebook import BREAK, Codebook, load_codebook
from spotter.crop import Example, examples_of_box, examples_of_crop
from spotter.grid import Grid, typical_scales
from spotter.hand import Hand, Speller
from spotter.matching import Found, suppressed
from spotter.patches import Page
from spotter.rows import MAX_LIMIT, Box, Spot
from spotter.samples import PageFinder, sample
from spotter.stage import NAME

HAND_FILE = "spotter.npz"


class Pages(NamedTuple):
    codebook: Codebook
    pages: list[Page]
    frequencies: Array
    """Each word's share of the frames."""


class Finder:
    """Keeps the pages that it has loaded, so a query after a commit loads only the new ones."""

    def __init__(
        self, store: Store, workers: Workers | None = None, hand_file: Path | None = None
    ) -> None:
        self._store, self._workers = store, workers or NoWorkers()
        hand_file = hand_file or store.folder
        self._hand_file = hand_file / HAND_FILE if hand_file.is_dir() else hand_file
        self._loaded: dict[tuple[int, str, str], Page] = {}
        self._loading = threading.Lock()
        self._current: tuple[int, Pages] | None = None
        self._speller = functools.lru_cache(maxsize=1)(
            lambda codebook, _: Speller(Hand.load(self._hand_file), codebook)
        )

    def by_example(self, crop: ImageLike, limit: int, folder: str | None = None) -> list[Spot]:
        def search(every: Pages, pages: list[Page]) -> Found:
            scales = typical_scales([page.grid.scale for page in every.pages])
            task = functools.partial(examples_of_crop, every.codebook, scales)
            examples = self._task(task, crop, 1)
            return example.spot(examples, pages, every.codebook, every.frequencies, 2 * limit)

        return self._spots(search, limit, folder)

    def by_box(self, image: int, box: Box, limit: int, folder: str | None = None) -> list[Spot]:
        with self._store.reading() as (connection, snapshot):
            hit, part = record(connection, snapshot, image)
        check_box(box, hit["width"], hit["height"])

        def search(every: Pages, pages: list[Page]) -> Found:
            if not (own := [page.grid.scale for page in every.pages if page.image == image]):
                raise NotReadyError(
                    f"Image {image} shows no script, or awaits `textuality index --spot`."
                )
            task = functools.partial(examples_of_box, every.codebook, own, box)
            examples = self._task(task, part, part.page)
            return example.spot(examples, pages, every.codebook, every.frequencies, 2 * limit)

        return self._spots(search, limit, folder)

    def by_string(self, text: str, limit: int, folder: str | None = None) -> list[Spot]:
        def search(every: Pages, pages: list[Page]) -> Found:
            if not self._hand_file.exists():
                raise NotReadyError(
                    f"There is no spotter at {self._hand_file}: "
                    "run `textuality train spotter ANNOTATIONS`, or spot by example."
                )
            speller = self._speller(every.codebook, self._hand_file.stat().st_mtime_ns)
            return speller.spot(text, pages, every.frequencies, 2 * limit)

        return [spot | {"text": text} for spot in self._spots(search, limit, folder)]

    def train(self, annotation_files: Sequence[Path]) -> tuple[int, int]:
        """How many annotations were used, and how many there were. A failure changes nothing."""
        annotations = read_annotations(annotation_files)
        with self._store.reading() as (connection, snapshot):
            every = self._pages(connection, snapshot)
            find = functools.cache(PageFinder(connection))
        grids = {page.image: page.grid for page in every.pages}
        samples = []
        for annotation in annotations:
            row = find(annotation.image, annotation.page)
            if row.id in grids and (
                found := sample(annotation, grids[row.id], (row.width, row.height))
            ):
                samples.append(found)
        if (
            len(samples) < len(annotations) / 2
            or sum(len(s.letters) for s in samples) < hand.LEAST_LETTERS
        ):
            raise TextualityError(
                f"Only {len(samples)} of {len(annotations)} annotations lie on indexed writing. "
                f"Training needs most of them to, with {hand.LEAST_LETTERS} letters in all: "
                "check their coordinates, and run `textuality index --spot`."
            )
        hand.learn(samples, every.codebook).save(self._hand_file)
        return len(samples), len(annotations)

    def _task(self, task: Callable[..., list[Example]], source: object, page: int) -> list[Example]:
        return self._workers.call(functools.partial(process_page, task), (source, page))

    def _spots(
        self, search: Callable[[Pages, list[Page]], Found], limit: int, folder: str | None
    ) -> list[Spot]:
        if not 0 < limit <= MAX_LIMIT:
            raise TextualityError(f"Spotting gives from 1 to {MAX_LIMIT:,} hits.")
        with self._store.reading() as (connection, snapshot):
            every = self._pages(connection, snapshot)
            pages = every.pages
            for inside in place_filters(connection, snapshot, folder):
                kept = inside(np.array([page.image for page in pages], [("id", int)]))
                pages = [page for page, keep in zip(pages, kept, strict=True) if keep]
            if not pages:
                raise NotReadyError(
                    "No page there is ready for spotting: run `textuality index --spot`."
                )
            owners, boxes, scores = suppressed(search(every, pages), limit)
            hits = hits_by_id(connection, snapshot, list({pages[owner].image for owner in owners}))
        spots = []
        for owner, box, score in zip(owners.tolist(), boxes.tolist(), scores.tolist(), strict=True):
            hit, zoom = hits[pages[owner].image], pages[owner].grid.zoom.tolist()
            x1, y1, x2, y2 = (
                min(max(0, round(v / by)), side)
                for v, by, side in zip(
                    box, zoom * 2, (hit["width"], hit["height"]) * 2, strict=True
                )
            )
            if x1 < x2 and y1 < y2:
                spots.append(
                    Spot(
                        id=hit["id"],
                        uri=hit["uri"],
                        page=hit["page"],
                        box=(x1, y1, x2, y2),
                        score=score,
                    )
                )
        return spots

    def _pages(self, connection: sql.Connection, snapshot: Snapshot) -> Pages:
        with self._loading:
            if not self._current or self._current[0] != snapshot.generation:
                self._current = snapshot.generation, self._load(connection)
            return self._current[1]

    def _load(self, connection: sql.Connection) -> Pages:
        if not (model := stage_model(connection, NAME)):
            raise NotReadyError(
                "This index was built without --spot: run `textuality index --spot` first."
            )
        own = (results.c.stage == NAME) & results.c.error.is_(None)
        stamps = (
            sql.select(results.c.image_id, files.c.stamp)
            .join_from(results, images)
            .join(files)
            .where(own)
        )
        keys = {
            image: (image, stamp, model)
            for image, stamp in connection.execute(stamps.order_by(results.c.image_id))
        }
        self._loaded = {key: self._loaded[key] for key in keys.values() if key in self._loaded}
        for batch in batches((image for image, key in keys.items() if key not in self._loaded), 50):
            query = sql.select(results.c.image_id, results.c.data).where(
                own, results.c.image_id.in_(batch)
            )
            for image, data in connection.execute(query):
                self._loaded[keys[image]] = Page.of(image, Grid.of_bytes(data))
        pages = [page for key in keys.values() if len((page := self._loaded[key]).frames)]
        counts = np.diff(sum((page.starts for page in pages), np.zeros(BREAK + 2)))
        counts[BREAK] = 0
        frequencies = (counts / max(1, counts.sum())).astype(np.float32)
        return Pages(load_codebook(self._store.models / model), pages, frequencies)
