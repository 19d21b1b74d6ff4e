"""An index: add sources to it, search it, and take images out."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from detector.word_table import SHIPPED_MODEL
from indexer.job.progress import Progress
from indexer.job.run import Job, remove
from indexer.job.workers import LocalWorkers, Workers
from indexer.records import record
from indexer.search import Hit
from indexer.sources.listing import Source
from indexer.status import Failure, Status, failures, status
from indexer.store import Store
from indexer.text.stage import Recognition
from spotter.stage import Spotting
from textuality.names import Name
from textuality.searches import Searches
from textuality.spots import Spots

DEFAULT_FOLDER = "textuality-index"


class Index(Searches, Spots):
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
                Recognition(read or bool(recogniser), Path(recogniser) if recogniser else None),
                Spotting(spot),
            ],
        )
        with _workers(workers, cluster) as pool:
            job.run(self.store, pool, progress := progress or Progress())
        return progress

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


def _workers(count: int | None, cluster: str | None) -> Workers:
    if cluster:
        from indexer.job.cluster import ClusterWorkers

        return ClusterWorkers(cluster)
    return LocalWorkers(count)
