"""What a segmenter sees in a crop: lines in the picture's pixels, each with its evidence."""

import cmath
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle, transform
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features.verifier import window_logits
from detector.lines.ballots import Ballots
from detector.lines.crops import Crop, merged
from detector.lines.line import Line, forwards, outline_of
from detector.lines.tracing import Traces

_CUT, _EXTENSION = 0.6, 5.0
"""A line that ends this many heights from its crop's edge is looked at that much further."""
_FITTING_HEIGHTS, _FINE_ZOOM = (12.0, 40.0), 1.5
"""A line that its crop shows lower or higher is looked at again, unless it is enlarged already."""
_PLAIN_SUPPORT, _PLAIN_LENGTH, _PLAIN_LOGIT = 0.93, 3.0, 6.0
"""A line this well supported and this many heights long is given a logit without the verifier."""
_LEAST_CERTAINTY, _CROSSWISE_DOUBT = 0.55, 0.4
Segment = Callable[[Picture, Array, int, int], Traces]


class Sighting(NamedTuple):
    line: Line
    text_height: float
    unseen: tuple[bool, bool, bool]
    """Whether the crop ends at the line's start, at its end, or suits it ill in another way."""
    evidence: Array
    """1, the core's certainty, the words' support, the log of its length in heights, the
    verifier's logit and, once two segmenters have looked, how far they agree."""
    preference: float
    """Multiplies its score against the sightings that it overlaps."""

    def preferred(self, factor: float) -> "Sighting":
        return self._replace(preference=self.preference * factor)

    def scored(self, weights: Array) -> "Sighting":
        """Returns the sighting with the probability that these weights give its evidence."""
        score = 1 / (1 + np.exp(-self.evidence @ weights))
        return self._replace(line=self.line._replace(score=float(score)))

    def crop(self) -> Crop:
        """Returns a crop round the line, reaching further where the last one cut it."""
        box, height = self.line.box, self.text_height
        before, after = (_EXTENSION * height * unseen for unseen in self.unseen[:2])
        middle = complex(box.x, box.y) + cmath.rect((after - before) / 2, box.angle)
        sides = max(0, box.length - height) + before + after, max(0, box.height - height)
        middles = Rectangle(middle.real, middle.imag, *sides, box.angle)
        return Crop.around(middles, height)


class Survey(NamedTuple):
    """One picture, and what judges the lines in it."""

    picture: Picture
    ballots: Ballots
    direction: float
    """The angle at which most of its text runs."""
    verifier: Network

    def plan(self, crops: list[Crop]) -> list[Crop]:
        """Returns fewer crops for the same text, finest first: one more decoding serves all."""
        crops = merged([crop.within(self.picture.width, self.picture.height) for crop in crops])
        return sorted(crops, key=lambda crop: -crop.zoom)

    def look(self, segment: Segment, crops: list[Crop]) -> list[Sighting]:
        """Returns the lines in the crops, not yet scored."""
        return [one for crop in crops for one in self._in_crop(segment, crop)]

    def _in_crop(self, segment: Segment, crop: Crop) -> Iterator[Sighting]:
        matrix, width, height = crop.canvas()
        boxes, certainties, curved, starts, spines = segment(self.picture, matrix, width, height)
        if not len(boxes):
            return
        back, zoom, counts = cv2.invertAffineTransform(matrix), crop.zoom, np.diff(starts)
        spines[:, :2], spines[:, 2] = transform(spines[:, :2], back), spines[:, 2] / zoom
        boxes[:, :2], boxes[:, 2:4] = transform(boxes[:, :2], back), boxes[:, 2:4] / zoom
        boxes[:, 4] += crop.angle
        heights = np.add.reduceat(spines[:, 2], starts[:-1]) / counts
        support = np.add.reduceat(self.ballots.support(spines) ** 4, starts[:-1]) / counts
        lengths, wanted = boxes[:, 2] / heights, certainties > _LEAST_CERTAINTY
        logits = np.full(len(boxes), _PLAIN_LOGIT)
        doubtful = wanted & ((support < _PLAIN_SUPPORT) | (lengths < _PLAIN_LENGTH))
        middles = spines[starts[:-1] + counts // 2, :2] + spines[starts[1:] - 1 - counts // 2, :2]
        places = middles[doubtful] / 2, heights[doubtful], boxes[doubtful, 4]
        logits[doubtful] = window_logits(self.verifier, self.picture, *places).clip(-6, 6)
        columns = certainties, support, np.log(lengths.clip(0.3, 6)), logits
        evidence = np.column_stack([np.ones(len(boxes)), *columns])
        seen = Rectangle(*crop.box[:2], width / zoom, height / zoom, crop.angle)
        for index in np.flatnonzero(wanted).tolist():
            box, text_height = forwards(Rectangle(*boxes[index].tolist())), float(heights[index])
            spine = spines[starts[index] : starts[index + 1]]
            line = Line(box, 0.0, outline_of(spine, box) if curved[index] else None)
            start, end, *sides = self._unseen(box, text_height, seen)
            low, high = _FITTING_HEIGHTS
            misfit = text_height * zoom > high or (text_height * zoom < low and zoom < _FINE_ZOOM)
            unseen = start, end, misfit or any(sides)
            # The like beginnings of a column's lines can pass for a line that runs down it.
            preference = 1 - _CROSSWISE_DOUBT * math.sin(box.angle - self.direction) ** 2
            preference /= 1 + any(unseen)
            yield Sighting(line, text_height, unseen, evidence[index], preference)

    def _unseen(self, box: Rectangle, text_height: float, seen: Rectangle) -> Iterator[bool]:
        """Yields whether the picture goes on, unseen, just past the box's start, end and sides."""
        centre, back = complex(box.x, box.y), cmath.rect(1, -seen.angle)
        along = cmath.rect(box.length / 2 + _CUT * text_height, box.angle)
        across = cmath.rect(box.height / 2, box.angle) * 1j
        for point in (centre - along, centre + along, centre - across, centre + across):
            local = (point - complex(seen.x, seen.y)) * back
            inside = 0 < point.real < self.picture.width and 0 < point.imag < self.picture.height
            beyond = abs(local.real) > seen.length / 2 or abs(local.imag) > seen.height / 2
            yield inside and beyond
