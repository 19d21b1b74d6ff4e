"""One indexed image: its row, and what can be done with its pixels in a worker."""

from typing import NamedTuple

import sqlalchemy as sql

from detector.common.errors import NotFoundError
from indexer.catalog.queries import RECORDS, part_of
from indexer.catalog.schema import images
from indexer.search import MAX_ID, Hit, hits_by_id
from indexer.segments.snapshot import Snapshot
from indexer.sources.parts import Part


class Record(NamedTuple):
    hit: Hit
    part: Part


def record(connection: sql.Connection, snapshot: Snapshot, image: int) -> Record:
    query = RECORDS.where(images.c.id == image, images.c.error.is_(None))
    if not 0 < image <= MAX_ID or not (row := connection.execute(query).first()):
        raise NotFoundError(f"There is no image {image} in the index.")
    return Record(hits_by_id(connection, snapshot, [image])[image], part_of(row))
