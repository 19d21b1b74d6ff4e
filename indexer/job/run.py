"""The job as a whole: choose the sources and models, index, then the further stages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from detector.common.errors import TextualityError
from detector.word_table import SHIPPED_MODEL, fingerprint, is_shipped
from indexer.catalog import backlog, schema
from indexer.catalog.queries import within
from indexer.catalog.schema import State, files, images, results
from indexer.job import registry
from indexer.job.indexing import Indexing
from indexer.job.options import JobOptions
from indexer.job.progress import Progress, StoppedError
from indexer.job.relocation import suggest_relocations
from indexer.job.stages import Stage, register, run_stage
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.sources.listing import Found, Source
from indexer.store import Store


@dataclass(frozen=True)
class Job:
    sources: Sequence[Source]
    """Without any, those that the index has."""
    model: Path | None
    stages: Sequence[Stage]
    options: JobOptions

    def run(self, store: Store, workers: Workers, progress: Progress) -> None:
        with Writer.of(store) as writer, suppress(StoppedError):
            self._prepare(writer, progress)
            sources = self._all_sources(writer, progress)
            suggest_relocations(writer.connection, sources, progress)
            progress.begin("index")
            Indexing(sources, writer, workers, progress).run()
            if writer.next_model:
                self._end_rebuild(writer, progress)
            for stage in self.stages:
                run_stage(stage, writer, workers, progress)
            writer.connection.execute(schema.spare_results.delete())
            writer.commit()
            writer.forget_models()

    def _prepare(self, writer: Writer, progress: Progress) -> None:
        connection = writer.connection
        if self.options.get("rebuild"):
            writer.begin_rebuild(self._model_to_rebuild_with(writer))
        else:
            check_model(self.model, *writer.models)
        if (thorough := self.options.get("thorough")) and not writer.thorough:
            writer.mark_stale(images.c.error.is_(None))
            names = [stage.name for stage in self.stages if stage.follows_thorough]
            backlog.refresh(connection, results.c.stage.in_(names))
            connection.execute(schema.spare_results.delete())
        writer.thorough = writer.thorough if thorough is None else thorough
        if self.options.get("retry_failed"):
            writer.mark_stale(images.c.error.is_not(None) & (images.c.state == State.FAILED))
            backlog.refresh(connection, results.c.error.is_not(None))
        for stage in self.stages:
            register(stage, writer)
        for name in writer.damaged:
            progress.warn(f"Segment {name} was damaged: its images are indexed again.")

    def _model_to_rebuild_with(self, writer: Writer) -> str:
        """A model that the user trained is kept, unless another is named."""
        latest = writer.models[-1]
        if self.model or is_shipped(writer.store.models / latest):
            return writer.store.keep_model(self.model or SHIPPED_MODEL)
        return latest

    def _end_rebuild(self, writer: Writer, progress: Progress) -> None:
        if lacking := writer.end_rebuild():
            progress.fall_short(
                f"The rebuild waits for {lacking:,} images that cannot be read now, and the old "
                "model answers meanwhile. Run again when they are back, or remove them."
            )
        for stage in self.stages:
            register(stage, writer)
        writer.commit()

    def _all_sources(self, writer: Writer, progress: Progress) -> list[Source]:
        """Returns those named, and those with images that must be done again."""
        table, connection = schema.sources, writer.connection
        named = {source.location: source for source in self.sources}
        stale = sql.exists().where(images.c.file_id == files.c.id, images.c.state == State.STALE)
        unfinished = sql.select(files.c.source_id).where(~files.c.complete, stale).distinct()
        needed, sources = set(connection.scalars(unfinished)), dict(named)
        for row in connection.execute(table.select().order_by(table.c.id)).all():
            try:
                if source := named.get(row.location):
                    sources[row.location] = registry.with_stored_options(source, row.options)
                elif not named or row.id in needed:
                    given = {} if named else listing_options(self.options)
                    sources[row.location] = registry.restored(row.location, row.options, **given)
            except TextualityError as error:
                # Without files, it was renamed and indexed under its new name.
                held = sql.select(files.c.id).where(within(row.location)).limit(1)
                if row.remaining or connection.scalar(held):
                    progress.fall_short(f"{error}. What was indexed from it is kept.")
        if self.options.get("rebuild"):
            _require_all(sources, writer)
        return list(sources.values())


def listing_options(options: JobOptions) -> dict[str, Any]:
    """Returns those of a job's options that say how its sources are listed, if they were given."""
    given = {"exclude": list(options.get("exclude") or ()), "column": options.get("column")}
    return {name: value for name, value in given.items() if value}


def check_model(asked: Path | None, *own: str) -> None:
    if asked and fingerprint(asked) not in own:
        raise TextualityError(
            f"The index was built with another model than {asked}: "
            "`textuality index --rebuild` indexes everything again with this one."
        )


def _require_all(sources: dict[str, Source], writer: Writer) -> None:
    """A rebuild needs every image to end, so it does not start without a whole source."""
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
