"""What the routes share: the index, the workers, and the queues before them."""

import functools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import anyio
from fastapi import Depends, Request

from detector import results
from indexer.job.progress import Progress
from indexer.job.stages import stage_model
from indexer.job.work import process_page
from indexer.job.workers import Workers
from indexer.records import Record, record
from indexer.sources.parts import Part
from indexer.store import Store
from indexer.tasks import Detect
from indexer.text import stage
from service.errors import BusyError

if TYPE_CHECKING:
    from detector.decoding.picture import Picture
    from spotter.finder import Finder

T = TypeVar("T")
MAX_UPLOAD_BYTES = 256 * 2**20
_HEAVY_PER_WORKER, _THUMBNAILS = 8, 64


class Queue:
    """A bounded number of requests, on threads of their own so that searches never wait."""

    def __init__(self, size: int) -> None:
        self.size, self.taken = size, 0
        self._threads = anyio.CapacityLimiter(size)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        if self.taken >= self.size:
            raise BusyError("The service is busy: try again shortly.")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        return await anyio.to_thread.run_sync(function, *arguments, limiter=self._threads)


@dataclass
class Context:
    store: Store
    workers: Workers
    progress: Progress | None = None
    """Of the job that indexes in the background, if there is one."""
    spotter: Path | None = None
    max_upload: int = MAX_UPLOAD_BYTES
    heavy: Queue = field(init=False)
    light: Queue = field(default_factory=lambda: Queue(_THUMBNAILS))

    def __post_init__(self) -> None:
        self.heavy = Queue(_HEAVY_PER_WORKER * self.workers.count)

    @functools.cached_property
    def finder(self) -> "Finder":
        from spotter.finder import Finder

        return Finder(self.store, self.workers, self.spotter)

    def record(self, image: int) -> Record:
        with self.store.reading() as (connection, snapshot):
            return record(connection, snapshot, image)

    def task(self, task: Callable[["Picture"], T], source: Part | bytes, page: int) -> T:
        """In a worker, where a decoder may crash or hang without taking the service with it."""
        return self.workers.call(functools.partial(process_page, task), (source, page))

    def detect(
        self, request: results.Request, source: Part | bytes, page: int
    ) -> results.Detection:
        """With the index's own models."""
        with self.store.reading() as (connection, snapshot):
            recogniser = stage.recogniser_folder(self.store, stage_model(connection, stage.NAME))
        return self.task(
            Detect(self.store.models / snapshot.model, request, recogniser), source, page
        )


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
