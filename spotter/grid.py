"""A page as the index keeps it: the visual words of every frame along its ridges."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.arrays import Array
from detector.reading.picture import Picture
from detector.vocabulary import Vocabulary, learn_centroids
from spotter import features, script

WORDS, DIMENSIONS = 4096, 40
WHITENING = 0.25
BREAK = WORDS
"""The word that ends a ridge. No path passes it."""
_MOST_PIXELS, _MOST_ENLARGEMENT, _FIRST_LOOK_PIXELS = 16e6, 3.0, 2e6
_STROKE_REACH = 15
_FILES = ("projection.npy", "coarse.npy", "centroids.npy", "scales.npy")
_SCALE_SPREAD = 1.3


class Codebook:
    """The visual words of one index. `centroids` lie in the space that `projection` leads to."""

    def __init__(self, projection: Array, coarse: Array, centroids: Array, scales: Array) -> None:
        self.scales = scales
        self.projection, self._coarse, self.centroids = projection, coarse, centroids
        self._vocabulary = Vocabulary.of_centroids(coarse, centroids)

    @classmethod
    def learn(cls, descriptors: Array, scales: list[float]) -> "Codebook":
        spreads, axes = np.linalg.eigh(descriptors.T @ descriptors / len(descriptors))
        # Partly whitened: what all strokes have in common should not decide a match.
        axes = axes[:, -DIMENSIONS:] * np.maximum(spreads[-DIMENSIONS:], 1e-4) ** -WHITENING
        projection = (
            axes * np.linalg.norm(descriptors) / np.linalg.norm(descriptors @ axes)
        ).astype(np.float32)
        size = min(WORDS - 128, len(descriptors) // 8 + 1)
        return cls(
            projection,
            *learn_centroids(descriptors @ projection, size, seed=0),
            np.array(typical_scales(scales)),
        )

    @classmethod
    def load(cls, folder: Path) -> "Codebook":
        return cls(*(np.load(folder / name) for name in _FILES))

    def save(self, folder: Path) -> list[Path]:
        for name, array in zip(
            _FILES, (self.projection, self._coarse, self.centroids, self.scales), strict=True
        ):
            np.save(folder / name, array)
        return [folder / name for name in _FILES]

    def assign(self, descriptors: Array) -> Array:
        flat = descriptors.reshape(-1, descriptors.shape[-1]) @ self.projection
        return self._vocabulary.assign(flat).reshape(descriptors.shape[:-1]).astype(np.uint16)

    def padded(self) -> Array:
        """The centroids, with zeros up to the break, so that any stored word has one."""
        return np.pad(self.centroids, ((0, BREAK + 1 - len(self.centroids)), (0, 0)))

    def descriptors(self) -> Array:
        """Each word as a descriptor, which means the same in every index."""
        return np.asarray(self.padded() @ np.linalg.pinv(self.projection))


class Grid(NamedTuple):
    scale: float
    """From the page's pixels to those in which its script has the common size."""
    places: Array
    words: Array

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        for array in (np.array(self.scale), np.rint(self.places).astype(np.int32), self.words):
            np.save(buffer, array)
        return buffer.getvalue()

    @classmethod
    def of_bytes(cls, data: bytes) -> "Grid":
        buffer = io.BytesIO(data)
        return cls(float(np.load(buffer)), np.load(buffer), np.load(buffer))


def ink_at(picture: Picture, scale: float, box: tuple[float, ...] | None = None) -> Array:
    left, top, right, bottom = box or (0, 0, picture.width, picture.height)
    width, height = (max(1, round(side * scale)) for side in (right - left, bottom - top))
    pixels = picture.view(np.array([[1, 0, -left], [0, 1, -top]]) * scale, width, height)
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


def typical_scales(scales: list[float]) -> list[float]:
    """The median of each group of like scans."""
    left, typical = np.sort(scales), []
    while len(left):
        count = np.searchsorted(left, left[0] * _SCALE_SPREAD, side="right")
        typical.append(float(np.median(left[:count])))
        left = left[count:]
    return typical


def page_frames(
    picture: Picture, typical: Iterable[float] = ()
) -> tuple[float, list[features.Frames]]:
    if (scale := script_scale(picture)) is None:
        return 1.0, []
    # Like scans differ more by the error of this measure than by their script.
    scale = next(
        (float(s) for s in typical if abs(np.log(s / scale)) < 0.6 * np.log(_SCALE_SPREAD)), scale
    )
    ink = ink_at(picture, scale)
    spans = (
        (ridge, ridge[0][0] - features.LEAD, ridge[0][-1] + features.LEAD)
        for ridge in script.ridges(ink)
    )
    return scale, [features.along(ink, *span) for span in spans]


def page_grid(picture: Picture, codebook: Codebook) -> Grid:
    scale, ridges = page_frames(picture, codebook.scales)
    if not ridges:
        return Grid(scale, np.zeros((0, 2)), np.zeros((0, len(features.ROWS)), np.uint16))
    places, descriptors = (np.concatenate(column) for column in zip(*ridges, strict=True))
    words = codebook.assign(descriptors)
    words[np.cumsum([len(ridge.places) for ridge in ridges]) - 1] = BREAK
    return Grid(scale, places, words)
