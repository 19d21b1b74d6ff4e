"""The workers' outcomes into the writer, one file at a time. A half-done file resumes."""

from collections import Counter

import sqlalchemy as sql

from detector.summary import Summary
from indexer.catalog.schema import State, images
from indexer.job.progress import Progress
from indexer.job.work import Failure, Outcome
from indexer.job.writer import File, Writer
from indexer.sources.parts import Part


class Recording:
    """An image keeps its id for as long as its file has that member and page."""

    def __init__(
        self, writer: Writer, progress: Progress, before: File, first: Outcome[Summary]
    ) -> None:
        self._writer, self._progress, self._is_new = writer, progress, not before.id
        self._ids: dict[tuple[str, int], int] = {}
        self._settled: set[tuple[str, int]] = set()
        self._interrupted = False
        stamp = first.part.stamp
        if self._is_new:
            self._file = writer.add_file(before.location, before.source_id, stamp, first.checksum)
        else:
            if stamp != before.stamp:
                writer.mark_stale(images.c.file_id == before.id)
            self._file = before._replace(stamp=stamp, checksum=first.checksum, complete=False)
            writer.update_file(self._file)
            self._recall()

    def _recall(self) -> None:
        columns = images.c["id", "member", "page", "pages", "state"]
        query = sql.select(*columns).where(images.c.file_id == self._file.id)
        pages_done: Counter[str] = Counter()
        for image, member, page, pages, state in self._writer.connection.execute(query):
            self._ids[member, page] = image
            if state in (State.DONE, State.FAILED):
                self._settled.add((member, page))
                pages_done[member] += 1
                if pages_done[member] == pages:
                    self._settled.add((member, 0))

    def _is_open(self, part: Part) -> bool:
        return (part.member, part.page) not in self._settled

    def take(self, outcome: Outcome[Summary]) -> bool:
        """Whether that was the file's last outcome."""
        for page in outcome.pages:
            if not self._is_open(page.part):
                continue
            self._writer.put(self._file.id, page, self._ids.get((page.part.member, page.part.page)))
            if isinstance(page.result, Failure):
                self._progress.failed += 1
                self._interrupted |= page.result.may_pass
            else:
                self._progress.indexed += 1
        self._progress.skipped += len(outcome.skipped)
        if outcome.final and not self._interrupted:
            self._finish()
        return outcome.final

    def _finish(self) -> None:
        if not self._is_new:
            # Pages and members that the file has lost, and the failure of an archive as a whole.
            left = images.c.state.in_([State.STALE, State.INTERRUPTED])
            self._progress.removed += self._writer.delete_images(
                (images.c.file_id == self._file.id) & left
            )
        self._writer.update_file(self._file._replace(complete=True))
