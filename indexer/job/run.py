"""The job as a whole: list, process, record, drop what is gone, then the further stages."""

import itertools
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sql

from detector.common.errors import NotFoundError, TextualityError
from detector.word_table import SHIPPED_MODEL, fingerprint
from indexer.catalog import schema
from indexer.catalog.queries import batches, below, within
from indexer.catalog.schema import State, files, images
from indexer.job.changes import Changes
from indexer.job.progress import Pace, Progress, StoppedError
from indexer.job.recording import Recording
from indexer.job.stages import Stage, run_stage
from indexer.job.work import process_all
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.sources import locations
from indexer.sources.listing import Found, Skipped, Source
from indexer.store import Store
from indexer.tasks import Summarise


@dataclass(frozen=True)
class Job:
    sources: Sequence[Source] = ()
    """Without any, those that the index has."""
    model: Path | None = None
    rebuild: bool = False
    retry_failed: bool = False
    stages: Sequence[Stage] = ()

    def run(self, store: Store, workers: Workers, progress: Progress) -> None:
        with Writer.of(store) as writer, suppress(StoppedError):
            self._prepare(writer, progress)
            sources = self._all_sources(writer, progress)
            progress.step = "index"
            _index(sources, writer, workers, progress)
            for stage in self.stages:
                run_stage(stage, writer, workers, progress)
            writer.forget_models()
        progress.step = "done"

    def _prepare(self, writer: Writer, progress: Progress) -> None:
        if self.rebuild:
            writer.start_over(writer.store.keep_model(self.model or SHIPPED_MODEL))
        else:
            check_model(self.model, writer.model)
        if self.retry_failed:
            writer.mark_stale(images.c.error.is_not(None) & (images.c.state == State.FAILED))
            writer.connection.execute(
                schema.results.delete().where(schema.results.c.error.is_not(None))
            )
        for name in writer.damaged:
            progress.warn(f"Segment {name} was damaged: its images are indexed again.")

    def _all_sources(self, writer: Writer, progress: Progress) -> list[Source]:
        """Those named, and those with images that would otherwise be missing from searches."""
        table, sources = schema.sources, {source.location: source for source in self.sources}
        query = sql.select(table.c.location).order_by(table.c.id)
        if self.sources:
            stale = sql.exists().where(
                images.c.file_id == files.c.id, images.c.state == State.STALE
            )
            unfinished = sql.select(files.c.source_id).where(~files.c.complete, stale)
            query = query.where(table.c.id.in_(unfinished))
        for location in writer.connection.scalars(query).all():
            try:
                sources.setdefault(location, Source.named(location))
            except TextualityError as error:
                # Without files, it was renamed and indexed under its new name.
                if writer.connection.scalar(
                    sql.select(files.c.id).where(within(location)).limit(1)
                ):
                    progress.warn(f"{error}. What was indexed from it is kept.")
                    progress.incomplete = True
        if self.rebuild:
            _require_all(sources, writer)
        return list(sources.values())


def check_model(asked: Path | None, own: str) -> None:
    if asked and fingerprint(asked) != own:
        raise TextualityError(
            f"The index was built with another model than {asked}: "
            "`textuality index --rebuild` indexes everything again with this one."
        )


def _require_all(sources: dict[str, Source], writer: Writer) -> None:
    """A rebuild drops every segment, so it must not start without the images to replace them."""
    used = schema.sources.c.id.in_(sql.select(files.c.source_id))
    for location in writer.connection.scalars(
        sql.select(schema.sources.c.location).where(used)
    ).all():
        if location not in sources or not any(
            isinstance(e, Found) for e in sources[location].entries()
        ):
            raise TextualityError(
                f"Cannot rebuild while {location} is missing or empty: "
                "bring it back, or take it out with `textuality remove`."
            )


def _count(sources: list[Source], progress: Progress) -> None:
    count = 0
    with suppress(TextualityError, OSError):
        for entry in itertools.chain.from_iterable(source.entries() for source in sources):
            if progress.step != "index":
                return
            count += not isinstance(entry, Skipped)
        if progress.step == "index":
            progress.total = count


def _index(sources: list[Source], writer: Writer, workers: Workers, progress: Progress) -> None:
    pace = Pace(writer.commit, progress)
    changes = Changes(writer, progress, pace)
    task = Summarise(workers.share(writer.store.models / writer.model))
    pending = itertools.chain.from_iterable(map(changes.pending, sources))
    recording = None
    for number, outcome in enumerate(process_all(workers, task, pending, pace)):
        # Only now, since it would double the time of a run that finds nothing to do.
        if progress.watched and not number:
            threading.Thread(target=_count, args=(sources, progress), daemon=True).start()
        location = outcome.part.location
        recording = recording or Recording(writer, progress, changes.open[location], outcome)
        if recording.take(outcome):
            recording = None
            del changes.open[location]
        progress.done += 1
        progress.discovered += len(outcome.rest)
        pace(now=writer.is_full)
    changes.drop_deleted()
    writer.commit()


def remove(store: Store, ids: Sequence[int], names: Sequence[str | os.PathLike[str]]) -> int:
    """Take images, files, folders or sources out: all of them or, if one is unknown, none."""
    with Writer.of(store) as writer:
        count, execute = 0, writer.connection.execute
        for batch in batches(dict.fromkeys(ids)):
            valid = images.c.id.in_([image for image in batch if 0 < image < 2**32])
            if unknown := set(batch) - set(execute(sql.select(images.c.id).where(valid)).scalars()):
                raise NotFoundError(f"There is no image {min(unknown)} in the index.")
            count += writer.delete_images(valid)
        for location in map(locations.locate, names):
            removed = writer.delete_files(within(location))
            sources = execute(
                schema.sources.delete().where(below(location, schema.sources.c.location))
            )
            if not removed and not sources.rowcount:
                raise NotFoundError(f"The index holds nothing from {location}.")
            count += removed
        writer.commit()
        return count
