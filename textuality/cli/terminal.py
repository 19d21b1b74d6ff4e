"""Messages and progress, on stderr."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from detector.common.errors import printable

if TYPE_CHECKING:
    from indexer.job.progress import Progress

_LOGGED_EVERY = 10.0


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _bar(progress: "Progress", ended: threading.Event) -> None:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        "{task.fields[rate]}",
    )
    with bars.Progress(
        *columns,
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(progress.step, total=None, rate="")
        while not ended.wait(0.2):
            # The rate of one step says nothing of the time that the next will take.
            if (step := progress.step) != bar.tasks[0].description:
                bar.remove_task(task)
                task = bar.add_task(step, total=None, completed=progress.done, rate="")
            rate = f"{bar.tasks[0].speed or 0:,.0f}/s"
            bar.update(
                task, completed=progress.done, total=progress.expected, rate=rate, refresh=True
            )


def _lines(progress: "Progress", ended: threading.Event) -> None:
    before = 0
    while not ended.wait(_LOGGED_EVERY):
        if progress.step == "watching":
            continue
        done, total = progress.done, progress.expected
        rate, before = max(0, done - before) / _LOGGED_EVERY, done
        left = f" of {total:,}, {(total - done) / rate:,.0f} s left" if total and rate else ""
        say(f"{progress.step}: {done:,}{left}, {rate:,.0f}/s")


@contextmanager
def showing(progress: "Progress") -> Iterator["Progress"]:
    """A bar on a terminal, and a line now and then in a log. Warnings come as they arise."""
    ended = threading.Event()
    display = threading.Thread(
        target=_bar if sys.stderr.isatty() else _lines, args=(progress, ended)
    )
    display.start()
    progress.on_warning = say
    try:
        yield progress
    finally:
        ended.set()
        display.join()
