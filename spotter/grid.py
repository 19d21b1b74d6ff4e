"""A page as the index keeps it: the visual word and the features of every frame on its ridges."""

import io
import json
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from spotter import features
from spotter.features import Frames

WORDS = 4096
BREAK = WORDS
"""The word that ends a ridge. No path passes it."""
_HEAD = 80


class Grid(NamedTuple):
    scale: float
    """From the page's pixels to those in which its writing has the common size."""
    stretch: float
    """Their width is multiplied by this too."""
    words: Array
    frames: Frames

    @property
    def zoom(self) -> Array:
        return np.array([self.scale * self.stretch, self.scale])

    @property
    def ends(self) -> Array:
        """For each row, whether it is the last of its ridge."""
        return np.asarray(self.words[1::2] == BREAK)

    def to_bytes(self) -> bytes:
        head = json.dumps([self.scale, self.stretch, len(self.words), self.frames.letters.shape[1]])
        arrays = self.words.astype("<u2"), self.frames.positions.astype("<i2"), *self.frames[1:]
        return b"".join([head.encode().ljust(_HEAD), *(array.tobytes() for array in arrays)])

    @classmethod
    def of_bytes(cls, data: bytes) -> "Grid":
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            return cls._of_first_format(io.BytesIO(data))
        scale, stretch, count, columns = json.loads(data[:_HEAD])
        layout = [
            ("words", "<u2", (count,)),
            ("positions", "<i2", (count, 2)),
            ("descriptors", "i1", (count, features.DIMENSIONS)),
            ("extents", "i1", (count, 2)),
            ("letters", "i1", (count // 2, columns)),
        ]
        words, *frames = np.ndarray((), layout, data, _HEAD).item()
        return cls(scale, stretch, words, Frames(*frames))

    @classmethod
    def _of_first_format(cls, file: io.BytesIO) -> "Grid":
        scale, stretch, *arrays = (np.load(file) for _ in range(5))
        # Ridges had any number of frames: the last of an odd one is doubled.
        lasts = np.flatnonzero(arrays[1] == BREAK)
        doubled = lasts[np.diff(lasts, prepend=-1) % 2 == 1]
        positions, words, descriptors = (np.insert(a, doubled, a[doubled], 0) for a in arrays)
        frames = features.without_letters(positions.astype(np.int16), descriptors)
        return cls(float(scale), float(stretch), words, frames)
