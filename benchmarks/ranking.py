"""Ranking, indexing speed and text search, against RapidOCR: python -m benchmarks.ranking"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks import plots
from benchmarks.common import DATA, PHOTOS, one_core, photo_labels, report, run
from benchmarks.peer import Peer, text_score
from benchmarks.protocols import calibration_error
from detector.training.ranking import average_precision, score_precision
from detector.training.truth import read_truth
from indexer.text.folding import fold
from textuality import Hit, Index, detect_many

RECOMMENDED_WORDS = 2600
PEER_SETTINGS = {
    "defaults": {},
    **{f"short side {side}": {"short_side": side} for side in (640, 544, 448)},
    **{f"long side {side}": {"long_side": side} for side in (512, 384, 256)},
}
_EQUAL_PRECISION = 0.005
_DECODING = "import sys, cv2\nfor path in sys.argv[1:]: cv2.imread(path)"
_REUSED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}


def relevance(hits: list[Hit]) -> np.ndarray:
    labels = photo_labels()
    return np.array([labels[Path(hit["uri"]).name] for hit in hits])


def quality(index: Index) -> tuple[float, float, float]:
    """Average precision, calibration error, and the average precision of the live query."""
    hits, live = index.search(limit=0), index.search(limit=0, words=RECOMMENDED_WORDS)
    error = calibration_error(np.array([hit["textuality"] for hit in hits]), relevance(hits))
    return average_precision(relevance(hits)), error, average_precision(relevance(live))


def cheapest_equal(peers: dict[str, tuple[float, float]], precision: float) -> str:
    """Returns the fastest setting whose AP is about as high as ours or, if none is, as its best.

    `peers` gives each setting's milliseconds and AP.
    """
    least = min(precision, max(theirs for _, theirs in peers.values())) - _EQUAL_PRECISION
    return min((name for name in peers if peers[name][1] >= least), key=lambda name: peers[name][0])


def _peer(setting: dict[str, int]) -> tuple[float, float, dict[str, list[tuple[str, float]]]]:
    peer, labels = Peer(**setting), photo_labels()
    peer.texts(PHOTOS / next(iter(labels)))
    began = time.perf_counter()
    texts = {name: peer.texts(PHOTOS / name) for name in labels}
    milliseconds = 1e3 * (time.perf_counter() - began) / len(labels)
    scores = np.array([text_score(found) for found in texts.values()])
    return milliseconds, score_precision(scores, np.array(list(labels.values()))), texts


def _large_photos(folder: Path) -> None:
    """Enlarged scenes with sensor noise, which makes files of a camera's size."""
    folder.mkdir()
    for number, path in enumerate(sorted((DATA / "td500" / "images").iterdir())[::8]):
        pixels = cv2.resize(cv2.imread(str(path)), (4000, 3000), interpolation=cv2.INTER_CUBIC)
        noise = np.random.default_rng(number).integers(0, 9, (3000, 4000, 1), np.uint8).repeat(3, 2)
        cv2.imwrite(
            str(folder / f"{number}.jpg"), cv2.add(pixels, noise), [cv2.IMWRITE_JPEG_QUALITY, 92]
        )
        data = (folder / f"{number}.jpg").read_bytes()
        for copy in range(7):
            # A byte of its own, since a twin would not be decoded.
            (folder / f"{number}-{copy}.jpg").write_bytes(data + bytes([copy]))
    count, ours = len(list(folder.iterdir())), run("index", folder, "--index", f"{folder}-index")
    report("12 megapixels: indexing", 1e3 * ours / count, "ms")
    # Much of OpenCV's time goes to faulting in 36 MB of new memory for each image.
    for name, settings in {"a plain loop": {}, "with its memory reused": _REUSED_MEMORY}.items():
        began = time.perf_counter()
        command = [sys.executable, "-c", _DECODING, *folder.iterdir()]
        subprocess.run(command, check=True, env=os.environ | settings)
        theirs = time.perf_counter() - began
        report(f"against OpenCV's decoding, {name} ({1e3 * theirs / count:.1f} ms)", ours / theirs)


def _found(index: Index, word: str) -> list[str]:
    return [Path(hit["uri"]).name for hit in index.search(word, limit=0)]


def icdar_search(index: Index) -> tuple[float, float]:
    """The share of true words that find their image, and of those whose first hit is right."""
    truth = {
        name: [fold(r.text) for r in regions if not r.ignore]
        for name, regions in read_truth(DATA / "icdar2013" / "truth.jsonl").items()
    }
    queries = [
        (name, word)
        for name, texts in truth.items()
        for text in texts
        for word in re.findall(r"[a-z]{4,}", text)
    ]
    answers = [_found(index, word) for _, word in queries]
    found = np.mean([name in names for (name, _), names in zip(queries, answers, strict=True)])
    right = [
        bool(names) and word in " ".join(truth[names[0]])
        for (_, word), names in zip(queries, answers, strict=True)
    ]
    return float(found), float(np.mean(right))


def main() -> None:
    count = len(photo_labels())
    with tempfile.TemporaryDirectory() as name:
        run("detect", PHOTOS, "--workers", 1)
        with one_core():
            ours = (
                1e3
                * np.median([run("index", PHOTOS, "--index", f"{name}/{n}") for n in range(3)])
                / count
            )
            peers = {name: _peer(setting) for name, setting in PEER_SETTINGS.items()}
            reading = 1e3 * run("index", PHOTOS, "--read", "--index", f"{name}/read") / count
            _large_photos(Path(name, "large"))
        with Index(f"{name}/read") as index:
            precision, error, live = quality(index)
            hits = index.search(limit=0)
            confident = [
                (image, word)
                for image, texts in peers["defaults"][2].items()
                for text, score in texts
                for word in re.findall(r"\w{3,}", text) * (score >= 0.8)
            ]
            recall = np.mean([image in _found(index, word) for image, word in confident])
        with Index(f"{name}/icdar", create=True) as index:
            index.add(DATA / "icdar2013" / "images", read=True)
            found, right = icdar_search(index)
    for what, value in {
        "AP": precision,
        "calibration error": error,
        f"AP of words={RECOMMENDED_WORDS}": live,
    }.items():
        report(what, value)
    report("indexing, the whole command", ours, "ms a photo")
    swept = {setting: values[:2] for setting, values in peers.items()}
    for setting, (milliseconds, peer_precision) in swept.items():
        report(f"RapidOCR, {setting}: AP {peer_precision:.3f}", milliseconds, "ms a photo")
    equal = cheapest_equal(swept, precision)
    report(f"against its cheapest of equal AP ({equal})", swept[equal][0] / ours, "times as fast")
    report(
        "index --read against RapidOCR's defaults", peers["defaults"][0] / reading, "times as fast"
    )
    report(f"of RapidOCR's {len(confident)} confident words, those that find their image", recall)
    report("of ICDAR 2013's words, those that find their image", found)
    report("of those queries, those whose first hit shows the word", right)
    plots.quality_against_time((ours, precision), swept)
    plots.lines_against_rank(
        [len(found.lines) for found in detect_many(hit["uri"] for hit in hits)]
    )


if __name__ == "__main__":
    main()
