"""The default front end: a small network describes every 8 px cell that may be text."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from detector.arrays import Array
from detector.features import cells
from detector.features.base import Features, Frames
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
LEAST_LOGIT = -2.0
_TILE, _TILE_MARGIN = 1280, 64

UNSURE = (-2.0, 3.0)
CLOSER_LOOKS = 3
WINDOW = (128, 96)
CLOSE_HEIGHT = 20.0
LOGIT_WEIGHT = 0.5
SURE = 4.0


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


class Learned:
    def __init__(self, model: Path) -> None:
        self._network = Network(model / NETWORK_FILE)

    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        scale = first_scale(picture.width, picture.height)
        found = self._level(picture, scale)
        heights = found[:, cells.LOG_HEIGHT]
        if thorough and (heights[found[:, cells.LOGIT] > 0] * scale < 10).sum() >= 6:
            finer = min(1.25, THOROUGH_SHORT_SIDE / min(picture.width, picture.height))
            if finer > 1.2 * scale:
                small = self._level(picture, finer)
                small = small[small[:, cells.LOG_HEIGHT] * scale < 17]
                found = np.concatenate([small, found[heights * scale >= 14]])
        else:
            self._look_closer(picture, found, scale)
        levels = [found[found[:, cells.LOG_HEIGHT] * scale < LEVEL_HEIGHTS[1]]]
        for last in (False, True):
            scale /= LEVEL_STEP
            if min(picture.width, picture.height) * scale < LEVEL_HEIGHTS[0]:
                break
            found = self._level(picture, scale)
            heights = found[:, cells.LOG_HEIGHT] * scale
            levels.append(found[(heights >= LEVEL_HEIGHTS[0]) & (last | (heights < LEVEL_HEIGHTS[1]))])
        return _features(np.concatenate(levels))

    def _level(self, picture: Picture, scale: float) -> Array:
        (scale_x, width), (scale_y, height) = _fit(picture.width, scale), _fit(picture.height, scale)
        found = []
        for top, tile_height, rows in _tiles(height):
            for left, tile_width, columns in _tiles(width):
                matrix = np.array([[scale_x, 0, -left], [0, scale_y, -top]])
                output = self._network(picture.view(matrix, tile_width, tile_height)[None])[0]
                own = output[:, rows, columns]
                r, c = np.nonzero(own[cells.LOGIT] > LEAST_LOGIT)
                values = own[:, r, c].T
                heights = cells.UNIT_HEIGHT * np.exp(values[:, cells.LOG_HEIGHT])
                centres = cells.centres(r + rows.start, c + columns.start) + (left, top)
                centres += values[:, cells.OFFSET] * heights[:, None]
                values[:, cells.OFFSET] = centres / (scale_x, scale_y)
                values[:, cells.LOG_HEIGHT] = heights / scale
                found.append(values[(values[:, cells.OFFSET] < (picture.width, picture.height)).all(1)])
        return np.concatenate(found)

    def _look_closer(self, picture: Picture, found: Array, scale: float) -> None:
        pass


def _features(found: Array) -> Features:
    cos, sin = found[:, cells.DOUBLE_ANGLE].T
    heights = found[:, cells.LOG_HEIGHT]
    frames = Frames(found[:, cells.OFFSET], np.column_stack([heights] * 2), np.arctan2(sin, cos) / 2)
    appearance = found[:, cells.APPEARANCE]
    appearance = appearance / (np.linalg.norm(appearance, axis=1, keepdims=True) + 1e-6)
    confidence = LOGIT_WEIGHT * np.minimum(found[:, cells.LOGIT], SURE)
    return Features(frames, np.column_stack([appearance, confidence]))
