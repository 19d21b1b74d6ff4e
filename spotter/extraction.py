"""From a page's pixels to its grid: the size of its writing, its ridges, and their frames."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from spotter import features, ribbon, ridges
from spotter.alphabet import CHARACTERS, GAP
from spotter.features import CORE, NAT, SPACE, SURE_SPACE, Frames
from spotter.grid import BREAK, Grid
from spotter.model import SpotterModel
from spotter.ribbon import Ridge

_MOST_PIXELS, _MOST_ENLARGEMENT, _FIRST_PIXELS = 16e6, 3.0, 2e6
_LONGEST_SIDE = 16_000
"""Positions are stored in 16 bits, and stretching may double them."""
_STROKE_REACH = 15
_NEAR_SCALE = 0.16
_OTHER_SIZES = {0.7: (0, 0.82), 1.45: (1.2, 2), 2.1: (1.45, 9)}
"""Each is tried for the lines whose ink is so much taller than their page's."""
_FEWEST_RESIZED = 16
_USUAL_CHANCE, _CLEARLY, _CLEARLY_EACH = 0.75, 0.5, 0.02
_LEAST_WRITTEN = 0.3
LEAD = 3 * CORE
"""A ridge is followed this far past its ends, for the margin round its first and last word."""


class Zoom(NamedTuple):
    """What brings a page's writing to the common size and width."""

    scale: float
    stretch: float = 1.0


def ink_at(picture: Picture, zoom: Zoom, box: Sequence[float] | None = None) -> Array:
    """Returns the ink of a page, or of a box given in its pixels, at a zoom."""
    left, top, right, bottom = box or (0, 0, picture.width, picture.height)
    matrix = np.array([[zoom.stretch, 0, -left * zoom.stretch], [0, 1, -top]]) * zoom.scale
    width, height = (max(1, round(side)) for side in matrix @ (right, bottom, 1))
    grey = cv2.cvtColor(picture.view(matrix, width, height), cv2.COLOR_RGB2GRAY)
    return ridges.ink_of(grey, _STROKE_REACH)


def _largest_scale(picture: Picture) -> float:
    by_area = (_MOST_PIXELS / (picture.width * picture.height)) ** 0.5
    return float(
        min(_MOST_ENLARGEMENT, by_area, _LONGEST_SIDE / max(picture.width, picture.height))
    )


def writing_scale(picture: Picture) -> float | None:
    """Returns the scale that gives the writing the common size, or None if the page is blank.

    It is measured again at the scale that it gives, so that resolution has no say.
    """
    scale = min(1.0, (_FIRST_PIXELS / (picture.width * picture.height)) ** 0.5)
    for _ in range(3):
        if (height := ridges.core_height(ink_at(picture, Zoom(scale)))) is None:
            return None
        before, scale = scale, min(_largest_scale(picture), scale * CORE / height)
        if abs(scale / before - 1) < 0.1:
            break
    return scale


def page_ink(picture: Picture, model: SpotterModel) -> tuple[Zoom, Array] | None:
    """Returns a page's zoom and its ink at that zoom, or None if it is blank."""
    if not (scale := writing_scale(picture)):
        return None
    if not model.reads:
        scales, stretch = model.fitted_sizes
        zoom = Zoom(
            float(next(iter(scales[abs(np.log(scales / scale)) < _NEAR_SCALE]), scale)), stretch
        )
        return zoom, ink_at(picture, zoom)
    ink = ink_at(picture, Zoom(scale))
    zoom = Zoom(scale, ridges.stretch_for(ink))
    return zoom, ink if zoom.stretch == 1 else ink_at(picture, zoom)


def _sureness(letters: Array) -> tuple[float, int]:
    """Returns by how much the letters that are read are surer than usual, and their number."""
    logs = letters[:, : len(CHARACTERS)]
    best = logs.argmax(axis=1)
    runs = np.flatnonzero(np.diff(best, prepend=-1))
    peaks = np.maximum.reduceat(logs.max(axis=1), runs)[best[runs] > GAP]
    return float((np.exp(peaks / NAT) - _USUAL_CHANCE).sum()), len(peaks)


def _ridge(xs: Array, ys: Array, size: float, stretch: float) -> Ridge:
    return Ridge(xs, ys, xs[0] - LEAD * size, xs[-1] + LEAD * size, size, stretch)


def _heights(frames: Frames) -> Array:
    """Returns the height of the ink in each frame within a word."""
    heights = np.diff(frames.extents.astype(int))[frames.descriptors[:, SPACE] < SURE_SPACE, 0]
    return np.asarray(heights[heights > 0])


def _best_size(network: Network, ink: Array, ridge: Ridge, frames: Frames, usual: float) -> float:
    """Returns the size to read a line at: its page's, unless it looks and reads clearly unlike."""
    if len(heights := _heights(frames)) < _FEWEST_RESIZED:
        return 1.0
    own, count = _sureness(frames.letters)
    best, most = 1.0, max(own, 0) + _CLEARLY + _CLEARLY_EACH * count
    for size, (low, high) in _OTHER_SIZES.items():
        if low < heights.mean() / usual < high:
            letters = ribbon.read(network, ink, _ridge(ridge.xs, ridge.ys, size, ridge.stretch))
            if (sureness := _sureness(letters)[0]) > most:
                best, most = size, sureness
    return best


def page_frames(model: SpotterModel, ink: Array, stretch: float) -> list[Frames]:
    """Returns the frames of each ridge, but for those that neither network takes for writing."""
    networks, every = model.networks, [_ridge(xs, ys, 1, stretch) for xs, ys in ridges.ridges(ink)]
    lines = [ribbon.along(networks, ink, ridge) for ridge in every]
    if networks.letters is None or not lines:
        return lines
    found, usual = [], float(np.concatenate([[CORE], *map(_heights, lines)]).mean())
    for ridge, frames in zip(every, lines, strict=True):
        if (size := _best_size(networks.letters, ink, ridge, frames, usual)) != 1:
            frames = ribbon.along(networks, ink, _ridge(ridge.xs, ridge.ys, size, stretch))
        written = len(_heights(frames)) / len(frames.positions)
        if written > _LEAST_WRITTEN or not frames.unwritten.all():
            found.append(frames)
    return found


def grid_of(model: SpotterModel, zoom: Zoom, lines: list[Frames]) -> Grid:
    frames = features.joined(lines)
    words = model.assign(frames.descriptors)
    words[np.cumsum([len(line.positions) for line in lines], dtype=int) - 1] = BREAK
    return Grid(*zoom, words, frames)


def page_grid(picture: Picture, model: SpotterModel) -> Grid:
    if (found := page_ink(picture, model)) is None:
        return grid_of(model, Zoom(1.0), [])
    zoom, ink = found
    return grid_of(model, zoom, page_frames(model, ink, zoom.stretch))
