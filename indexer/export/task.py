"""What the writers of every shape share: where they write, and what they report."""

import errno
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from detector.common.errors import cause
from indexer.export.destination import Destination, LeftOut
from indexer.export.masker import Masker
from indexer.export.naming import relative_name
from indexer.job.progress import Progress, StoppedError
from indexer.sources.parts import Part


@dataclass
class Exported:
    """What an export did, counted in samples."""

    written: int = 0
    masked: int = 0
    """Of those written."""
    present: int = 0
    """Written by an earlier run."""
    listed: int = 0
    """URLs that are kept as rows of their list, and not downloaded."""
    mixed: int = 0
    """Left out, since only some of their pages or images pass an upper limit."""
    failures: LeftOut = field(default_factory=list)
    """The `uri` of each sample or archive that is missing, and why."""
    pending: int = 0
    """The images that the query could not look into yet."""

    def add(self, other: "Exported") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


Work = Callable[[], Exported]


class ExportTask(NamedTuple):
    destination: Destination
    root: str
    masker: Masker | None
    progress: Progress

    def name(self, file: Part) -> str:
        return relative_name(file.location, self.root)

    def advance(self, samples: int = 1) -> None:
        """Counts progress, and is where a thread learns that the export is to stop."""
        self.progress.done += samples
        if self.progress.stop:
            raise StoppedError


def failure(file: Part, error: Exception) -> tuple[str, str]:
    """Returns a file's entry in `Exported.failures`. Raises if no other file could fare better."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        raise error
    return file.location, cause(error)
