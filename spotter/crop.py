"""A crop of one written word as an example: a state for each of its frames."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.errors import ImageError, TooLargeError
from detector.decoding.picture import Picture
from spotter import features, script
from spotter.codebook import Codebook
from spotter.grid import ink_at, script_scale

MOST_STATES, _TALLEST = 600, 40 * script.CORE
SPACE_STATES = 2
"""On each side, so that the word by itself comes before a longer one that holds it."""
_SURE_SPACE, _LONGEST_SCRAP = 0.6, 5
_USUAL_MARGINS, _PULL = np.array([-1, -3, 1, 2]) * script.CORE, 0.3
"""A crop may be cut loosely or tightly by chance, so its hits' boxes are drawn towards these."""
_CROP_BIAS = 0.8
"""A crop's script measures this much of its page's, since it shows no gap between lines."""
_BLANK = "the crop is blank: cut it round one written word"


class Example(NamedTuple):
    states: Array
    """A descriptor for each."""
    margins: Array
    guessed: bool
    """Whether its scale is that of no page."""


def _word_in(descriptors: Array) -> tuple[int, int]:
    """Its frames, without the scraps of its neighbours at the crop's ends."""
    written = descriptors[:, features.SPACE] < _SURE_SPACE
    runs = np.flatnonzero(np.diff(written, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return 0, len(descriptors)
    lengths = runs[:, 1] - runs[:, 0]
    at_an_end = (runs[:, 0] <= 1) | (runs[:, 1] >= len(written) - 1)
    runs = runs[(lengths > np.where(at_an_end, _LONGEST_SCRAP, 1)) | (lengths == lengths.max())]
    return runs[0, 0], runs[-1, 1]


def _example(codebook: Codebook, ink: Array, guessed: bool) -> Example | None:
    height, width = ink.shape
    density = script.density(ink, 4, rules=False)
    if width < 3 * features.STEP or density.max() < 2e-3:
        return None
    # The lines above and below may show at the crop's edges.
    centrality = np.exp(-np.square((np.arange(height) / height - 0.55) / 0.35))
    first = max(0, int((density.sum(axis=1) * centrality).argmax()) - 4)
    rows = first + density[first : first + 9].argmax(axis=0) + 0.5
    ridge = (
        (np.arange(len(rows)) + 0.5) * 4,
        cv2.GaussianBlur(rows[None], (0, 1), 3, borderType=cv2.BORDER_REPLICATE)[0],
    )
    places, descriptors = features.along(codebook.network, ink, ridge, 0, width)
    start, end = _word_in(descriptors)
    spaces = np.eye(features.DIMENSIONS, dtype=np.float32)[[features.SPACE] * SPACE_STATES]
    reach, middle = SPACE_STATES * features.STEP, places[start:end, 1].mean()
    left, right = places[start, 0] - reach, places[end - 1, 0] + reach
    margins = np.array([-left, -middle, width - right, height - middle])
    margins += _PULL * (_USUAL_MARGINS - margins)
    return Example(np.vstack([spaces, descriptors[start:end], spaces]), margins, guessed)


def examples_of_crop(
    codebook: Codebook, page_scales: list[float], picture: Picture
) -> list[Example]:
    """One for each scale that the crop may have: that of some pages, or what it measures itself."""
    if (own := script_scale(picture)) is None:
        raise ImageError(_BLANK)
    own *= _CROP_BIAS
    near = sorted((s for s in page_scales if 0.3 < s / own < 3), key=lambda s: abs(np.log(s / own)))
    guesses = [] if any(0.75 < s / own < 1.33 for s in near) else [own * 0.85, own * 1.15]
    whole = 0, 0, picture.width, picture.height
    return examples_of_box(codebook, near[:3], whole, picture, guesses)


def examples_of_box(
    codebook: Codebook,
    scales: list[float],
    box: tuple[float, ...],
    picture: Picture,
    guesses: Sequence[float] = (),
) -> list[Example]:
    width, height = (box[2] - box[0]) * codebook.stretch, box[3] - box[1]
    largest = min(MOST_STATES * features.STEP / width, _TALLEST / height)
    if not (fitting := [scale for scale in (*scales, *guesses) if scale <= largest]):
        raise TooLargeError("the crop is larger than a line of script: cut it round one word")
    found = (
        _example(codebook, ink_at(picture, scale, codebook.stretch, box), scale in guesses)
        for scale in fitting
    )
    if not (examples := list(filter(None, found))):
        raise ImageError(_BLANK)
    return examples
