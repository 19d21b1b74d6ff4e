"""What is kept of each frame: a narrow window, every few pixels along a ridge of writing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from spotter.alphabet import CHARACTERS, GAP

CORE = 8.0
"""The size that all writing is scaled to, in pixels: a little under a small letter's height."""
STEP = 3
"""Pixels from one frame to the next."""
DIMENSIONS = 40
"""Of a descriptor, and of the letter network's embedding."""
SPACE = 0
"""The dimension that the descriptor of a space between words lies along."""
UNIT, NAT = np.float32(127), np.float32(8)
"""In stored bytes: the length of a descriptor or embedding, and a log probability of 1."""
SURE_SPACE = 0.6 * UNIT
SHARES = (0.5, 0.5)
"""Of the descriptor and of the embedding, in the likeness of two frames."""


class Frames(NamedTuple):
    """An even number of frames. Coordinates are pixels of the page at the common size."""

    positions: Array
    """Frames x 2: the x and y on the ridge."""
    descriptors: Array
    """Frames x DIMENSIONS bytes."""
    extents: Array
    """Frames x 2 bytes: the ink's top and bottom against the ridge. Both are 0 on bare paper."""
    letters: Array
    """For each row, or pair of frames: each character's log probability, then an embedding.

    It has no columns where the model has no letter network.
    """

    def taken(self, frames: Array) -> "Frames":
        """Returns the rows that hold these frames."""
        rows = (frames // 2)[np.diff(frames // 2, prepend=-1) != 0]
        both = np.add.outer(2 * rows, (0, 1)).ravel()
        return Frames._make((*(array[both] for array in self[:3]), self.letters[rows]))

    def rows(self, first: int, end: int) -> "Frames":
        frames = slice(2 * first, 2 * end)
        return Frames._make((*(array[frames] for array in self[:3]), self.letters[first:end]))

    @property
    def logs(self) -> Array:
        return np.asarray(self.letters[:, : len(CHARACTERS)] / NAT)

    @property
    def unwritten(self) -> Array:
        """For each frame, whether it shows paper, a rule, a scan's border or the sheet's back."""
        if not self.letters.size:
            return np.zeros(len(self.positions), bool)
        return np.asarray(self.letters[:, GAP] > -NAT / 2).repeat(2)

    @property
    def embeddings(self) -> Array:
        return self.letters[:, len(CHARACTERS) :]


def log_softmax(values: Array) -> Array:
    values = values - values.max(axis=1, keepdims=True)
    return np.asarray(values - np.log(np.exp(values).sum(axis=1, keepdims=True)))


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def without_letters(positions: Array, descriptors: Array) -> Frames:
    """Returns frames as a model without a letter network has them: their ink is the ridge."""
    extents = np.outer(descriptors[:, SPACE] < SURE_SPACE, (-2 * CORE, CORE)).astype(np.int8)
    return Frames(positions, descriptors, extents, np.zeros((len(positions) // 2, 0), np.int8))


def joined(pieces: Sequence[Frames]) -> Frames:
    """Returns the pieces as one. An empty one may lack the others' columns of letters."""
    if not (pieces := [piece for piece in pieces if len(piece.positions)]):
        return without_letters(np.zeros((0, 2), np.int16), np.zeros((0, DIMENSIONS), np.int8))
    return Frames(*map(np.concatenate, zip(*pieces, strict=True)))


def vectors(frames: Frames) -> Array:
    """Returns frames x dimensions of length 1, whose products tell how alike two frames are."""
    if not frames.embeddings.size:
        return np.asarray(frames.descriptors / UNIT)
    both = np.hstack([frames.descriptors, frames.embeddings.repeat(2, axis=0)])
    return np.asarray(both * (np.sqrt(np.repeat(SHARES, DIMENSIONS), dtype=np.float32) / UNIT))
