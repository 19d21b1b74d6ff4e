"""The `best` method: the textual words vote for where and how large, the segmenter says exactly."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle, transform
from detector.decoding.picture import Picture
from detector.lines.ballots import Ballots
from detector.lines.crops import Crop, merged
from detector.lines.estimates import Estimates
from detector.lines.joining import joined
from detector.lines.line import Line, forwards, outline_of, without_overlaps
from detector.lines.segmenter import Segmenter

LINE_SCORE = 0.92
"""The thresholds below are for priors on the scale where this is a line's least mean prior."""
LEAST_VOTES, LEAST_PEAK = 0.8, 0.5
"""For a block to be worth a crop."""
CUT, EXTENSION = 0.6, 5.0
"""A line that ends this many heights from its crop's edge is looked at that much further."""
FITTING_HEIGHTS = (12.0, 40.0)
"""A line that its crop shows lower or higher is looked at again."""
OVERLAP = 0.5
MARGINS = (0.1, 0.07)
"""Added along and across a line's ink, in its heights."""
WEIGHTS = (-8.7, 6.0, 4.3, 1.3)
"""From the columns of `_evidence` to the log odds that a line is text."""


class _Found(NamedTuple):
    line: Line
    text_height: float
    unseen: tuple[bool, bool, bool]
    """Whether the crop ends at the line's start, at its end, or suits it ill in another way."""
    evidence: list[float]

    @property
    def merit(self) -> float:
        return float(self.line.score * self.line.box.length**0.1 / (1 + any(self.unseen)))


class Refiner:
    def __init__(self, segmenter: Path) -> None:
        self._segment = Segmenter(segmenter)

    def lines(
        self, picture: Picture, estimates: Estimates, line_score: float, least_score: float
    ) -> list[Line]:
        """Returns the lines that are text with a probability of at least `least_score`."""
        found = self.candidates(picture, estimates, line_score, least_score)
        return finished([one.line for one in found if one.line.score >= least_score])

    def candidates(
        self, picture: Picture, estimates: Estimates, line_score: float, least_score: float
    ) -> list[_Found]:
        power = math.log(LINE_SCORE) / math.log(line_score)
        ballots = Ballots.of(estimates._replace(priors=estimates.priors**power))
        crops = [
            Crop.around(forwards(block.box), block.text_height)
            for block in ballots.blocks()
            if block.votes >= LEAST_VOTES and block.peak >= LEAST_PEAK
        ]
        found = _best(self._look(picture, crops, ballots), least_score / 2)
        # The words may have marked only a part of a line, or mistaken its size.
        if crops := [_second_crop(one) for one in found if any(one.unseen)]:
            found = _best(found + self._look(picture, crops, ballots), least_score / 2)
        return found

    def _look(self, picture: Picture, crops: list[Crop], ballots: Ballots) -> list[_Found]:
        crops = merged([crop.within(picture.width, picture.height) for crop in crops])
        # The finest first, so that the file is decoded once more at most.
        crops.sort(key=lambda crop: -crop.zoom)
        return [one for crop in crops for one in self._in_crop(picture, crop, ballots)]

    def _in_crop(self, picture: Picture, crop: Crop, ballots: Ballots) -> Iterator[_Found]:
        matrix, width, height = crop.canvas()
        boxes, certainties, curved, starts, spines = self._segment(picture, matrix, width, height)
        if not len(boxes):
            return
        back, zoom = cv2.invertAffineTransform(matrix), crop.zoom
        spines[:, :2], spines[:, 2] = transform(spines[:, :2], back), spines[:, 2] / zoom
        counts = np.diff(starts)
        heights = np.add.reduceat(spines[:, 2], starts[:-1]) / counts
        evidence = _evidence(
            certainties, ballots.support(spines), starts, boxes[:, 2] / zoom / heights
        )
        scores = 1 / (1 + np.exp(-evidence @ WEIGHTS))
        centres = transform(boxes[:, :2], back)
        rows = np.column_stack([centres, boxes[:, 2:4] / zoom, boxes[:, 4] + crop.angle, heights])
        seen = Rectangle(*crop.box[:2], width / zoom, height / zoom, crop.angle)
        for index, (*fields, text_height) in enumerate(rows.tolist()):
            box = forwards(Rectangle(*fields))
            spine = spines[starts[index] : starts[index + 1]]
            outline = outline_of(spine, box) if curved[index] else None
            start, end, *sides = _unseen(box, text_height, seen, picture)
            low, high = FITTING_HEIGHTS
            misfit = text_height * zoom > high or (text_height * zoom < low and zoom < 1.5)
            line = Line(box, float(scores[index]), outline)
            yield _Found(line, text_height, (start, end, misfit or any(sides)), evidence[index])


def finished(lines: list[Line]) -> list[Line]:
    """Returns the lines with their parts joined, and a margin round their ink."""
    return [
        line._replace(box=line.box.padded(*(share * line.text_height for share in MARGINS)))
        for line in joined(lines)
    ]


def _evidence(certainties: Array, support: Array, starts: Array, lengths: Array) -> Array:
    """Returns a row for each line: 1, its core's certainty, its words' support and its length."""
    support = support**4
    mean = np.add.reduceat(support, starts[:-1]) / np.diff(starts)
    return np.column_stack([np.ones_like(mean), certainties, mean, np.log(lengths.clip(0.3, 6))])


def _unseen(box: Rectangle, text_height: float, seen: Rectangle, picture: Picture) -> list[bool]:
    """Returns whether the picture goes on, unseen, just past the box's start, end and two sides."""
    turn, centre = complex(math.cos(box.angle), math.sin(box.angle)), complex(box.x, box.y)
    along, across = (box.length / 2 + CUT * text_height) * turn, box.height / 2 * turn * 1j
    back, unseen = complex(math.cos(seen.angle), -math.sin(seen.angle)), []
    for point in (centre - along, centre + along, centre - across, centre + across):
        local = (point - complex(seen.x, seen.y)) * back
        outside = abs(local.real) > seen.length / 2 or abs(local.imag) > seen.height / 2
        unseen.append(
            outside and 0 < point.real < picture.width and 0 < point.imag < picture.height
        )
    return unseen


def _best(found: list[_Found], least_score: float) -> list[_Found]:
    """Returns the best of each set of lines that overlap."""
    found = sorted(
        (one for one in found if one.line.score >= least_score), key=lambda one: -one.merit
    )
    return [found[index] for index in without_overlaps([one.line for one in found], OVERLAP)]


def _second_crop(found: _Found) -> Crop:
    box, height = found.line.box, found.text_height
    before, after = (EXTENSION * height * unseen for unseen in found.unseen[:2])
    x, y = box[:2] + box.axes()[0] * (after - before) / 2
    length = max(0, box.length - height) + before + after
    return Crop.around(
        Rectangle(float(x), float(y), length, box.height - height, box.angle), height
    )
