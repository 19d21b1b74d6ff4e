"""The commands that learn from the user's own images."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import textuality
from textuality.cli import options
from textuality.cli.terminal import say, showing

app = typer.Typer(help="Learn from your own images.", no_args_is_help=True, rich_markup_mode=None)


class FrontEndName(StrEnum):
    LEARNED = "learned"
    HESSIAN_SIFT = "hessian-sift"


@app.command()
def words(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...")],
    output: Annotated[Path, typer.Option(help="The model's folder, for --model.")],
    features: FrontEndName = FrontEndName.LEARNED,
    truth: Annotated[
        Path | None, typer.Option(help="Text regions as JSON Lines. By default RapidOCR labels.")
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Learn a vocabulary, textual priors and line geometry."""
    from indexer.job.progress import Progress
    from indexer.job.workers import LocalWorkers
    from indexer.sources.listing import Source
    from indexer.training import train_words

    found = [Source.named(name) for name in sources]
    with LocalWorkers(workers) as pool, showing(Progress()) as progress:
        word_table, *_, precision = train_words(
            found, output, features.value, truth, pool, progress
        )
    say(
        f"{len(word_table.words):,} words, {word_table.textual_count:,} of them textual, "
        f"from {progress.indexed:,} images. "
        f"Average precision on the held-out fifth, which also chose the weighting: {precision:.2f}."
    )


@app.command()
def spotter(
    annotations: Annotated[
        list[Path], typer.Argument(help="PAGE XML, ALTO or CSV files, or folders of them.")
    ],
    index: options.IndexFolder = options.DEFAULT_INDEX,
) -> None:
    """Learn a hand from transcribed words or lines, for `spot --text`."""
    with textuality.Index(index) as opened:
        used, given = opened.train_spotter(*annotations)
    left = (
        f" The other {given - used:,} have no letters, or no writing under them."
        if used < given
        else ""
    )
    say(f"Learned the hand from {used:,} annotations.{left}")
