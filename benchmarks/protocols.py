"""The scorers: TD500's polygon matching, ICDAR 2013's DetEval, and calibration error."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Quad
from detector.common.geometry import shared_area
from detector.training.truth import Region


class Tally(NamedTuple):
    recalled: float = 0
    true: int = 0
    precise: float = 0
    found: int = 0

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def recall(self) -> float:
        return self.recalled / max(1, self.true)

    @property
    def precision(self) -> float:
        return self.precise / max(1, self.found)

    @property
    def f_measure(self) -> float:
        return 2 * self.recall * self.precision / max(1e-9, self.recall + self.precision)


Scorer = Callable[[Sequence[Quad], Sequence[Region]], Tally]


def _overlaps(
    lines: Sequence[Quad], truth: Sequence[Region], shape: Callable[[Quad], Quad], inside: float
) -> tuple[Array, Array, Array]:
    """The areas shared by true and found shapes, and their own. Ignored ones are left out."""
    found = [shape(np.asarray(line, np.float32)) for line in lines]
    ignored = [shape(region.polygon) for region in truth if region.ignore]
    true = [shape(region.polygon) for region in truth if not region.ignore]
    found = [
        f for f in found if all(shared_area(f, i) <= inside * cv2.contourArea(f) for i in ignored)
    ]
    shared = np.array([[shared_area(t, f) for f in found] for t in true]).reshape(
        len(true), len(found)
    )
    true_areas, found_areas = (
        np.array([cv2.contourArea(q) + 1e-9 for q in qs]) for qs in (true, found)
    )
    return shared, true_areas[:, None], found_areas[None]


def td500(lines: Sequence[Quad], truth: Sequence[Region]) -> Tally:
    """One-to-one matches above an IoU of 0.5."""
    shared, true, found = _overlaps(lines, truth, lambda quad: quad, 0.5)
    iou, matches = shared / (true + found - shared), 0
    while iou.size and iou.max() > 0.5:
        row, column = np.unravel_index(iou.argmax(), iou.shape)
        iou[row], iou[:, column] = 0, 0
        matches += 1
    return Tally(matches, true.size, matches, found.size)


def _upright(quad: Quad) -> Quad:
    (left, top), (right, bottom) = quad.min(axis=0), quad.max(axis=0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def deteval(lines: Sequence[Quad], truth: Sequence[Region]) -> Tally:
    """Area recall 0.8, area precision 0.4. A line of several words counts 1, a split word 0.8."""
    shared, true, found = _overlaps(lines, truth, _upright, 0.4)
    recall, precision = shared / true, shared / found
    open_true, open_found = np.ones(true.size, bool), np.ones(found.size, bool)
    recalled = precise = 0.0
    for column in range(found.size):
        words = open_true & (recall[:, column] >= 0.8)
        if words.any() and precision[words, column].sum() >= 0.4:
            open_true[words], open_found[column] = False, False
            recalled, precise = recalled + words.sum(), precise + 1
    for row in np.flatnonzero(open_true):
        pieces = open_found & (precision[row] >= 0.4)
        if pieces.sum() > 1 and recall[row, pieces].sum() >= 0.8:
            open_found[pieces] = False
            recalled, precise = recalled + 0.8, precise + 0.8 * pieces.sum()
    return Tally(float(recalled), true.size, float(precise), found.size)


def calibration_error(probabilities: Array, labels: Array, bins: int = 10) -> float:
    """Expected calibration error, over bins of equal width."""
    places = np.minimum((probabilities * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, probabilities - labels)).sum() / len(labels))
