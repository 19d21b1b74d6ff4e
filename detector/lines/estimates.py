"""Textline point estimates: where each textual word puts the top and bottom of its line."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import covered_cells
from detector.features.base import LocalFrames
from detector.word_table import WordTable

_GRID = 160


class Estimates(NamedTuple):
    """One row for each voting feature. Points and heights are in the picture's pixels."""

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
    """Returns which of an image's words are textual enough to vote for lines."""
    return np.flatnonzero(
        word_table.words["prior"][words] >= (least_prior or word_table.line_prior)
    )


def point_estimates(
    frames: LocalFrames, words: Array, word_table: WordTable, least_prior: float | None = None
) -> Estimates:
    """Returns the voters' estimates, by the paper's equation 1 in each feature's own direction."""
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


def covered_share(estimates: Estimates, width: int, height: int, block_gap: float = 0) -> float:
    """Returns the share of an image under a square of text height round each estimate.

    Gaps of up to `block_gap` text heights are filled, so that a paragraph counts whole.
    """
    if not len(estimates.words):
        return 0.0
    cell = np.sqrt(width * height) / _GRID
    size = np.ceil(np.array([width, height]) / cell).astype(int)
    reach = estimates.heights[:, None] / 2
    lows, highs = (
        np.clip(np.rint((estimates.middles + side * reach) / cell), 0, size).astype(int)
        for side in (-1, 1)
    )
    covered: Array = covered_cells(lows, highs, size).view(np.uint8)
    if block_gap:
        # Padded, or the gap between text and the image's edge would be filled too.
        radius = min(_GRID, math.ceil(block_gap * np.median(estimates.heights) / cell / 2))
        square = np.ones((2 * radius + 1,) * 2, np.uint8)
        covered = cv2.morphologyEx(np.pad(covered, radius + 1), cv2.MORPH_CLOSE, square)
    return float(np.count_nonzero(covered) / size.prod())
