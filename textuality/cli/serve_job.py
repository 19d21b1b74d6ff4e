"""What `serve` does: listen, open the index, and hand both to the service with its job."""

import os
import secrets
from pathlib import Path

from indexer.job.options import JobOptions
from indexer.job.progress import Progress
from indexer.job.run import check_model
from indexer.job.workers import LocalWorkers
from service import server
from service.background import BackgroundJob
from service.context import Context
from service.guard import Access, is_loopback, origin_of
from textuality.cli.indexing import find_sources
from textuality.cli.terminal import say
from textuality.index import Index
from textuality.stages import stages


def run(
    sources: list[str] | None,
    folder: Path,
    job_options: JobOptions,
    *,
    host: str,
    port: int,
    workers: int | None,
    model: Path | None,
    spotter: Path | None,
    max_upload: int,
    create: bool,
    origins: list[str],
) -> None:
    """Serves until a signal comes. `max_upload` is in MiB."""
    found = find_sources(sources, folder, job_options)
    given = os.environ.get("TEXTUALITY_TOKEN")
    token = given or (None if is_loopback(host) else secrets.token_urlsafe(24))
    access = Access(token, tuple(map(origin_of, origins)))
    with (
        server.listen(host, port) as listener,
        Index(folder, create=create or bool(found), model=model) as index,
        LocalWorkers(workers, niceness=5) as pool,
    ):
        check_model(index.model, index.store.model())

        def job(progress: Progress) -> None:
            index.add(*found, workers=workers, progress=progress, **job_options)

        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        say(f"Serving at {address}" + (f"?token={token}" if token and not given else ""))
        wanted = found or any(job_options.values())
        background = BackgroundJob(job) if wanted else None
        context = Context(index.store, pool, stages(), background, spotter, max_upload * 2**20)
        server.serve(context, listener, access)
