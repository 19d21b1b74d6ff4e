"""What the routes share: the index, the workers, and the queues before them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from fastapi import Depends, Request

from detector import results
from indexer.job.stages import Stage, stage_model
from indexer.job.work import process_page
from indexer.job.workers import Workers
from indexer.records import Record, record
from indexer.sources.parts import Part
from indexer.store import Store
from indexer.tasks import Detect
from indexer.text import stage
from service.background import BackgroundJob
from service.queue import Queue
from service.renderings import Rendering, Renderings
from service.subjects import HeldUploads, Subject

if TYPE_CHECKING:
    from detector.decoding.picture import Picture
    from spotter.finder import Finder

T = TypeVar("T")
MAX_UPLOAD_BYTES = 256 * 2**20
_HEAVY_PER_WORKER, _PIXEL_REQUESTS, _HELD_UPLOADS = 8, 256, 2


@dataclass
class Context:
    store: Store
    workers: Workers
    stages: Sequence[Stage]
    job: BackgroundJob | None = None
    spotter: Path | None = None
    max_upload: int = MAX_UPLOAD_BYTES
    arriving: int = field(default=0, init=False)
    """Bytes of the uploads that are not whole yet."""

    def __post_init__(self) -> None:
        # One more than the workers, so that none idles between two requests.
        running = self.workers.count + 1
        self.heavy = Queue(_HEAVY_PER_WORKER * self.workers.count, running)
        self.light = Queue(_PIXEL_REQUESTS, running)
        self.renderings = Renderings()
        self.held = HeldUploads(_HELD_UPLOADS * self.max_upload)

    @functools.cached_property
    def finder(self) -> "Finder":
        from spotter.finder import Finder

        return Finder(self.store, self.workers, self.spotter)

    def record(self, image: int) -> Record:
        with self.store.reading() as (connection, snapshot):
            return record(connection, snapshot, image)

    def task(self, task: Callable[["Picture"], T], source: Part | bytes, page: int) -> T:
        """Runs `task` on a page in a worker, where a decoder's crash or hang costs nothing more."""
        return self.workers.call(functools.partial(process_page, task), (source, page))

    async def render(self, task: Callable[["Picture"], Rendering], subject: Subject) -> Rendering:
        """Returns what `task` makes of a page, from memory if it was made before."""
        return await self.renderings.get(
            (subject.version, task),
            lambda: self.light.run(self.task, task, subject.source, subject.page),
        )

    def detect(
        self, request: results.Request, source: Part | bytes, page: int
    ) -> results.Detection:
        """Returns a page's lines, found with the index's own models."""
        with self.store.reading() as (connection, snapshot):
            recogniser = stage.recogniser_folder(self.store, stage_model(connection, stage.NAME))
        return self.task(
            Detect(self.store.models / snapshot.model, request, recogniser), source, page
        )


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
