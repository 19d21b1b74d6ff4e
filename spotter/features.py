"""Dense SIFT in a grid that follows the ridges: a frame every few pixels, in several rows."""

from typing import NamedTuple

import cv2
import numpy as np

from detector.arrays import Array
from spotter.script import CORE

STEP = 3
ROWS = np.array([-16, -8, 0, 8, 16])
"""How far below the ridge each row's descriptors lie."""
CELL = (4, 5)
CELLS = (4, 3)
"""The pixels of a cell, and the cells of a descriptor: across and down."""
_ORIENTATIONS = 8
_HALF = 32
LEAD = 3 * CORE
"""A ridge is followed this far past its ends, for the margin round its first and last word."""
_BLUR, _POOLING, _DAMPING = 0.8, 0.55, 0.1


class Frames(NamedTuple):
    places: Array
    descriptors: Array
    """Frames x rows x dimensions."""


def along(ink: Array, ridge: tuple[Array, Array], first: float, last: float) -> Frames:
    """The frames of one ridge, from x = `first` to `last`."""
    margin, count = CELL[0] * CELLS[0], max(1, int((last - first) / STEP) + 1)
    xs = first + np.arange(-margin, (count - 1) * STEP + margin + 1, dtype=np.float32)
    ys = np.interp(xs, *ridge).astype(np.float32)
    rows = ys + np.arange(-_HALF, _HALF + 1, dtype=np.float32)[:, None]
    ribbon = cv2.remap(
        ink, np.tile(xs - 0.5, (len(rows), 1)).astype(np.float32), rows - 0.5, cv2.INTER_LINEAR
    )
    ribbon = cv2.GaussianBlur(ribbon, (0, 0), _BLUR)
    gradient = [cv2.Sobel(ribbon, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0)]
    strength, angle = cv2.cartToPolar(gradient[0], gradient[1])
    turns = angle[..., None] * np.float32(_ORIENTATIONS / 2 / np.pi) - np.arange(
        _ORIENTATIONS, dtype=np.float32
    )
    distances = np.minimum(np.abs(turns), np.abs(turns - _ORIENTATIONS))
    channels = np.maximum(1 - distances, 0) * strength[..., None]
    pooled = cv2.GaussianBlur(channels, (0, 0), _POOLING * CELL[0], sigmaY=_POOLING * CELL[1])
    across, down = (
        np.rint((np.arange(n) - (n - 1) / 2) * size).astype(int)
        for n, size in zip(CELLS, CELL, strict=True)
    )
    centres = margin + STEP * np.arange(count)
    cells = pooled[
        (_HALF + ROWS[:, None] + down)[None, :, :, None], (centres[:, None] + across)[:, None, None]
    ]
    # The root evens out thick and thin strokes; the damping keeps bare paper near zero.
    descriptors = np.sqrt(np.maximum(cells.reshape(count, len(ROWS), -1), 0))
    descriptors /= np.sqrt(np.square(descriptors).sum(axis=2, keepdims=True) + _DAMPING)
    return Frames(np.column_stack([xs[centres], ys[centres]]), descriptors)
