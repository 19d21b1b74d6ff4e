"""Rotated rectangles, the shape of a text line. Angles are radians, clockwise on screen."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Quad
from detector.common.errors import TextualityError


class Rectangle(NamedTuple):
    x: float
    y: float
    length: float
    height: float
    angle: float

    @classmethod
    def of_quad(cls, quad: Quad) -> "Rectangle":
        """The rectangle that runs along the quad's first edge."""
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = quad.tolist()
        run = complex(x1 - x0 + x2 - x3, y1 - y0 + y2 - y3) / 2
        drop = complex(x3 - x0 + x2 - x1, y3 - y0 + y2 - y1) / 2
        length = max(abs(run), 1e-6)
        height = abs((drop * run.conjugate()).imag) / length
        angle = float(np.angle(run))
        return cls((x0 + x1 + x2 + x3) / 4, (y0 + y1 + y2 + y3) / 4, length, height, angle)

    def turned(self) -> "Rectangle":
        """The same area, running along its other side."""
        return Rectangle(self.x, self.y, self.height, self.length, self.angle + np.pi / 2)

    def axes(self) -> Array:
        """Unit vectors as rows: along the line, and from its top to its bottom."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]], np.float32)

    def quad(self) -> Quad:
        turn, centre = cmath.rect(0.5, self.angle), complex(self.x, self.y)
        first = turn * complex(self.length, self.height)
        second = turn * complex(-self.length, self.height)
        corners = [centre - first, centre - second, centre + first, centre + second]
        return np.array(corners, np.complex64).view(np.float32).reshape(4, 2)

    def local(self, points: Array) -> Array:
        """Points as (along, across) distances from the centre."""
        return np.asarray((points - np.array([self.x, self.y], np.float32)) @ self.axes().T)

    def contains(self, points: Array) -> Array:
        distances = np.abs(self.local(points))
        inside = (distances[..., 0] <= self.length / 2) & (distances[..., 1] <= self.height / 2)
        return np.asarray(inside)

    def padded(self, along: float, across: float) -> "Rectangle":
        return self._replace(length=self.length + 2 * along, height=self.height + 2 * across)

    def grown_over(self, other: "Rectangle") -> "Rectangle":
        """The smallest rectangle at this angle that holds both."""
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


def transform(points: Array, matrix: Array) -> Array:
    """Apply a 2 x 3 affine matrix."""
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2], np.float32)


def scale_of(matrix: Array) -> float:
    (a, b, _), (c, d, _) = matrix.tolist()
    return math.sqrt(abs(a * d - b * c))


def similarity(source: Array, target: Array, scale: float, angle: float = 0.0) -> Array:
    """The 2 x 3 matrix that takes `source` to `target`, scaling and turning about it."""
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([linear, target - linear @ source])


def without_overlaps(boxes: list[Rectangle], share: float) -> list[int]:
    """Each box in turn, unless it shares that much of itself or of one already kept."""
    quads = np.array([box.quad() for box in boxes]).reshape(-1, 4, 2)
    lows, highs = quads.min(axis=1), quads.max(axis=1)
    kept = np.zeros(len(boxes), bool)
    for index, box in enumerate(boxes):
        touching = kept & (lows < highs[index]).all(axis=1) & (highs > lows[index]).all(axis=1)
        kept[index] = all(
            shared_area(quads[index], quads[other]) < share * min(box.area, boxes[other].area)
            for other in np.flatnonzero(touching)
        )
    return [int(index) for index in np.flatnonzero(kept)]
