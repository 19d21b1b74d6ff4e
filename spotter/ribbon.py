"""The ink along one ridge, straightened, and what the two networks make of it."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from spotter import features
from spotter.alphabet import CHARACTERS
from spotter.features import NAT, STEP, UNIT, Frames
from spotter.files import FRAME_NETWORK, LETTER_NETWORK

HEIGHT, LETTER_HEIGHT, PACKED_ROWS = 64, 48, 4
"""In pixels: what the frame network sees, what the letter network sees, and one input row."""
_CONTEXT = 6
"""The frames beyond a ribbon's ends that the networks are shown too."""
UNSTRETCHING = 0.3
"""Widening flattens a hand, so the letter network sees it taller by this power of the stretch."""
_STROKE, _BAND = 0.35, 4


class Ridge(NamedTuple):
    """A line of writing from x = `first` to `last`, whose letters are `size` times the usual."""

    xs: Array
    ys: Array
    first: float
    last: float
    size: float = 1.0
    stretch: float = 1.0
    """How much its page was widened."""


class Networks(NamedTuple):
    frames: Network
    letters: Network | None

    @classmethod
    def load(cls, folder: Path) -> "Networks":
        letters = folder / LETTER_NETWORK
        return cls(Network(folder / FRAME_NETWORK), Network(letters) if letters.exists() else None)


def packed(ribbons: Array) -> Array:
    """Returns ribbons of ink as the networks' bytes, a few rows of a frame being its channels."""
    count, height, width = ribbons.shape
    blocks: Array = (ribbons * 100 + 128.5).astype(np.uint8)
    blocks = blocks.reshape(count, -1, PACKED_ROWS, width // STEP, STEP).swapaxes(2, 3)
    return blocks.reshape(count, height // PACKED_ROWS, width // STEP, -1)


def _straightened(
    ink: Array, ridge: Ridge, height: int, taller: float = 1.0
) -> tuple[Array, Array]:
    """Returns the ribbon of ink along a ridge, with context at both ends, and frames' positions."""
    size = np.float32(ridge.size)
    count = 2 * (int((ridge.last - ridge.first) / size / STEP) // 2 + 1)
    steps = np.arange(-_CONTEXT * STEP, (count + _CONTEXT) * STEP, dtype=np.float32) - STEP // 2
    xs = np.float32(ridge.first) + steps * size
    ys = np.interp(xs, ridge.xs, ridge.ys).astype(np.float32)
    rows = (
        ys - 0.5 + (np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2) * size / taller
    )
    ribbon = cv2.remap(ink, np.tile(xs - 0.5, (height, 1)), rows, cv2.INTER_LINEAR)
    return ribbon, np.column_stack([xs, ys])[STEP // 2 :: STEP][_CONTEXT:-_CONTEXT]


def _bytes(vectors: Array) -> Array:
    return np.asarray(np.rint(features.unit(vectors) * UNIT), np.int8)


def read(network: Network, ink: Array, ridge: Ridge) -> Array:
    """Returns `Frames.letters` of one ridge."""
    ribbon, _ = _straightened(ink, ridge, LETTER_HEIGHT, float(ridge.stretch) ** UNSTRETCHING)
    output = network(packed(ribbon[None]))[0, 0, _CONTEXT // 2 : -_CONTEXT // 2]
    logs = np.rint(features.log_softmax(output[:, : len(CHARACTERS)]) * NAT).clip(-127)
    return np.hstack([logs.astype(np.int8), _bytes(output[:, len(CHARACTERS) :])])


def _extents(ribbon: Array, size: float) -> Array:
    """Returns `Frames.extents` of the strokes that reach the band of the small letters."""
    count, components = cv2.connectedComponents((ribbon > _STROKE).view(np.uint8))
    labels = np.asarray(components, np.int32)
    own = np.zeros(count, bool)
    own[labels[HEIGHT // 2 - _BAND : HEIGHT // 2 + _BAND]] = True
    own[0] = False
    inked = np.logical_or.reduce([own.take(labels[:, column::STEP]) for column in range(STEP)])
    rows = np.column_stack([inked.argmax(axis=0), HEIGHT - inked[::-1].argmax(axis=0)])
    extents = (rows - HEIGHT // 2) * inked.any(axis=0)[:, None] * size
    return np.asarray(extents[_CONTEXT:-_CONTEXT].clip(-127, 127), np.int8)


def along(networks: Networks, ink: Array, ridge: Ridge) -> Frames:
    """Returns the frames of one ridge."""
    ribbon, positions = _straightened(ink, ridge, HEIGHT)
    descriptors = _bytes(networks.frames(packed(ribbon[None]))[0, 0, _CONTEXT:-_CONTEXT])
    positions = np.rint(positions).astype(np.int16)
    if networks.letters is None:
        return features.without_letters(positions, descriptors)
    letters = read(networks.letters, ink, ridge)
    return Frames(positions, descriptors, _extents(ribbon, ridge.size), letters)
