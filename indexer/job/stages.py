"""Further passes over the indexed images, such as reading their text. Each resumes by itself."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

import sqlalchemy as sql

from detector.word_table import WordTable
from indexer.catalog.queries import RECORDS, part_of
from indexer.catalog.schema import State, images, results, stages
from indexer.job.progress import Pace, Progress
from indexer.job.work import Failure, process_all
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.sources.parts import Part
from indexer.store import Store

if TYPE_CHECKING:
    from detector.decoding.picture import Picture


class Stage(Protocol):
    """Once a job has asked for a stage, every later job on that index keeps it up to date."""

    @property
    def name(self) -> str: ...

    @property
    def requested(self) -> bool: ...

    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        """The name of the model to use from now on. With a new one, the stage starts over."""

    def least_score(self, word_table: WordTable) -> float: ...

    def task(
        self, store: Store, workers: Workers, words: str, own: str
    ) -> Callable[["Picture"], bytes]: ...

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:
        """Store what is derived from an image's data, in the same transaction."""


def stage_model(connection: sql.Connection, name: str) -> str | None:
    model: str | None = connection.scalar(sql.select(stages.c.model).where(stages.c.name == name))
    return model


def run_stage(stage: Stage, writer: Writer, workers: Workers, progress: Progress) -> None:
    connection, store = writer.connection, writer.store
    before = stage_model(connection, stage.name)
    if before is None and not stage.requested:
        return
    progress.step, progress.total = stage.name, None
    progress.done = progress.discovered = 0
    if (own := stage.prepare(writer, workers, before)) != before:
        connection.execute(results.delete().where(results.c.stage == stage.name))
        connection.execute(stages.delete().where(stages.c.name == stage.name))
        connection.execute(stages.insert().values(name=stage.name, model=own))
    done = sql.exists().where(results.c.image_id == images.c.id, results.c.stage == stage.name)
    least = stage.least_score(WordTable.load(store.models / writer.model))
    todo = RECORDS.where(images.c.state == State.DONE, images.c.score >= least, ~done)
    progress.total = connection.scalar(sql.select(sql.func.count()).select_from(todo.subquery()))
    progress.stages[stage.name] = 0
    ids: dict[Part, int] = {}

    def parts() -> Iterator[Part]:
        last = 0
        while rows := connection.execute(
            todo.where(images.c.id > last).order_by(images.c.id).limit(500)
        ).all():
            for row in rows:
                ids[part_of(row)] = last = row.id
                yield part_of(row)

    pace = Pace(writer.commit, progress)
    task = stage.task(store, workers, writer.model, own)
    for outcome in process_all(workers, task, parts(), pace):
        [page] = outcome.pages
        _keep(stage, connection, ids.pop(outcome.part), page.part, page.result, progress)
        progress.done += 1
        pace()
    writer.commit()


def _keep(
    stage: Stage,
    connection: sql.Connection,
    image: int,
    part: Part,
    result: bytes | Failure,
    progress: Progress,
) -> None:
    row: dict[str, Any] = {"image_id": image, "stage": stage.name}
    if isinstance(result, Failure):
        progress.failed += 1
        if result.may_pass:
            progress.warn(f"Cannot {stage.name} {part.uri} now ({result.error}): run again.")
        else:
            connection.execute(results.insert(), row | {"error": f"{stage.name}: {result.error}"})
    else:
        connection.execute(results.insert(), row | {"data": result})
        stage.keep(connection, image, result)
        progress.stages[stage.name] += 1
