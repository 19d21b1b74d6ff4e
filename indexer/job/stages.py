"""Further passes over the indexed images, such as reading their text. Each resumes by itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import sqlalchemy as sql

from detector.common.errors import TextualityError
from detector.word_table import WordTable
from indexer.catalog import backlog
from indexer.catalog.queries import RECORDS, part_of, upsert
from indexer.catalog.schema import State, images, queue, results, stages
from indexer.job.options import JobOptions
from indexer.job.progress import Pace, Progress
from indexer.job.work import Failure, process_all
from indexer.job.workers import Workers
from indexer.job.writer import Writer
from indexer.sources import locations
from indexer.sources.parts import Part

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

Content = tuple[bytes | int, int]
"""What a page shows: the digest of its bytes or, without one, its image's id; and its number."""


class Stage(ABC):
    """Once a job has asked for a stage, every later job on that index keeps it up to date.

    A new one is a subclass, an entry in `textuality.stages` and an option of its name.
    """

    name: ClassVar[str]
    done: ClassVar[str]
    """What a job's summary calls the images that went through it."""
    follows_thorough: ClassVar[bool] = False
    """Whether its results are made again when the index becomes thorough."""

    def __init__(self, options: JobOptions) -> None:
        self.options = options

    @property
    def requested(self) -> bool:
        return bool(self.options.get(self.name))

    @abstractmethod
    def prepare(self, writer: Writer, workers: Workers, before: str | None) -> str:
        """Returns the name of the model to use from now on, kept by `Store.keep` if it has files.

        With a new name, every image is done again, and its old result serves until then. With the
        option `rebuild`, a model that was shipped gives way to the one that is shipped now.
        """

    @abstractmethod
    def task(self, writer: Writer, workers: Workers, model: str) -> Callable[["Picture"], bytes]:
        """Returns what a worker does with each page."""

    def is_outdated(self, model: Path) -> bool:
        """Whether `--rebuild` would replace the model of this name or folder by a newer one."""
        return False

    def least_score(self, word_table: WordTable) -> float:
        """Returns the score below which an image is not worth this stage."""
        return 0.0

    def keep(self, connection: sql.Connection, image: int, data: bytes) -> None:  # noqa: B027
        """Replaces what is derived from an image's result, in the same transaction."""

    def finish(self, writer: Writer, workers: Workers, progress: Progress) -> None:  # noqa: B027
        """Runs after each pass, once its results are committed. What it writes is committed too."""


def stage_model(connection: sql.Connection, name: str) -> str | None:
    """Returns the name of a stage's model: empty before its first pass, None if it is not on."""
    model: str | None = connection.scalar(sql.select(stages.c.model).where(stages.c.name == name))
    return model


def register(stage: Stage, writer: Writer) -> None:
    """Turns a requested stage on, and queues the images that it takes, so that they are counted."""
    connection, own = writer.connection, stages.c.name == stage.name
    least = stage.least_score(writer.word_table)
    before = connection.scalar(sql.select(stages.c.least_score).where(own))
    if before == least or (before is None and not stage.requested):
        return
    insert = upsert(connection, stages).values(name=stage.name, model="", least_score=least)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["name"], set_={"least_score": least})
    )
    connection.execute(backlog.enqueuing(connection, own))


def run_stage(stage: Stage, writer: Writer, workers: Workers, progress: Progress) -> None:
    connection, own = writer.connection, stages.c.name == stage.name
    if (before := stage_model(connection, stage.name)) is None:
        return
    progress.begin(stage.name)
    try:
        model = stage.prepare(writer, workers, before or None)
    except TextualityError:
        if not before:
            # Otherwise every later job would end here too.
            connection.execute(queue.delete().where(queue.c.stage == stage.name))
            connection.execute(stages.delete().where(own))
            writer.commit()
        raise
    if model != before:
        connection.execute(stages.update().where(own).values(model=model))
        backlog.refresh(connection, (results.c.stage == stage.name) & (results.c.model != model))
    _Pass(stage, model, writer, progress).run(workers)
    stage.finish(writer, workers, progress)
    writer.commit()


class _Pass:
    """Empties a stage's queue. Each content is done once, however many images have it."""

    def __init__(self, stage: Stage, model: str, writer: Writer, progress: Progress) -> None:
        self._stage, self._model, self._writer, self._progress = stage, model, writer, progress
        self._connection, self._pace = writer.connection, Pace(writer.commit, progress)
        self._queued = queue.c.stage == stage.name
        # Built once: that takes longer than running them, and a twin costs nothing else.
        self._dequeue = queue.delete().where(self._queued, queue.c.image_id == sql.bindparam("id"))
        insert = upsert(self._connection, results)
        new = {column: insert.excluded[column] for column in ("model", "error", "data")}
        self._replace = insert.on_conflict_do_update(index_elements=results.primary_key, set_=new)
        self._awaiting: dict[Content, list[int]] = {}
        self._content: dict[tuple[str, str, int], Content] = {}

    def run(self, workers: Workers) -> None:
        count = sql.select(sql.func.count()).where(self._queued)
        self._progress.total = self._connection.scalar(count)
        self._progress.stages.setdefault(self._stage.name, 0)
        if self._progress.total:
            task = self._stage.task(self._writer, workers, self._model)
            for outcome in process_all(workers, task, self._parts(), self._pace):
                for part, _, result, *_ in outcome.pages:
                    content = self._content.pop((part.location, part.member, part.page))
                    for image in self._awaiting.pop(content):
                        self._store(image, part, result)
                    self._progress.stages[self._stage.name] += isinstance(result, bytes)
                self._pace()
        self._writer.commit()

    def _parts(self) -> Iterator[Part]:
        todo = RECORDS.join_from(images, queue).where(self._queued, images.c.state == State.DONE)
        last = 0
        while rows := self._connection.execute(
            todo.where(queue.c.image_id > last).order_by(queue.c.image_id).limit(500)
        ).all():
            for row in rows:
                last, part = row.id, part_of(row)
                content = part.digest or row.id, part.page
                if content in self._awaiting:
                    self._awaiting[content].append(row.id)
                elif (result := self._without_work(part)) is not None:
                    self._store(row.id, part, result)
                    self._pace()
                else:
                    self._awaiting[content] = [row.id]
                    self._content[part.location, part.member, part.page] = content
                    yield part

    def _without_work(self, part: Part) -> bytes | Failure | None:
        """Returns the result of the same bytes, or why the file's present bytes will not do."""
        made = self._stage.name, self._model, part.digest, part.page
        if part.digest and (data := backlog.twin_result(self._connection, *made)) is not None:
            return data
        if not part.member and locations.to_path(part.location) is not None:
            with suppress(OSError):  # The worker that tries it will name the cause.
                if not part.stamp.startswith(locations.stamp(part.location)):
                    return Failure("it has changed since it was indexed", may_pass=True)
        return None

    def _store(self, image: int, part: Part, result: bytes | Failure) -> None:
        name, execute = self._stage.name, self._connection.execute
        self._progress.done += 1
        self._progress.failed += isinstance(result, Failure)
        if isinstance(result, Failure) and result.may_pass:
            self._progress.fall_short(f"Cannot {name} {part.uri} now ({result.error}): run again.")
            entry = self._queued & (queue.c.image_id == image)
            execute(queue.update().where(entry).values(error=result.error))
            return
        execute(self._dequeue, {"id": image})
        key = {"image_id": image, "stage": name}
        if isinstance(result, Failure):
            insert = upsert(self._connection, results)
            # A result of an older model is better than none.
            values = {"model": self._model, "error": f"{name}: {result.error}"}
            failed = results.c.error.is_not(None)
            execute(
                insert.on_conflict_do_update(index_elements=key, set_=values, where=failed),
                key | values,
            )
        else:
            execute(self._replace, key | {"model": self._model, "error": None, "data": result})
            self._stage.keep(self._connection, image, result)
