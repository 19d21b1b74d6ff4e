"""Word spotting on the Washington pages: python -m benchmarks.spotting [--every N] [--pages N]"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.common import DATA, one_core, report, run
from detector.training.ranking import average_precision
from textuality import Index, Spot, TextualityError

PAGES = DATA / "washington" / "pages"


class Word(NamedTuple):
    image: str
    box: tuple[int, ...]
    text: str


def words(table: Path = DATA / "washington" / "words.csv") -> list[Word]:
    with table.open(encoding="utf-8") as file:
        return [
            Word(image, tuple(map(int, box)), text)
            for image, *box, text in list(csv.reader(file))[1:]
        ]


def matches(spots: list[Spot], occurrences: list[Word], least: float = 0.5) -> np.ndarray:
    """For each hit, the occurrence that it is the first to match, or -1."""
    found, true = (
        np.array([s["box"] for s in spots]).reshape(-1, 4),
        np.array([w.box for w in occurrences]),
    )
    sides = np.minimum(found[:, None, 2:], true[:, 2:]) - np.maximum(
        found[:, None, :2], true[:, :2]
    )
    shared, (a, b) = (
        sides.clip(0).prod(axis=2),
        ((x[:, 2:] - x[:, :2]).prod(axis=1) for x in (found, true)),
    )
    same = np.array([Path(s["uri"]).name for s in spots], str)[:, None] == np.array(
        [w.image for w in occurrences]
    )
    iou, result = shared / (a[:, None] + b - shared) * same, np.full(len(spots), -1)
    for hit in np.flatnonzero(iou.max(axis=1) > least):
        if iou[hit].max() > least:
            result[hit] = iou[hit].argmax()
            iou[:, result[hit]] = 0
    return result


def measures(matched: np.ndarray, total: int) -> tuple[float, float, float]:
    """Strict AP, the slides' AP, which divides by those found, and recall."""
    return (
        average_precision(matched >= 0, total),
        average_precision(matched >= 0),
        (matched >= 0).sum() / total,
    )


def show(name: str, rows: list[tuple[float, float, float]]) -> float:
    for what, value in zip(
        ("mAP", "lenient mAP", "mean recall"), np.mean(rows, axis=0), strict=True
    ):
        report(f"{name}: {what}", value)
    return float(np.mean(rows, axis=0)[0])


def by_example(
    index: Index, every: int, truth: list[Word], folder: Path = PAGES
) -> tuple[float, float]:
    places, with_own, others, seconds = defaultdict(list), [], [], []
    for word in truth:
        places[word.text].append(word)
    pages = {
        path.name: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in folder.glob("*.jpg")
    }
    for word in truth[::every]:
        x1, y1, x2, y2 = word.box
        began = time.perf_counter()
        spots = index.spot_image(pages[word.image][y1:y2, x1:x2], limit=1000)
        seconds.append(time.perf_counter() - began)
        matched = matches(spots, same := places[word.text])
        with_own.append(measures(matched, len(same)))
        if len(same) > 1:
            others.append(measures(matched[matched != same.index(word)], len(same) - 1))
    report("by example: median query", 1e3 * np.median(seconds), "ms")
    return show(f"by example, {len(with_own)} queries", with_own), show(
        "by example, others only", others
    )


def by_string(index: Index, folder: Path, few: bool, folds: int = 4) -> float:
    """Five consecutive pages are tested and the others train or, with `few`, the reverse."""
    names, rows, seconds, training = (
        sorted(path.name for path in PAGES.iterdir()),
        defaultdict(list),
        [],
        [],
    )
    for fold in range(folds):
        tested = [name for name in names if (name in names[5 * fold : 5 * fold + 5]) != few]
        with (table := folder / "training.csv").open("w", newline="") as file:
            known = [(w.image, *w.box, w.text) for w in words() if w.image not in tested]
            csv.writer(file).writerows([("image", "x1", "y1", "x2", "y2", "text"), *known])
        began = time.perf_counter()
        index.train_spotter(table)
        training.append(time.perf_counter() - began)
        # The tested pages get an index of their own, so no hit can come from a training page.
        with Index(folder / f"fold{fold}-{few}", create=True, spotter=index.store.folder) as other:
            other.add(*(PAGES / name for name in tested), spot=True)
            for text, same in _occurrences(tested).items():
                spots = _spots(other, text)
                for least in (0.5, 0.25):
                    rows[least].append(measures(matches(spots, same, least), len(same)))
    for text in list(_occurrences(names))[::20]:
        began = time.perf_counter()
        _spots(index, text)
        seconds.append(time.perf_counter() - began)
    name = f"by string, {5 if few else 15} training pages"
    report(f"{name}: training", np.mean(training), "s")
    report(f"{name}: median query on 20 pages", 1e3 * np.median(seconds), "ms")
    show(f"{name}, IoU 0.25", rows[0.25])
    return show(f"{name}, IoU 0.5", rows[0.5])


def _occurrences(pages: list[str]) -> dict[str, list[Word]]:
    found = defaultdict(list)
    for word in words():
        if word.image in pages:
            found[word.text].append(word)
    return found


def _spots(index: Index, text: str) -> list[Spot]:
    """A word with a letter that training never showed is refused, and scores 0."""
    try:
        return index.spot_text(text, limit=1000)
    except TextualityError:
        return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="query by every Nth word only")
    every = parser.parse_args().every
    with tempfile.TemporaryDirectory() as name:
        with one_core():
            report(
                "indexing, one core",
                run("index", PAGES, "--spot", "--index", f"{name}/all") / 20,
                "s a page",
            )
        with Index(f"{name}/all") as index:
            by_example(index, every, words())
            for few in (False, True):
                by_string(index, Path(name), few)


if __name__ == "__main__":
    main()
