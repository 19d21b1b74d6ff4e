"""The command that serves an index over HTTP."""

from typing import Annotated, Unpack

from indexer.job.options import JobOptions
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX, setting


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
    from textuality.cli import serve_job

    serve_job.run(
        sources,
        folder,
        job_options,
        host=host,
        port=port,
        workers=workers,
        model=model,
        spotter=spotter,
        max_upload=max_upload,
        create=create,
        origins=allow_origin or [],
    )
