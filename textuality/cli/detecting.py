"""The command that outlines text lines."""

import hashlib
import posixpath
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from detector.common.errors import TextualityError
from detector.results import Detection, Method, Request
from indexer.output.formats import Format
from textuality.cli import options
from textuality.cli.terminal import say

if TYPE_CHECKING:
    from indexer.job.workers import Workers
    from indexer.sources.listing import Source
    from indexer.sources.parts import Part
    from indexer.tasks import Detect


class _Names:
    """A file name for each page, after its image. Nothing that this run wrote is overwritten."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._taken: set[str] = set()

    def write(self, detection: Detection, data: bytes) -> None:
        stem = posixpath.splitext(posixpath.basename(detection.uri.partition("::")[0]))[0][:60]
        name = stem if detection.page == 1 else f"{stem}-page{detection.page}"
        if name.casefold() in self._taken:
            name += "-" + hashlib.sha256(detection.uri.encode()).hexdigest()[:8]
        self._taken.add(name.casefold())
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / (name + self._suffix)).write_bytes(data)


def _detections(
    sources: list["Source"],
    task: "Detect",
    workers: "Workers",
    draw: Path | None,
    failures: list[str],
) -> Iterator[tuple[Detection, dict[str, Any]]]:
    """Yields each page's lines, and those of its key, canvas and time that it has."""
    from indexer.job.work import Failure, process_all
    from indexer.sources.listing import Found, Unreadable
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

    drawings = _Names(draw, ".lines.jpg") if draw else None
    for outcome in process_all(workers, DetectAndDraw(task, bool(draw)), files()):
        skipped.update(reason for _, reason in outcome.skipped)
        for part, pages, result, _, time in outcome.pages:
            if isinstance(result, Failure):
                fail(part.uri + f", page {part.page}" * (pages > 1), result.error)
                continue
            detection = result[0].at(part.uri, part.page)
            if drawings:
                drawings.write(detection, result[1])
            labels = {"key": part.key or None, "canvas": part.canvas or None, "time": time}
            yield detection, {name: value for name, value in labels.items() if value is not None}
    for reason, count in skipped.items():
        say(f"{count:,} skipped: {reason}")


def _write_layouts(detections: Iterator[Detection], kind: Format, output: Path | None) -> None:
    from indexer.output.layout import alto, page_xml
    from indexer.output.writing import opened

    layout = page_xml if kind == Format.PAGE else alto
    if output and output.suffix.lower() != ".xml":
        names = _Names(output, ".xml")
        for detection in detections:
            names.write(detection, layout(detection))
    elif first := next(detections, None):
        if next(detections, None):
            raise TextualityError("Each page is a file of its own: name a folder with --output.")
        with opened(output) as file:
            file.write(layout(first))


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
    task = Detect(model, Request(method, read or bool(recogniser), explain), recogniser)
    single = (
        len(sources) == 1 and sources[0].kind == "file" and not archive_kind(sources[0].location)
    )
    failures: list[str] = []
    with NoWorkers() if single and not workers else LocalWorkers(workers) as pool:
        detections = _detections(sources, task, pool, draw, failures)
        if kind in (Format.PAGE, Format.ALTO):
            _write_layouts((detection for detection, _ in detections), kind, output)
        else:
            write_rows(
                (detection.row() | labels for detection, labels in detections),
                columns.detection(task.request) | {"key": str, "canvas": str, "time": float},
                kind,
                output,
            )
    raise typer.Exit(bool(failures))
