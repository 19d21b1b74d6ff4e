"""The command that serves an index over HTTP."""

import os
import secrets
from typing import Annotated, Unpack

from indexer.job.options import JobOptions
from textuality.cli import options
from textuality.cli.indexing import find_sources
from textuality.cli.options import DEFAULT_INDEX, setting
from textuality.cli.terminal import say


@options.with_job_options("rebuild", "retry_failed")
def serve(
    sources: options.Sources = None,
    folder: options.IndexFolder = DEFAULT_INDEX,
    host: Annotated[
        str, setting("host", "Any but a loopback address needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, setting("port", "0 takes any free port.", min=0, max=65535)] = 8000,
    workers: options.Workers = None,
    model: options.Model = None,
    spotter: options.Spotter = None,
    max_upload: Annotated[int, setting("max-upload", "The largest upload, in MiB.", min=1)] = 256,
    create: Annotated[bool, setting("create", "Start an empty index if there is none.")] = False,
    allow_origin: Annotated[
        list[str] | None,
        setting("allow-origin", "A site whose viewer may fetch annotations and IIIF answers."),
    ] = None,
    **job_options: Unpack[JobOptions],
) -> None:
    """Serve an index and its web page. Sources are indexed in the background."""
    from indexer.job.progress import Progress
    from indexer.job.run import check_model
    from indexer.job.workers import LocalWorkers
    from service import server
    from service.background import BackgroundJob
    from service.context import Context
    from service.guard import Access, is_loopback, origin_of
    from textuality.index import Index
    from textuality.stages import stages

    found = find_sources(sources, folder, job_options)
    given = os.environ.get("TEXTUALITY_TOKEN")
    token = given or (None if is_loopback(host) else secrets.token_urlsafe(24))
    access = Access(token, tuple(map(origin_of, allow_origin or [])))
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
