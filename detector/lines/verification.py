"""Which voted lines are text: the paper's overlap test and its four tests of a box."""

import math

import numpy as np

from detector.common.geometry import without_overlaps
from detector.features.base import Frames
from detector.lines.estimates import Estimates
from detector.lines.line import Line
from detector.lines.voting import Candidate

OVERLAP = 0.25
LEAST_INLIERS = 5
LEAST_TEXTUAL_RATIO = 0.2
LEAST_UNIQUE_SHARE = 0.15
MAX_DIVERGENCE = math.radians(45)


def is_text(candidate: Candidate, estimates: Estimates, everything: Frames) -> bool:
    inliers = candidate.inliers
    if len(inliers) < LEAST_INLIERS or candidate.divergence > MAX_DIVERGENCE:
        return False
    # Windows, bricks and railings repeat a few words. A long line repeats its letters too.
    if len(np.unique(estimates.words[inliers])) < LEAST_UNIQUE_SHARE * min(len(inliers), 40):
        return False
    # Grass and leaves have textual words, but among many more that are not.
    textual = candidate.box.contains(estimates.middles).sum()
    return bool(textual >= LEAST_TEXTUAL_RATIO * candidate.box.contains(everything.centres).sum())


def verified(
    candidates: list[Candidate], estimates: Estimates, everything: Frames, least_score: float
) -> list[Line]:
    lines = [
        Line(candidate.box, float(estimates.priors[candidate.inliers].mean()))
        for candidate in candidates
        if is_text(candidate, estimates, everything)
    ]
    lines = [line for line in lines if line.score >= least_score]
    return [lines[index] for index in without_overlaps([line.box for line in lines], OVERLAP)]
