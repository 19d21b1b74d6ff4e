"""An index: add sources to it, search it, and account for what it holds.

What only a job needs is imported when one starts, so that a search starts fast.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from detector.word_table import SHIPPED_MODEL
from indexer.job.options import JobOptions
from indexer.job.progress import Progress
from indexer.pending import Omission, pending_files
from indexer.records import record
from indexer.search import Hit
from indexer.status import FailedImage, Status, failures, skipped, status
from indexer.store import Store
from textuality.exports import Exports
from textuality.names import Name
from textuality.searches import Searches
from textuality.spots import Spots

if TYPE_CHECKING:
    from indexer.job.workers import Workers
    from indexer.sources.listing import Source

DEFAULT_FOLDER = "textuality-index"


class Index(Searches, Spots, Exports):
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
        self.model = Path(model) if model else None
        if self.model == Path("shipped") and not self.model.exists():
            self.model = SHIPPED_MODEL
        url = database_url or os.environ.get("TEXTUALITY_DATABASE_URL")
        self.store = Store.open(
            Path(folder), url, (self.model or SHIPPED_MODEL) if create else None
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
        *sources: "Name | Source",
        workers: "int | Workers | None" = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        **options: Unpack[JobOptions],
    ) -> Progress:
        """Brings the index up to date with these sources or, without any, with all that it has.

        The options are those of `textuality index`, such as `read=True`.
        """
        from textuality import jobs

        if unknown := options.keys() - JobOptions.__optional_keys__:
            raise TypeError(f"Index.add has no option {min(unknown)!r}")
        found, progress = jobs.find_sources(sources, options), progress or Progress()
        with (
            jobs.start_workers(workers, cluster)
            if workers is None or isinstance(workers, int)
            else nullcontext(workers)
        ) as pool:
            jobs.run_job(self.store, found, self.model, options, pool, progress)
        return progress

    def remove(self, *what: int | Name, say: Callable[[str], None] = lambda _: None) -> int:
        """Takes out images by id, and files, folders or sources by name. No file is deleted.

        Returns how many images went. `say` is told of files that stay for another source.
        """
        from indexer.job.removal import remove

        ids = [item for item in what if isinstance(item, int)]
        return remove(self.store, ids, [item for item in what if not isinstance(item, int)], say)

    def relocate(self, old: Name, new: Name) -> int:
        """Gives the records of a source or folder its new name. Returns how many files it has."""
        from indexer.job.relocation import relocate

        return relocate(self.store, old, new)

    def status(self) -> Status:
        from textuality.stages import stages

        with self.store.reading() as (connection, snapshot):
            return status(connection, snapshot, self.store.models, stages())

    def failures(self) -> Iterator[FailedImage]:
        with self.store.reading() as (connection, _):
            yield from failures(connection)

    def skipped(self) -> Iterator[Omission]:
        """Yields the files that were met and not looked into, each with the reason."""
        with self.store.reading() as (connection, _):
            yield from skipped(connection)

    def pending(self) -> Iterator[Omission]:
        """Yields the files that some query cannot look into yet, each with the reason."""
        with self.store.reading() as (connection, _):
            yield from pending_files(connection)

    def damaged(self) -> list[Path]:
        """Reads every segment, and returns those whose checksums are wrong."""
        return self.store.damaged()
