"""A job's first step: list the sources, summarise what changed, and drop what is gone."""

import itertools
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from detector.common.errors import TextualityError
from indexer.catalog import schema
from indexer.catalog.queries import batches
from indexer.job import registry
from indexer.job.changes import Changes
from indexer.job.progress import Pace, Progress
from indexer.job.recording import Recording
from indexer.job.twins import Twins
from indexer.job.work import Outcome, process_all
from indexer.job.workers import Workers
from indexer.job.writer import Summaries, Writer
from indexer.sources.listing import Skipped, Source
from indexer.sources.parts import Part
from indexer.tasks import Summarise


class Indexing:
    def __init__(
        self, sources: list[Source], writer: Writer, workers: Workers, progress: Progress
    ) -> None:
        self._writer, self._workers, self._progress = writer, workers, progress
        self._sources = {registry.remember(writer.connection, source): source for source in sources}
        self._pace = Pace(self._commit, progress)
        self._changes, self._twins = Changes(writer, progress, self._pace), Twins(writer)
        models = (workers.share(writer.store.models / model) for model in writer.models)
        self._task = Summarise(tuple(models), writer.thorough)
        self._recordings: dict[str, Recording] = {}
        self._with_work: list[int] = []

    def run(self) -> None:
        self._writer.commit()
        self._record(process_all(self._workers, self._task, self._parts(), self._pace, self))
        self._changes.drop_deleted()
        self._set_remaining(self._sources, 0)
        self._writer.commit()

    def is_wanted(self, part: Part) -> bool:
        recording = self._recordings.get(part.location)
        return recording is None or recording.is_wanted(part)

    def known(self, whole: list[Part]) -> list[bool]:
        return self._twins.known(whole)

    def _parts(self) -> Iterator[Part]:
        for source_id, source in self._sources.items():
            for number, part in enumerate(self._changes.pending(source, source_id)):
                if not number:
                    # Only now, since counting would double the time of a run with nothing to do.
                    if self._progress.watched and not self._with_work:
                        threading.Thread(target=self._count, daemon=True).start()
                    self._with_work.append(source_id)
                    self._set_remaining([source_id], 1)
                yield part

    def _record(self, outcomes: Iterable[Outcome[Summaries]]) -> None:
        for outcome in outcomes:
            if outcome.part.known:
                self._reuse(outcome)
            else:
                self._recording(outcome).take(outcome)
            if outcome.final:
                recording = self._recordings.pop(outcome.part.location)
                recording.finish()
                self._changes.close(recording.file)
            self._progress.done += outcome.is_first
            self._progress.discovered += len(outcome.rest) + outcome.unpacked
            self._pace(now=self._writer.is_full)

    def _recording(self, outcome: Outcome[Summaries]) -> Recording:
        if (location := outcome.part.location) not in self._recordings:
            before = self._changes.open[location]
            self._recordings[location] = Recording(self._writer, self._progress, before, outcome)
        return self._recordings[location]

    def _reuse(self, outcome: Outcome[Summaries]) -> None:
        """Records a part that was not decoded, from the work that its bytes have had."""
        part = outcome.part._replace(known=False)
        if self._twins.is_unchanged(self._changes.open[part.location].id, part):
            self._recording(outcome).confirm(part)
        elif pages := self._twins.pages(part):
            self._recording(outcome).take(outcome._replace(pages=pages))
        else:
            # Its twin has failed, or has been replaced meanwhile.
            self._progress.discovered += 1
            again = process_all(self._workers, self._task, [part], self._pace)
            self._record(inner._replace(final=False) for inner in again)

    def _commit(self) -> None:
        """Commits with an estimate of what is left, for the `pending` of answers meanwhile."""
        if self._with_work:
            progress, (*earlier, last) = self._progress, self._with_work
            left = (progress.expected or 0) - progress.done - len(earlier)
            self._set_remaining(earlier, 1)
            self._set_remaining([last], max(1, left, len(self._changes.open) - len(earlier)))
        self._writer.commit()

    def _set_remaining(self, source_ids: Iterable[int], count: int) -> None:
        for batch in batches(source_ids):
            chosen = schema.sources.update().where(schema.sources.c.id.in_(batch))
            self._writer.connection.execute(chosen.values(remaining=count))

    def _count(self) -> None:
        count, progress = 0, self._progress
        entries = itertools.chain.from_iterable(s.entries() for s in self._sources.values())
        with suppress(TextualityError, OSError):
            for entry in entries:
                if progress.step != "index":
                    return
                count += not isinstance(entry, Skipped)
            if progress.step == "index":
                progress.total = count
