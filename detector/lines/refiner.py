"""The `best` method: the textual words say where and how large, a stronger network says exactly."""

import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle, transform, without_overlaps
from detector.decoding.picture import Picture
from detector.lines.crops import Crop, merged
from detector.lines.estimates import Estimates
from detector.lines.joining import joined
from detector.lines.line import Line, forwards
from detector.lines.segmenter import Segmenter
from detector.lines.voting import vote

LINE_SCORE = 0.92
"""The thresholds below are for priors on the scale where this is a line's least mean prior."""
PROPOSAL_OVERLAP = 0.7
SUPPORTING_HEIGHTS = (0.45, 1.6)
CUT, EXTENSION = 0.3, 5.0
"""A line that ends this many heights from its crop's edge is looked at that much further."""
OVERLAP = 0.5


class Demands(NamedTuple):
    """The least cost and prior of a proposal; a line's least score, and its least support."""

    cost: float
    peak: float
    score: float
    support: float


STRICT = Demands(2.5, 0.6, 0.72, 0.6)
LENIENT = Demands(1.0, 0.4, 0.5, 0.1)
"""For reading, which tells the doubtful lines from the false ones."""


class _Found(NamedTuple):
    line: Line
    unseen: Array
    """Whether the crop ends at the line's start, end, top and bottom."""

    @property
    def merit(self) -> float:
        return float(self.line.score * self.line.box.length**0.1 / (1 + self.unseen.any()))


class Refiner:
    def __init__(self) -> None:
        self._segment = Segmenter()

    def lines(
        self, picture: Picture, estimates: Estimates, line_score: float, demands: Demands
    ) -> list[Line]:
        power = math.log(LINE_SCORE) / math.log(line_score)
        estimates = estimates._replace(priors=estimates.priors**power)
        proposals = _proposals(estimates, demands)
        found = self._look(picture, proposals, estimates, demands)
        # The words may have marked only a part of a line.
        cut = [_extended(one) for one in _best(found) if one.unseen.any()]
        found = _best(found + self._look(picture, cut, estimates, demands))
        return [
            line
            for line in joined([one.line for one in found])
            if line.box.length >= line.box.height
        ]

    def _look(
        self, picture: Picture, boxes: list[Rectangle], estimates: Estimates, demands: Demands
    ) -> list[_Found]:
        found = []
        crops = merged([Crop.around(box).within(picture.width, picture.height) for box in boxes])
        # The finest first, so that the file is decoded once more at most.
        for crop in sorted(crops, key=lambda crop: -crop.zoom):
            matrix, width, height = crop.canvas()
            back = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))[:2]
            near = estimates.take(crop.box.contains(estimates.middles))
            for local, score, _ in self._segment(picture.view(matrix, width, height)):
                box = forwards(Rectangle.of_quad(transform(local.quad(), back)))
                if score >= demands.score and (support := _support(box, near)) >= demands.support:
                    probes = _surroundings(box)
                    seen = transform(probes, matrix)
                    unseen = np.asarray(((seen < 0) | (seen > (width, height))).any(axis=1))
                    unseen &= ((probes > 0) & (probes < (picture.width, picture.height))).all(
                        axis=1
                    )
                    found.append(_Found(Line(box, score * support), unseen))
        return found


def _proposals(estimates: Estimates, demands: Demands) -> list[Rectangle]:
    lines = [
        Line(forwards(candidate.box), candidate.cost * peak**8)
        for candidate in vote(estimates)
        if candidate.cost >= demands.cost
        and (peak := estimates.priors[candidate.inliers].max()) >= demands.peak
    ]
    boxes = [line.box for line in sorted(lines, key=lambda line: -line.score)]
    return [boxes[index] for index in without_overlaps(boxes, PROPOSAL_OVERLAP)]


def _support(box: Rectangle, estimates: Estimates) -> float:
    """How sure the words of a fitting size are of text, on average along the box."""
    along, across = box.local(estimates.middles).T
    ratio = estimates.heights / box.height
    fits = (np.abs(along) < box.length / 2) & (np.abs(across) < 0.35 * box.height)
    fits &= (
        (ratio > SUPPORTING_HEIGHTS[0])
        & (ratio < SUPPORTING_HEIGHTS[1])
        & (np.cos(2 * (estimates.angles - box.angle)) > -0.5)
    )
    stretches = np.zeros(max(1, int(box.length / box.height / 1.5)))
    places = (
        ((along[fits] / box.length + 0.5) * len(stretches)).astype(int).clip(0, len(stretches) - 1)
    )
    np.maximum.at(stretches, places, estimates.priors[fits] ** 4)
    return float(stretches.mean() + stretches.max()) / 2


def _surroundings(box: Rectangle) -> Array:
    """A point just past the box's start, end, top and bottom."""
    along, across = box.axes() * [[box.length / 2 + CUT * box.height], [0.5 * box.height]]
    return np.asarray(np.array([-along, along, -across, across]) + box[:2])


def _best(found: list[_Found]) -> list[_Found]:
    found = sorted(found, key=lambda one: -one.merit)
    return [found[index] for index in without_overlaps([one.line.box for one in found], OVERLAP)]


def _extended(found: _Found) -> Rectangle:
    box = found.line.box
    before, after = EXTENSION * box.height * found.unseen[:2]
    x, y = box[:2] + box.axes()[0] * (after - before) / 2
    return box._replace(x=float(x), y=float(y), length=float(box.length + before + after))
