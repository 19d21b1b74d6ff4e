"""The verifier: a second network, which sees the likeliest places upright and at one size."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import similarity
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features.proposal import Cells
from detector.preprocessing import Preprocessing

WINDOW = (128, 48)
TEXT_HEIGHT = 20.0
_FULL_LACK = 2.0


def window_matrix(centre: Array, zoom: float, angle: float) -> Array:
    """Returns the 2 x 3 matrix from the picture to a window round `centre`, along `angle`."""
    return similarity(centre, np.array(WINDOW) / 2, zoom, -angle)


def window_logits(
    network: Network,
    picture: Picture,
    centres: Array,
    heights: Array,
    angles: Array,
    *,
    decode: bool = False,
) -> Array:
    """Returns the verifier's logit for text of each height and angle at each centre."""
    matrices = map(window_matrix, centres, TEXT_HEIGHT / heights, angles)
    windows = [picture.view(matrix, *WINDOW, decode=decode) for matrix in matrices]
    return np.asarray(network(np.stack(windows)).mean(axis=(1, 2, 3)) if windows else [])


def places(found: Cells, least_logit: float) -> Iterator[tuple[int, Array]]:
    """Yields the likeliest cell that is left, and a mask of those that its window answers for."""
    left, angles = np.ones(len(found.heights), bool), found.angles
    while left.any():
        peak = int(np.where(left, found.logits, -np.inf).argmax())
        if found.logits[peak] <= least_logit:
            return
        matrix = window_matrix(found.centres[peak], TEXT_HEIGHT / found.heights[peak], angles[peak])
        offsets = np.abs((found.centres - found.centres[peak]) @ matrix[:, :2].T)
        group = left & (offsets < (0.45 * WINDOW[0], 0.7 * TEXT_HEIGHT)).all(axis=1)
        left &= ~group
        yield peak, group


class Verifier:
    def __init__(self, network: Path, settings: Preprocessing) -> None:
        self._network, self._settings = Network(network), settings

    def revise(self, picture: Picture, found: Cells, *, decode: bool) -> None:
        """Changes the logits of the likeliest places in `found`, unless some text is sure."""
        settings = self._settings
        if (found.logits > settings.sure_logit).sum() >= settings.sure_cells:
            return
        likeliest = list(
            itertools.islice(places(found, settings.least_peak_logit), settings.windows)
        )
        if not likeliest:
            return
        peaks = found.take(np.array([peak for peak, _ in likeliest]))
        shifts, unseen = self.shifts(picture, peaks, decode=decode), np.ones_like(likeliest[0][1])
        for (_, group), shift in zip(likeliest, shifts, strict=True):
            found.logits[group] += shift
            unseen &= ~group
        if settings.confirmed_logit is not None:
            lack = settings.confirmed_logit - (peaks.logits + shifts).max()
            found.logits[unseen] += min(0, shifts.mean()) * min(1, max(0, lack / _FULL_LACK))

    def shifts(self, picture: Picture, found: Cells, *, decode: bool) -> Array:
        """Returns what to add to each cell's logit, from a window round it."""
        seen = found.centres, found.heights, found.angles
        logits = window_logits(self._network, picture, *seen, decode=decode)
        return np.asarray(self._settings.verifier_weight * (logits - found.logits))
