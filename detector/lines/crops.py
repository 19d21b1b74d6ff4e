"""Where the segmenter looks: few, small, upright crops round the blocks of words."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import BoxGrid, Rectangle, similarity
from detector.features.cells import COARSEST_STRIDE as BLOCK

TEXT_HEIGHT = 19.0
"""How many pixels high a crop shows its smallest text."""
TALLEST = 34.0
"""And its largest, at most."""
MARGINS = (2.5, 1.4)
"""Along and across a block, in the heights of its text."""
MAX_ZOOM = 2.0
MAX_TURN = math.radians(15)
"""The network follows lines that are this far from level, so they can share a crop."""
SNAP = math.radians(4)
"""A line this near an axis is cropped along that axis."""
MERGE_WASTE = 1.15
"""The most that one crop may cost, against the two that it replaces."""
RIM = 12
_CALL_COST = 6000
"""Pixels' worth of time that a call costs by itself."""
_MERGE_REACH = 24
"""Crops that are further apart, in their own pixels, stay apart."""


class Crop(NamedTuple):
    angle: float
    low: complex
    high: complex
    """Opposite corners, in the picture's pixels turned back by `angle`."""
    shortest: float
    tallest: float
    tolerance: float = 1.0
    """Its network takes text this many times `TALLEST`."""

    @classmethod
    def around(cls, middles: Rectangle, text_height: float) -> "Crop":
        """Returns a crop for text of this height, whose middles lie in the box."""
        square = round(middles.angle / (math.pi / 2)) * math.pi / 2
        angle = square if abs(middles.angle - square) < SNAP else middles.angle
        box = middles.padded(MARGINS[0] * text_height, MARGINS[1] * text_height)
        cos = abs(math.cos(box.angle - angle))
        sin = abs(math.sin(box.angle - angle))
        reach = (
            complex(box.length * cos + box.height * sin, box.length * sin + box.height * cos) / 2
        )
        middle = complex(box.x, box.y) * complex(math.cos(angle), -math.sin(angle))
        return cls(angle, middle - reach, middle + reach, text_height, text_height)

    @property
    def zoom(self) -> float:
        return min(MAX_ZOOM, TEXT_HEIGHT / self.shortest)

    @property
    def cost(self) -> float:
        size = (self.high - self.low) * self.zoom
        return size.real * size.imag + _CALL_COST

    @property
    def box(self) -> Rectangle:
        middle = (self.low + self.high) / 2 * complex(math.cos(self.angle), math.sin(self.angle))
        size = self.high - self.low
        return Rectangle(middle.real, middle.imag, size.real, size.imag, self.angle)

    def enlarged(self, factor: float) -> "Crop":
        """Returns the same area, with its text shown this much larger."""
        return self._replace(shortest=self.shortest / factor, tolerance=factor**2)

    def joined(self, other: "Crop") -> "Crop":
        """`other` must have been made at this crop's angle."""
        low = complex(min(self.low.real, other.low.real), min(self.low.imag, other.low.imag))
        high = complex(max(self.high.real, other.high.real), max(self.high.imag, other.high.imag))
        shortest = min(self.shortest, other.shortest)
        tallest = max(self.tallest, other.tallest)
        return self._replace(low=low, high=high, shortest=shortest, tallest=tallest)

    def turned(self, angle: float) -> "Crop":
        if angle == self.angle:
            return self
        corners = (self.box.quad() @ (1, 1j)) * complex(math.cos(angle), -math.sin(angle))
        low, high = (complex(pick(corners.real), pick(corners.imag)) for pick in (min, max))
        return self._replace(angle=angle, low=low, high=high)

    def within(self, width: int, height: int) -> "Crop":
        """Cut to the picture, but for a rim that lets a line at its edge end in the crop."""
        whole = Crop(0, 0j, complex(width, height), 1, 1).turned(self.angle)
        rim = RIM / self.zoom * (1 + 1j)
        first, last = whole.low - rim, whole.high + rim
        low = complex(max(self.low.real, first.real), max(self.low.imag, first.imag))
        high = complex(min(self.high.real, last.real), min(self.high.imag, last.imag))
        return self._replace(low=low, high=high)

    def canvas(self) -> tuple[Array, int, int]:
        """Returns the matrix from the picture to the crop's pixels, and their width and height."""
        box = self.box
        width, height = (
            max(1, math.ceil(side * self.zoom / BLOCK - 0.25)) * BLOCK
            for side in (box.length, box.height)
        )
        middle = np.array([width, height]) / 2
        return similarity(np.array(box[:2]), middle, self.zoom, -self.angle), width, height


def merged(crops: list[Crop]) -> list[Crop]:
    """Returns the crops, two made one where that costs little more and suits the text of both."""
    grid, numbers = BoxGrid([crop.box for crop in crops], 1), itertools.count()
    done: dict[int, Crop] = {}
    for crop in crops:
        while match := _partner(crop, done, grid):
            number, crop = match
            del done[number]
            grid.remove(number)
        done[number := next(numbers)] = crop
        grid.add(number, crop.box)
    return list(done.values())


def _partner(crop: Crop, others: dict[int, Crop], grid: BoxGrid) -> tuple[int, Crop] | None:
    """Returns the number of a crop to merge with, and the two as one."""
    for number in grid.near(crop.box.padded(*[_MERGE_REACH / crop.zoom] * 2)):
        other = others[number]
        first, second = (other, crop) if other.cost >= crop.cost else (crop, other)
        if abs(math.sin(first.angle - second.angle)) > math.sin(MAX_TURN):
            continue
        both = first.joined(second.turned(first.angle))
        cheap = both.cost <= MERGE_WASTE * (crop.cost + other.cost)
        if cheap and both.tallest * both.zoom <= TALLEST * both.tolerance:
            return number, both
    return None
