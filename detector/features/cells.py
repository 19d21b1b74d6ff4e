"""The layout of the network's output, shared by its training and its use."""

import numpy as np

from detector.common.arrays import Array

STRIDE = 8
COARSEST_STRIDE = 32
UNIT_HEIGHT = 16.0
"""The text height, in pixels, that a log height of 0 stands for."""

LOGIT = 0
LOG_HEIGHT = 1
OFFSET = slice(2, 4)
"""From the cell's centre to the middle of its text line, in text heights."""
DOUBLE_ANGLE = slice(4, 6)
"""Cosine and sine of twice the line's angle, which is the same for a line and its reverse."""
GEOMETRY = slice(1, 6)
APPEARANCE = slice(6, 29)
CHANNELS = 29


def centres(rows: Array, columns: Array) -> Array:
    return np.asarray((np.stack([columns, rows], axis=-1) + 0.5) * STRIDE, np.float32)
