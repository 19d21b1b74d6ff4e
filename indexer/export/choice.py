"""From the images that a query chose to whole samples, file by file."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.queries import batches, numbers
from indexer.catalog.schema import files, images
from indexer.sources import parts
from indexer.sources.parts import Part

_DENSE = 20
"""If more than one id in so many is chosen, going through all files beats finding theirs."""
_WANTED: Any = sql.bindparam("wanted", expanding=True)
_FILES = sql.select(*files.c["id", "location", "stamp", "address", "source_id", "complete"]).where(
    files.c.id.in_(_WANTED)
)
_IMAGES = (
    sql.select(*images.c["file_id", "member", "id", "pages", "digest"])
    .where(images.c.file_id.in_(_WANTED))
    .order_by(images.c.file_id)
    .execution_options(yield_per=5000)
)


class ChosenFile(NamedTuple):
    part: Part
    """With its digest, unless it is an archive."""
    source_id: int
    samples: set[str]
    """WebDataset keys in a tar file, members in other archives, and otherwise just ""."""
    images: int
    """How many were chosen."""
    mixed: int
    """Samples that are left out, since only some of their images were chosen."""


def chosen_files(connection: sql.Connection, ids: Array, *, every: bool) -> Iterator[ChosenFile]:
    """Yields the files that hold the images `ids`.

    A sample is chosen if any of its images is or, with `every`, only if all of them are.
    """
    if not len(ids):
        return
    flags = np.zeros(int(ids.max()) + 1, bool)
    flags[ids] = True
    is_chosen = flags.tobytes()
    for batch in batches(map(int, _file_ids(connection, ids, len(flags)))):
        known = {row.id: row for row in connection.execute(_FILES, {"wanted": batch})}
        rows = itertools.chain.from_iterable(
            connection.execute(_IMAGES, {"wanted": batch}).partitions()
        )
        for file_id, own in itertools.groupby(rows, lambda row: row[0]):
            file = _chosen_file(known[file_id], own, is_chosen, every)
            if file.samples or file.mixed:
                yield file


def _file_ids(connection: sql.Connection, ids: Array, span: int) -> Array:
    if len(ids) * _DENSE > span:
        return np.sort(numbers(connection, sql.select(files.c.id)))
    found = [
        numbers(connection, sql.select(images.c.file_id).where(images.c.id.in_(batch)).distinct())
        for batch in batches(ids.tolist(), 5000)
    ]
    return np.unique(np.concatenate(found))


def _chosen_file(file: Any, rows: Iterator[Any], is_chosen: bytes, every: bool) -> ChosenFile:
    by_key = parts.archive_kind(file.location) == "tar"
    chosen, others, count, digest, complete = set(), set(), 0, b"", file.complete
    for _, member, image, pages, content in rows:
        sample = parts.member_key(member) if by_key else member
        if image < len(is_chosen) and is_chosen[image]:
            chosen.add(sample)
            count += 1
            digest = b"" if member else content or b""
            if pages == 1 or complete:
                continue  # Otherwise some of its pages have not been looked at yet.
        if every:
            others.add(sample)
    part = Part(file.location, file.stamp, address=file.address, digest=digest)
    return ChosenFile(part, file.source_id, chosen - others, count, len(chosen & others))
