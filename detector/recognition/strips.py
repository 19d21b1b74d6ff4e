"""A line's pixels as a level strip, and the way back from the strip to the picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.geometry import Rectangle, similarity, transform, upright_quad
from detector.decoding.picture import Picture

CELL = 4
"""The small recogniser takes squares of this many pixels, and answers for each column of them."""
ROOMY = 3.0
"""Columns to each symbol at which it reads best. With far fewer, it leaves symbols out."""
_WIDEST = 8000


class Band(NamedTuple):
    """The top and bottom of a line: (n, 2) picture pixels each, opposite in pairs, as it runs."""

    top: Array
    bottom: Array

    @classmethod
    def of_outline(cls, outline: Array) -> "Band":
        half = len(outline) // 2
        return cls(outline[:half], outline[half:][::-1])

    @property
    def distances(self) -> Array:
        """Pixels along the middle of the band, up to each pair of points."""
        steps = np.diff(self.top + self.bottom, axis=0) / 2
        return np.append(0, np.hypot(*steps.T).cumsum())

    @property
    def length(self) -> float:
        return max(1e-3, float(self.distances[-1]))

    @property
    def height(self) -> float:
        return max(1.0, float(np.hypot(*(self.bottom - self.top).T).mean()))

    def reversed(self) -> "Band":
        """Returns the same area, running the other way."""
        return Band(self.bottom[::-1], self.top[::-1])

    def padded(self, along: float, across: float) -> "Band":
        """Returns the band with a margin on each side, given in its heights."""
        down = (self.bottom - self.top) * across
        top, bottom = self.top - down, self.bottom + down
        for end, inner in ((0, 1), (-1, -2)):
            out = self.top[end] + self.bottom[end] - self.top[inner] - self.bottom[inner]
            out = out * along * self.height / max(float(np.hypot(*out)), 1e-6)
            top[end] += out
            bottom[end] += out
        return Band(top, bottom)

    def unpadded(self, shares: Array, along: float) -> Array:
        """Returns shares of the length with that margin at each end as shares of the band's own."""
        margin = along * self.height / self.length
        return (shares * (1 + 2 * margin) - margin).clip(0, 1)

    def between(self, low: float, high: float) -> "Band":
        """Returns the part between two shares of the length."""
        return self.at(np.linspace(low, high, len(self.top)))

    def at(self, shares: Array) -> "Band":
        """Returns the top and bottom at these shares of the band's length."""
        distances = self.distances
        top, bottom = (
            np.column_stack([np.interp(shares * distances[-1], distances, axis) for axis in side.T])
            for side in self
        )
        return Band(top, bottom)

    def strip(
        self, picture: Picture, height: int, stretch: float = 1.0, *, decode: bool = True
    ) -> Pixels:
        """Returns the band straightened, `height` pixels high and a multiple of 8 wide."""
        zoom = height / self.height
        width = min(_WIDEST, max(16, round(self.length * zoom * stretch / 8) * 8))
        corners = np.array([self.top[0], self.top[-1], self.bottom[0]], np.float32)
        skew = self.bottom[-1] - self.bottom[0] - self.top[-1] + self.top[0]
        if len(self.top) == 2 and np.abs(skew).max() * zoom < 0.5:
            target = np.array([[0, 0], [width, 0], [0, height]], np.float32)
            matrix: Array = cv2.getAffineTransform(corners, target)
            return _view(picture, matrix, width, height, decode)
        points = np.vstack(self)
        low, size = points.min(axis=0), np.ptp(points, axis=0)
        zoom = min(zoom, _WIDEST / 4 / max(1.0, float(size.max())))
        matrix = similarity(low, np.ones(2), zoom)
        across, deep = (math.ceil(side * zoom) + 2 for side in size)
        around = _view(picture, matrix, across, deep, decode)
        columns = self.at((np.arange(width) + 0.5) / width)
        top, bottom = (transform(side, matrix) - np.float32(0.5) for side in columns)
        down = (np.arange(height, dtype=np.float32)[:, None, None] + 0.5) / height
        grid = top + down * (bottom - top)
        x, y = cv2.split(grid)
        return cv2.remap(around, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _view(picture: Picture, matrix: Array, width: int, height: int, decode: bool) -> Pixels:
    """Returns a view in which all beyond the picture is plain ground, not its smeared edge."""
    pixels = picture.view(matrix, width, height, decode=decode)
    corners = transform(upright_quad(0, 0, width, height), cv2.invertAffineTransform(matrix))
    if corners.min() >= 0 and (corners <= (picture.width, picture.height)).all():
        return pixels
    whole = np.rint(transform(upright_quad(0, 0, picture.width, picture.height), matrix) - 0.5)
    inside = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), whole.astype(np.int32), (1,))
    pixels[inside == 0] = np.median(pixels[::3, ::3].reshape(-1, 3), axis=0)
    return pixels


def band_of(box: Rectangle, outline: Array | None = None) -> Band:
    return Band.of_outline(box.quad() if outline is None else outline)


def standardised(grey: Array) -> Array:
    """Returns a strip with ink brighter than its ground, a mean of 128 and a fixed contrast."""
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
    rim = (cv2.mean(grey[:2])[0] + cv2.mean(grey[-2:])[0]) / 2
    gain = math.copysign(48 / (spread + 2), mean - rim)
    return cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean)


def cells(ribbon: Array) -> Array:
    """Returns a (height, width) ribbon as the network's input, (1, rows, columns, CELL * CELL)."""
    squares = ribbon.reshape(len(ribbon) // CELL, CELL, -1, CELL).transpose(0, 2, 1, 3)
    return squares.reshape(1, len(squares), -1, CELL * CELL)
