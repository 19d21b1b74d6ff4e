"""Whether two pictures show the same text, though from another distance or side.

Likeness words change with the size of the text. So a query is described at several zooms, and the
candidates that this finds are verified: SIFT features of their text must agree on one affine map.
"""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture
from detector.features.base import LocalFrames
from detector.features.front_ends import open_front_end
from detector.likeness import PALETTE_WORDS, appearance_of
from detector.vocabulary import Vocabulary
from detector.word_table import LIKENESS_VOCABULARY_FILE, VOCABULARY_FILE, WordTable

_ZOOMS, _ZOOMED_SIDE = 1.35 ** np.arange(-4, 5), 640
_NEIGHBOURS, _MOST_CELLS = 8, 400
_MAP_SIDE, _MOST_BLOCKS = 160, 4
_TEXT_HEIGHT, _MOST_PIXELS, _MOST_FEATURES = 18, 100_000, 500
"""A block of text is scaled to this height of line, or down to this many pixels."""
_RATIO, _TOLERANCE, _MOST_STRETCH, _LEAST_MATCHES = 0.9, 0.3, 3, 4


class Keypoints(NamedTuple):
    """RootSIFT features on a picture's text."""

    points: Array
    """float32 of shape (n, 2), in the picture's pixels."""
    heights: Array
    """Of the text at each, likewise."""
    descriptors: Array


class Probe(NamedTuple):
    """What is asked of the other pictures."""

    keypoints: Keypoints
    zooms: list[tuple[Array, Array]]
    """For each zoom, words as the index numbers them, and their soft counts."""


class TextMatcher:
    def __init__(self, folder: Path) -> None:
        self._folder, self._table = folder, WordTable.load(folder)
        self._front_end = open_front_end(self._table.features, folder)
        self._vocabulary = Vocabulary.load(folder / VOCABULARY_FILE)

    @functools.cached_property
    def _likeness(self) -> Vocabulary:
        return Vocabulary.load(self._folder / LIKENESS_VOCABULARY_FILE)

    def _text(self, picture: Picture) -> LocalFrames:
        frames, descriptors = self._front_end.extract(picture)
        priors = self._table.words["prior"][self._vocabulary.assign(descriptors)]
        return frames.take(priors >= self._table.line_prior)

    def probe(self, picture: Picture) -> Probe:
        text = self._text(picture)
        zooms = _ZOOMS if len(text.centres) and len(self._table.likeness_idf) else _ZOOMS[:0]
        words = [self._soft_words(_zoomed(picture, text, zoom)) for zoom in zooms]
        return Probe(_keypoints(picture, text), [own for own in words if len(own[0])])

    def inliers(self, probe: Keypoints, picture: Picture) -> int:
        """Returns at how many places the picture's text agrees with the probe's."""
        return _inliers(probe, _keypoints(picture, self._text(picture)))

    def _soft_words(self, picture: Picture) -> tuple[Array, Array]:
        _, descriptors = self._front_end.extract(picture)
        some = descriptors[:: len(descriptors) // _MOST_CELLS + 1]
        nearest = self._likeness.nearest(appearance_of(some), _NEIGHBOURS)
        shares = np.broadcast_to(np.arange(1, _NEIGHBOURS + 1) ** -0.5, nearest.shape)
        words, inverse = np.unique(nearest[nearest >= 0], return_inverse=True)
        first = self._table.textual_count + PALETTE_WORDS
        return words + first, np.bincount(inverse, shares[nearest >= 0])


@functools.lru_cache(maxsize=2)
def load_matcher(folder: str) -> TextMatcher:
    return TextMatcher(Path(folder))


def _zoomed(picture: Picture, text: LocalFrames, zoom: float) -> Picture:
    """Returns a picture of the same shape, zoomed about the middle of the text."""
    size = np.array([picture.width, picture.height])
    canvas = np.maximum(1, size * _ZOOMED_SIDE // size.max())
    scale = zoom * _ZOOMED_SIDE / size.max()
    shift = canvas / 2 - scale * np.median(text.centres, axis=0)
    matrix = np.column_stack([scale * np.eye(2), shift])
    return Picture.of_pixels(picture.view(matrix, *canvas.tolist()))


def _blocks(picture: Picture, text: LocalFrames) -> Iterator[LocalFrames]:
    """Yields the largest groups of features that lie within a line's height of each other."""
    scale = (_MAP_SIDE - 1) / max(picture.width, picture.height)
    places = (text.centres * scale).astype(int).clip(0, _MAP_SIDE - 1)
    canvas = np.zeros((_MAP_SIDE, _MAP_SIDE), np.uint8)
    for place, radius in zip(places.tolist(), (text.scales * scale).tolist(), strict=True):
        cv2.circle(canvas, place, round(radius) + 1, 1, cv2.FILLED)
    groups = cv2.connectedComponents(canvas)[1][places[:, 1], places[:, 0]]
    names, sizes = np.unique(groups, return_counts=True)
    for name in names[np.argsort(-sizes, kind="stable")[:_MOST_BLOCKS]]:
        yield text.take(groups == name)


def _keypoints(picture: Picture, text: LocalFrames) -> Keypoints:
    found = [Keypoints(np.zeros((0, 2)), np.zeros(0), np.zeros((0, 128)))]
    for block in _blocks(picture, text):
        reach, height = block.scales[:, None], float(np.median(block.scales))
        low = np.maximum((block.centres - reach).min(axis=0), 0)
        high = np.minimum((block.centres + reach).max(axis=0), (picture.width, picture.height))
        size = np.maximum(high - low, 1)
        scale = min(_TEXT_HEIGHT / height, (_MOST_PIXELS / size.prod()) ** 0.5)
        matrix = np.column_stack([np.eye(2), -low]) * scale
        pixels = picture.view(matrix, *np.ceil(size * scale).astype(int).tolist())
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
        points, sift = cv2.SIFT.create(_MOST_FEATURES).detectAndCompute(grey, None)
        if points:
            places = np.array([point.pt for point in points]) / scale + low
            root = np.sqrt(sift / np.maximum(sift.sum(axis=1, keepdims=True), 1))
            found.append(Keypoints(places, np.full(len(places), height), root))
    columns = zip(*found, strict=True)
    return Keypoints(*(np.concatenate(column, dtype=np.float32) for column in columns))


def _inliers(first: Keypoints, second: Keypoints) -> int:
    if min(len(first.points), len(second.points)) < _LEAST_MATCHES:
        return 0
    distances = 1 - first.descriptors @ second.descriptors.T
    nearest = distances.argmin(axis=1)
    best, next_best = np.partition(distances, 1, axis=1)[:, :2].T
    mutual = distances.argmin(axis=0)[nearest] == np.arange(len(nearest))
    if len(kept := np.flatnonzero(mutual & (best <= _RATIO**2 * next_best))) < _LEAST_MATCHES:
        return 0
    tolerance = _TOLERANCE * float(np.median(first.heights[kept]))
    matrix, agree = cv2.estimateAffine2D(
        second.points[nearest[kept]], first.points[kept], ransacReprojThreshold=tolerance
    )
    if matrix is None or not np.isfinite(matrix).all():
        return 0
    # A map that mirrors the text, or flattens it, is no change of viewpoint.
    wide, narrow = np.linalg.svd(matrix[:, :2], compute_uv=False)
    if np.linalg.det(matrix[:, :2]) <= 0 or wide > _MOST_STRETCH * narrow:
        return 0
    return len(np.unique(first.points[kept][agree.ravel() > 0] // tolerance, axis=0))
