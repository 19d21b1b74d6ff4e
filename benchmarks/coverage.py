"""Every script and kind of text, and `like`: python -m benchmarks.coverage [--like N]

With --text-free FOLDER..., only how many of those folders' pictures pass for text.
"""

import argparse
import functools
import random
import tempfile
from pathlib import Path

import cv2
import numpy as np

import textuality
from benchmarks.common import DATA, PHOTOS, photo_labels, report
from detector.training.synthetic.scenes import SCENE_KINDS, scene
from detector.training.synthetic.typeset import HANDWRITING, SCRIPTS
from indexer.job.workers import LocalWorkers

REAL = {"TD500": "td500/images", "ICDAR 2013": "icdar2013/images", "Washington": "washington/pages"}
_SCRIPTS = [*SCRIPTS, HANDWRITING]


@functools.cache
def _grounds() -> list[Path]:
    """Text-free photos that training never saw, large enough to hold a line."""
    paths = (PHOTOS / name for name, text in photo_labels().items() if not text)
    return [path for path in paths if min(cv2.imread(str(path)).shape[:2]) >= 300]


def rendered(grounds: list[Path], script: str, kind: str, seed: int) -> np.ndarray:
    rng = random.Random(f"{script} {kind} {seed}")
    ground = cv2.imread(str(rng.choice(grounds)), cv2.IMREAD_COLOR_RGB)
    return scene(ground, script, kind, rng, held_out=True)[0]


def covered(folder: Path) -> float:
    return float(
        np.mean(
            [
                score.textuality >= 0.5
                for score in textuality.score_many(sorted(folder.rglob("*.*")))
            ]
        )
    )


def _rendered_coverage(each: int = 20) -> None:
    images = (
        rendered(_grounds(), script, kind, seed)
        for script in _SCRIPTS
        for kind in SCENE_KINDS
        for seed in range(each)
    )
    found = np.reshape(
        [s.textuality >= 0.5 for s in textuality.score_many(images)], (len(_SCRIPTS), -1, each)
    )
    for name, share in zip(
        [*_SCRIPTS, *SCENE_KINDS], [*found.mean((1, 2)), *found.mean((0, 2))], strict=True
    ):
        report(f"textuality of 0.5 or more: {name}", share)


def _thumbnails() -> None:
    labels = photo_labels()
    images = (cv2.imread(str(PHOTOS / name), cv2.IMREAD_COLOR_RGB) for name in labels)
    small = (
        cv2.resize(
            p, None, fx=256 / max(p.shape), fy=256 / max(p.shape), interpolation=cv2.INTER_AREA
        )
        for p in images
    )
    kept = np.array([s.textuality >= 0.5 for s in textuality.score_many(small)])
    text = np.array(list(labels.values()))
    report("256 px thumbnails at 0.5: precision", text[kept].mean())
    report("256 px thumbnails at 0.5: recall of the text in the full photos", kept[text].mean())


def _write_distractor(grounds: list[Path], folder: Path, number: int) -> None:
    rng = random.Random(number)
    pixels = rendered(
        grounds, rng.choice([*_SCRIPTS, *["latin"] * 10]), rng.choice(SCENE_KINDS), number
    )
    cv2.imwrite(str(folder / f"{number}.jpg"), pixels[..., ::-1])


def write_copy(original: Path, copy: Path, rng: random.Random) -> None:
    """80 to 95% of each side, rescaled by 0.6 to 1.3, as a JPEG of quality 50 to 85."""
    pixels = cv2.imread(str(original))
    spans = []
    for side in pixels.shape[:2]:
        first = rng.randint(0, side - (kept := int(side * rng.uniform(0.8, 0.95))))
        spans.append(slice(first, first + kept))
    scale = rng.uniform(0.6, 1.3)
    pixels = cv2.resize(
        pixels[tuple(spans)], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    cv2.imwrite(str(copy), pixels, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(50, 85)])


def _likeness(count: int) -> None:
    groups = {name: sorted((DATA / REAL[name]).iterdir()) for name in ("TD500", "ICDAR 2013")}
    groups["photos"] = [PHOTOS / name for name, text in photo_labels().items() if text]
    originals, rng = [path for paths in groups.values() for path in paths], random.Random(0)
    with (
        tempfile.TemporaryDirectory() as name,
        textuality.Index(f"{name}/index", create=True) as index,
    ):
        (others := Path(name, "others")).mkdir()
        (copies := Path(name, "copies")).mkdir()
        with LocalWorkers() as workers:
            list(
                workers.map(
                    functools.partial(_write_distractor, _grounds(), others),
                    range(count - len(originals)),
                )
            )
        for original in originals:
            write_copy(original, copies / original.name, rng)
        index.add(others, copies, *originals)
        assert len(index) == count + len(originals)
        found = {}
        for copy in index.search(limit=0, folder=copies):
            ranked = [Path(hit["uri"]) for hit in index.search(like=copy["id"], limit=60, verify=0)]
            found[Path(copy["uri"]).name] = [
                path.name for path in ranked if path.parent.name != "copies"
            ][:5]
    for group, paths in (groups | {"all": originals}).items():
        report(
            f"like: original in the top 5 of {count:,}, {group}",
            np.mean([p.name in found[p.name] for p in paths]),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--like", type=int, default=10_000, help="images to search among; 0 to skip"
    )
    parser.add_argument("--text-free", type=Path, nargs="+", default=[], metavar="FOLDER")
    count, text_free = (arguments := parser.parse_args()).like, arguments.text_free
    for folder in text_free:
        report(f"textuality of 0.5 or more: {folder}", covered(folder))
    if text_free:
        return
    for name, folder in REAL.items():
        report(f"textuality of 0.5 or more: {name}", covered(DATA / folder))
    _rendered_coverage()
    _thumbnails()
    if count:
        _likeness(count)


if __name__ == "__main__":
    main()
