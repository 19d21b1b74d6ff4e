"""CI's floors for quality, where the measuring data is: python -m benchmarks.accuracy

Each floor lies just under today's figure. A missing set is an error.
"""

import functools
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import coverage, detection, export, ranking, recognition, spotting
from benchmarks.common import DATA, PHOTOS, report
from textuality import Index

Figures = dict[str, tuple[float, float]]
"""Each figure with its floor."""
LINE_FLOORS = {
    ("best", "td500"): 0.85,
    ("best", "icdar2013"): 0.87,
    ("best", "street"): 0.7,
    ("best", "receipts"): 0.92,
    ("words", "td500"): 0.76,
    ("words", "icdar2013"): 0.79,
}
RANKED_FLOORS = {"TD500": 0.9, "ICDAR 2013": 0.95, "Washington": 1.0}
TYPED_FLOORS = {"washington": 0.93, "trudelle": 0.9, "wills": 0.81, "hooker": 0.45}


def ranks(folder: Path) -> Figures:
    with Index(folder, create=True) as index:
        index.add(PHOTOS)
        precision, error, live = ranking.quality(index)
    found = {
        "ranking AP": (precision, 0.97),
        "1 - calibration error": (1 - error, 0.95),
        "AP of words=N": (live, precision - 0.05),
    }
    for name, images in coverage.REAL.items():
        share = coverage.covered(DATA / images)
        found[f"textuality of 0.5 or more, {name}"] = share, RANKED_FLOORS[name]
    return found


def outlines(_: Path) -> Figures:
    found = {}
    for (method, name), floor in LINE_FLOORS.items():
        detect = functools.partial(detection.ours, method=method)
        tally, _ = detection.scored(detect, detection.truth_of(name), detection.SETS[name][0])
        found[f"{method} F, {name}"] = tally.f_measure, floor
    found["text-free photos without a line"] = 1 - detection.false_lines(detection.ours)[0], 0.98
    return found


def reads(folder: Path) -> Figures:
    masked = 1 - export.readable(folder, step=5)
    return recognition.floors() | {"words that --mask hides, every 5th photo": (masked, 0.97)}


def spots(folder: Path) -> Figures:
    found = {}
    for name, floor in TYPED_FLOORS.items():
        with spotting.indexed(folder, name) as index:
            found[f"typed words, {name}"] = spotting.typed(index, name, (name,)), floor
    with spotting.indexed(folder, "washington") as index:
        truth = spotting.words()
        found["spotting by example, every 24th word, others only"] = (
            spotting.by_example(index, 24, truth)[1],
            0.78,
        )
        found["spotting by string, some words of the first fold"] = (
            spotting.by_string(index, folder, truth, few=False, folds=1, every=4),
            0.91,
        )
    return found


def _in_own_folder(part) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        return part(Path(folder))


def main() -> None:
    if not DATA.parent.exists():
        print(f"No measuring data at {DATA}: accuracy is not checked.")
        return
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        parts = list(pool.map(_in_own_folder, (spots, reads, outlines, ranks)))
    found = {name: figure for part in parts for name, figure in part.items()}
    for name, (value, floor) in found.items():
        report(name, value, f"(at least {floor:.2f}){'' if value >= floor else ' FAILED'}")
    sys.exit(not all(value >= floor for value, floor in found.values()))


if __name__ == "__main__":
    main()
