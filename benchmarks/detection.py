"""Text lines against tuned RapidOCR: python -m benchmarks.detection [--every N]"""

import argparse
import functools
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import textuality
from benchmarks.common import DATA, PHOTOS, one_core, photo_labels, report
from benchmarks.peer import Peer
from benchmarks.protocols import Scorer, Tally, deteval, td500
from detector.training.synthetic.render import Style, degrade, render
from detector.training.synthetic.typeset import typeset
from detector.training.truth import Region, read_truth

Lines = Callable[[Path], list[np.ndarray]]
Truth = dict[Path, list[Region]]
SETS = {
    "td500": (td500, 736),
    "icdar2013": (deteval, 512),
    "street": (deteval, 1280),
    "receipts": (td500, 960),
}
"""Each set's protocol, and the peer's long side."""


def ours(path: Path, method: str = "best", model: Path | None = None) -> list[np.ndarray]:
    return [
        np.array(line.polygon) for line in textuality.detect(path, method=method, model=model).lines
    ]


def truth_of(name: str, every: int = 1) -> Truth:
    return {
        DATA / name / "images" / image: regions
        for image, regions in list(read_truth(DATA / name / "truth.jsonl").items())[::every]
    }


def timed(detect: Lines, paths: list[Path]) -> tuple[list[list[np.ndarray]], float]:
    for path in paths[:3]:
        detect(path)
    began = time.perf_counter()
    return [detect(path) for path in paths], 1e3 * (time.perf_counter() - began) / len(paths)


def scored(detect: Lines, truth: Truth, scorer: Scorer) -> tuple[Tally, float]:
    found, milliseconds = timed(detect, list(truth))
    return Tally.total(map(scorer, found, truth.values())), milliseconds


def false_lines(detect: Lines) -> tuple[float, float]:
    labels = photo_labels()
    found, milliseconds = timed(detect, [PHOTOS / name for name in labels])
    return np.mean(
        [bool(lines) for lines, text in zip(found, labels.values(), strict=True) if not text]
    ), milliseconds


def dense_scenes(folder: Path, kind: str, count: int = 12, seed: int = 0) -> Truth:
    """Many lines, 10 to 18 px high, in fonts that training left out."""
    rng, truth = random.Random(seed), {}
    size = {"page": (1240, 1754), "screenshot": (1920, 1080), "sign": (1280, 720)}[kind]
    for number, name in enumerate(
        rng.sample([n for n, text in photo_labels().items() if not text], count)
    ):
        ground = cv2.resize(cv2.imread(str(PHOTOS / name)), size, interpolation=cv2.INTER_CUBIC)
        style = Style(kind, rng.uniform(12, 15), 0, 170)
        pixels, regions = render(
            ground, style, lambda: typeset("latin", rng, lines=3, held_out=True), rng, 40
        )
        cv2.imwrite(
            str(path := folder / f"{kind}{number}.png"),
            degrade(pixels, rng) if kind == "sign" else pixels,
        )
        truth[path] = regions
    return truth


def _compare(name: str, truth: Truth, scorer: Scorer, detectors: dict[str, Lines]) -> None:
    results = {method: scored(detect, truth, scorer) for method, detect in detectors.items()}
    for method, (tally, milliseconds) in results.items():
        ratio = milliseconds / next(iter(results.values()))[1]
        detail = f"P {tally.precision:.2f}, R {tally.recall:.2f}, {milliseconds:.0f} ms"
        detail += f", time {ratio:.2f}"
        report(f"{name}, {method} ({detail}): F", tally.f_measure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every Nth image of each set")
    every = parser.parse_args().every
    voting = functools.partial(ours, method="words")
    with one_core(), tempfile.TemporaryDirectory() as folder:
        for name, (scorer, side) in SETS.items():
            detectors = {
                f"RapidOCR {side}": Peer(side, tuned=True).lines,
                "best": ours,
                "words": voting,
            }
            _compare(name, truth_of(name, every), scorer, detectors)
        theirs, their_time = false_lines(Peer(736, tuned=True).lines)
        share, own_time = false_lines(ours)
        report(f"photos, RapidOCR 736 ({their_time:.0f} ms): text-free with a line", theirs)
        report(
            f"photos, best ({own_time:.0f} ms, time {own_time / their_time:.2f}): the same",
            share,
        )
        for kind in ("page", "screenshot", "sign"):
            _compare(
                f"dense {kind}",
                dense_scenes(Path(folder), kind),
                td500,
                {"RapidOCR 1280": Peer(1280, tuned=True).lines, "best": ours},
            )


if __name__ == "__main__":
    main()
