"""The job that indexes while the service runs. It is tried again until it is whole."""

import logging
import math
import threading
import time
from collections.abc import Callable

import sqlalchemy as sql
from pydantic import BaseModel, Field

from detector.common.errors import TextualityError
from detector.common.urls import redacted
from indexer.job.progress import Progress
from service.errors import plain_cause

_log = logging.getLogger(__name__)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 2, 3600
_COUNTS = ("indexed", "unchanged", "removed", "failed", "warnings")
_NO_BUG = (TextualityError, OSError, sql.exc.OperationalError, sql.exc.InterfaceError)


class JobStatus(BaseModel):
    step: str
    done: int
    total: int | None
    indexed: int
    failed: int
    skipped: int
    warnings: list[str]
    error: str | None
    retry_in: int | None = Field(description="Seconds until the next attempt, if one is due.")


class BackgroundJob:
    """Runs `job` on a thread while entered, and again after a fault, with waits that double."""

    def __init__(self, job: Callable[[Progress], object]) -> None:
        self._job, self._progress = job, Progress(watched=True)
        self._due: float | None = None
        self._stopping, self._wake = False, threading.Event()
        self._changing = threading.Lock()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        with self._changing:
            self._stopping = self._progress.stop = True
            self._wake.set()
        self._thread.join()

    def status(self) -> JobStatus:
        with self._changing:
            progress, due = self._progress, self._due
            derived = {
                "total": progress.expected,
                "warnings": [redacted(warning) for warning in progress.warnings],
                "retry_in": due and max(0, math.ceil(due - time.monotonic())),
            }
            return JobStatus.model_validate(vars(progress) | derived)

    def retry_now(self) -> bool:
        """Ends the wait for the next attempt. Returns whether there was one."""
        with self._changing:
            if self._due:
                self._wake.set()
            return bool(self._due)

    def _run(self) -> None:
        wait = _FIRST_WAIT_SECONDS
        while True:
            error, progress = self._attempt(), self._progress
            if progress.indexed or any(progress.stages.values()):
                wait = _FIRST_WAIT_SECONDS
            with self._changing:
                progress.step, progress.error = "done", error
                if not (error or progress.incomplete):
                    return
                self._due = time.monotonic() + wait
            self._wake.wait(wait)
            with self._changing:
                if self._stopping:
                    return
                self._wake.clear()
                self._progress, self._due = Progress(watched=True), None
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)

    def _attempt(self) -> str | None:
        """Runs the job once, and returns the cause if it ended early."""
        try:
            self._job(self._progress)
        except Exception as error:
            reason = plain_cause(error)
            _log.error("indexing failed: %s", reason, exc_info=not isinstance(error, _NO_BUG))
            return reason
        counts = {name: getattr(self._progress, name) for name in _COUNTS}
        _log.info("indexing ended", extra={"fields": counts})
        return None
