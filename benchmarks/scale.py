"""A synthetic index of millions, through the real writer: python -m benchmarks.scale FOLDER"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import scipy.sparse

from benchmarks.common import PHOTOS, milliseconds, report, serving
from benchmarks.ranking import RECOMMENDED_WORDS
from detector.word_table import SHIPPED_MODEL, TERM_FREQUENCY
from indexer.catalog import schema
from indexer.catalog.queries import insert_rows
from indexer.job.work import Page, process_page
from indexer.job.writer import Writer
from indexer.segments import ranking
from indexer.segments.snapshot import Snapshot
from indexer.sources.parts import Part
from indexer.tasks import Summarise
from indexer.text.stage import BUNDLED, NAME, Recognition
from textuality import Index

TOP = 100_000


def build(index: Index, count: int) -> None:
    """Word lists drawn from `photos/`, committed as often as the job would commit them."""
    summaries = [
        process_page(Summarise(SHIPPED_MODEL), (path, 1)) for path in sorted(PHOTOS.iterdir())
    ]
    rng, began = random.Random(0), time.perf_counter()
    with Writer.of(index.store) as writer:
        for number in range(count):
            part = Part(
                f"/synthetic/{number // 1000:05}/{number:08}.jpg",
                f"{rng.getrandbits(20)}:{number}",
                page=1,
            )
            file = writer.add_file(part.location, 1, part.stamp, number)
            writer.put(file.id, Page(part, 1, rng.choice(summaries)))
            writer.update_file(file._replace(complete=True))
            if writer.is_full:
                writer.commit()
        writer.commit()
    report("writer and catalog alone", count / (time.perf_counter() - began), "images a second")


def _against_scipy(snapshot: Snapshot) -> None:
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
        scores = matrix @ snapshot.idf[:RECOMMENDED_WORDS]
        best = np.argpartition(-scores, TOP)[:TOP]
        best = best[np.lexsort((ids[best], -scores[best]))]
        return scores[best]

    def ours() -> np.ndarray:
        return ranking.unpack(ranking.by_words(snapshot, RECOMMENDED_WORDS, TOP).keys)[0]

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-4)
    report(
        f"top {TOP:,} by words={RECOMMENDED_WORDS} ({matrix.nnz:,} postings)",
        own := milliseconds(ours),
        "ms",
    )
    report("a SciPy CSC product and top-k", milliseconds(theirs) / own, "times that")


def queries(index: Index, log: Path) -> None:
    with index.store.reading() as (_, snapshot):
        size, lists = snapshot.size, [masked.segment.lists for masked in snapshot.segments]
        report("postings an image", sum(len(own.documents) for own in lists) / size)
        report(
            "segment bytes an image",
            sum(p.stat().st_size for p in index.store.segments.iterdir()) / size,
        )
        report(
            "catalog bytes an image", (index.store.folder / "catalog.sqlite").stat().st_size / size
        )
        report(
            "default ranking, sorted once a commit",
            milliseconds(lambda: ranking.by_textuality(snapshot), 3),
            "ms",
        )
        keys = ranking.by_textuality(snapshot)
        report(
            f"top {TOP:,} ids and scores from it",
            milliseconds(lambda: [c.copy() for c in ranking.unpack(keys[:TOP])]),
            "ms",
        )
        _against_scipy(snapshot)
    [textual] = index.search(limit=1, offset=size // 10)
    report("like", milliseconds(lambda: index.search(like=textual["id"])), "ms")
    began, rng = time.perf_counter(), random.Random(0)
    with serving(log, "--index", index.store.folder) as client:
        client.get("/search").raise_for_status()
        report("service start to its first search", time.perf_counter() - began, "s")
        time.sleep(3)

        def page() -> None:
            minimum = rng.choice([0, 0.5])
            offset = rng.randrange(size // 5 if minimum else size - 50)
            assert (
                len(client.get(f"/search?textuality={minimum}&offset={offset}").json()["hits"])
                == 50
            )

        report("GET /search, 50 hits at any offset, p99", milliseconds(page, 1000, 0.99), "ms")


def text_queries(index: Index, count: int) -> None:
    """Three lines of one to four words an image, by Zipf's law from Python's manual."""
    rng = random.Random(0)
    common = [
        word
        for word, _ in Counter(" ".join(topics.values()).lower().split()).most_common()
        if word.isalpha()
    ]
    words = common + [
        a[: len(a) // 2 + 1] + b[len(b) // 2 :]
        for a, b in (rng.sample(common, 2) for _ in range(100_000))
    ]
    weights = np.cumsum(1 / np.arange(3, len(words) + 3)).tolist()
    with index.store.engine.begin() as connection:
        if not connection.scalar(schema.stages.select()):
            insert_rows(connection, schema.stages, [(NAME, BUNDLED)])
            for image in range(1, count + 1):
                texts = (
                    " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(1, 4)))
                    for _ in range(3)
                )
                data = json.dumps(
                    [{"polygon": [[0, 0]] * 4, "score": 1, "text": text} for text in texts]
                ).encode()
                insert_rows(connection, schema.results, [(image, NAME, None, data)])
                Recognition().keep(connection, image, data)
    asked = [word for word in words[30:20_000] if len(word) >= 3]
    for name, quantile in (("median", 0.5), ("p99", 0.99)):
        report(
            f"text query over {count:,} read images, {name}",
            milliseconds(lambda: index.search(rng.choice(asked), limit=50), 300, quantile),
            "ms",
        )
    report(
        "the same for the commonest word",
        milliseconds(lambda: index.search(words[0], limit=50), 3),
        "ms",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="kept, and used again by the next run")
    parser.add_argument("--images", type=int, default=5_000_000)
    parser.add_argument("--read", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with Index(arguments.folder, create=True) as index:
        if not len(index):
            build(index, arguments.images)
        queries(index, arguments.folder / "service.log")
        if arguments.read:
            text_queries(index, arguments.read)


if __name__ == "__main__":
    main()
