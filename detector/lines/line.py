"""A text line."""

import math
from typing import NamedTuple

from detector.common.arrays import Array
from detector.common.geometry import Rectangle


class Line(NamedTuple):
    box: Rectangle
    score: float
    outline: Array | None = None
    """Of a curved line, (2n, 2) pixels: n points along its top as `box` runs, then n back along
    its bottom. Point i lies opposite point 2n - 1 - i."""


def forwards(box: Rectangle) -> Rectangle:
    """The box running left to right or, within 15 degrees of vertical, downwards."""
    least = -math.radians(75)
    return box._replace(angle=(box.angle - least) % math.pi + least)
