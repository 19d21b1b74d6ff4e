"""The command that outlines text lines."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from detector.results import Method, Request
from textuality.cli import options
from textuality.cli.terminal import say

if TYPE_CHECKING:
    from indexer.job.workers import Workers
    from indexer.sources.listing import Source
    from indexer.sources.parts import Part
    from indexer.tasks import Detect


def _rows(
    sources: list["Source"],
    task: "Detect",
    workers: "Workers",
    draw: Path | None,
    failures: list[str],
) -> Iterator[dict[str, Any]]:
    """Yields each page's row, with those of its key, canvas and time that it has."""
    from indexer.job.work import Failure, process_all
    from indexer.output.pages import PageNames
    from indexer.sources.listing import Found, Unreadable
    from indexer.sources.parts import canvas_fields
    from indexer.tasks import DetectAndDraw

    skipped: Counter[str] = Counter()

    def fail(uri: str, error: str) -> None:
        failures.append(uri)
        say(f"{uri}: {error}")

    def files() -> Iterator["Part"]:
        for source in sources:
            for entry in source.entries():
                if isinstance(entry, Found):
                    yield entry.part()
                elif isinstance(entry, Unreadable) or source.kind == "file":
                    fail(entry.location, entry[1])
                else:
                    skipped[entry.reason] += 1

    drawings = PageNames(".lines.jpg")
    for outcome in process_all(workers, DetectAndDraw(task, bool(draw)), files()):
        skipped.update(reason for _, reason in outcome.skipped)
        for part, pages, result, _, time in outcome.pages:
            if isinstance(result, Failure):
                fail(part.uri + f", page {part.page}" * (pages > 1), result.error)
                continue
            if draw:
                draw.mkdir(parents=True, exist_ok=True)
                (draw / drawings.of(part.uri, part.page)).write_bytes(result[1])
            row = result[0].at(part.uri, part.page).row()
            row |= canvas_fields(part.canvas) | ({"key": part.key} if part.key else {})
            yield row if time is None else row | {"time": time}
    for reason, count in skipped.items():
        say(f"{count:,} skipped: {reason}")


def detect(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="Files, or any other source.")
    ],
    method: Annotated[
        Method, options.setting("method", "words: by the visual words' votes alone.")
    ] = Method.BEST,
    model: options.Model = None,
    workers: options.Workers = None,
    read: options.Read = False,
    recogniser: options.Recogniser = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the textual words and their estimates.")
    ] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Look at every pixel of every image.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(help="A folder for the images with their lines.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A glob of files or folders to skip; may be repeated.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The column of a table that holds the images or their URLs.")
    ] = None,
    kind: options.OutputFormat = None,
    output: options.Output = None,
) -> None:
    """Outline the text lines of images."""
    from detector.word_table import SHIPPED_MODEL, WordTable
    from indexer.job.workers import LocalWorkers, NoWorkers
    from indexer.output import columns
    from indexer.output.writing import write_rows
    from indexer.sources.listing import Source
    from indexer.sources.parts import archive_kind
    from indexer.tasks import Detect

    sources = [Source.named(name, exclude=exclude, column=column) for name in images]
    WordTable.load(model := model or SHIPPED_MODEL)
    task = Detect(model, Request(method, read or bool(recogniser), explain, thorough), recogniser)
    single = (
        len(sources) == 1 and sources[0].kind == "file" and not archive_kind(sources[0].location)
    )
    failures: list[str] = []
    with NoWorkers() if single and not workers else LocalWorkers(workers) as pool:
        labels = {"key": str, "time": float, "canvas": str, "canvas_box": [int]}
        fields = columns.detection(task.request) | labels
        write_rows(_rows(sources, task, pool, draw, failures), fields, kind, output)
    raise typer.Exit(bool(failures))
