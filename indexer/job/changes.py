"""A source against the catalog: which files are new, changed, moved, the same, or gone."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.queries import batches, below, held_by, numbers, upsert, within
from indexer.catalog.schema import State, claims, files, images, unindexed
from indexer.job import ownership
from indexer.job.progress import Progress
from indexer.job.writer import File, Writer
from indexer.sources import locations
from indexer.sources.listing import Entry, Found, Skipped, Source, Unreadable
from indexer.sources.parts import Part
from indexer.sources.selection import awaits_extra

_MOST_TWINS = 64
_WALKED = ("folder", "glob")
_RELABEL = (
    images.update()
    .where(images.c.file_id == sql.bindparam("file"), images.c.member == "")
    .where((images.c.key != sql.bindparam("k")) | (images.c.canvas != sql.bindparam("c")))
    .values(key=sql.bindparam("k"), canvas=sql.bindparam("c"))
)


class Changes:
    """Over all the sources of one run, since a file may move from one to another."""

    def __init__(self, writer: Writer, progress: Progress, pace: Callable[[], None]) -> None:
        self._writer, self._progress, self._pace = writer, progress, pace
        self._connection = writer.connection
        self._seen_by = np.zeros(writer.next_file, np.int32)
        """For each file that the catalog had, the last source that listed it, or 0."""
        self._kept = np.zeros(writer.next_file, bool)
        self._is_old = files.c.id < writer.next_file
        self._unlisted: list[tuple[Source, int, Array]] = []
        self._awaited_claims: dict[str, set[int]] = defaultdict(set)
        self.open: dict[str, File] = {}
        """The files that are being worked on, as the catalog had them. A new one has id 0."""

    def pending(self, source: Source, source_id: int) -> Iterator[Part]:
        """Yields the files that need work, each once."""
        met: Counter[type] = Counter()
        for batch in batches(source.entries()):
            met.update(map(type, batch))
            yield from self._compare(self._files(batch, source, source_id), source_id)
            self._pace()
        scope = within(source.location) if source.kind == "folder" else held_by(source_id)
        ids = numbers(self._connection, sql.select(files.c.id).where(scope, self._is_old))
        # A share that is not mounted may still show a stray file, but none of those indexed.
        if len(ids) and not met[Found] and not source.options.get("exclude"):
            self._progress.fall_short(
                f"{source.location} shows no images now: what was indexed is kept."
            )
            return
        if not met[Found] and not met[Unreadable]:
            self._progress.warn(f"{source.location} holds no images.")
        self._unlisted.append((source, source_id, ids[self._seen_by[ids] != source_id]))
        earlier = unindexed.c.listing < self._writer.generation
        self._connection.execute(
            unindexed.delete().where(unindexed.c.source_id == source_id, earlier)
        )

    def close(self, file: File) -> None:
        """After the last outcome of a file that `pending` gave."""
        del self.open[file.location]
        for source in self._awaited_claims.pop(file.location, ()):
            self._writer.flush_files()
            ownership.claim(self._connection, source, [file.id])

    def drop_deleted(self) -> None:
        """Drops what the sources no longer list, unless it only looks unmounted."""
        self._writer.flush()
        for source, source_id, ids in self._unlisted:
            unmounted: Counter[str] = Counter()
            is_walked = source.kind in _WALKED
            for batch in batches(ids[~self._kept[ids]].tolist()):
                deleted, released = [], []
                query = sql.select(files.c.id, files.c.location).where(files.c.id.in_(batch))
                for file, location in self._connection.execute(query).all():
                    path = locations.to_path(location)
                    if not is_walked or path is None or os.path.lexists(path):
                        released.append(file)
                    elif folder := _vanished_folder(path):
                        unmounted[folder] += 1
                    else:
                        deleted.append(file)
                removed = ownership.release(self._writer, [source_id], files.c.id.in_(released))
                self._progress.removed += removed + self._writer.delete_files(
                    files.c.id.in_(deleted)
                )
            for folder, count in unmounted.items():
                self._progress.fall_short(
                    f"{locations.of_path(folder)} is missing or empty: its {count:,} indexed files "
                    "are kept. If they are gone for good, take it out with `textuality remove`."
                )

    def _files(
        self, batch: list[Entry], source: Source, source_id: int
    ) -> list[Found | Unreadable]:
        """Returns the entries that are files to index, and puts the others on record."""
        wanted, others, awaiting = [], {}, []
        for entry in batch:
            location = entry.location
            if len(location.encode()) > locations.MAX_LOCATION_BYTES:
                entry = Skipped(location[:600] + "...", "its name is too long")
                self._progress.warn(f"Left out, as its name is too long: {location[:200]}...")
            if isinstance(entry, Skipped):
                self._progress.skipped += 1
                others[entry.location] = entry.reason, False
                awaiting += [entry.location] * awaits_extra(entry.reason)
            elif isinstance(entry, Unreadable) and entry.is_folder:
                self._progress.fall_short(
                    f"Cannot read {location} ({entry.error}): nothing in it is dropped."
                )
                others[location] = f"cannot be listed: {entry.error}", True
                # What a list or manifest names does not lie below it.
                is_walked = source.kind in _WALKED
                scope = below(location) if is_walked else held_by(source_id)
                kept = sql.select(files.c.id).where(scope, self._is_old)
                self._kept[numbers(self._connection, kept)] = True
            else:
                wanted.append(entry)
        if awaiting:
            # They may have been indexed by an installation that had the extra.
            kept = sql.select(files.c.id).where(files.c.location.in_(awaiting), self._is_old)
            self._kept[numbers(self._connection, kept)] = True
        if others:
            insert, names = upsert(self._connection, unindexed), unindexed.c.keys()
            new = {name: insert.excluded[name] for name in names[1:]}
            rows = [
                (name, source_id, *why, self._writer.generation) for name, why in others.items()
            ]
            self._connection.execute(
                insert.on_conflict_do_update(index_elements=["location"], set_=new),
                [dict(zip(names, row, strict=True)) for row in rows],
            )
        return wanted

    def _compare(self, entries: list[Found | Unreadable], source_id: int) -> list[Part]:
        # A list may name a file twice; from here on the catalog knows the finished ones.
        self._writer.flush_files()
        query = files.select().where(files.c.location.in_([entry.location for entry in entries]))
        known = {row.location: File(*row) for row in self._connection.execute(query)}
        new = [e for e in entries if isinstance(e, Found) and e.location not in known]
        known |= self._moves(new, source_id)
        others = [file.id for file in known.values() if file.source_id != source_id]
        ownership.claim(self._connection, source_id, others)
        pending, labels = [], []
        for entry in entries:
            found = entry if isinstance(entry, Found) else Found(entry.location, "")
            file = known.get(entry.location)
            if file and found.address not in ("", file.address):
                file = self._readdressed(file, found.address)
            if file and (found.key or found.canvas):
                labels.append({"file": file.id, "k": found.key, "c": found.canvas})
            if file and not self._is_first_sight(file, source_id):
                self._progress.done += 1
            elif opened := self.open.get(entry.location):
                if opened.source_id != source_id:
                    self._awaited_claims[entry.location].add(source_id)
                self._progress.done += 1
            elif file and isinstance(entry, Unreadable) and file.stamp:
                self._progress.fall_short(
                    f"Cannot read {entry.location} ({entry.error}): it is kept."
                )
                self._progress.done += 1
            elif file and file.complete and file.stamp == found.stamp:
                self._progress.unchanged += 1
                self._progress.done += 1
            else:
                unknown = File(0, found.location, source_id, found.stamp, address=found.address)
                self.open[entry.location] = file or unknown
                pending.append(found.part())
        if labels:
            self._connection.execute(_RELABEL, labels)
        return pending

    def _is_first_sight(self, file: File, source_id: int) -> bool:
        if file.id >= len(self._seen_by):
            return False
        before, self._seen_by[file.id] = self._seen_by[file.id], source_id
        return not before

    def _readdressed(self, file: File, address: str) -> File:
        """Takes a URL's new signature, with which what failed under the old one may work."""
        own = images.c.file_id == file.id
        failed = images.update().where(own, images.c.state == State.FAILED)
        retried = self._connection.execute(failed.values(state=State.STALE)).rowcount
        file = file._replace(address=address, complete=file.complete and not retried)
        self._writer.update_file(file)
        return file

    def _moves(self, new: list[Found], source_id: int) -> dict[str, File]:
        """Returns, by their new location, the files that were indexed under another name."""
        if not new or len(self._seen_by) <= 1:
            return {}
        stamps = files.c.stamp.in_([entry.stamp for entry in new if entry.stamp])
        old = set(
            self._connection.scalars(
                sql.select(files.c.stamp).where(stamps, self._is_old).distinct()
            )
        )
        moves: dict[str, File] = {}
        for entry in new:
            is_taken = entry.location in self.open or entry.location in moves
            if entry.stamp in old and not is_taken and (file := self._moved(entry, source_id)):
                moves[entry.location] = file
        return moves

    def _moved(self, entry: Found, source_id: int) -> File | None:
        """Returns the file of the same size, time and content that is no longer where it was."""
        try:
            checksum = locations.checksum(entry.location)
            same = (files.c.stamp == entry.stamp) & (files.c.checksum == checksum)
            twins = files.select().where(same, self._is_old).limit(_MOST_TWINS)
            for row in self._connection.execute(twins).all():
                if not self._seen_by[row.id] and not locations.exists(row.location):
                    file = File(*row)._replace(location=entry.location, source_id=source_id)
                    self._writer.update_file(file)
                    self._connection.execute(claims.delete().where(claims.c.file_id == file.id))
                    self._kept[file.id] = True
                    self._progress.moved += 1
                    self._progress.unchanged -= file.complete
                    return file
        except OSError:
            pass  # The worker that tries it will name the cause.
        return None


def _vanished_folder(path: str) -> str | None:
    """Returns the missing or empty folder that a file was in: so looks a share that is gone."""
    vanished, folder = None, os.path.dirname(path)
    while not os.path.lexists(folder):
        vanished, folder = folder, os.path.dirname(folder)
    try:
        with os.scandir(folder) as children:
            return folder if next(children, None) is None else vanished
    except NotADirectoryError:
        return vanished
    except OSError:
        return folder
