"""A source against the catalog: which files are new, changed, moved, the same, or gone."""

from collections.abc import Callable, Iterator

import numpy as np
import sqlalchemy as sql

from indexer.catalog import schema
from indexer.catalog.queries import batches, below, numbers, within
from indexer.catalog.schema import files
from indexer.job.progress import Progress
from indexer.job.writer import File, Writer
from indexer.sources import locations
from indexer.sources.listing import Entry, Found, Skipped, Source, Unreadable
from indexer.sources.parts import Part

_MOST_TWINS = 64


class Changes:
    """Over all the sources of one run, since a file may move from one to another."""

    def __init__(self, writer: Writer, progress: Progress, pace: Callable[[], None]) -> None:
        self._writer, self._progress, self._pace = writer, progress, pace
        self._connection = writer.connection
        self._seen = np.zeros(writer.next_file, bool)
        self._kept = np.zeros(writer.next_file, bool)
        self._listed: list[Source] = []
        self.open: dict[str, File] = {}
        """The files that are being worked on, as the catalog had them. A new one has id 0."""

    def pending(self, source: Source) -> Iterator[Part]:
        """The files that need work, each once."""
        source_id, found = self._source_id(source), 0
        for batch in batches(source.entries()):
            found += sum(isinstance(entry, Found) for entry in batch)
            yield from self._compare(batch, source_id)
            self._pace()
        if found:
            self._listed.append(source)
        elif self._connection.scalar(
            sql.select(files.c.id).where(within(source.location)).limit(1)
        ):
            self._progress.warn(f"{source.location} shows no images now: what was indexed is kept.")
            self._progress.incomplete = True
        else:
            self._progress.warn(f"{source.location} holds no images.")

    def drop_deleted(self) -> None:
        for source in self._listed:
            owned = files.c.source_id == self._source_id(source)
            scope = within(source.location) if source.kind == "folder" else owned
            ids = numbers(self._connection, sql.select(files.c.id).where(scope, self._is_old()))
            for batch in batches(ids[~(self._seen[ids] | self._kept[ids])].tolist()):
                self._progress.removed += self._writer.delete_files(files.c.id.in_(batch))

    def _is_old(self) -> sql.ColumnElement[bool]:
        return files.c.id < len(self._seen)

    def _source_id(self, source: Source) -> int:
        table = schema.sources
        known = self._connection.scalar(
            sql.select(table.c.id).where(table.c.location == source.location)
        )
        insert = table.insert().values(location=source.location).returning(table.c.id)
        return int(known or self._connection.execute(insert).scalar_one())

    def _compare(self, batch: list[Entry], source_id: int) -> list[Part]:
        entries = list(filter(self._is_file, batch))
        # A list may name a file twice; from here on the catalog knows the finished ones.
        self._writer.flush_files()
        query = files.select().where(files.c.location.in_([entry.location for entry in entries]))
        known: dict[str, File | None] = {
            row.location: File(*row) for row in self._connection.execute(query)
        }
        new = [e.stamp for e in entries if isinstance(e, Found) and e.location not in known]
        query = sql.select(files.c.stamp).where(files.c.stamp.in_(new), self._is_old()).distinct()
        old_stamps = set(self._connection.scalars(query)) if len(self._seen) > 1 else set()
        pending = []
        for entry in entries:
            stamp = entry.stamp if isinstance(entry, Found) else ""
            file = known.get(entry.location)
            if not file and stamp and stamp in old_stamps and entry.location not in self.open:
                file = known[entry.location] = self._moved(entry.location, stamp, source_id)
            if entry.location in self.open or (file and not self._first_sight(file)):
                self._progress.done += 1
            elif file and isinstance(entry, Unreadable) and file.stamp:
                self._progress.warn(f"Cannot read {entry.location} ({entry.error}): it is kept.")
                self._progress.done += 1
            elif file and file.complete and file.stamp == stamp:
                self._progress.unchanged += 1
                self._progress.done += 1
            else:
                self.open[entry.location] = file or File(0, entry.location, source_id, stamp)
                pending.append(Part(entry.location, stamp))
        return pending

    def _first_sight(self, file: File) -> bool:
        if file.id >= len(self._seen) or self._seen[file.id]:
            return False
        self._seen[file.id] = True
        return True

    def _is_file(self, entry: Entry) -> bool:
        if isinstance(entry, Skipped):
            self._progress.skipped += 1
        elif len(entry.location.encode()) > locations.MAX_LOCATION_BYTES:
            self._progress.warn(f"Left out, as its name is too long: {entry.location[:200]}...")
        elif isinstance(entry, Unreadable) and entry.is_folder:
            self._progress.warn(
                f"Cannot read {entry.location} ({entry.error}): nothing in it is dropped."
            )
            kept = sql.select(files.c.id).where(below(entry.location), self._is_old())
            self._kept[numbers(self._connection, kept)] = True
        else:
            return True
        return False

    def _moved(self, location: str, stamp: str, source_id: int) -> File | None:
        """The file of the same size, time and content that is no longer where it was."""
        try:
            same = (files.c.stamp == stamp) & (files.c.checksum == locations.checksum(location))
            twins = files.select().where(same, files.c.complete, self._is_old()).limit(_MOST_TWINS)
            for row in self._connection.execute(twins).all():
                if not self._seen[row.id] and not locations.exists(row.location):
                    file = File(*row)._replace(location=location, source_id=source_id)
                    self._writer.update_file(file)
                    self._progress.moved += 1
                    self._progress.unchanged -= 1
                    return file
        except OSError:
            pass  # The worker that tries it will name the cause.
        return None
