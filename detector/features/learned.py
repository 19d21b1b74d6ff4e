"""The default front end: a small network describes every 8 px cell that may be text."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.arrays import Array
from detector.features import cells
from detector.features.base import Features, Frames
from detector.geometry import similarity
from detector.lexicon import NETWORK_FILE
from detector.reading.picture import Picture
from detector.runtime import Network

LEAST_AREA = 512 * 384
MAX_ENLARGEMENT = 2.0
SHORT_SIDE = 576
THOROUGH_SHORT_SIDE = 1080
LEVEL_STEP = 3
"""Each level of the pyramid is this much smaller than the last, and takes the larger text."""
LEVEL_HEIGHTS = (13.0, 48.0)
COARSE_DOUBT = 0.4
"""Taken from the logits of each coarser level, where a row of animals looks like a word."""
LEAST_LOGIT = -2.0
_TILE, _TILE_MARGIN = 1280, 64

SURE = 6.0
CLOSER_LOOKS = 4
WINDOW = (160, 64)
CLOSE_HEIGHT = 20.0
CLOSER_WEIGHT = 0.45
"""How far a closer look moves a place's logits towards its own."""
LOGIT_WEIGHT = 6.0
"""High, so that a word's cells are about equally sure and quantising costs the ranking little."""


class _Cells(NamedTuple):
    """Cells that may be text, each moved to the middle of its line, in the picture's pixels."""

    centres: Array
    heights: Array
    outputs: Array

    @property
    def logits(self) -> Array:
        return self.outputs[:, cells.LOGIT]

    def take(self, chosen: Array) -> "_Cells":
        return _Cells(*(column[chosen] for column in self))

    @classmethod
    def joined(cls, parts: list["_Cells"]) -> "_Cells":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


def first_scale(width: int, height: int) -> float:
    """Small images are enlarged, large ones shrunk by their short side so that long ones last."""
    enlarged = min(MAX_ENLARGEMENT, max(1.0, math.sqrt(LEAST_AREA / (width * height))))
    return min(enlarged, SHORT_SIDE / min(width, height))


def _fit(side: int, scale: float) -> tuple[float, int]:
    """A scale close to the given one, and the size of the network's input along this side."""
    blocks = side * scale / cells.COARSEST_STRIDE
    # Stretching a little is cheaper than padding.
    if blocks > 8:
        return scale * round(blocks) / blocks, round(blocks) * cells.COARSEST_STRIDE
    return scale, math.ceil(blocks) * cells.COARSEST_STRIDE


def _tiles(size: int) -> Iterator[tuple[int, int, slice]]:
    """Each tile's start and size in pixels, and the cells that it alone answers for."""
    for start in range(0, size, _TILE):
        first, last = max(0, start - _TILE_MARGIN), min(size, start + _TILE + _TILE_MARGIN)
        own = (start - first) // cells.STRIDE
        yield first, last - first, slice(own, own + _TILE // cells.STRIDE)


def _angles(outputs: Array) -> Array:
    cos, sin = outputs[:, cells.DOUBLE_ANGLE].T
    return np.asarray(np.arctan2(sin, cos) / 2)


class Learned:
    def __init__(self, model: Path) -> None:
        self._network = Network(model / NETWORK_FILE)

    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        scale, short = (
            first_scale(picture.width, picture.height),
            min(picture.width, picture.height),
        )
        found = self._level(picture, scale)
        finer = min(1.25, THOROUGH_SHORT_SIDE / short)
        if (
            thorough
            and finer > 1.2 * scale
            and (found.heights[found.logits > 0] * scale < 10).sum() > 5
        ):
            small = self._level(picture, finer)
            parts = [
                small.take(small.heights * scale < 17),
                found.take(found.heights * scale >= 14),
            ]
            found = _Cells.joined(parts)
        levels = [found.take(found.heights * scale < LEVEL_HEIGHTS[1])]
        for last in (False, True):
            scale /= LEVEL_STEP
            if short * scale < LEVEL_HEIGHTS[0]:
                break
            found = self._level(picture, scale)
            found.logits[:] -= COARSE_DOUBT * (1 + last)
            heights = found.heights * scale
            levels.append(
                found.take((heights >= LEVEL_HEIGHTS[0]) & (last | (heights < LEVEL_HEIGHTS[1])))
            )
        found = _Cells.joined(levels)
        self._look_closer(picture, found)
        return _features(found.take(found.logits > LEAST_LOGIT))

    def _level(self, picture: Picture, scale: float) -> _Cells:
        (scale_x, width), (scale_y, height) = (
            _fit(picture.width, scale),
            _fit(picture.height, scale),
        )
        found = []
        for top, tile_height, rows in _tiles(height):
            for left, tile_width, columns in _tiles(width):
                matrix = np.array([[scale_x, 0, -left], [0, scale_y, -top]])
                own = self._network(picture.view(matrix, tile_width, tile_height)[None])[
                    0, rows, columns
                ]
                r, c = np.nonzero(own[..., cells.LOGIT] > LEAST_LOGIT)
                outputs = own[r, c]
                heights = cells.UNIT_HEIGHT * np.exp(outputs[:, cells.LOG_HEIGHT])
                centres = cells.centres(r + rows.start, c + columns.start) + np.array(
                    [left, top], np.float32
                )
                centres += outputs[:, cells.OFFSET] * heights[:, None]
                centres /= np.array([scale_x, scale_y], np.float32)
                inside = (centres[:, 0] < picture.width) & (centres[:, 1] < picture.height)
                found.append(_Cells(centres, heights / scale, outputs).take(inside))
        return _Cells.joined(found)

    def _look_closer(self, picture: Picture, found: _Cells) -> None:
        """Where no text is sure, see the likeliest places again, upright and at the best size."""
        if not len(found.heights) or (found.logits > SURE).sum() >= 6:
            return
        open_logits, windows = found.logits.copy(), []
        groups: list[Array] = []
        while (
            len(groups) < CLOSER_LOOKS and open_logits[peak := open_logits.argmax()] > LEAST_LOGIT
        ):
            zoom = CLOSE_HEIGHT / found.heights[peak]
            turn = -float(_angles(found.outputs[peak, None])[0])
            matrix = similarity(found.centres[peak], np.array(WINDOW) / 2, zoom, turn)
            offsets = np.abs((found.centres - found.centres[peak]) @ matrix[:, :2].T)
            groups.append(
                (offsets < (0.45 * WINDOW[0], 0.7 * CLOSE_HEIGHT)).all(axis=1)
                & (open_logits > -np.inf)
            )
            open_logits[groups[-1]] = -np.inf
            windows.append(picture.view(matrix, *WINDOW, decode=False))
        if not groups:
            return
        middles = self._network(np.stack(windows))[:, 3:-3, 2:-2, cells.LOGIT]
        seconds = np.sort(middles.reshape(len(groups), -1))[:, -4:].mean(axis=1)
        for group, second in zip(groups, seconds, strict=True):
            found.logits[group] += CLOSER_WEIGHT * (second - found.logits[group].max())


def _features(found: _Cells) -> Features:
    frames = Frames(found.centres, np.column_stack([found.heights] * 2), _angles(found.outputs))
    appearance = found.outputs[:, cells.APPEARANCE]
    appearance = appearance / (np.linalg.norm(appearance, axis=1, keepdims=True) + 1e-6)
    confidence = LOGIT_WEIGHT * np.minimum(found.logits, SURE)
    return Features(frames, np.column_stack([appearance, confidence]))
