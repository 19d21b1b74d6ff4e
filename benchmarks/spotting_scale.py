"""Spotting among 100,000 pages: python -m benchmarks.spotting_scale FOLDER

The pages are altered copies of `washington`'s. Their volumes are real files, about 10 GB in all,
which repeat one volume's 1,500 copies. Their grids would take 100 GB, so a view in the catalog
gives each copy its original's: reading them is as fast as from a warm cache.
"""

import argparse
import multiprocessing
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks import spotting
from benchmarks.common import one_core, report, run
from spotter import lattice, volume
from spotter.grid import BREAK
from textuality import Index

_COPIES = 1500
_ADDED = """
CREATE TEMP TABLE copies AS WITH RECURSIVE n(id) AS
    (SELECT {originals} + 1 UNION ALL SELECT id + 1 FROM n WHERE id < {count})
    SELECT id, (id - 1) % {originals} + 1 AS original FROM n;
INSERT INTO images (id, file_id, member, page, pages, member_offset, member_size, state, width,
                    height, score, text_area, digest)
    SELECT c.id, file_id, c.id, 1, 1, 0, 0, state, width, height, score, text_area, digest
    FROM copies c JOIN images i ON i.id = original;
CREATE TABLE originals (id INTEGER PRIMARY KEY, data BLOB);
INSERT INTO originals SELECT image_id, data FROM results;
UPDATE results SET data = NULL;
INSERT INTO results (image_id, stage, model)
    SELECT id, stage, model FROM copies JOIN results ON image_id = original;
ALTER TABLE results RENAME TO listed;
CREATE VIEW results AS SELECT image_id, stage, error, model,
    (SELECT data FROM originals WHERE id = (image_id - 1) % {originals} + 1) AS data FROM listed;
"""


def _altered(leaf: volume.Leaf, rng: np.random.Generator) -> volume.Leaf:
    """A third of the frames take the word before, and a tenth of the letters their runner-up's."""
    words, rows = leaf.words.ravel(), leaf.lattice.copy()
    inner = (words != BREAK) & (np.roll(words, 1) != BREAK)
    words = words[np.arange(len(words)) - inner * (rng.random(len(words)) < 1 / 3)]
    swapped, best = rng.random(len(rows)) < 0.1, slice(lattice.LETTERS, lattice.LETTERS + 2)
    rows[swapped, best] = rows[swapped, best][:, ::-1]
    return leaf._replace(words=words.reshape(-1, 2), lattice=rows)


def grow(folder: Path, count: int) -> None:
    [derived] = folder.glob("spotting/*")
    leaves = [leaf for v in volume.volumes_in(derived) for leaf in v.leaves(v.pages["rows"] > 0)]
    leaves.sort(key=lambda leaf: leaf.page["image"])
    rng = np.random.default_rng(0)
    blocks = volume.volume_bytes([_altered(leaves[n % len(leaves)], rng) for n in range(_COPIES)])
    first = volume.Volume(b"".join(blocks))
    for image in range(len(leaves) + 1, count, _COPIES):
        pages = first.pages.copy()
        pages["image"] = image + np.arange(_COPIES)
        with (derived / f"{image:010}{volume.SUFFIX}").open("wb") as file:
            file.writelines([volume.head_bytes(first.starts, pages), *blocks[1:]])
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as catalog:
        catalog.executescript(_ADDED.format(originals=len(leaves), count=count))


def _queries(folder: Path, count: int) -> None:
    with Index(folder) as index:
        assert len({spot["id"] for spot in index.spot_text("orders", limit=300)}) > 20
        spotting.query_times(index, 150, count)
    status = Path("/proc/self/status").read_text()
    report("peak memory of the process", int(status.split("VmHWM:")[1].split()[0]) / 1024, "MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=100_000)
    options = parser.parse_args()
    if not (folder := options.folder / "washington").exists():
        spotting.indexed(options.folder, "washington").close()
        grow(folder, options.pages)
    with one_core():
        process = multiprocessing.get_context("spawn").Process(
            target=_queries, args=(folder, options.pages)
        )
        process.start()
        process.join()
        report(
            "the whole command `spot --text`",
            run("spot", "--text", "orders", "--index", folder),
            "s",
        )


if __name__ == "__main__":
    main()
