"""The one writer of an index: it gathers changes, and publishes them all at once or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.summary import Summary
from detector.word_table import WordTable
from indexer.catalog import backlog, schema
from indexer.catalog.queries import Condition, batches, insert_rows, numbers
from indexer.catalog.schema import State, files, images, results
from indexer.job.inverted_file import InvertedFile
from indexer.job.work import Failure, Page
from indexer.segments.segment import CAPACITY
from indexer.segments.snapshot import Masked
from indexer.store import Store
from indexer.text import postings

Summaries = tuple[Summary, ...]
"""One for each of `Writer.models`."""
REMOVED_ON_REQUEST = "removed on request"
_UPDATE_IMAGE = images.update().where(images.c.id == sql.bindparam("image"))


class File(NamedTuple):
    """A row of `files`."""

    id: int
    location: str
    source_id: int
    stamp: str
    checksum: int = 0
    complete: bool = False
    address: str = ""


class Writer:
    def __init__(self, store: Store, connection: sql.Connection) -> None:
        self.store, self.connection = store, connection
        head = connection.execute(schema.head.select()).one()
        self.model: str = head.model
        """The model that answers searches."""
        self.next_model: str = head.next_model
        """That of a rebuild under way, whose segments grow unseen. Empty if there is none."""
        self.thorough: bool = head.thorough
        self.generation: int = head.generation
        self.next_file: int = head.next_file
        self._next_image: int = head.next_image
        whole, self.damaged = store.verified(connection)
        self._inverted = {model: self._open(model, whole.get(model, [])) for model in self.models}
        self._published = set(map(tuple, connection.execute(schema.segments.select())))
        self._new_files: dict[int, File] = {}
        self._rows: list[tuple[Any, ...]] = []
        self._renewed: list[tuple[Any, ...]] = []
        self._replaced: list[int] = []
        given = images.c.id.in_(sql.bindparam("ids", expanding=True))
        self._enqueue = backlog.enqueuing(connection, given)
        self._lost_text = postings.damaged(connection, store.folder)
        if self.damaged:
            self._redo_lost()

    @classmethod
    @contextmanager
    def of(cls, store: Store) -> Iterator["Writer"]:
        """Holds the index's lock. What is not committed when the block ends is forgotten."""
        with store.writing(), store.engine.connect() as connection:
            writer = cls(store, connection)
            writer._sweep()
            yield writer

    def _open(self, model: str, segments: list[Masked]) -> InvertedFile:
        return InvertedFile(
            self.store.segments, WordTable.load(self.store.models / model), segments
        )

    @property
    def models(self) -> list[str]:
        """The models that every image is summarised by, the one that answers first."""
        return list(dict.fromkeys(filter(None, (self.model, self.next_model))))

    @property
    def word_table(self) -> WordTable:
        return self._inverted[self.model].word_table

    @property
    def is_full(self) -> bool:
        return max(len(self._rows), len(self._inverted[self.model].buffered)) >= CAPACITY // 4

    def add_file(
        self, location: str, source: int, stamp: str, checksum: int, address: str = ""
    ) -> File:
        file = File(self.next_file, location, source, stamp, checksum, False, address)
        self._new_files[file.id], self.next_file = file, file.id + 1
        return file

    def update_file(self, file: File) -> None:
        if file.id in self._new_files:
            self._new_files[file.id] = file
        else:
            self.connection.execute(files.update().where(files.c.id == file.id), file._asdict())

    def flush_files(self) -> None:
        insert_rows(self.connection, files, list(self._new_files.values()))
        self._new_files = {}

    def put(
        self, file: int, page: Page[Summaries], image: int | None = None, *, same: bool = False
    ) -> None:
        """Adds an image, or replaces `image`. With the `same` bytes, its stages' work stays."""
        part, result, rows = page.part, page.result, self._rows
        if image is None:
            image, self._next_image = self._next_image, self._next_image + 1
        elif same and not isinstance(result, Failure):
            rows = self._renewed
        else:
            self._replaced.append(image)
        outcome: tuple[Any, ...]
        if isinstance(result, Failure):
            state = State.INTERRUPTED if result.may_pass else State.FAILED
            outcome = int(state), result.error, None, None, None, None
        else:
            width, height, score, text_area, *_ = result[0]
            outcome = int(State.DONE), None, width, height, score, text_area
            for inverted, summary in zip(self._inverted.values(), result, strict=True):
                inverted.buffered[image] = summary
        position = image, file, part.member, part.page, page.pages, part.offset, part.size
        rows.append(
            (*position, *outcome, part.digest, page.taken, page.time, part.key, part.canvas)
        )

    def summaries(self, image: int, width: int, height: int) -> Summaries | None:
        """Returns what `put` was given for an image, or None if a model lacks it."""
        found = [inverted.summary(image, width, height) for inverted in self._inverted.values()]
        whole = tuple(summary for summary in found if summary)
        return whole if len(whole) == len(found) else None

    def mark_stale(self, which: Condition) -> None:
        """Has these images done again. They stay searchable until then."""
        which &= images.c.state != State.REMOVED
        owners = files.c.id.in_(sql.select(images.c.file_id).where(which))
        self.connection.execute(files.update().where(owners).values(complete=False))
        self.connection.execute(images.update().where(which).values(state=State.STALE))

    def delete_images(self, which: Condition) -> int:
        """Returns how many there were, without those that the user had removed already."""
        self.flush()
        counted = which & (images.c.state != State.REMOVED)
        ids = numbers(self.connection, sql.select(images.c.id).where(counted))
        if len(ids):
            backlog.keep_spare(self.connection, which)
        self.connection.execute(images.delete().where(which))
        for inverted in self._inverted.values():
            inverted.mask(ids)
            for image in ids.tolist():
                inverted.buffered.pop(image, None)
        return len(ids)

    def bar_images(self, which: Condition) -> int:
        """Deletes images, but for a row that keeps each out until its bytes change."""
        rows = self.connection.execute(images.select().where(which)).mappings().all()
        count = self.delete_images(which)
        cleared = dict.fromkeys(("width", "height", "score", "text_area", "taken"))
        barred = {"state": int(State.REMOVED), "error": REMOVED_ON_REQUEST, **cleared}
        insert_rows(self.connection, images, [tuple({**row, **barred}.values()) for row in rows])
        return count

    def delete_files(self, which: Condition) -> int:
        count = self.delete_images(images.c.file_id.in_(sql.select(files.c.id).where(which)))
        self.connection.execute(files.delete().where(which))
        return count

    def begin_rebuild(self, model: str) -> None:
        """Has every image done again, by `model` too, unless that very rebuild is under way."""
        if self.next_model != model:
            self.mark_stale(sql.true())
            self.next_model = model
            self._inverted = {self.model: self._inverted[self.model]}
            self._inverted.setdefault(model, self._open(model, []))

    def end_rebuild(self) -> int:
        """Lets the new model answer from the next commit on, if it has every image.

        Returns how many images it still lacks.
        """
        self.commit()
        waiting = (images.c.state == State.STALE) & images.c.score.is_not(None)
        if lacking := self.connection.scalar(sql.select(sql.func.count()).where(waiting)):
            return lacking
        rebuilt = self._inverted[self.next_model]
        if self.next_model != self.model:
            for masked in rebuilt.segments:
                rows = masked.segment.images[masked.live][["id", "score", "text_area"]].tolist()
                names = "image", "score", "text_area"
                self.connection.execute(
                    _UPDATE_IMAGE, [dict(zip(names, row, strict=True)) for row in rows]
                )
        self._inverted = {self.next_model: rebuilt}
        self.model, self.next_model = self.next_model, ""
        return 0

    def commit(self) -> None:
        """Segments reach the disk first; one transaction then publishes them with their images.

        A crash at any point leaves the last commit whole, and at worst a file that nothing names.
        """
        self.flush()
        for inverted in self._inverted.values():
            inverted.write()
        postings.update(self.connection, self.store.folder, self._lost_text)
        self._publish()
        self._sweep()

    def flush(self) -> None:
        """Brings the open transaction up to date with every `put`."""
        for batch in batches(self._replaced):
            backlog.keep_spare(self.connection, images.c.id.in_(batch))
            self.connection.execute(images.delete().where(images.c.id.in_(batch)))
        outdated = np.array(self._replaced + [row[0] for row in self._renewed], np.int64)
        for inverted in self._inverted.values():
            inverted.mask(outdated)
        self.flush_files()
        insert_rows(self.connection, images, self._rows)
        if self._renewed:
            names = ["image", *images.c.keys()[1:]]
            self.connection.execute(
                _UPDATE_IMAGE, [dict(zip(names, row, strict=True)) for row in self._renewed]
            )
        for batch in batches(row[0] for row in self._rows + self._renewed):
            self.connection.execute(self._enqueue, {"ids": batch})
        self._rows, self._renewed, self._replaced = [], [], []

    def _publish(self) -> None:
        table, execute = schema.segments, self.connection.execute
        current = {
            (masked.segment.path.name, masked.mask, model)
            for model, inverted in self._inverted.items()
            for masked in inverted.segments
        }
        for batch in batches(name for name, *_ in self._published - current):
            execute(table.delete().where(table.c.name.in_(batch)))
        insert_rows(self.connection, table, list(current - self._published))
        execute(
            schema.head.update().values(
                model=self.model,
                next_model=self.next_model,
                thorough=self.thorough,
                generation=schema.head.c.generation + 1,
                next_file=self.next_file,
                next_image=self._next_image,
            )
        )
        self.connection.commit()
        self._published = current

    def _sweep(self) -> None:
        named = {name for name, *_ in self._published}
        for path in self.store.segments.iterdir():
            if path.name not in named:
                path.unlink()
        postings.sweep(self.connection, self.store.folder)

    def forget_models(self) -> None:
        """Deletes the models that nothing in the catalog names."""
        kept = {*self.models, *self.connection.scalars(sql.select(schema.stages.c.model))}
        for path in self.store.models.iterdir():
            made = sql.exists().where(
                results.c.stage.in_(sql.select(schema.stages.c.name)), results.c.model == path.name
            )
            if path.name not in kept and not self.connection.scalar(made.select()):
                shutil.rmtree(path)

    def _redo_lost(self) -> None:
        valid = images.c.state.in_([State.DONE, State.UNCONFIRMED])
        done = numbers(self.connection, sql.select(images.c.id).where(valid))
        for inverted in self._inverted.values():
            for batch in batches(done[~inverted.held(self._next_image)[done]].tolist()):
                self.mark_stale(images.c.id.in_(batch))
