"""How far a job has come. Any thread may read it, and ask the job to stop."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from detector.common.urls import redacted

FIRST_COMMIT_SECONDS, COMMIT_SECONDS = 1.5, 3.0
_MOST_WARNINGS = 100


class StoppedError(Exception):
    """Raised inside a job that was asked to stop, once it has committed."""


@dataclass
class Progress:
    watched: bool = False
    """Then the sources are listed a second time, beside the work, to tell how much is left."""
    step: str = "starting"
    done: int = 0
    """Files, archive members and later pages dealt with in this step."""
    total: int | None = None
    discovered: int = 0
    """Members and pages, which are not known until their files are opened."""
    indexed: int = 0
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    failed: int = 0
    skipped: int = 0
    stages: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    on_warning: Callable[[str], None] = field(default=lambda _: None, repr=False)
    incomplete: bool = False
    """Whether part of a source could not be reached, so that another run may do more."""
    error: str | None = None
    """Why a job in the background ended early."""
    stop: bool = False
    began: float = field(default_factory=time.monotonic)

    def begin(self, step: str) -> None:
        self.step, self.total, self.done, self.discovered = step, None, 0, 0

    @property
    def expected(self) -> int | None:
        return None if self.total is None else max(self.done, self.total + self.discovered)

    def fall_short(self, message: str) -> None:
        """Reports what the job could not reach."""
        self.incomplete = True
        self.warn(message)

    def warn(self, message: str) -> None:
        """Reports a message once, however often a watching job meets its cause."""
        if (message := redacted(message)) in self.warnings or len(self.warnings) >= _MOST_WARNINGS:
            return
        if len(self.warnings) == _MOST_WARNINGS - 1:
            message = "There are more warnings like these."
        self.warnings.append(message)
        self.on_warning(message)


class Pace:
    """Commits soon after the start, and then often enough that a crash loses little."""

    def __init__(self, commit: Callable[[], None], progress: Progress) -> None:
        self._commit, self._progress = commit, progress
        self._due = time.monotonic() + FIRST_COMMIT_SECONDS

    def __call__(self, *, now: bool = False) -> None:
        if now or self._progress.stop or time.monotonic() > self._due:
            self._commit()
            self._due = time.monotonic() + COMMIT_SECONDS
            if self._progress.stop:
                raise StoppedError
