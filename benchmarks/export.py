"""How does `export` compare with copying shards, and what can be read after `--mask`?

python -m benchmarks.export speed|mask [FOLDER]

`speed` keeps its shards and their index in FOLDER, for the next run.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, PHOTOS, report, run
from benchmarks.peer import Peer
from textuality import Index

SHARDS, SAMPLES = 8, 6000


def write_shards(folder: Path) -> None:
    """Writes shards as img2dataset does: three members a sample, each with an extended header."""
    photos = [path.read_bytes() for path in sorted(PHOTOS.iterdir())]
    with tarfile.open(first := folder / "00000.tar", "w") as shard:
        for number in range(SAMPLES):
            record = json.dumps({"key": number, "caption": "a photo " * 9, "status": "success"})
            members = {"jpg": photos[number % len(photos)], "json": record.encode(), "txt": b"a"}
            for suffix, data in members.items():
                info = tarfile.TarInfo(f"{number:09}.{suffix}")
                info.size, info.mtime = len(data), time.time()
                shard.addfile(info, io.BytesIO(data))
    for number in range(1, SHARDS):
        shutil.copy(first, folder / f"{number:05}.tar")


def prepared(scratch: Path) -> tuple[Path, Path]:
    if not (shards := scratch / "shards").exists():
        shards.mkdir(parents=True)
        write_shards(shards)
    run("index", shards, "--index", index := scratch / "index")
    return shards, index


def speed(scratch: Path) -> None:
    shards, index = prepared(scratch)
    report("shards", sum(path.stat().st_size for path in shards.iterdir()) / 1e6, "MB")

    def copy() -> float:
        began = time.perf_counter()
        subprocess.run(["cp", "-r", "--reflink=never", shards, scratch / "out"], check=True)
        return time.perf_counter() - began

    def export(*options: object) -> float:
        return run("export", scratch / "out", "--index", index, *options)

    ways = {"cp": copy, "export all": export}
    ways["export --max-textuality 0.5"] = lambda: export("--max-textuality", 0.5)
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(3):
        for name, way in ways.items():
            os.sync()
            seconds[name].append(way())
            shutil.rmtree(scratch / "out")
    report("cp", np.median(seconds["cp"]), "s")
    for name in list(ways)[1:]:
        report(name, np.median(seconds[name]) / np.median(seconds["cp"]), "x the time")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _count(words: set[str], lines: Iterable[str]) -> int:
    folded = list(map(_letters, lines))
    return sum(any(word in line for line in folded) for word in words)


def _unpainted(row: dict, before: Path, after: Path) -> list[bool]:
    """Returns whether each word's box keeps half of its edges, whoever could read them."""
    edges = [
        np.abs(
            cv2.Laplacian(cv2.blur(cv2.imread(str(folder / row["image"]), 0), (5, 5)), cv2.CV_32F)
        )
        for folder in (before, after)
    ]
    kept = []
    for region in row["regions"]:
        if len(_letters(region.get("text") or "")) >= 3:
            x, y, width, height = cv2.boundingRect(np.int32(region["polygon"]).clip(0))
            old, new = (each[y : y + height, x : x + width].sum() for each in edges)
            kept.append(new > old / 2)
    return kept


def readable(scratch: Path, step: int = 1) -> float:
    """Returns the word recall of RapidOCR, at its defaults, on every `step`th masked photo."""
    truth = (DATA / "icdar2013" / "truth.jsonl").read_text("utf-8").splitlines()
    rows = list(map(json.loads, truth[::step]))
    (photos := scratch / "photos").mkdir()
    for row in rows:
        shutil.copy(DATA / "icdar2013" / "images" / row["image"], photos)
    with Index(scratch / "index", create=True) as index:
        index.add(photos)
        began = time.perf_counter()
        assert index.export(scratch / "masked", mask=True).written == len(rows)
    report("export --mask", 1000 * (time.perf_counter() - began) / len(rows), "ms an image")
    peer, read, total = Peer(), 0, 0
    for row in rows:
        words = {_letters(region.get("text") or "") for region in row["regions"]}
        words = {word for word in words if len(word) >= 3}
        texts = peer.texts(scratch / "masked" / row["image"])
        read, total = read + _count(words, (text for text, _ in texts)), total + len(words)
    report(f"words that RapidOCR still reads, of {total}", 100 * read / total, "%")
    kept = [word for row in rows for word in _unpainted(row, photos, scratch / "masked")]
    report(f"words that are mostly unpainted, of {len(kept)}", 100 * np.mean(kept), "%")
    return read / total


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"speed": speed, "mask": readable}[sys.argv[1]](Path([*sys.argv[2:], folder][0]))
