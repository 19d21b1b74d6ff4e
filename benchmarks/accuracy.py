"""CI's floors for quality, where the measuring data is: python -m benchmarks.accuracy"""

import functools
import sys
import tempfile
from pathlib import Path

from benchmarks import coverage, detection, ranking, spotting
from benchmarks.common import DATA, PHOTOS, report
from textuality import Index


def figures(folder: Path) -> dict[str, tuple[float, float]]:
    """Each figure with its floor."""
    with Index(folder / "photos", create=True) as index:
        index.add(PHOTOS)
        precision, error, live = ranking.quality(index)
    found = {
        "ranking AP": (precision, 0.9),
        "1 - calibration error": (1 - error, 0.94),
        "AP of words=N": (live, precision - 0.08),
    }
    for name, images in coverage.REAL.items():
        found[f"textuality of 0.5 or more, {name}"] = coverage.covered(DATA / images), 0.93
    for method, name, floor in (
        ("best", "td500", 0.86),
        ("best", "icdar2013", 0.86),
        ("words", "td500", 0.7),
        ("words", "icdar2013", 0.62),
    ):
        tally, _ = detection.scored(
            functools.partial(detection.ours, method=method),
            detection.truth_of(name),
            detection.SETS[name][0],
        )
        found[f"{method} F, {name}"] = tally.f_measure, floor
    found["text-free photos without a line"] = 1 - detection.false_lines(detection.ours)[0], 0.95
    with Index(folder / "pages", create=True) as index:
        index.add(spotting.PAGES, spot=True)
        found["spotting by example, every 20th word"] = (
            spotting.by_example(index, 20, spotting.words())[0],
            0.7,
        )
        found["spotting by string, some words of the first fold"] = (
            spotting.by_string(index, folder, spotting.words(), few=False, folds=1, every=4),
            0.78,
        )
    return found


def main() -> None:
    if not DATA.exists():
        print(f"No measuring data at {DATA}: accuracy is not checked.")
        return
    with tempfile.TemporaryDirectory() as folder:
        found = figures(Path(folder))
    for name, (value, floor) in found.items():
        report(name, value, f"(at least {floor:.2f}){' FAILED' if value < floor else ''}")
    sys.exit(any(value < floor for value, floor in found.values()))


if __name__ == "__main__":
    main()
