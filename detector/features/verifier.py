"""Where no text is sure, a second network sees the likeliest places upright and at one size."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import similarity
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features.proposal import Cells

WINDOW = (128, 48)
TEXT_HEIGHT = 20.0
SURE = 6.0
WINDOWS = 4
WEIGHT = 0.7
"""How far the verifier moves a place's logits towards its own."""
_SURE_CELLS = 6


def window_matrix(centre: Array, zoom: float, angle: float) -> Array:
    return similarity(centre, np.array(WINDOW) / 2, zoom, -angle)


def places(found: Cells) -> Iterator[tuple[int, Array]]:
    """The likeliest cell that is left, and the cells on its line that its window answers for."""
    left, angles = np.ones(len(found.heights), bool), found.angles
    while left.any():
        peak = int(np.where(left, found.logits, -np.inf).argmax())
        matrix = window_matrix(found.centres[peak], TEXT_HEIGHT / found.heights[peak], angles[peak])
        offsets = np.abs((found.centres - found.centres[peak]) @ matrix[:, :2].T)
        group = left & (offsets < (0.45 * WINDOW[0], 0.7 * TEXT_HEIGHT)).all(axis=1)
        left &= ~group
        yield peak, group


class Verifier:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)

    def revise(self, picture: Picture, found: Cells) -> None:
        if not len(found.heights) or (found.logits > SURE).sum() >= _SURE_CELLS:
            return
        peaks, groups = zip(*itertools.islice(places(found), WINDOWS), strict=True)
        chosen = found.take(np.array(peaks))
        matrices = map(window_matrix, chosen.centres, TEXT_HEIGHT / chosen.heights, chosen.angles)
        windows = [picture.view(matrix, *WINDOW, decode=False) for matrix in matrices]
        seconds = self._network(np.stack(windows)).mean(axis=(1, 2, 3))
        for group, shift in zip(groups, seconds - chosen.logits, strict=True):
            found.logits[group] += WEIGHT * shift
