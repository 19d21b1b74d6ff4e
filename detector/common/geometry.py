"""Rotated rectangles, the shape of a text line. Angles are radians, clockwise on screen."""

import cmath
import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Quad
from detector.common.errors import TextualityError

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom."""


class Rectangle(NamedTuple):
    """Its centre, its sides along and across its direction, and that direction."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    @classmethod
    def of_quad(cls, quad: Quad) -> "Rectangle":
        """Returns the rectangle that runs along the quad's first edge."""
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = quad.tolist()
        run = complex(x1 - x0 + x2 - x3, y1 - y0 + y2 - y3) / 2
        drop = complex(x3 - x0 + x2 - x1, y3 - y0 + y2 - y1) / 2
        length = max(abs(run), 1e-6)
        height = abs((drop * run.conjugate()).imag) / length
        angle = float(np.angle(run))
        return cls((x0 + x1 + x2 + x3) / 4, (y0 + y1 + y2 + y3) / 4, length, height, angle)

    def turned(self) -> "Rectangle":
        """Returns the same area, running along its other side."""
        return Rectangle(self.x, self.y, self.height, self.length, self.angle + np.pi / 2)

    def axes(self) -> Array:
        """Returns unit vectors as rows: along the line, and from its top to its bottom."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]], np.float32)

    def quad(self) -> Quad:
        turn, centre = cmath.rect(0.5, self.angle), complex(self.x, self.y)
        first = turn * complex(self.length, self.height)
        second = turn * complex(-self.length, self.height)
        corners = [centre - first, centre - second, centre + first, centre + second]
        return np.array(corners, np.complex64).view(np.float32).reshape(4, 2)

    def bounds(self) -> Bounds:
        cos, sin = abs(math.cos(self.angle)) / 2, abs(math.sin(self.angle)) / 2
        dx, dy = self.length * cos + self.height * sin, self.length * sin + self.height * cos
        return self.x - dx, self.y - dy, self.x + dx, self.y + dy

    def shared_area(self, other: "Rectangle") -> float:
        return shared_area(self.quad(), other.quad())

    def local(self, points: Array) -> Array:
        """Returns points as (along, across) distances from the centre."""
        return np.asarray((points - np.array([self.x, self.y], np.float32)) @ self.axes().T)

    def contains(self, points: Array) -> Array:
        distances = np.abs(self.local(points))
        inside = (distances[..., 0] <= self.length / 2) & (distances[..., 1] <= self.height / 2)
        return np.asarray(inside)

    def padded(self, along: float, across: float) -> "Rectangle":
        return self._replace(length=self.length + 2 * along, height=self.height + 2 * across)

    def grown_over(self, other: "Rectangle") -> "Rectangle":
        """Returns the smallest rectangle at this angle that holds both."""
        corners = self.local(np.vstack([self.quad(), other.quad()]))
        low, high = corners.min(axis=0), corners.max(axis=0)
        x, y = (self[:2] + (low + high) / 2 @ self.axes()).tolist()
        length, height = (high - low).tolist()
        return Rectangle(x, y, length, height, self.angle)

    @property
    def area(self) -> float:
        return self.length * self.height


def upright_quad(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def check_box(box: tuple[int, int, int, int], width: int, height: int) -> None:
    if not (0 <= box[0] < box[2] <= width and 0 <= box[1] < box[3] <= height):
        raise TextualityError(f"The box must be x1,y1,x2,y2 within {width} x {height} pixels.")


def shared_area(first: Quad, second: Quad) -> float:
    area, _ = cv2.intersectConvexConvex(first.astype(np.float32), second.astype(np.float32))
    return max(0.0, float(area))


def ribbon_quads(outline: Array) -> Array:
    """Returns the (n - 1, 4, 2) quads between n points along a top, then n back along a bottom."""
    half = len(outline) // 2
    top, bottom = outline[:half], outline[: half - 1 : -1]
    return np.stack([top[:-1], top[1:], bottom[1:], bottom[:-1]], axis=1)


def transform(points: Array, matrix: Array) -> Array:
    """Returns points (..., 2) moved by a 2 x 3 affine matrix."""
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2], np.float32)


def scale_of(matrix: Array) -> float:
    (a, b, _), (c, d, _) = matrix.tolist()
    return math.sqrt(abs(a * d - b * c))


def similarity(source: Array, target: Array, scale: float, angle: float = 0.0) -> Array:
    """Returns the 2 x 3 matrix that takes `source` to `target`, scaling and turning about it."""
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([linear, target - linear @ source])


def covered_cells(lows: Array, highs: Array, size: Array) -> Array:
    """Returns a (rows, columns) mask of the cells under any box. All three are integer x and y."""
    # Corner marks, summed along both axes, fill every box in one pass.
    columns, rows = size + 1
    corners = [y[:, 1] * columns + x[:, 0] for y in (lows, highs) for x in (lows, highs)]
    signs = np.repeat([1, -1, -1, 1], len(lows))
    marks = np.bincount(np.concatenate(corners), signs, rows * columns).reshape(rows, columns)
    return np.asarray(marks.cumsum(0).cumsum(1)[:-1, :-1] > 0)


class BoxGrid:
    """Finds the boxes near a box, at a cost that does not grow with their number."""

    _MOST_SQUARES = 64

    def __init__(self, boxes: Sequence[Rectangle], heights: float = 6) -> None:
        """`boxes` are only a sample: a square of the grid is as wide as that many `heights`."""
        self._side = heights * max(1, statistics.median([box.height for box in boxes] or [1]))
        self._members: dict[tuple[int, int], set[int]] = defaultdict(set)
        self._bounds: dict[int, Bounds] = {}
        self._large: set[int] = set()

    def add(self, number: int, box: Rectangle) -> None:
        self._bounds[number] = bounds = box.bounds()
        if (squares := self._squares(bounds)) is None:
            self._large.add(number)
        for square in squares or ():
            self._members[square].add(number)

    def remove(self, number: int) -> None:
        self._large.discard(number)
        for square in self._squares(self._bounds.pop(number)) or ():
            self._members[square].remove(number)

    def near(self, box: Rectangle) -> list[int]:
        """Returns, in order, the numbers of the boxes whose upright bounds meet those of `box`."""
        left, top, right, bottom = bounds = box.bounds()
        squares = self._squares(bounds)
        numbers = set(self._bounds if squares is None else self._large)
        numbers.update(*(self._members.get(square, ()) for square in squares or ()))
        others = ((number, self._bounds[number]) for number in sorted(numbers))
        return [
            n for n, b in others if b[0] < right and b[2] > left and b[1] < bottom and b[3] > top
        ]

    def _squares(self, bounds: Bounds) -> list[tuple[int, int]] | None:
        """Returns the squares under `bounds`, or None if there are too many to list."""
        left, top, right, bottom = (int(edge // self._side) for edge in bounds)
        if (right - left + 1) * (bottom - top + 1) > self._MOST_SQUARES:
            return None
        return list(itertools.product(range(left, right + 1), range(top, bottom + 1)))
