"""An index: add sources to it, search it, and take images out."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

from detector.lexicon import SHIPPED_MODEL
from indexer.job.progress import Progress
from indexer.job.run import Job, remove
from indexer.job.workers import LocalWorkers, Workers
from indexer.records import record
from indexer.search import Hit, Query, answer
from indexer.sources.listing import Source
from indexer.status import Failure, Status, failures, status
from indexer.store import Store
from indexer.text.reading import Reading
from spotter.rows import Box, Spot
from spotter.stage import Spotting

if TYPE_CHECKING:
    from detector.reading.inputs import ImageLike
    from spotter.finder import Finder

Name: TypeAlias = str | os.PathLike[str]
DEFAULT_FOLDER = "textuality-index"


class Index:
    """With `create`, an index that does not exist is made, for `model` or the shipped one.

    `spotter` is another index of the same hand, or its `spotter.npz`, to spot strings with.
    """

    def __init__(
        self,
        folder: Name = DEFAULT_FOLDER,
        *,
        create: bool = False,
        model: Name | None = None,
        spotter: Name | None = None,
        database_url: str | None = None,
    ) -> None:
        self._spotter = Path(spotter) if spotter else None
        self._model = Path(model) if model else None
        url = database_url or os.environ.get("TEXTUALITY_DATABASE_URL")
        self.store = Store.open(
            Path(folder), url, (self._model or SHIPPED_MODEL) if create else None
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def __len__(self) -> int:
        with self.store.reading() as (_, snapshot):
            return snapshot.size

    def __getitem__(self, image: int) -> Hit:
        with self.store.reading() as (connection, snapshot):
            return record(connection, snapshot, image).hit

    def add(
        self,
        *sources: Name | Source,
        read: bool = False,
        recogniser: Name | None = None,
        spot: bool = False,
        rebuild: bool = False,
        retry_failed: bool = False,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Progress:
        """Bring the index up to date with these sources or, without any, with all that it has."""
        job = Job(
            [source if isinstance(source, Source) else Source.named(source) for source in sources],
            self._model,
            rebuild,
            retry_failed,
            [
                Reading(read or bool(recogniser), Path(recogniser) if recogniser else None),
                Spotting(spot),
            ],
        )
        with _workers(workers, cluster) as pool:
            job.run(self.store, pool, progress := progress or Progress())
        return progress

    def search(
        self,
        text: str | None = None,
        *,
        limit: int = 20,
        offset: int = 0,
        textuality: float = 0.0,
        max_textuality: float = 1.0,
        max_text_area: float = 1.0,
        words: int | None = None,
        like: int | None = None,
        folder: Name | None = None,
    ) -> list[Hit]:
        """The most textual images first, or the best for `text`, `words` or `like`."""
        bounds = textuality, max_textuality, max_text_area
        return list(self.stream(Query(limit, offset, *bounds, words, like, text, _place(folder))))

    def stream(self, query: Query) -> Iterator[Hit]:
        """Any number of hits in constant memory, all from one state of the index."""
        with self.store.reading() as (connection, snapshot):
            yield from answer(connection, snapshot, query).hits

    @cached_property
    def _finder(self) -> "Finder":
        from spotter.finder import Finder

        return Finder(self.store, hand_file=self._spotter)

    def spot_text(self, word: str, *, limit: int = 20, folder: Name | None = None) -> list[Spot]:
        """Where a word is written. Needs `train_spotter` first."""
        return self._finder.by_string(word, limit, _place(folder))

    def spot_image(
        self, crop: "ImageLike", *, limit: int = 20, folder: Name | None = None
    ) -> list[Spot]:
        """Where the word that a crop shows is written."""
        return self._finder.by_example(crop, limit, _place(folder))

    def spot_box(
        self, image: int, box: Box, *, limit: int = 20, folder: Name | None = None
    ) -> list[Spot]:
        """Where the word in a box of an indexed page is written."""
        return self._finder.by_box(image, box, limit, _place(folder))

    def train_spotter(self, *annotations: Name) -> tuple[int, int]:
        """Learn the hand from PAGE XML, ALTO or CSV. Gives the annotations used, and all."""
        return self._finder.train([Path(name) for name in annotations])

    def remove(self, *what: int | Name) -> int:
        """Take out images by id, and files, folders or sources by name. The files stay."""
        ids = [item for item in what if isinstance(item, int)]
        return remove(self.store, ids, [item for item in what if not isinstance(item, int)])

    def status(self) -> Status:
        with self.store.reading() as (connection, snapshot):
            return status(connection, snapshot)

    def failures(self) -> Iterator[Failure]:
        with self.store.engine.connect() as connection:
            yield from failures(connection)

    def damaged(self) -> list[Path]:
        """Read every segment, and name those whose checksums are wrong."""
        return self.store.damaged()


def _place(folder: Name | None) -> str | None:
    return None if folder is None else os.fspath(folder)


def _workers(count: int | None, cluster: str | None) -> Workers:
    if cluster:
        from indexer.job.cluster import ClusterWorkers

        return ClusterWorkers(cluster)
    return LocalWorkers(count)
