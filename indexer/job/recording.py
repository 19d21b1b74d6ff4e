"""The workers' outcomes for one file into the writer. A half-done file resumes."""

from collections import Counter
from typing import NamedTuple

import sqlalchemy as sql

from indexer.catalog.queries import size_in, upsert
from indexer.catalog.schema import State, images, skipped_members
from indexer.job.progress import Progress
from indexer.job.work import Failure, Outcome, Page
from indexer.job.writer import File, Summaries, Writer
from indexer.sources.parts import Part
from indexer.sources.selection import awaits_extra

_CHECKED_BYTES = 2**26
"""How much of a file its checksum covers."""
_CHANGED = b""
"""In place of the digest that a row of format 1 lacks, once its file has changed."""


class _Stored(NamedTuple):
    id: int
    state: int
    digest: bytes | None
    score: float | None


class Recording:
    """An image keeps its id for as long as its file has that member and page."""

    def __init__(
        self, writer: Writer, progress: Progress, before: File, first: Outcome[Summaries]
    ) -> None:
        self._writer, self._progress, self._is_new = writer, progress, not before.id
        self._stored: dict[tuple[str, int], _Stored] = {}
        self._settled: set[tuple[str, int]] = set()
        self._interrupted = False
        stamp, checksum = first.part.stamp, first.checksum
        if self._is_new:
            self.file = writer.add_file(
                before.location, before.source_id, stamp, checksum, before.address
            )
            return
        if any(isinstance(result, Failure) and result.may_pass for _, _, result, *_ in first.pages):
            checksum = checksum or before.checksum
        self.file = before._replace(stamp=stamp, checksum=checksum, complete=False)
        self._own = images.c.file_id == before.id
        if stamp != before.stamp:
            self._doubt(before, first.checksum)
        writer.update_file(self.file)
        # The file is listed from its start again.
        writer.connection.execute(
            skipped_members.delete().where(skipped_members.c.file_id == before.id)
        )
        self._recall()

    def _doubt(self, before: File, checksum: int) -> None:
        """Marks the images of a file whose size or time has changed."""
        execute, update = self._writer.connection.execute, images.update().where(self._own)
        states = {State.DONE.value: State.UNCONFIRMED.value, State.FAILED.value: State.STALE.value}
        execute(update.values(state=sql.case(states, value=images.c.state, else_=images.c.state)))
        size = size_in(before.stamp)
        whole = size == size_in(self.file.stamp) and size <= _CHECKED_BYTES
        if not (whole and checksum and checksum == before.checksum):
            execute(update.where(images.c.digest.is_(None)).values(digest=_CHANGED))

    def _recall(self) -> None:
        query = sql.select(*images.c["member", "page", "pages", *_Stored._fields]).where(self._own)
        pages_done: Counter[str] = Counter()
        for member, page, pages, *columns in self._writer.connection.execute(query):
            stored = self._stored[member, page] = _Stored(*columns)
            if stored.state in (State.DONE, State.FAILED):
                self._settled.add((member, page))
                pages_done[member] += 1
                if pages_done[member] == pages:
                    self._settled.add((member, 0))

    def is_wanted(self, part: Part) -> bool:
        """Whether any of the part's pages has yet to be recorded."""
        numbers = range(part.page, part.page + max(1, part.span))
        return any((part.member, number) not in self._settled for number in numbers)

    def confirm(self, part: Part) -> None:
        """Keeps the images of a file or member whose bytes are as they were."""
        values = {"member_offset": part.offset, "member_size": part.size, "state": State.DONE}
        own = images.update().where(self._own, images.c.member == part.member)
        self._writer.connection.execute(own.values(key=part.key, canvas=part.canvas, **values))
        self._progress.unchanged += 1

    def take(self, outcome: Outcome[Summaries]) -> None:
        for page in outcome.pages:
            if self.is_wanted(page.part._replace(span=0)):
                self._put(page)
        if outcome.skipped:
            self._writer.flush_files()
            rows = [
                {"file_id": self.file.id, "member": member, "reason": reason}
                for member, reason in outcome.skipped
            ]
            connection = self._writer.connection
            connection.execute(upsert(connection, skipped_members).on_conflict_do_nothing(), rows)
            self._progress.skipped += len(rows)
            self._interrupted |= any(awaits_extra(reason) for _, reason in outcome.skipped)

    def _put(self, page: Page[Summaries]) -> None:
        part, result = page.part, page.result
        stored = self._stored.get((part.member, part.page))
        same = bool(stored and stored.digest in (None, part.digest))
        if stored and stored.state == State.REMOVED and (same or not part.digest):
            return
        if not isinstance(result, Failure):
            self._progress.indexed += 1
        else:
            self._progress.failed += 1
            self._interrupted |= result.may_pass
            self._progress.incomplete |= result.may_pass
            if result.may_pass and stored and stored.score is not None:
                self._progress.warn(f"Cannot read {part.uri} ({result.error}): it is kept.")
                return
        self._writer.put(self.file.id, page, stored.id if stored else None, same=same)

    def finish(self) -> None:
        """After the file's last outcome. If an error may pass, the next run goes on with it."""
        if self._interrupted:
            return
        if not self._is_new:
            # Pages and members that the file has lost, and the failure of an archive as a whole.
            left = images.c.state.in_([State.STALE, State.INTERRUPTED, State.UNCONFIRMED])
            self._progress.removed += self._writer.delete_images(self._own & left)
        self._writer.update_file(self.file._replace(complete=True))
