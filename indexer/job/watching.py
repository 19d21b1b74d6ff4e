"""`--watch`: running a job again whenever its sources may have changed."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sql
import watchfiles

from detector.common.errors import TextualityError, cause
from indexer.job.progress import Progress
from indexer.sources import locations

LEAST_POLL_SECONDS = 30.0
_IDLE_PER_LISTING = 10
"""Network shares and object stores report no change, so they are listed, a tenth of the time."""


class _Alarm:
    """Rings when the system reports a change below some paths, except in the index's folder."""

    def __init__(self, paths: list[str], index: Path) -> None:
        self.rung, self._ready, self._stop = threading.Event(), threading.Event(), threading.Event()
        self.paths, self._own = paths, f"{index.resolve()}{os.sep}"
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        self._ready.wait()

    def _listen(self) -> None:
        # Past the system's limit on watches, listing alone finds the changes.
        with suppress(OSError, RuntimeError):
            for changes in self.paths and watchfiles.watch(
                *self.paths,
                watch_filter=lambda _, path: not (path + os.sep).startswith(self._own),
                stop_event=self._stop,
                rust_timeout=200,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                self._ready.set()
                if changes:
                    self.rung.set()
        self._ready.set()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()


def watch(
    run: Callable[[], None], sources: Callable[[], Iterable[str]], index: Path, progress: Progress
) -> None:
    """Calls `run` after each change to the sources at these locations, until `progress.stop`."""
    alarm = _Alarm([], index)
    try:
        while not progress.stop:
            began = time.monotonic()
            try:
                # Before the run, so that a change during it is not missed.
                paths = [path for path in map(locations.to_path, sources()) if path]
                if (paths := list(filter(os.path.exists, paths))) != alarm.paths:
                    alarm.close()
                    alarm = _Alarm(paths, index)
                alarm.rung.clear()
                progress.incomplete = False
                run()
            except (TextualityError, OSError, sql.exc.OperationalError) as error:
                progress.fall_short(f"{cause(getattr(error, 'orig', error))} It is tried again.")
            progress.begin("watching")
            ended = time.monotonic()
            due = ended + max(LEAST_POLL_SECONDS, _IDLE_PER_LISTING * min(ended - began, 360))
            while not (progress.stop or alarm.rung.wait(0.1) or time.monotonic() > due):
                pass
    finally:
        alarm.close()
