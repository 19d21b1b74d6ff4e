"""The grids in the catalog."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.queries import batches
from indexer.catalog.schema import files, images, results
from spotter.files import STAGE
from spotter.grid import Grid

_OWN = results.c.stage == STAGE
_GRIDS = sql.select(results.c.image_id, results.c.data).where(
    _OWN, results.c.image_id.in_(sql.bindparam("ids", expanding=True))
)


def models(connection: sql.Connection) -> list[str]:
    """Returns the names of those that made the grids: two or more during a rebuild."""
    query = sql.select(results.c.model).where(_OWN).distinct().order_by(results.c.model)
    return list(connection.scalars(query))


def pages(connection: sql.Connection, model: str) -> tuple[Array, Array]:
    """Returns the sorted ids of the images with a grid by `model`, and hashes of their bytes."""
    query = (
        sql.select(results.c.image_id, images.c.digest, files.c.stamp)
        .select_from(results.join(images).join(files))
        .where(_OWN, results.c.model == model, results.c.error.is_(None), images.c.error.is_(None))
    )
    rows = connection.execute(query).all()
    ids = np.array([row[0] for row in rows], np.int64)
    hashes = [zlib.crc32(digest or stamp.encode()) for _, digest, stamp in rows]
    return np.sort(ids), np.array(hashes, np.uint32)[np.argsort(ids)]


def grids(connection: sql.Connection, ids: Iterable[int]) -> Iterator[tuple[int, Grid]]:
    """Yields the grids of some images, in any order."""
    for batch in batches(ids, 16):
        for image, data in connection.execute(_GRIDS, {"ids": batch}):
            yield image, Grid.of_bytes(data)
