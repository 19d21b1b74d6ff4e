"""What `detect` does: the pages of some sources, through workers, to rows."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from detector.results import Request
from detector.word_table import SHIPPED_MODEL, WordTable
from indexer.job.work import Failure, process_all
from indexer.job.workers import LocalWorkers, NoWorkers, Workers
from indexer.output import columns
from indexer.output.formats import Format
from indexer.output.pages import PageNames
from indexer.output.writing import write_rows
from indexer.sources.listing import Found, Source, Unreadable
from indexer.sources.parts import Part, archive_kind, canvas_fields
from indexer.tasks import Detect, DetectAndDraw
from textuality.cli.terminal import say


def _rows(
    sources: list[Source],
    task: Detect,
    workers: Workers,
    draw: Path | None,
    failures: list[str],
) -> Iterator[dict[str, Any]]:
    """Yields each page's row, with those of its key, canvas and time that it has."""
    skipped: Counter[str] = Counter()

    def fail(uri: str, error: str) -> None:
        failures.append(uri)
        say(f"{uri}: {error}")

    def files() -> Iterator[Part]:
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


def run(
    names: list[str],
    selection: dict[str, Any],
    request: Request,
    *,
    model: Path | None,
    recogniser: Path | None,
    workers: int | None,
    draw: Path | None,
    kind: Format | None,
    output: Path | None,
) -> list[str]:
    """Writes the rows, and returns the names of what failed. `selection` is a source's options."""
    sources = [Source.named(name, **selection) for name in names]
    WordTable.load(model := model or SHIPPED_MODEL)
    task = Detect(model, request, recogniser)
    single = (
        len(sources) == 1 and sources[0].kind == "file" and not archive_kind(sources[0].location)
    )
    failures: list[str] = []
    with NoWorkers() if single and not workers else LocalWorkers(workers) as pool:
        labels = {"key": str, "time": float, "canvas": str, "canvas_box": [int]}
        fields = columns.detection(request) | labels
        write_rows(_rows(sources, task, pool, draw, failures), fields, kind, output)
    return failures
