"""The commands that build an index and look after it."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import textuality
from detector.common.errors import TextualityError, printable
from indexer.job.options import JobOptions
from indexer.output.formats import Format
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX
from textuality.cli.terminal import say, showing

if TYPE_CHECKING:
    from indexer.job.progress import Progress
    from indexer.sources.listing import Source
    from indexer.status import Status

_FAILURE = {"uri": str, "page": int, "error": str}
_OMISSION = {"uri": str, "reason": str}


def find_sources(names: list[str] | None, folder: Path, job: JobOptions) -> list["Source"]:
    """Called before anything is created, so that a mistyped name leaves nothing behind."""
    from textuality import jobs

    try:
        return jobs.find_sources(names or [], job)
    except TextualityError as error:
        kept = " (nothing was dropped from the index)" if folder.exists() else ""
        raise TextualityError(f"{error}{kept}") from error


def _summary(progress: "Progress") -> str:
    from textuality.stages import STAGES

    seconds = time.monotonic() - progress.began
    counts = {
        name: getattr(progress, name) for name in ("unchanged", "moved", "removed", "skipped")
    }
    counts |= {stage.done: progress.stages.get(stage.name) for stage in STAGES}
    others = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
    lists = [f"--{name}" for name in ("failed", "skipped") if getattr(progress, name)]
    hint = f" `textuality status {'|'.join(lists)}` says which, and why." if lists else ""
    main = f"{progress.indexed:,} indexed, {progress.failed:,} failed"
    return f"{main}{others} in {seconds:.1f} s.{hint}"


@options.with_job_options()
def index(
    sources: options.Sources = None,
    folder: options.IndexFolder = DEFAULT_INDEX,
    workers: options.Workers = None,
    model: options.Model = None,
    cluster: Annotated[
        str | None, options.setting("cluster", "A Dask scheduler's address.")
    ] = None,
    **job: Unpack[JobOptions],
) -> None:
    """Index new and changed images. Without a source, update all that the index has."""
    from indexer.job.progress import Progress
    from textuality.jobs import start_workers

    progress, found = Progress(watched=True), find_sources(sources, folder, job)
    # The workers first, so that a cluster that does not answer leaves no empty index.
    with (
        start_workers(workers, cluster) as pool,
        textuality.Index(folder, create=bool(found), model=model) as opened,
        showing(progress),
    ):
        try:
            opened.add(*found, workers=pool, progress=progress, **job)
        except KeyboardInterrupt:
            if progress.step != "watching":
                raise
    say(_summary(progress))
    raise typer.Exit(progress.incomplete)


def _show(status: "Status") -> None:
    for name, value in status.items():
        if name != "histogram":
            shown = ", ".join(value) if isinstance(value, list) else str(value)
            typer.echo(f"{name.replace('_', ' '):<14} {printable(shown)}")
    if status["newer_models"]:
        say("Newer models are shipped: `textuality index --rebuild` upgrades the index.")
    if status["pending"] or status["outdated"] or status["rebuilding"]:
        say("Work is left: `textuality index` goes on with it, unless a job is running.")


def status(
    folder: options.IndexFolder = DEFAULT_INDEX,
    failed: Annotated[
        bool, typer.Option("--failed", help="List the failed files and why.")
    ] = False,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="List the skipped files and why.")
    ] = False,
    pending: Annotated[
        bool, typer.Option("--pending", help="List what queries cannot look into yet.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check every segment's checksums.")
    ] = False,
    kind: options.OutputFormat = None,
    output: options.Output = None,
) -> None:
    """Show what an index holds, and what it lacks."""
    from indexer.output.writing import write_rows
    from indexer.segments.segment import DamagedSegmentError
    from indexer.status import COLUMNS

    if failed + skipped + pending > 1:
        raise TextualityError("List one of --failed, --skipped and --pending at a time.")
    with textuality.Index(folder) as opened:
        if verify:
            for path in (damaged := opened.damaged()):
                say(str(DamagedSegmentError(path)))
            if damaged:
                raise typer.Exit(1)
            say("Every segment is whole.")
        if failed:
            write_rows(opened.failures(), _FAILURE, kind, output)
        elif skipped or pending:
            write_rows(opened.skipped() if skipped else opened.pending(), _OMISSION, kind, output)
        elif kind in (None, Format.TABLE) and not output:
            _show(opened.status())
        else:
            write_rows([opened.status()], COLUMNS, kind, output)


def remove(
    what: Annotated[
        list[str],
        typer.Argument(metavar="ID|PATH|SOURCE...", help="Write ./12 for a folder named 12."),
    ],
    folder: options.IndexFolder = DEFAULT_INDEX,
) -> None:
    """Take images, files, folders or sources out of an index. No file is deleted."""
    with textuality.Index(folder) as opened:
        count = opened.remove(*(int(item) if item.isdecimal() else item for item in what), say=say)
    say(f"{count:,} removed.")


def relocate(
    old: Annotated[str, typer.Argument(help="A source or folder, as the index knows it.")],
    new: Annotated[str, typer.Argument(help="Where its files are now.")],
    folder: options.IndexFolder = DEFAULT_INDEX,
) -> None:
    """Tell an index that a source or folder has moved. Ids and all work are kept."""
    with textuality.Index(folder) as opened:
        count = opened.relocate(old, new)
    say(f"{count:,} files relocated. `textuality index` checks them against their new place.")
