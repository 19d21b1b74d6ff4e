"""Which images a query may list, by folder, date, script, textuality and copies."""

import itertools
from collections.abc import Callable
from functools import cached_property

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import NotFoundError
from indexer.catalog.queries import numbers, within
from indexer.catalog.schema import files, images
from indexer.query import Query
from indexer.segments import ranking
from indexer.segments.ranking import Filter
from indexer.segments.snapshot import Snapshot
from indexer.sources import locations
from indexer.text.reader import text_index
from indexer.text.scripts import script_bit

IdFilter = Callable[[Array], Array]
"""From image ids to which of them may be listed."""


def among(ids: Array) -> IdFilter:
    inside = np.zeros(int(ids.max(initial=0)) + 2, bool)
    inside[ids] = True
    return lambda asked: inside.take(asked, mode="clip")


def all_of(tests: list[Filter]) -> Filter | None:
    if not tests:
        return None
    return lambda subjects: np.logical_and.reduce([test(subjects) for test in tests])


def _by_id(test: IdFilter) -> Filter:
    return lambda table: test(table["id"])


def _in_folder(connection: sql.Connection, snapshot: Snapshot, folder: str) -> IdFilter:
    def members() -> IdFilter:
        ids = numbers(connection, sql.select(images.c.id).join(files).where(within(location)))
        if not len(ids):
            raise NotFoundError(f"The index holds nothing from {location}.")
        return among(ids)

    location = locations.locate(folder)
    return snapshot.remembered(("folder", location), members)


def place_filters(
    connection: sql.Connection, snapshot: Snapshot, folder: str | None
) -> list[Filter]:
    """Returns the filter for a source, folder or file, or none for None."""
    return [] if folder is None else [_by_id(_in_folder(connection, snapshot, folder))]


class Copies:
    """The images that have a copy: the same page of the same bytes."""

    def __init__(self, connection: sql.Connection) -> None:
        sound, content = images.c.error.is_(None), images.c["digest", "page"]
        groups = (
            sql.select(sql.func.aggregate_strings(images.c.id.cast(sql.Text), " "))
            .where(sound, images.c.digest.is_not(None))
            .group_by(*content)
            .having(sql.func.count() > 1)
        )
        self._groups = [sorted(map(int, ids.split())) for ids in connection.scalars(groups)]
        self._group_of = {image: group for group in self._groups for image in group}
        self._ids = np.fromiter(itertools.chain(*self._groups), int)
        self._owners = np.repeat(np.arange(len(self._groups)), list(map(len, self._groups)))

    def of(self, image: int) -> list[int]:
        """Returns the ids of an image's other copies."""
        return [other for other in self._group_of.get(image, []) if other != image]

    def firsts(self, listed: IdFilter | None) -> IdFilter:
        """Returns the filter that keeps, of the `listed` copies of an image, the lowest id."""
        kept = listed(self._ids) if listed else np.ones(len(self._ids), bool)
        later = among(self._ids[kept][np.diff(self._owners[kept], prepend=-1) == 0])
        return lambda ids: ~later(ids)


class Narrowing:
    """One query's filters, in the forms that the rankings take."""

    def __init__(self, connection: sql.Connection, snapshot: Snapshot, query: Query) -> None:
        self._connection, self._snapshot, self._query = connection, snapshot, query
        self.scores = ranking.score_range(
            snapshot.word_table, query.textuality, query.max_textuality
        )
        self.key = query.folder, query.period, query.script, query.fold_copies
        """Equal for queries whose `by_catalog` is the same."""

    @cached_property
    def copies(self) -> Copies:
        return self._snapshot.remembered("copies", lambda: Copies(self._connection))

    @cached_property
    def _id_filters(self) -> list[IdFilter]:
        connection, snapshot, query = self._connection, self._snapshot, self._query
        tests = [] if query.folder is None else [_in_folder(connection, snapshot, query.folder)]
        if period := query.period:
            dated = sql.select(images.c.id).where(
                images.c.taken >= period[0], images.c.taken < period[1]
            )
            tests.append(snapshot.remembered(period, lambda: among(numbers(connection, dated))))
        if query.script:
            tests.append(
                among(text_index(connection, snapshot).images_with(script_bit(query.script)))
            )
        if query.fold_copies:
            tests.append(self.copies.firsts(all_of(tests)))
        return tests

    @cached_property
    def _measures(self) -> list[Filter]:
        query, (low, high), tests = self._query, self.scores, []
        if query.textuality > 0 or query.max_textuality < 1:
            tests.append(lambda table: (table["score"] >= low) & (table["score"] < high))
        if query.max_text_area < 1:
            tests.append(lambda table: table["text_area"] <= np.float32(query.max_text_area))
        return tests

    def by_catalog(self) -> Filter | None:
        """Returns the filters but those on textuality and text area, for a segment's images."""
        return all_of(list(map(_by_id, self._id_filters)))

    def for_segments(self) -> Filter | None:
        return all_of([*map(_by_id, self._id_filters), *self._measures])

    def for_ids(self) -> IdFilter | None:
        measures = all_of(self._measures)
        measured = [among(ranking.passing(self._snapshot, measures))] if measures else []
        return all_of([*self._id_filters, *measured])
