"""Textline point estimates: where each textual word puts the top and bottom of its line."""

from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.features.base import Frames
from detector.word_table import WordTable

_GRID = 160


class Estimates(NamedTuple):
    tops: Array
    bottoms: Array
    heights: Array
    angles: Array
    words: Array
    priors: Array
    roles: Array

    @property
    def middles(self) -> Array:
        return np.asarray((self.tops + self.bottoms) / 2)

    def take(self, chosen: Array) -> "Estimates":
        return Estimates(*(column[chosen] for column in self))


def voters(words: Array, word_table: WordTable, least_prior: float | None = None) -> Array:
    """Which of an image's words are textual enough to vote for lines."""
    return np.flatnonzero(
        word_table.words["prior"][words] >= (least_prior or word_table.line_prior)
    )


def point_estimates(
    frames: Frames, words: Array, word_table: WordTable, least_prior: float | None = None
) -> Estimates:
    """The paper's equation 1, in each feature's own direction so that lines may be rotated."""
    chosen = voters(words, word_table, least_prior)
    frames, words = frames.take(chosen), words[chosen]
    known, scales = word_table.words[words], frames.scales
    down = np.column_stack([-np.sin(frames.angles), np.cos(frames.angles)]) * scales[:, None]
    return Estimates(
        frames.centres + down * known["top"][:, None],
        frames.centres + down * known["bottom"][:, None],
        scales * (known["bottom"] - known["top"]),
        frames.angles,
        words,
        known["prior"],
        known["role"],
    )


def covered_share(estimates: Estimates, width: int, height: int) -> float:
    """The share of an image under a square of text height round each estimate."""
    if not len(estimates.words):
        return 0.0
    cell = np.sqrt(width * height) / _GRID
    size = np.ceil(np.array([width, height]) / cell).astype(int)
    reach = estimates.heights[:, None] / 2
    (left, top), (right, bottom) = (
        np.clip(np.rint((estimates.middles + side * reach) / cell), 0, size).astype(int).T
        for side in (-1, 1)
    )
    # Corner marks, summed along both axes, fill every square in one pass.
    marks = np.zeros(size + 1, np.int32)
    for x, y, sign in ((left, top, 1), (right, top, -1), (left, bottom, -1), (right, bottom, 1)):
        np.add.at(marks, (x, y), sign)
    return float(np.count_nonzero(marks.cumsum(0).cumsum(1)) / size.prod())
