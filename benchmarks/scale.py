"""Rankings over a synthetic index of millions: python -m benchmarks.scale FOLDER"""

import argparse
import multiprocessing
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.common import PHOTOS, milliseconds, report, serving
from benchmarks.ranking import RECOMMENDED_WORDS
from benchmarks.synthetic import add_image
from detector.summary import Summary
from detector.word_table import SHIPPED_MODEL, TERM_FREQUENCY, Bag, WordTable
from indexer.catalog.schema import files, images
from indexer.job.work import process_page
from indexer.job.writer import Writer
from indexer.segments import ranking
from indexer.segments.segment import CAPACITY, Contents, Segment
from indexer.segments.snapshot import Snapshot
from indexer.tasks import Summarise
from textuality import Index

TOP = 100_000
SHARD = 8192
COMMIT_SECONDS = 0.25


def first_block(index: Index, *, likeness: bool) -> None:
    """Fills one segment's worth through the real writer, with word lists drawn from `photos/`."""
    task, rng = Summarise((SHIPPED_MODEL,)), random.Random(0)
    summaries = [process_page(task, (path, 1))[0] for path in sorted(PHOTOS.iterdir())]
    if not likeness:
        textual = WordTable.load(SHIPPED_MODEL).textual_count
        summaries = [
            own._replace(bag=Bag(*(column[own.bag.words < textual] for column in own.bag)))
            for own in summaries
        ]
    began = time.perf_counter()
    with Writer.of(index.store) as writer:
        for own in rng.choices(summaries, k=CAPACITY):
            add_image(
                writer, own._replace(score=float(np.float32(own.score * rng.uniform(1, 1.1))))
            )
            if writer.is_full:
                writer.commit()
        writer.commit()
    report("writer and catalog alone", CAPACITY / (time.perf_counter() - began), "images a second")


def _copy_rows(catalog: sqlite3.Connection, table: str, own: dict[str, str], count: int) -> None:
    names = (images if table == "images" else files).c.keys()
    values = ", ".join(own.get(name, f'"{name}"') for name in names)
    catalog.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE id <= {count}")


def repeat(folder: Path, count: int, *, shards: bool) -> None:
    """Repeats the first block under new ids and names, straight into the files."""
    with Index(folder) as index, index.store.reading() as (_, snapshot):
        block = Contents.joined([own.segment.contents(own.live) for own in snapshot.segments])
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as catalog:
        catalog.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
        for first in range(CAPACITY, count, CAPACITY):
            number = f"(id + {first})"
            name = "'/synthetic/x%05d/%08d." + ("tar'" if shards else "jpg'")
            file = {"id": number, "location": f"printf({name}, {number} / 1000, {number})"}
            file["stamp"] = f"printf('x%09d', {number})"
            image = {"id": number, "file_id": number, "digest": f"CAST({number} AS BLOB)"}
            if shards:
                image["file_id"] = f"{first} + (id - 1) / {SHARD} + 1"
                image["member"] = f"printf('%09d.jpg', {number})"
            _copy_rows(catalog, "files", file, CAPACITY // SHARD if shards else CAPACITY)
            _copy_rows(catalog, "images", image, CAPACITY)
            block.images["id"] += CAPACITY
            segment = Segment.write(folder / "segments", block).path.name
            catalog.execute("INSERT INTO segments VALUES (?, x'', ?)", (segment, snapshot.model))
            catalog.execute(
                "UPDATE head SET next_file = ?1, next_image = ?1", [first + CAPACITY + 1]
            )
            catalog.commit()


def _against_scipy(snapshot: Snapshot, ours: float) -> None:
    blocks, ids = [], np.concatenate([masked.segment.images["id"] for masked in snapshot.segments])
    for segment, _ in snapshot.segments:
        starts, places, counts = segment.lists
        end, shape = starts[RECOMMENDED_WORDS], (len(segment.images), RECOMMENDED_WORDS)
        columns = (
            TERM_FREQUENCY[counts[:end]],
            places[:end].astype(np.int32),
            starts[: RECOMMENDED_WORDS + 1].astype(np.int32),
        )
        blocks.append(scipy.sparse.csc_array(columns, shape))
    matrix = scipy.sparse.vstack(blocks, "csc")

    def theirs() -> np.ndarray:
        scores = matrix @ snapshot.idf(RECOMMENDED_WORDS)
        best = np.argpartition(-scores, TOP)[:TOP]
        best = best[np.lexsort((ids[best], -scores[best]))]
        return scores[best]

    scores, _ = ranking.unpack(ranking.by_words(snapshot, RECOMMENDED_WORDS, TOP).keys)
    np.testing.assert_allclose(scores, theirs(), rtol=1e-4)
    report("a SciPy CSC product and top-k", milliseconds(theirs, 3) / ours, "times that")


def rankings(index: Index, *, likeness: bool) -> None:
    with index.store.reading() as (_, snapshot):
        report("images", size := snapshot.size)
        began = time.perf_counter()
        every = ranking.by_textuality(snapshot)
        report("default ranking, sorted at the start", 1e3 * (time.perf_counter() - began), "ms")
        report("after a commit", milliseconds(lambda: ranking.by_textuality(snapshot)), "ms")
        top = milliseconds(lambda: ranking.unpack(every.stretch(0, TOP)))
        report(f"top {TOP:,} ids and scores from it", top, "ms")
        lists = [masked.segment.lists for masked in snapshot.segments]
        report("postings an image", sum(len(own.documents) for own in lists) / size)
        postings = sum(int(own.starts[RECOMMENDED_WORDS]) for own in lists)
        live = milliseconds(lambda: ranking.by_words(snapshot, RECOMMENDED_WORDS, TOP), 5)
        report(f"top {TOP:,} by words={RECOMMENDED_WORDS} ({postings:,} postings)", live, "ms")
        if likeness:
            _against_scipy(snapshot, live)
    for name, paths in ("segment", "segments/*"), ("catalog", "catalog.sqlite"):
        used = sum(path.stat().st_size for path in index.store.folder.glob(paths))
        report(f"{name} bytes an image", used / size)
    if likeness:
        [textual] = index.search(limit=1, offset=size // 10)
        report("like", milliseconds(lambda: index.search(like=textual["id"], verify=0)), "ms")


def _commit_until(folder: Path, started: Event, ended: Event) -> None:
    summary = Summary(640, 480, 1e4, 0.1, 1, Bag(np.uint16([0]), np.uint8([1])))
    with Index(folder) as index, Writer.of(index.store) as writer:
        while not ended.wait(COMMIT_SECONDS):
            for _ in range(100):
                add_image(writer, summary)
            writer.commit()
            started.set()


def service(folder: Path) -> None:
    began, rng = time.perf_counter(), random.Random(0)
    with serving(folder / "service.log", "--index", folder, "--workers", 1) as client:
        size = client.get("/search").raise_for_status().json()["total"]
        report("service start to its first search", time.perf_counter() - began, "s")
        totals = set()

        def page(minimum: float = 0, offset: int = 0) -> None:
            found = client.get(f"/search?textuality={minimum}&offset={offset}").json()
            assert len(found["hits"]) == 50
            totals.add(found["total"])

        def any_page() -> None:
            minimum = rng.choice([0, 0.5])
            page(minimum, rng.randrange(size // 5 if minimum else size - 50))

        processes = multiprocessing.get_context("spawn")
        started, ended = processes.Event(), processes.Event()
        job = processes.Process(target=_commit_until, args=(folder, started, ended))
        job.start()
        try:
            assert started.wait(120)
            first = milliseconds(page, 500, 0.99)
        finally:
            ended.set()
            job.join()
        report(f"GET /search during {len(totals) - 1} commits, first page, p99", first, "ms")
        report("GET /search, 50 hits at any offset, p99", milliseconds(any_page, 300, 0.99), "ms")


def parquet(index: Index) -> None:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        count = index.save_search(Path(folder) / "all.parquet").listed
        report("every row to Parquet", count / (time.perf_counter() - began), "rows a second")


def main() -> None:
    steps = "rankings", "service", "parquet"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="kept, and used again by the next run")
    parser.add_argument("--images", type=int, default=5_000_000)
    parser.add_argument(
        "--shards", action="store_true", help="tar members, without likeness words, to save disk"
    )
    parser.add_argument("--steps", nargs="*", choices=steps, default=steps)
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        with Index(arguments.folder, create=True) as index:
            first_block(index, likeness=not arguments.shards)
        repeat(arguments.folder, arguments.images, shards=arguments.shards)
    with Index(arguments.folder) as index:
        if "rankings" in arguments.steps:
            rankings(index, likeness=not arguments.shards)
        if "service" in arguments.steps:
            service(arguments.folder)
        if "parquet" in arguments.steps:
            parquet(index)


if __name__ == "__main__":
    main()
