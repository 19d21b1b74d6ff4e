"""Learned descriptors along the ridges of writing: one for each frame, every few pixels."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from spotter.script import CORE

SHIPPED_NETWORK = Path(__file__).parent / "shipped" / "frames.onnx"
STEP, HEIGHT, PACKED_ROWS = 3, 64, 4
DIMENSIONS = 40
SPACE = 0
"""The dimension that the descriptor of a space between words lies along."""
LEAD = 3 * CORE
"""A ridge is followed this far past its ends, for the margin round its first and last word."""
_CONTEXT = 6
"""The frames beyond a ribbon's ends that the network is shown too."""


class Frames(NamedTuple):
    places: Array
    descriptors: Array
    """Of length 1."""


def packed(ribbons: Array) -> Array:
    """Ink as the network's bytes, with a frame's few rows and columns as its channels."""
    count, height, width = ribbons.shape
    blocks: Array = (ribbons * 100 + 128.5).astype(np.uint8)
    blocks = blocks.reshape(count, -1, PACKED_ROWS, width // STEP, STEP).swapaxes(2, 3)
    return blocks.reshape(count, height // PACKED_ROWS, width // STEP, -1)


def along(
    network: Network, ink: Array, ridge: tuple[Array, Array], first: float, last: float
) -> Frames:
    """The frames of one ridge, from x = `first` to `last`."""
    count = max(1, int((last - first) / STEP) + 1)
    xs = first - STEP // 2 + np.arange(-_CONTEXT * STEP, (count + _CONTEXT) * STEP)
    ys = np.interp(xs, *ridge)
    rows = ys + np.arange(HEIGHT)[:, None] - (HEIGHT - 1) / 2
    columns, rows = (np.asarray(v - 0.5, np.float32) for v in (np.tile(xs, (HEIGHT, 1)), rows))
    ribbon = cv2.remap(ink, columns, rows, cv2.INTER_LINEAR)
    own = slice(_CONTEXT, -_CONTEXT)
    places = np.column_stack([xs, ys])[STEP // 2 :: STEP]
    return Frames(places[own], unit(network(packed(ribbon[None]))[0, 0, own]))


def joined(ridges: list[Frames]) -> Frames:
    none = Frames(np.zeros((0, 2)), np.zeros((0, DIMENSIONS), np.float32))
    return Frames(*map(np.concatenate, zip(none, *ridges, strict=True)))


def unit(descriptors: Array) -> Array:
    return np.asarray(descriptors / np.linalg.norm(descriptors, axis=-1, keepdims=True), np.float32)
