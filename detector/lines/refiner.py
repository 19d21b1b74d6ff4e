"""The `best` method: the textual words say where and how large, a stronger network says exactly."""

import math
from typing import NamedTuple

import numpy as np

from detector.geometry import Rectangle, shared_area, transform, without_overlaps
from detector.lines.crops import Crop, merged
from detector.lines.estimates import Estimates
from detector.lines.line import Line, forwards
from detector.lines.segmenter import Segmenter
from detector.lines.voting import vote
from detector.reading.picture import Picture

LEAST_PRIOR = 0.4
LEAST_COST = 1.5
LEAST_PEAK = 0.6
LEAST_SCORE = 0.6
LEAST_SUPPORT = 0.7
LEAST_RATIO = 1.0
EXTENSION = 5.0
OVERLAP = 0.5
JOIN_GAP = 0.8
JOIN_RATIO = 1.4
JOIN_OFFSET = 0.3
CUT = 0.3


class _Found(NamedTuple):
    line: Line
    cut: tuple[bool, bool]
    """Whether the crop ends at the line's start, and at its end."""
    grazed: bool


class Refiner:
    def __init__(self) -> None:
        self._segment = Segmenter()

    def lines(self, picture: Picture, estimates: Estimates) -> list[Line]:
        proposals = [
            forwards(candidate.box)
            for candidate in vote(estimates)
            if candidate.cost >= LEAST_COST and estimates.priors[candidate.inliers].max() >= LEAST_PEAK
        ]
        found = self._look(picture, [Crop.around(box) for box in proposals], estimates)
        whole = [f.line for f in found if not any(f.cut) and not f.grazed]
        # The words may have marked only a part of a line.
        cut = [f for f in found if (any(f.cut) or f.grazed) and not _is_covered(f.line.box, whole)]
        again = self._look(picture, [Crop.around(_extended(f)) for f in cut], estimates)
        whole += [f.line for f in again if not any(f.cut) and not f.grazed]
        rest = [f.line for f in again + cut if any(f.cut) and not f.grazed]
        lines = [*_longest_first(whole), *_longest_first(rest)]
        lines = [lines[i] for i in without_overlaps([line.box for line in lines], OVERLAP)]
        return [line for line in _joined(lines) if line.box.length >= LEAST_RATIO * line.box.height]

    def _look(self, picture: Picture, crops: list[Crop], estimates: Estimates) -> list[_Found]:
        found = []
        crops = merged([crop.within(picture.width, picture.height) for crop in crops])
        middles = estimates.middles
        # The finest first, so that the file is decoded once more at most.
        for crop in sorted(crops, key=lambda crop: -crop.zoom):
            matrix, width, height = crop.canvas()
            back = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))[:2]
            for local, score in self._segment(picture.view(matrix, width, height)):
                box = forwards(Rectangle.of_quad(transform(local.quad(), back)))
                priors = estimates.priors[box.contains(middles) & (estimates.heights < 2 * box.height)]
                if score < LEAST_SCORE or priors.max(initial=0) < LEAST_SUPPORT:
                    continue
                along, across = box.axes() * box.height
                ends = along * (box.length / box.height / 2 + CUT)
                probes = np.array([-ends, ends, -0.55 * across, 0.55 * across]) + box[:2]
                seen = transform(probes, matrix)
                unseen = ((seen < 0) | (seen > (width, height))).any(axis=1)
                unseen &= ((probes > 0) & (probes < (picture.width, picture.height))).all(axis=1)
                line = Line(box, math.sqrt(score * float(priors.max())))
                found.append(_Found(line, (bool(unseen[0]), bool(unseen[1])), bool(unseen[2:].any())))
        return found


def _longest_first(lines: list[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: -line.box.length * line.score)


def _is_covered(box: Rectangle, lines: list[Line]) -> bool:
    quad = box.quad()
    return any(shared_area(quad, line.box.quad()) > OVERLAP * box.area for line in lines)


def _extended(found: _Found) -> Rectangle:
    box = found.line.box
    before, after = (EXTENSION * box.height * cut for cut in found.cut)
    x, y = box[:2] + box.axes()[0] * (after - before) / 2
    return box._replace(x=float(x), y=float(y), length=box.length + before + after)


def _joined(lines: list[Line]) -> list[Line]:
    """Words that the network parted, back in one line."""
    lines = sorted(lines, key=lambda line: -line.box.length)
    done = []
    while lines:
        line = lines.pop(0)
        while lines and (index := _continuation(line.box, lines)) is not None:
            other = lines.pop(index)
            corners = line.box.local(np.vstack([line.box.quad(), other.box.quad()]))
            low, high = corners.min(axis=0), corners.max(axis=0)
            x, y = line.box[:2] + (low + high) / 2 @ line.box.axes()
            box = Rectangle(float(x), float(y), *(high - low).tolist(), line.box.angle)
            line = Line(box, max(line.score, other.score))
        done.append(line)
    return done


def _continuation(box: Rectangle, lines: list[Line]) -> int | None:
    others = np.array([line.box for line in lines])
    along, across = np.abs(box.local(others[:, :2])).T
    lengths, heights, angles = others[:, 2:].T
    fits = (
        (along - (box.length + lengths) / 2 < JOIN_GAP * np.minimum(heights, box.height))
        & (across < JOIN_OFFSET * box.height)
        & (np.abs(np.log(heights / box.height)) < math.log(JOIN_RATIO))
        & (np.abs(np.sin(angles - box.angle)) * lengths < 0.5 * box.height)
    )
    return int(fits.argmax()) if fits.any() else None
