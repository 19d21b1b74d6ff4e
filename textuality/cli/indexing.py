"""The commands that build an index and look after it."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detector.common.errors import TextualityError, printable
from indexer.output.formats import Format
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX
from textuality.cli.terminal import say, showing

if TYPE_CHECKING:
    from indexer.job.progress import Progress
    from indexer.sources.listing import Source


def find_sources(names: list[str] | None, folder: Path) -> list["Source"]:
    """Before anything is created, so that a mistyped name leaves nothing behind."""
    from indexer.sources.listing import Source

    try:
        return [Source.named(name) for name in names or []]
    except TextualityError as error:
        kept = " (nothing was dropped from the index)" if folder.exists() else ""
        raise TextualityError(f"{error}{kept}") from error


def _summary(progress: "Progress") -> str:
    seconds = time.monotonic() - progress.began
    counts = {name: getattr(progress, name) for name in ("unchanged", "moved", "removed")}
    counts |= {"skipped (not images)": progress.skipped}
    counts |= {"read": progress.stages.get("read"), "ready to spot": progress.stages.get("spot")}
    others = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
    hint = " `textuality status --failed` gives the causes." if progress.failed else ""
    main = f"{progress.indexed:,} indexed, {progress.failed:,} failed"
    return f"{main}{others} in {seconds:.1f} s.{hint}"


def index(
    sources: options.Sources = None,
    folder: options.IndexFolder = DEFAULT_INDEX,
    workers: options.Workers = None,
    model: options.Model = None,
    cluster: Annotated[
        str | None, options.setting("cluster", "A Dask scheduler's address.")
    ] = None,
    read: options.Read = False,
    recogniser: options.Recogniser = None,
    spot: options.Spot = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Index all again, with --model or the shipped one.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try the failed files again.")
    ] = False,
) -> None:
    """Index new and changed images. Without a source, update all that the index has."""
    from indexer.job.progress import Progress
    from textuality.index import Index

    progress, found = Progress(watched=True), find_sources(sources, folder)
    with Index(folder, create=bool(found), model=model) as opened, showing(progress):
        opened.add(
            *found,
            read=read,
            recogniser=recogniser,
            spot=spot,
            rebuild=rebuild,
            retry_failed=retry_failed,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    say(_summary(progress))
    raise typer.Exit(progress.incomplete)


def status(
    folder: options.IndexFolder = DEFAULT_INDEX,
    failed: Annotated[
        bool, typer.Option("--failed", help="List the failed files and why.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check every segment's checksums.")
    ] = False,
    kind: options.OutputFormat = None,
    output: options.Output = None,
) -> None:
    """Show what an index holds."""
    from indexer.output import columns
    from indexer.output.writing import write_rows
    from indexer.segments.segment import DamagedSegmentError
    from textuality.index import Index

    with Index(folder) as opened:
        if verify:
            for path in (damaged := opened.damaged()):
                say(str(DamagedSegmentError(path)))
            if damaged:
                raise typer.Exit(1)
            say("Every segment is whole.")
        if failed:
            write_rows(opened.failures(), columns.FAILURE, kind, output)
        elif kind in (None, Format.TABLE) and not output:
            for name, value in opened.status().items():
                if name != "histogram":
                    shown = ", ".join(value) if isinstance(value, list) else str(value)
                    typer.echo(f"{name.replace('_', ' '):<14} {printable(shown)}")
        else:
            write_rows([opened.status()], columns.STATUS, kind, output)


def remove(
    what: Annotated[
        list[str],
        typer.Argument(metavar="ID|PATH|SOURCE...", help="Write ./12 for a folder named 12."),
    ],
    folder: options.IndexFolder = DEFAULT_INDEX,
) -> None:
    """Take images, files, folders or sources out of an index. No file is deleted."""
    from textuality.index import Index

    with Index(folder) as opened:
        count = opened.remove(*(int(item) if item.isdecimal() else item for item in what))
    say(f"{count:,} removed.")
