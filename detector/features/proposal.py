"""The proposal network: a small network describes every 8 px cell, at three scales."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features import cells

LEAST_AREA = 512 * 384
MAX_ENLARGEMENT = 2.0
SHORT_SIDE = 640
THOROUGH_SHORT_SIDE = 1080
LEVEL_STEP = 3
"""Each level of the pyramid is this much smaller than the last, and takes the larger text."""
LEVEL_HEIGHTS = (13.0, 48.0)
COARSE_DOUBT = 0.4
"""Taken from the logits of each coarser level, where a row of animals looks like a word."""
_TILE, _TILE_MARGIN = 1280, 64


class Cells(NamedTuple):
    """Cells that may be text, each moved to the middle of its line, in the picture's pixels."""

    centres: Array
    heights: Array
    outputs: Array

    @property
    def logits(self) -> Array:
        return self.outputs[:, cells.LOGIT]

    @property
    def angles(self) -> Array:
        cos, sin = self.outputs[:, cells.DOUBLE_ANGLE].T
        return np.asarray(np.arctan2(sin, cos) / 2)

    def take(self, chosen: Array) -> "Cells":
        return Cells(*(column[chosen] for column in self))

    @classmethod
    def joined(cls, parts: list["Cells"]) -> "Cells":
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
        first = max(0, start - _TILE_MARGIN)
        last = min(size, start + _TILE + _TILE_MARGIN)
        own = (start - first) // cells.STRIDE
        yield first, last - first, slice(own, own + _TILE // cells.STRIDE)


class ProposalNetwork:
    def __init__(self, network: Path, least_logit: float) -> None:
        self._network, self._least_logit = Network(network), least_logit

    def __call__(self, picture: Picture, *, thorough: bool = False) -> Cells:
        scale = first_scale(picture.width, picture.height)
        short = min(picture.width, picture.height)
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
            found = Cells.joined(parts)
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
        return Cells.joined(levels)

    def _level(self, picture: Picture, scale: float) -> Cells:
        scale_x, width = _fit(picture.width, scale)
        scale_y, height = _fit(picture.height, scale)
        found = []
        for top, tile_height, rows in _tiles(height):
            for left, tile_width, columns in _tiles(width):
                matrix = np.array([[scale_x, 0, -left], [0, scale_y, -top]])
                own = self._network(picture.view(matrix, tile_width, tile_height)[None])[
                    0, rows, columns
                ]
                r, c = np.nonzero(own[..., cells.LOGIT] > self._least_logit)
                outputs = own[r, c]
                heights = cells.UNIT_HEIGHT * np.exp(outputs[:, cells.LOG_HEIGHT])
                centres = cells.centres(r + rows.start, c + columns.start) + np.array(
                    [left, top], np.float32
                )
                centres += outputs[:, cells.OFFSET] * heights[:, None]
                centres /= np.array([scale_x, scale_y], np.float32)
                inside = (centres[:, 0] < picture.width) & (centres[:, 1] < picture.height)
                found.append(Cells(centres, heights / scale, outputs).take(inside))
        return Cells.joined(found)
