"""Which voted lines are text: the paper's overlap test and its four tests of a box."""

import math

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle
from detector.features.base import LocalFrames
from detector.lines.estimates import Estimates
from detector.lines.line import Line, without_overlaps
from detector.lines.voting import Candidate

OVERLAP = 0.25
LEAST_INLIERS = 5
LEAST_TEXTUAL_RATIO = 0.2
LEAST_UNIQUE_SHARE = 0.15
MAX_DIVERGENCE = math.radians(45)
_MARGINS = (0.1, 0.03)
"""Added along and across a voted line, in its heights."""


class _Points:
    """Points in the order of y, so that a line of a page is compared with only a few."""

    def __init__(self, points: Array) -> None:
        self._points = points[np.argsort(points[:, 1])]
        self._rows = self._points[:, 1].astype(float)

    def count_in(self, box: Rectangle) -> int:
        first, last = np.searchsorted(self._rows, box.bounds()[1::2])
        return int(box.contains(self._points[first:last]).sum())


def _is_text(
    candidate: Candidate, estimates: Estimates, textual: _Points, everything: _Points
) -> bool:
    inliers = candidate.inliers
    if len(inliers) < LEAST_INLIERS or candidate.divergence > MAX_DIVERGENCE:
        return False
    # Windows, bricks and railings repeat a few words. A long line repeats its letters too.
    if len(np.unique(estimates.words[inliers])) < LEAST_UNIQUE_SHARE * min(len(inliers), 40):
        return False
    # Grass and leaves have textual words, but among many more that are not.
    box = candidate.box
    return textual.count_in(box) >= LEAST_TEXTUAL_RATIO * everything.count_in(box)


def verified(
    candidates: list[Candidate],
    estimates: Estimates,
    everything: LocalFrames,
    least_score: float,
    least_peak: float = 0.0,
) -> list[Line]:
    """Returns the candidates that pass, whose words' mean and best prior are at least these."""
    middles, centres, lines = _Points(estimates.middles), _Points(everything.centres), []
    for candidate in candidates:
        priors, box = estimates.priors[candidate.inliers], candidate.box
        sure = priors.mean() >= least_score and priors.max() >= least_peak
        if sure and _is_text(candidate, estimates, middles, centres):
            box = box.padded(_MARGINS[0] * box.height, _MARGINS[1] * box.height)
            lines.append(Line(box, float(priors.mean())))
    return [lines[index] for index in without_overlaps(lines, OVERLAP)]
