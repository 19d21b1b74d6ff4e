"""A crop of one written word as examples, at the zooms that it may need."""

import hashlib
from collections.abc import Sequence

import cv2
import numpy as np

from detector.common.errors import ImageError, TooLargeError
from detector.decoding.picture import Picture
from spotter import ribbon, ridges
from spotter.example import MOST_STATES, TALLEST, TOO_LARGE, Example, example_of
from spotter.extraction import Zoom, ink_at, writing_scale
from spotter.features import STEP
from spotter.model import SpotterModel
from spotter.ribbon import Ridge

_CROP_BIAS = 0.8
"""A crop's writing measures this much of its page's, since it shows no gap between lines."""
_GUESSES = (1.0, 0.72, 1.4)
_BLANK = "the crop is blank: cut it round one written word"


def _example(
    model: SpotterModel, picture: Picture, zoom: Zoom, box: Sequence[float]
) -> Example | None:
    ink = ink_at(picture, zoom, box)
    height, width = ink.shape
    density = ridges.density(ink, 4, rules=False)
    if width < 3 * STEP or density.max() < 2e-3:
        return None
    # The lines above and below may show at the crop's edges.
    centrality = np.exp(-np.square((np.arange(height) / height - 0.55) / 0.35))
    first = max(0, int((density.sum(axis=1) * centrality).argmax()) - 4)
    rows = first + density[first : first + 9].argmax(axis=0) + 0.5
    ys = cv2.GaussianBlur(rows[None], (0, 1), 3, borderType=cv2.BORDER_REPLICATE)[0]
    frames = ribbon.along(
        model.networks, ink, Ridge((np.arange(len(ys)) + 0.5) * 4, ys, 0, width, 1, zoom.stretch)
    )
    both = np.array([zoom.scale * zoom.stretch, zoom.scale])
    return example_of(frames, np.array([0, 0, width, height]), both)


def examples_at(
    model: SpotterModel,
    zooms: Sequence[Sequence[float]],
    box: Sequence[float] | None,
    picture: Picture,
) -> list[Example]:
    """Returns the word in a box, or in the whole picture, at some zooms across and down."""
    box = box or (0, 0, picture.width, picture.height)
    largest = MOST_STATES * STEP / (box[2] - box[0]), TALLEST / (box[3] - box[1])
    if not (fitting := [zoom for zoom in zooms if np.less_equal(zoom, largest).all()]):
        raise TooLargeError(TOO_LARGE)
    found = (_example(model, picture, Zoom(down, across / down), box) for across, down in fitting)
    if not (examples := list(filter(None, found))):
        raise ImageError(_BLANK)
    return examples


def fingerprint(picture: Picture) -> str:
    """Returns a name that the same crop always has."""
    return hashlib.sha256(picture.fitted(256).tobytes()).hexdigest()[:16]


def guessed_examples(model: SpotterModel, picture: Picture) -> list[Example]:
    """Returns the word at zooms round the one that it measures itself, since that errs."""
    if (scale := writing_scale(picture)) is None:
        raise ImageError(_BLANK)
    scale *= _CROP_BIAS
    stretch = (
        ridges.stretch_for(ink_at(picture, Zoom(scale))) if model.reads else model.fitted_sizes[1]
    )
    return examples_at(model, np.outer(_GUESSES, (scale * stretch, scale)).tolist(), None, picture)
