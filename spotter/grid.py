"""A page as the index keeps it: the word and descriptor of every frame along its ridges."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from spotter import features, script
from spotter.codebook import BREAK, Codebook

UNIT = np.float32(127)
"""The length of a stored descriptor."""
_MOST_PIXELS, _MOST_ENLARGEMENT, _FIRST_LOOK_PIXELS = 16e6, 3.0, 2e6
_STROKE_REACH = 15
_SCALE_SPREAD = 1.3


class Grid(NamedTuple):
    scale: float
    """From the page's pixels to those in which its script has the common size."""
    stretch: float
    """Their width is multiplied by this too."""
    places: Array
    words: Array
    descriptors: Array

    @property
    def zoom(self) -> Array:
        return np.array([self.scale * self.stretch, self.scale])

    def frames(self, span: slice) -> tuple[Array, Array, Array]:
        return self.places[span], self.words[span], self.descriptors[span]

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        for array in self:
            np.save(buffer, np.asarray(array))
        return buffer.getvalue()

    @classmethod
    def of_bytes(cls, data: bytes) -> "Grid":
        buffer = io.BytesIO(data)
        scale, stretch, *frames = (np.load(buffer) for _ in cls._fields)
        return cls(float(scale), float(stretch), *frames)


def ink_at(
    picture: Picture, scale: float, stretch: float = 1, box: tuple[float, ...] | None = None
) -> Array:
    left, top, right, bottom = box or (0, 0, picture.width, picture.height)
    matrix = np.array([[stretch, 0, -left * stretch], [0, 1, -top]]) * scale
    width, height = (max(1, round(side)) for side in matrix @ (right, bottom, 1))
    pixels = picture.view(matrix, width, height)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return script.ink_of(grey, _STROKE_REACH)


def script_scale(picture: Picture) -> float | None:
    """Measured again at the scale that it gives, so that resolution has no say. None if blank."""
    area = picture.width * picture.height
    scale = min(1.0, (_FIRST_LOOK_PIXELS / area) ** 0.5)
    largest = min(_MOST_ENLARGEMENT, (_MOST_PIXELS / area) ** 0.5)
    for _ in range(3):
        if (height := script.core_height(ink_at(picture, scale))) is None:
            return None
        scale = min(largest, scale * script.CORE / height)
    return scale


def typical_scales(scales: Sequence[float]) -> list[float]:
    """The median of each group of like scans."""
    left, typical = np.sort(scales), []
    while len(left):
        count = np.searchsorted(left, left[0] * _SCALE_SPREAD, side="right")
        typical.append(float(np.median(left[:count])))
        left = left[count:]
    return typical


def page_frames(network: Network, ink: Array) -> list[features.Frames]:
    return [
        features.along(network, ink, (xs, ys), xs[0] - features.LEAD, xs[-1] + features.LEAD)
        for xs, ys in script.ridges(ink)
    ]


def page_grid(picture: Picture, codebook: Codebook) -> Grid:
    ridges = []
    if scale := script_scale(picture):
        # Like scans differ more by the error of this measure than by their script.
        like = np.abs(np.log(codebook.scales / scale)) < 0.6 * np.log(_SCALE_SPREAD)
        scale = float(next(iter(codebook.scales[like]), scale))
        ridges = page_frames(codebook.network, ink_at(picture, scale, codebook.stretch))
    places, descriptors = features.joined(ridges)
    words = codebook.assign(descriptors)
    words[np.cumsum([len(ridge.places) for ridge in ridges], dtype=int) - 1] = BREAK
    stored = np.rint(descriptors * UNIT).astype(np.int8)
    return Grid(scale or 1, codebook.stretch, np.rint(places).astype(np.int32), words, stored)
