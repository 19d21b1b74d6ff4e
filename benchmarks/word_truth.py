"""The transcribed pages that spotting is measured on, and how hits are matched with them."""

import csv
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.common import DATA
from detector.training.ranking import average_precision
from spotter.alphabet import folded
from textuality import Spot

PAGES = DATA / "washington" / "pages"
SETS = {
    "washington": PAGES,
    **{name: DATA / "hands" / name / "images" for name in ("trudelle", "wills", "hooker")},
}


class Word(NamedTuple):
    image: str
    box: tuple[int, ...]
    text: str


def words(table: Path = DATA / "washington" / "words.csv") -> list[Word]:
    with table.open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    return [Word(image, tuple(map(int, box)), text) for image, *box, text in rows]


def occurrences(truth: list[Word]) -> dict[str, list[Word]]:
    found = defaultdict(list)
    for word in truth:
        found[word.text].append(word)
    return found


def matches(spots: list[Spot], same: list[Word], least: float = 0.5) -> np.ndarray:
    """Returns, for each hit, the occurrence that it is the first to match, or -1."""
    found = np.array([s["box"] for s in spots]).reshape(-1, 1, 4)
    true = np.array([w.box for w in same]).reshape(-1, 4)
    sides = np.minimum(found[..., 2:], true[:, 2:]) - np.maximum(found[..., :2], true[:, :2])
    shared = sides.clip(0).prod(axis=2)
    a, b = ((x[..., 2:] - x[..., :2]).prod(axis=-1) for x in (found, true))
    names = np.array([s["uri"].rpartition("/")[2] for s in spots], str)
    iou = shared / (a + b - shared) * (names[:, None] == np.array([w.image for w in same], str))
    result = np.full(len(spots), -1)
    for hit in np.flatnonzero(iou.max(axis=1, initial=0) > least):
        if iou[hit].max() > least:
            result[hit] = iou[hit].argmax()
            iou[:, result[hit]] = 0
    return result


def measures(matched: np.ndarray, total: int) -> tuple[float, float, float]:
    """Returns strict AP, the slides' AP, which divides by those found, and recall."""
    right = matched >= 0
    return average_precision(right, total), average_precision(right), right.sum() / total


class Transcript:
    """Where each word is in some sets: in a box on `washington`, and else in a line."""

    def __init__(self, *names: str) -> None:
        self._boxes, self._lines, self._holding = defaultdict(list), {}, defaultdict(set)
        self.vocabulary = {name: set() for name in names}
        for name in names:
            if name == "washington":
                for word in words():
                    self._boxes[text := folded(word.text)].append(word)
                    self.vocabulary[name] |= {text} if len(text) >= 4 else set()
                continue
            for row in (SETS[name].parent / "truth.jsonl").read_text("utf-8").splitlines():
                page = json.loads(row)
                self._add(name, page["image"], page["regions"])

    def _add(self, name: str, image: str, regions: list[dict]) -> None:
        outlines = [np.array(line["polygon"], np.int32) // 2 for line in regions]
        self._lines[image] = own = np.zeros(np.vstack(outlines).max(axis=0)[::-1] + 1, np.int16)
        for number, (line, outline) in enumerate(zip(regions, outlines, strict=True), 1):
            cv2.fillPoly(own, [outline], (number,))
            for text in folded(line["text"]).split():
                self._holding[text].add((image, number))
                self.vocabulary[name] |= {text} if len(text) >= 5 else set()

    def queries(self, name: str, count: int = 150) -> list[str]:
        own = sorted(filter(str.isalpha, self.vocabulary[name]))
        return random.Random(0).sample(own, min(150, len(own)))[:count]

    def total(self, text: str) -> int:
        return len(self._boxes[text]) + len(self._holding[text])

    def judged(self, text: str, spots: list[Spot]) -> np.ndarray:
        """Returns 1 for each right hit, 0 for a wrong one, and -1 where its line counts already."""
        right, seen = (matches(spots, self._boxes[text], 0.25) >= 0).astype(int), set()
        pages = {image for image, _ in self._holding[text]}
        for rank, spot in enumerate(spots):
            if (image := spot["uri"].rpartition("/")[2]) in pages:
                x1, y1, x2, y2 = (side // 2 for side in spot["box"])
                areas = np.bincount(self._lines[image][y1:y2, x1:x2].ravel(), minlength=2)[1:]
                if areas.any() and (line := (image, areas.argmax() + 1)) in self._holding[text]:
                    right[rank] = -1 if line in seen else 1
                    seen.add(line)
        return right

    def precision(self, text: str, spots: list[Spot]) -> float:
        right = self.judged(text, spots)
        return average_precision(right[right >= 0] > 0, self.total(text))
