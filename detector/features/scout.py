"""The scout: a tiny network that says where small text may lie, at a tenth of the usual cost."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features.proposal import spans, whole_blocks
from detector.preprocessing import Scouting

STRIDE = 16
PATCH = 4
HEIGHTS, TALLEST = (5.5, 26.0), 42.0
"""The text heights that it knows best, in the pixels that it is shown, and the last it knows."""
_TILE, _TILE_MARGIN = 1024, 16
_GATE_MARGIN = 24


class Peaks(NamedTuple):
    """Places that may show small text, in the picture's pixels."""

    centres: Array
    logits: Array
    scales: Array
    """The scale at which each was seen."""

    def take(self, chosen: Array) -> "Peaks":
        return Peaks(*(column[chosen] for column in self))

    @classmethod
    def likeliest_first(cls, parts: list["Peaks"]) -> "Peaks":
        peaks = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return peaks.take(np.argsort(-peaks.logits, kind="stable"))


def patches(grey: Array) -> Array:
    """Returns bytes of (..., height, width) as (..., height / 4, width / 4, 16)."""
    *batch, height, width = grey.shape
    rows = grey.view(np.uint32).reshape(*batch, height // PATCH, PATCH, width // PATCH)
    return np.ascontiguousarray(rows.swapaxes(-1, -2)).view(np.uint8)


def _around(first: int, count: int, size: int) -> slice:
    """Returns whole blocks of pixels within `size`, round these cells of the scout's grid."""
    length = min(size, whole_blocks(count * STRIDE + 2 * _GATE_MARGIN))
    start = max(0, min(size - length, first * STRIDE - (length - count * STRIDE) // 2))
    return slice(start, start + length)


class Scout:
    def __init__(self, network: Path, settings: Scouting) -> None:
        self._network, self._settings = Network(network), settings

    def gate(self, pixels: Pixels) -> tuple[slice, slice] | None:
        """Returns the rows and columns that may show text, in whole blocks, if any may."""
        logits, (least, sure) = self._logits(pixels), self._settings.gate_logits
        likely = (logits > least) | (logits.max() > sure)
        left, top, width, height = cv2.boundingRect(likely.view(np.uint8))
        if not width:
            return None
        return _around(top, height, len(pixels)), _around(left, width, pixels.shape[1])

    def _logits(self, pixels: Pixels) -> Array:
        return self._network(patches(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[None]))[0, ..., 0]

    def __call__(self, picture: Picture, scale: float) -> Peaks:
        """Returns the local maxima of the text logit, over the whole picture at this scale."""
        width, height = (
            math.ceil(side * scale / STRIDE) * STRIDE for side in (picture.width, picture.height)
        )
        logits = np.empty((height // STRIDE, width // STRIDE), np.float32)
        for down in spans(height, _TILE, _TILE_MARGIN):
            for across in spans(width, _TILE, _TILE_MARGIN):
                matrix = np.array([[scale, 0, -across.start], [0, scale, -down.start]])
                tile = self._logits(picture.view(matrix, across.size, down.size))
                own = down.own_cells(STRIDE), across.own_cells(STRIDE)
                logits[down.start // STRIDE :, across.start // STRIDE :][own] = tile[own]
        highest = cv2.dilate(logits, np.ones((3, 3), np.uint8))
        rows, columns = np.nonzero(
            (logits == highest) & (logits > self._settings.least_scout_logit)
        )
        centres = (np.column_stack([columns, rows]) + 0.5) * STRIDE / scale
        return Peaks(centres, logits[rows, columns], np.full(len(rows), scale))
