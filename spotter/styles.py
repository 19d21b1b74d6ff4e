"""Which pages are in one hand, as far as the look of their writing tells."""

import numpy as np

from detector.common.arrays import Array
from spotter.alphabet import GAP
from spotter.features import DIMENSIONS, NAT, SPACE, UNIT
from spotter.grid import Grid

STYLE = DIMENSIONS - 1
_GAIN = 400
"""Bytes for a descriptor's length."""
ALIKE = 0.12
"""Two pages of one hand tend to be nearer than this, and two of different hands farther."""
_LEAST_REACH, _USUAL_REACH, _SPREADS = 0.075, 0.1, 1.6


def style_of(grid: Grid) -> Array:
    """Returns STYLE bytes: the mean descriptor of the frames within words."""
    descriptors, letters = grid.frames.descriptors, grid.frames.letters
    written = descriptors[:, SPACE] < UNIT / 3
    if letters.size:
        written &= (letters[:, GAP] < -NAT).repeat(2)
    mean = descriptors[written].sum(axis=0) / max(1, written.sum()) / UNIT
    return np.asarray(np.rint(np.delete(mean, SPACE) * _GAIN).clip(-127, 127), np.int8)


def distances(styles: Array, others: Array) -> Array:
    """Returns styles x others, in descriptor lengths."""
    own, theirs = (np.asarray(array, np.float32) / _GAIN for array in (styles, others))
    squares = np.square(own).sum(axis=1)[:, None] + np.square(theirs).sum(axis=1)
    return np.asarray(np.sqrt((squares - 2 * own @ theirs.T).clip(0)))


def reach_of(styles: Array) -> float:
    """Returns how far from some pages of a hand its others may be: less for a steady hand."""
    if len(styles) < 2:
        return _USUAL_REACH
    spread = np.median(distances(styles, styles)[np.triu_indices(len(styles), 1)])
    return float(np.clip(_SPREADS * spread, _LEAST_REACH, ALIKE))


def clusters(styles: Array) -> list[Array]:
    """Returns the indices of each hand's pages, the largest hand first."""
    left, found = np.arange(len(styles)), []
    near = distances(styles, styles) < ALIKE
    while len(left):
        among = near[np.ix_(left, left)]
        members = among[among.sum(axis=1).argmax()]
        members |= distances(styles[left], styles[left[members]].mean(axis=0)[None])[:, 0] < ALIKE
        found.append(left[members])
        left = left[~members]
    return found
