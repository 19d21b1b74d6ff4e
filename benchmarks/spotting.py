"""Word spotting: python -m benchmarks.spotting typed|example|string|feedback|speed|rendered"""

import argparse
import csv
import itertools
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import milliseconds, one_core, report, run
from benchmarks.manuscript import CYRILLIC, write_manuscript
from benchmarks.word_truth import (
    PAGES,
    SETS,
    Transcript,
    Word,
    matches,
    measures,
    occurrences,
    words,
)
from detector.training.ranking import average_precision
from spotter.files import HAND
from spotter.rows import LIKELY
from textuality import Index, Spot, TextualityError

HANDS = {
    "Latin": ("Kristi", "etaoinshrdlucmfwypgb"),
    "Cyrillic": ("PT Serif:italic", CYRILLIC),
    "Georgian": ("DejaVu Serif", "აიერსმობლნდვთგუტშხკც"),
    "Korean": ("NanumMyeongjo", "이다는의에을고하가로지한기사리서도대어자"),
}
"""Fonts that the network never saw; nor did it see the last two alphabets."""


def _tight(page: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    """Cuts at the ink, but for the outermost half percent of it on each side."""
    x1, y1, x2, y2 = box
    ys, xs = np.nonzero((crop := page[y1:y2, x1:x2]) < 0.7 * np.median(crop))
    (left, right), (top, bottom) = (np.quantile(v, (0.005, 0.995)).astype(int) for v in (xs, ys))
    return crop[top : bottom + 1, left : right + 1]


def _loose(page: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    """Adds a fifth of the box's height on each side."""
    x1, y1, x2, y2 = np.add(box, np.multiply((-1, -1, 1, 1), (box[3] - box[1]) // 5)).clip(0)
    return page[y1:y2, x1:x2]


def _exact(page: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    return page[box[1] : box[3], box[0] : box[2]]


def _half(page: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(_exact(page, box), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


CROPS = {"exact": _exact, "loose": _loose, "tight": _tight, "half-resolution": _half}


def show(name: str, rows: list[tuple[float, float, float]]) -> float:
    for what, value in zip(
        ("mAP", "lenient mAP", "mean recall"), np.mean(rows, axis=0), strict=True
    ):
        report(f"{name}: {what}", value)
    return float(np.mean(rows, axis=0)[0])


def _spots(spot: Callable[..., list[Spot]], query: object, **options: object) -> list[Spot]:
    """A refused query, such as one in letters that training never showed, scores 0."""
    try:
        return spot(query, limit=300, **options)
    except TextualityError:
        return []


def by_example(
    index: Index, every: int, truth: list[Word], crop: str = "exact", folder: Path | None = None
) -> tuple[float, float]:
    """Returns the mAP with each query's own place, and with the others only."""
    places, with_own, others = occurrences(truth), [], []
    paths = (hit["uri"] for hit in index.search(limit=0, folder=folder))
    pages = {Path(path).name: cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths}
    for word in truth[::every]:
        spots = _spots(index.spot_image, CROPS[crop](pages[word.image], word.box), folder=folder)
        matched = matches(spots, same := places[word.text])
        with_own.append(measures(matched, len(same)))
        if len(same) > 1:
            others.append(measures(matched[matched != same.index(word)], len(same) - 1))
    name = f"by example, {len(with_own)} {crop} crops"
    return show(name, with_own), show(f"{name}, others only", others)


def typed(index: Index, name: str, indexed: tuple[str, ...], count: int = 150) -> float:
    """Returns the mAP of one set's words, in an index of these sets that nobody annotated."""
    transcript = Transcript(*indexed)
    answers = {text: _spots(index.spot_text, text) for text in transcript.queries(name, count)}
    value = float(np.mean([transcript.precision(*answer) for answer in answers.items()]))
    report(f"typed, {name}, in an index of {', '.join(indexed)}: mAP", value)
    return value


def comparable(index: Index, name: str) -> None:
    """Reports what one threshold for all queries is worth, and how often it cries wolf."""
    transcript, others = Transcript(name), Transcript(*SETS)
    scores, right = [], []
    for text in (queries := transcript.queries(name)):
        judged = transcript.judged(text, spots := index.spot_text(text, limit=100))
        scores += [spot["score"] for spot, own in zip(spots, judged, strict=True) if own >= 0]
        right += judged[judged >= 0].tolist()
    total, likely = sum(map(transcript.total, queries)), np.array(right)[np.array(scores) >= LIKELY]
    report(
        f"{name}: AP of all hits in one list",
        average_precision(np.take(right, np.argsort(scores)[::-1]) > 0, total),
    )
    report(f"{name}: precision at {LIKELY}", likely.mean())
    report(f"{name}: recall at {LIKELY}", likely.sum() / total)
    absent = [
        text for other in SETS for text in others.queries(other, 50) if not transcript.total(text)
    ]
    alarms = [any(s["score"] >= LIKELY for s in index.spot_text(text, limit=1)) for text in absent]
    report(f"{name}: absent words with a hit at {LIKELY}", np.mean(alarms))


def with_feedback(index: Index, name: str, judged: int = 3) -> None:
    """Reports the mAP of the other hits, before and after the first few get their verdicts."""
    transcript, rows = Transcript(name), []
    for text in sorted(filter(str.isalpha, transcript.vocabulary[name])):
        if transcript.total(text) < 3:
            continue
        spots = index.spot_text(text, limit=300)
        verdicts = transcript.judged(text, spots)[:judged]
        for spot, verdict in zip(spots, verdicts, strict=False):
            index.judge_spot(spot, "accepted" if verdict else "rejected")
        again = [spot for spot in index.spot_text(text, limit=300) if "verdict" not in spot]
        if left := transcript.total(text) - (verdicts > 0).sum():
            lists = (
                transcript.judged(text, [*spots[:judged], *rest])[judged:]
                for rest in (spots[judged:], again)
            )
            rows.append([average_precision(own[own >= 0] > 0, left) for own in lists])
        for spot in spots[:judged]:
            index.judge_spot(spot, None)
    for when, value in zip(("before", "after"), np.mean(rows, axis=0), strict=True):
        report(f"{name}, {len(rows)} words: mAP of the rest {when} {judged} verdicts", value)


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
        hand = shutil.move(index.store.folder / HAND, folder / HAND)
        # The tested pages get an index of their own, so no hit can come from a training page.
        with Index(folder / f"fold{fold}-{few}", create=True, spotter=hand) as other:
            other.add(*(paths[name] for name in tested), spot=True)
            places = occurrences([word for word in truth if word.image in tested])
            for text, same in list(places.items())[::every]:
                spots = _spots(other.spot_text, text)
                for least in (0.5, 0.25):
                    rows[least].append(measures(matches(spots, same, least), len(same)))
    name = f"by string, {len(paths) - len(tested)} training pages"
    show(f"{name}, IoU 0.25", rows[0.25])
    return show(f"{name}, IoU 0.5", rows[0.5])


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


def query_times(index: Index, every: int = 90, pages: int = 20) -> None:
    chosen = [word for word in words()[::every] if word.text.isalpha()]
    crops = [_exact(cv2.imread(str(PAGES / word.image)), word.box).copy() for word in chosen]
    for way, spot, queries in (
        ("string", index.spot_text, [word.text for word in chosen]),
        ("example", index.spot_image, crops),
    ):
        stream = itertools.cycle(queries)
        median = milliseconds(
            lambda spot=spot, stream=stream: spot(next(stream), limit=100), len(queries)
        )
        report(f"median query by {way}, {pages:,} pages", median, "ms")


def speed(folder: Path) -> None:
    with one_core():
        seconds = run("index", PAGES, "--spot", "--index", folder / "all")
        report("indexing and adaptation, one core", seconds / 20, "s a page")
        with Index(folder / "all") as index:
            query_times(index)
        table = _training_table(folder, words(), sorted(path.name for path in PAGES.iterdir())[:5])
        report(
            "training on 15 pages", run("train", "spotter", table, "--index", folder / "all"), "s"
        )


def indexed(folder: Path, *names: str) -> Index:
    index = Index(folder / "-".join(names), create=True)
    index.add(*(SETS[name] for name in names), spot=True)
    return index


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=["typed", "example", "string", "feedback", "speed", "rendered"]
    )
    parser.add_argument("--every", type=int, default=1, help="take every so many queries")
    parser.add_argument("--few", action="store_true", help="`string` with 5 training pages too")
    parser.add_argument("--folder", type=Path, help="keep the indexes here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, what = options.folder or Path(temporary), options.what
        if what in ("speed", "rendered"):
            (speed if what == "speed" else rendered)(Path(temporary))
            return
        for name in SETS if what in ("typed", "feedback") else ["washington"]:
            with indexed(folder, name) as index:
                if what == "typed":
                    typed(index, name, (name,))
                    comparable(index, name)
                elif what == "feedback":
                    with_feedback(index, name)
                elif what == "example":
                    for crop in CROPS:
                        by_example(index, options.every, words(), crop)
                else:
                    for few in (False, True) if options.few else (False,):
                        by_string(index, Path(temporary), words(), few, every=options.every)
        if what == "typed":
            with indexed(folder, *SETS) as index:
                for name in SETS:
                    typed(index, name, tuple(SETS))


if __name__ == "__main__":
    main()
