"""The one writer of an index: it gathers changes, and publishes them all at once or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.summary import Summary
from detector.word_table import WordTable
from indexer.catalog import schema
from indexer.catalog.queries import Condition, batches, insert_rows, numbers
from indexer.catalog.schema import State, files, images
from indexer.job.work import Failure, Page
from indexer.segments.merging import next_merge
from indexer.segments.segment import CAPACITY, IMAGE, Contents, Segment
from indexer.segments.snapshot import Masked
from indexer.store import Store


class File(NamedTuple):
    """A row of `files`."""

    id: int
    location: str
    source_id: int
    stamp: str
    checksum: int = 0
    complete: bool = False


class Writer:
    def __init__(self, store: Store, connection: sql.Connection) -> None:
        self.store, self.connection = store, connection
        head = connection.execute(schema.head.select()).one()
        self.model: str = head.model
        self.next_file: int = head.next_file
        self._next_image: int = head.next_image
        self._word_count = WordTable.load(store.models / self.model).indexed_count
        self._segments, self.damaged = store.verified(connection)
        self._published = {
            row.name: row.mask for row in connection.execute(schema.segments.select())
        }
        self._new_files: dict[int, File] = {}
        self._rows: list[tuple[Any, ...]] = []
        self._summaries: dict[int, Summary] = {}
        self._replaced: list[int] = []
        if self.damaged:
            self._redo_lost()

    @classmethod
    @contextmanager
    def of(cls, store: Store) -> Iterator["Writer"]:
        """What is not committed when the block ends is forgotten."""
        with store.writing(), store.engine.connect() as connection:
            writer = cls(store, connection)
            writer._sweep()
            yield writer

    @property
    def is_full(self) -> bool:
        return max(len(self._rows), len(self._summaries)) >= CAPACITY // 4

    def add_file(self, location: str, source: int, stamp: str, checksum: int) -> File:
        file = File(self.next_file, location, source, stamp, checksum)
        self._new_files[file.id], self.next_file = file, file.id + 1
        return file

    def update_file(self, file: File) -> None:
        if file.id in self._new_files:
            self._new_files[file.id] = file
        else:
            self.connection.execute(
                files.update().where(files.c.id == file.id).values(file._asdict())
            )

    def flush_files(self) -> None:
        insert_rows(self.connection, files, list(self._new_files.values()))
        self._new_files = {}

    def put(self, file: int, page: Page[Summary], known: int | None = None) -> None:
        """Add an image, or replace the one whose id is `known`."""
        if known is None:
            image, self._next_image = self._next_image, self._next_image + 1
        else:
            self._replaced.append(image := known)
        part, result = page.part, page.result
        row = image, file, part.member, part.page, page.pages, part.offset, part.size
        if isinstance(result, Failure):
            state = State.INTERRUPTED if result.may_pass else State.FAILED
            self._rows.append((*row, int(state), result.error, None, None, None, None))
        else:
            measures = result.width, result.height, result.score, result.text_area
            self._rows.append((*row, int(State.DONE), None, *measures))
            self._summaries[image] = result

    def mark_stale(self, which: Condition) -> None:
        """Have these images done again. They stay searchable until then."""
        owners = files.c.id.in_(sql.select(images.c.file_id).where(which))
        self.connection.execute(files.update().where(owners).values(complete=False))
        self.connection.execute(images.update().where(which).values(state=State.STALE))

    def delete_images(self, which: Condition) -> int:
        self._flush()
        ids = numbers(self.connection, sql.select(images.c.id).where(which))
        self.connection.execute(images.delete().where(which))
        self._mask(ids)
        for image in ids.tolist():
            self._summaries.pop(image, None)
        return len(ids)

    def delete_files(self, which: Condition) -> int:
        count = self.delete_images(images.c.file_id.in_(sql.select(files.c.id).where(which)))
        self.connection.execute(files.delete().where(which))
        return count

    def start_over(self, model: str) -> None:
        """Words of two models cannot be ranked together, so every segment goes. Ids stay."""
        self.mark_stale(sql.true())
        self.model, self._segments = model, []
        self._word_count = WordTable.load(self.store.models / model).indexed_count

    def commit(self) -> None:
        """Segments reach the disk first; one transaction then publishes them with their images.

        A crash at any point leaves the last commit whole, and at worst a file that nothing names.
        """
        self._flush()
        self._write_segments()
        self._merge()
        self._publish()
        self._sweep()

    def _flush(self) -> None:
        for batch in batches(self._replaced):
            self.connection.execute(images.delete().where(images.c.id.in_(batch)))
        self._mask(np.array(self._replaced, np.int64))
        self.flush_files()
        insert_rows(self.connection, images, self._rows)
        self._rows, self._replaced = [], []

    def _write_segments(self) -> None:
        for batch in batches(self._summaries.items(), CAPACITY):
            table = np.array([(i, s.score, s.text_area, s.norm) for i, s in batch], IMAGE)
            bags = [summary.bag for _, summary in batch]
            self._add_segment(Contents.of_bags(table, bags, self._word_count))
        self._summaries = {}

    def _mask(self, ids: Array) -> None:
        if len(ids):
            masked = (segment.without(ids) for segment in self._segments)
            self._segments = [segment for segment in masked if segment.size]

    def _add_segment(self, contents: Contents) -> None:
        self._segments.append(Masked(Segment.write(self.store.segments, contents)))

    def _merge(self) -> None:
        while merged := next_merge(self._segments):
            self._add_segment(Contents.joined([m.segment.contents(m.live) for m in merged]))
            self._segments = [masked for masked in self._segments if masked not in merged]

    def _publish(self) -> None:
        table, execute = schema.segments, self.connection.execute
        current = {masked.segment.path.name: masked.mask for masked in self._segments}
        outdated = [name for name, _ in self._published.items() - current.items()]
        for batch in batches(outdated):
            execute(table.delete().where(table.c.name.in_(batch)))
        insert_rows(self.connection, table, list(current.items() - self._published.items()))
        execute(
            schema.head.update().values(
                model=self.model,
                generation=schema.head.c.generation + 1,
                next_file=self.next_file,
                next_image=self._next_image,
            )
        )
        self.connection.commit()
        self._published = current

    def _sweep(self) -> None:
        for path in self.store.segments.iterdir():
            if path.name not in self._published:
                path.unlink()

    def forget_models(self) -> None:
        kept = {self.model, *self.connection.scalars(sql.select(schema.stages.c.model))}
        for path in self.store.models.iterdir():
            if path.name not in kept:
                shutil.rmtree(path)

    def _redo_lost(self) -> None:
        held = np.zeros(self._next_image, bool)
        for masked in self._segments:
            held[masked.segment.images["id"][masked.live]] = True
        done = numbers(self.connection, sql.select(images.c.id).where(images.c.state == State.DONE))
        for batch in batches(done[~held[done]].tolist()):
            self.mark_stale(images.c.id.in_(batch))
