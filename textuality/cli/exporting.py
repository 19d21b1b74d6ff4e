"""The command that writes a dataset."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import textuality
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX
from textuality.cli.searching import query_of, say_tally, with_query_options
from textuality.cli.terminal import say, showing

if TYPE_CHECKING:
    from indexer.export.task import Exported


def _summary(done: "Exported") -> str:
    others = {
        "of them masked": done.masked,
        "there already": done.present,
        "kept as rows of their lists": done.listed,
        "left out since only some of their pages or images pass": done.mixed,
        "failed": len(done.failures),
    }
    counts = [f"{count:,} {what}" for what, count in others.items() if count]
    return ", ".join([f"{done.written:,} sample{'s' * (done.written != 1)} written", *counts]) + "."


@with_query_options
def export(
    output: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A new folder, or an unfinished export's.")
    ],
    index: options.IndexFolder = DEFAULT_INDEX,
    mask: Annotated[bool, typer.Option("--mask", help="Paint over all text.")] = False,
    workers: options.Workers = None,
    **given: Any,
) -> None:
    """Write the images that a search finds as a dataset, in the shape that they came in."""
    from indexer.export.run import export
    from indexer.job.progress import Progress
    from indexer.search import Tally

    query = query_of(given)
    with textuality.Index(index) as opened, showing(Progress()) as progress:
        done = export(opened.store, query, output, progress, mask=mask, workers=workers)
    for uri, reason in done.failures:
        say(f"{uri}: {reason}")
    say(_summary(done))
    say_tally(Tally(done.written, done.written, done.pending, {}))
    raise typer.Exit(bool(done.failures))
