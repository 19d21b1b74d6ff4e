"""Word spotting: python -m benchmarks.spotting example|string|speed|rendered"""

import argparse
import csv
import itertools
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.common import DATA, milliseconds, one_core, report, run
from benchmarks.manuscript import CYRILLIC, write_manuscript
from detector.training.ranking import average_precision
from indexer.catalog import schema
from indexer.job.writer import Writer
from spotter.codebook import BREAK
from spotter.grid import Grid
from textuality import Index, Spot, TextualityError

PAGES = DATA / "washington" / "pages"
HANDS = {
    "Latin": ("Kristi", "etaoinshrdlucmfwypgb"),
    "Cyrillic": ("PT Serif:italic", CYRILLIC),
    "Georgian": ("DejaVu Serif", "აიერსმობლნდვთგუტშხკც"),
    "Korean": ("NanumMyeongjo", "이다는의에을고하가로지한기사리서도대어자"),
}
"""Fonts that the network never saw; nor did it see the last two alphabets."""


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
    found = np.array([s["box"] for s in spots]).reshape(-1, 4)
    true = np.array([w.box for w in occurrences])
    sides = np.minimum(found[:, None, 2:], true[:, 2:]) - np.maximum(
        found[:, None, :2], true[:, :2]
    )
    shared = sides.clip(0).prod(axis=2)
    a, b = ((x[:, 2:] - x[:, :2]).prod(axis=1) for x in (found, true))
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


def by_example(index: Index, every: int, truth: list[Word]) -> tuple[float, float]:
    places, with_own, others = _places(truth), [], []
    paths = (hit["uri"] for hit in index.search(limit=0))
    pages = {Path(path).name: cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths}
    for word in truth[::every]:
        x1, y1, x2, y2 = word.box
        matched = matches(
            _spots(index.spot_image, pages[word.image][y1:y2, x1:x2]), same := places[word.text]
        )
        with_own.append(measures(matched, len(same)))
        if len(same) > 1:
            others.append(measures(matched[matched != same.index(word)], len(same) - 1))
    return show(f"by example, {len(with_own)} queries", with_own), show(
        "by example, others only", others
    )


def _training_table(folder: Path, truth: list[Word], tested: list[str]) -> Path:
    with (table := folder / "training.csv").open("w", newline="", encoding="utf-8") as file:
        known = [(w.image, *w.box, w.text) for w in truth if w.image not in tested]
        csv.writer(file).writerows([("image", "x1", "y1", "x2", "y2", "text"), *known])
    return table


def by_string(
    index: Index, folder: Path, truth: list[Word], few: bool, folds: int = 4, every: int = 1
) -> float:
    """A quarter of the pages are tested and the others train or, with `few`, the reverse."""
    paths = {Path(hit["uri"]).name: hit["uri"] for hit in index.search(limit=0)}
    quarters, rows = np.array_split(sorted(paths), 4), defaultdict(list)
    for fold, quarter in enumerate(quarters[:folds]):
        tested = [name for name in sorted(paths) if (name in quarter) != few]
        index.train_spotter(_training_table(folder, truth, tested))
        # The tested pages get an index of their own, so no hit can come from a training page.
        with Index(folder / f"fold{fold}-{few}", create=True, spotter=index.store.folder) as other:
            other.add(*(paths[name] for name in tested), spot=True)
            places = _places([word for word in truth if word.image in tested])
            for text, same in list(places.items())[::every]:
                spots = _spots(other.spot_text, text)
                for least in (0.5, 0.25):
                    rows[least].append(measures(matches(spots, same, least), len(same)))
    name = f"by string, {len(paths) - len(tested)} training pages"
    show(f"{name}, IoU 0.25", rows[0.25])
    return show(f"{name}, IoU 0.5", rows[0.5])


def _places(truth: list[Word]) -> dict[str, list[Word]]:
    found = defaultdict(list)
    for word in truth:
        found[word.text].append(word)
    return found


def rendered(folder: Path) -> None:
    """Eight pages of each hand, at resolutions from 0.6 to 1.6 of the first."""
    for name, (family, alphabet) in HANDS.items():
        print(name)
        font = subprocess.check_output(["fc-match", "--format", "%{file}", family], text=True)
        scales = [1, 0.6, 1.6, 1] * 2
        table = write_manuscript(folder / name / "pages", Path(font), alphabet, scales)
        with Index(folder / name / "index", create=True) as index:
            index.add(table.parent, spot=True)
            by_example(index, 6, words(table))
            by_string(index, folder / name, words(table), few=False, folds=1)


def _spots(spot: Callable[..., list[Spot]], query: object) -> list[Spot]:
    """A refused query, such as one with a letter that training never showed, scores 0."""
    try:
        return spot(query, limit=1000)
    except TextualityError:
        return []


def _add_altered_copies(index: Index, folder: Path, count: int) -> None:
    """Grids, not pictures, are copied: a third of the frames become like the one before."""
    (folder := folder / "copies").mkdir()
    cv2.imwrite(str(blank := folder.with_suffix(".png")), np.zeros((8, 8), np.uint8))
    for number in range(count - len(index)):
        (folder / f"{number}.png").symlink_to(blank)
    index.add(folder)
    rng, table = np.random.default_rng(0), schema.results
    with Writer.of(index.store) as writer:
        rows = writer.connection.execute(table.select().order_by(table.c.image_id)).all()
        for number, row in enumerate(rows[20:]):
            grid = Grid.of_bytes(rows[number % 20].data)
            inner = (grid.words != BREAK) & (np.roll(grid.words, 1) != BREAK)
            frames = np.arange(len(inner)) - inner * (rng.random(len(inner)) < 1 / 3)
            data = Grid(*grid[:3], grid.words[frames], grid.descriptors[frames]).to_bytes()
            writer.connection.execute(
                table.update().where(table.c.image_id == row.image_id).values(data=data)
            )
        writer.connection.execute(schema.images.update().values(width=2100, height=3400))
        writer.commit()


def _query_times(index: Index) -> None:
    chosen = [word for word in words()[::90] if word.text.isalpha()]
    crops = [
        cv2.imread(str(PAGES / w.image))[w.box[1] : w.box[3], w.box[0] : w.box[2]] for w in chosen
    ]
    for way, spot, queries in (
        ("example", index.spot_image, crops),
        ("string", index.spot_text, [w.text for w in chosen]),
    ):
        stream = itertools.cycle(queries)
        median = milliseconds(
            lambda spot=spot, stream=stream: spot(next(stream), limit=100), len(queries)
        )
        report(f"median query by {way}, {len(index):,} pages", median, "ms")


def speed(folder: Path) -> None:
    with one_core():
        report(
            "indexing, one core",
            run("index", PAGES, "--spot", "--index", folder / "all") / 20,
            "s a page",
        )
    with Index(folder / "all") as index:
        table = _training_table(folder, words(), sorted(path.name for path in PAGES.iterdir())[:5])
        report(
            "training on 15 pages", run("train", "spotter", table, "--index", folder / "all"), "s"
        )
        _query_times(index)
        _add_altered_copies(index, folder, 2000)
        _query_times(index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["example", "string", "speed", "rendered"])
    what = parser.parse_args().what
    with tempfile.TemporaryDirectory() as name:
        if whole := {"speed": speed, "rendered": rendered}.get(what):
            whole(Path(name))
            return
        with Index(f"{name}/all", create=True) as index:
            index.add(PAGES, spot=True)
            if what == "example":
                by_example(index, 1, words())
            else:
                by_string(index, Path(name), words(), few=False)
                by_string(index, Path(name), words(), few=True)


if __name__ == "__main__":
    main()
