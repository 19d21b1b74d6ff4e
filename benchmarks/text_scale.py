"""Text search over a million made-up images: python -m benchmarks.text_scale FOLDER"""

import argparse
import itertools
import random
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from benchmarks.common import milliseconds, report
from benchmarks.synthetic import add_image, level_lines, store_lines
from indexer.catalog.queries import batches
from indexer.job.writer import Writer
from textuality import Index

DENSE_LINES, DENSE_WORDS = 40, 9
CARD_NUMBER = r"\b(?:\d{4}[ -]?){3}\d{4}\b"
ADDRESS = r"[\w.]+@\w+\.[a-z]{2,}"


class Language:
    """The words of Python's manual and 100,000 blends of them, drawn by Zipf's law."""

    def __init__(self) -> None:
        self.rng = rng = random.Random(0)
        counts = Counter(" ".join(topics.values()).lower().split())
        common = [word for word, _ in counts.most_common() if word.isalpha()]
        pairs = (rng.sample(common, 2) for _ in range(100_000))
        self.words = common + [a[: len(a) // 2 + 1] + b[len(b) // 2 :] for a, b in pairs]
        chances = 1 / np.arange(3, len(self.words) + 3)
        chances, words, draws = (
            chances / chances.sum(),
            np.array(self.words, object),
            np.random.default_rng(0),
        )
        blocks = (draws.choice(words, 2**20, p=chances) for _ in itertools.count())
        self._stream = itertools.chain.from_iterable(blocks)

    def line(self, count: int) -> str:
        return " ".join(itertools.islice(self._stream, count))

    def sign(self) -> list[str]:
        lines = [self.line(self.rng.randint(1, 4)) for _ in range(3)]
        if self.rng.random() < 0.001:
            lines.append(f"4111 1111 {self.rng.randrange(10**8):08} {self.line(1)}@example.org")
        return lines

    def page(self) -> list[str]:
        return [self.line(DENSE_WORDS) for _ in range(DENSE_LINES)]


def grow(index: Index, size: int, draw: Callable[[], list[str]], at_once: int) -> None:
    """Adds read images up to `size`, with a commit after every `at_once`."""
    with Writer.of(index.store) as writer:
        for commit in batches(range(len(index), size), at_once):
            for batch in batches(commit, 2000):
                store_lines(writer, [(add_image(writer), level_lines(draw())) for _ in batch])
            writer.commit()


def queries(index: Index, language: Language, title: str) -> None:
    rng, asked = random.Random(1), [word for word in language.words[30:20_000] if len(word) >= 3]
    kinds = {
        "a word": lambda: rng.choice(asked),
        "two words of running text": lambda: language.line(2),
        "a phrase of running text": lambda: f'"{language.line(rng.randint(2, 3))}"',
    }
    commonest = milliseconds(lambda: index.search(language.words[0], limit=50), 5)
    for name, draw in kinds.items():
        seconds = []
        for query in [draw() for _ in range(200)]:
            began = time.perf_counter()
            index.search(query, limit=50)
            seconds.append(time.perf_counter() - began)
        report(f"{title}: {name}, median", 1e3 * np.median(seconds), "ms")
        report(f"{title}: {name}, p99", 1e3 * np.quantile(seconds, 0.99), "ms")
    report(f"{title}: the commonest word", commonest, "ms")
    terms = rng.sample(asked, 1000)
    report(f"{title}: 1,000 keywords", milliseconds(lambda: index.search(keywords=terms), 1), "ms")
    for name, pattern in ("card numbers", CARD_NUMBER), ("addresses", ADDRESS):
        assert index.search(regex=pattern)
        taken = milliseconds(lambda pattern=pattern: index.search(regex=pattern), 1)
        report(f"{title}: a regex for {name}", taken, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="kept, and used again by the next run")
    parser.add_argument("--images", type=int, default=1_000_000, help="with three short lines")
    parser.add_argument("--dense", type=int, default=0, help="pages to add to them, once")
    parser.add_argument("--build-only", action="store_true")
    arguments = parser.parse_args()
    with Index(arguments.folder, create=True) as index:
        grow(index, arguments.images, Language().sign, 170_000)
        grow(index, arguments.images + arguments.dense, Language().page, 6000)
        if not arguments.build_only:
            queries(index, Language(), f"{len(index):,} read")


if __name__ == "__main__":
    main()
