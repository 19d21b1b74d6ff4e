"""A text line."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import BoxGrid, Rectangle, ribbon_quads, shared_area

_OVERHANG, _HALF_HEIGHT = 0.75, 0.56


class Line(NamedTuple):
    box: Rectangle
    score: float
    outline: Array | None = None
    """Of a curved line, (2n, 2) pixels: n points along its top as `box` runs, then n back along
    its bottom. Point i lies opposite point 2n - 1 - i."""

    @property
    def text_height(self) -> float:
        if self.outline is None:
            return self.box.height
        return float(np.linalg.norm(self.outline - self.outline[::-1], axis=1).mean())

    @property
    def area(self) -> float:
        return self.box.area if self.outline is None else float(cv2.contourArea(self.outline))

    def shared_area(self, other: "Line") -> float:
        """Returns the area under both lines. An arc shares none with the text that it encloses."""
        reach = (sum(self.box[2:4]) + sum(other.box[2:4])) / 2
        if math.dist(self.box[:2], other.box[:2]) > reach:
            return 0.0
        return sum(shared_area(one, two) for one in self._quads() for two in other._quads())

    def _quads(self) -> Array:
        return self.box.quad()[None] if self.outline is None else ribbon_quads(self.outline)


def forwards(box: Rectangle) -> Rectangle:
    """Returns the box running left to right or, within 15 degrees of vertical, downwards."""
    least = -math.radians(75)
    return box._replace(angle=(box.angle - least) % math.pi + least)


def outline_of(spine: Array, box: Rectangle) -> Array:
    """Returns a `Line.outline` round two or more rows of x, y and height, running as `box` does."""
    middles, heights = spine[:, :2] @ (1, 1j), spine[:, 2]
    if ((middles[-1] - middles[0]) * np.exp(-1j * box.angle)).real < 0:
        middles, heights = middles[::-1], heights[::-1]
    # The spine's points are the middles of stretches, so the ink goes on past its ends.
    first, last = (
        middles[i] + _OVERHANG * (middles[i] - middles[j]) for i, j in ((0, 1), (-1, -2))
    )
    middles, heights = np.r_[first, middles, last], np.pad(heights, 1, "edge")
    down = 1j * np.exp(1j * np.angle(np.gradient(middles))) * heights * _HALF_HEIGHT
    points = np.r_[middles - down, (middles + down)[::-1]]
    return np.column_stack([points.real, points.imag]).astype(np.float32)


def without_overlaps(lines: list[Line], share: float) -> list[int]:
    """Returns each line's number in turn, unless the kept ones cover that share of it together,
    or it covers that share of one of them."""
    grid, kept = BoxGrid([line.box for line in lines]), []
    for index, line in enumerate(lines):
        others = [lines[other] for other in grid.near(line.box)]
        shared = [line.shared_area(other) for other in others]
        covering = (area >= share * other.area for area, other in zip(shared, others, strict=True))
        if sum(shared) < share * line.area and not any(covering):
            grid.add(index, line.box)
            kept.append(index)
    return kept
