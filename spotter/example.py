"""Query by example: an HMM with a state for each frame of one word's picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.arrays import Array
from detector.errors import ImageError, TooLargeError
from detector.reading.picture import Picture
from spotter import features, script
from spotter.grid import Codebook, ink_at, script_scale
from spotter.matching import Found, Paths, best_paths, boxed, with_break
from spotter.patches import Page, candidates

MOST_STATES, _TALLEST = 600, 40 * script.CORE
MOVES = (-0.2, 0.0, -0.4)
"""The log odds of staying in a state, advancing, and skipping one."""
ROW_WEIGHTS = (0.2, 0.7, 1, 0.7, 0.2)
FARTHEST = 0.7
"""Beyond this squared distance all words are equally unlikely, so one blot spoils no match."""
EXPANSION, _BASELINE_RANK = 3, 30
_DOUBT = 1.2
"""Most crops come from scans like the index's, so a guessed scale must win clearly."""
_CROP_BIAS = 0.8
"""A crop's script measures this much of its page's, since it shows no gap between lines."""
_BLANK = "the crop is blank: cut it round one written word"


class Example(NamedTuple):
    descriptors: Array
    weights: Array
    """For each frame and row; none where the row lies outside the crop."""
    margins: Array
    guessed: bool
    """Whether its scale is that of no page."""


def _example(ink: Array, guessed: bool) -> Example | None:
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
    places, descriptors = features.along(ink, ridge, 0, width)
    ys = places[:, 1:] + features.ROWS
    weights = np.clip(np.minimum(ys, height - ys) / 10 + 0.5, 0, 1) * ROW_WEIGHTS
    middle = places[:, 1].mean()
    return Example(
        descriptors, weights.astype(np.float32), np.array([0, -middle, 0, height - middle]), guessed
    )


def examples_of_crop(page_scales: list[float], picture: Picture) -> list[Example]:
    """One for each scale that the crop may have: that of some pages, or what it measures itself."""
    if (own := script_scale(picture)) is None:
        raise ImageError(_BLANK)
    own *= _CROP_BIAS
    near = sorted((s for s in page_scales if 0.3 < s / own < 3), key=lambda s: abs(np.log(s / own)))
    guesses = [] if any(0.75 < s / own < 1.33 for s in near) else [own * 0.85, own * 1.15]
    whole = 0, 0, picture.width, picture.height
    return examples_of_box(near[:3], whole, picture, guesses)


def examples_of_box(
    scales: list[float], box: tuple[float, ...], picture: Picture, guesses: Sequence[float] = ()
) -> list[Example]:
    largest = min(MOST_STATES * features.STEP / (box[2] - box[0]), _TALLEST / (box[3] - box[1]))
    if not (fitting := [scale for scale in (*scales, *guesses) if scale <= largest]):
        raise TooLargeError("the crop is larger than a line of script: cut it round one word")
    found = (_example(ink_at(picture, scale, box), scale in guesses) for scale in fitting)
    if not (examples := list(filter(None, found))):
        raise ImageError(_BLANK)
    return examples


def _table(means: Array, weights: Array, codebook: Codebook) -> Array:
    """One example cannot fill a histogram, so a word counts by its nearness to a state's mean."""
    centroids = codebook.centroids
    distances = centroids @ (-2 * means.transpose(1, 2, 0))
    distances += np.square(centroids).sum(axis=1)[:, None] + np.square(means).sum(axis=2).T[:, None]
    np.minimum(distances, FARTHEST, out=distances)
    return with_break(distances * -weights.T[:, None])


def _expanded(means: Array, paths: Paths, words: Array, centroids: Array) -> Array:
    """The states again, from the example and its best matches, each by its lead over the rest."""
    lead = np.maximum(paths.scores[:EXPANSION] - paths.scores[-1], 1e-6)
    shares = np.minimum(lead / lead[min(1, len(lead) - 1)], 1)
    matched = np.tensordot(shares, centroids[words[paths.frames[:EXPANSION]]], 1)
    return np.asarray((means + matched) / (1 + shares.sum()), np.float32)


def spot(
    examples: list[Example], pages: list[Page], codebook: Codebook, frequencies: Array, count: int
) -> Found:
    trials = []
    for example in examples:
        means = example.descriptors @ codebook.projection
        states = len(example.descriptors)
        table = _table(means, example.weights, codebook)
        moves = np.repeat(np.array(MOVES, np.float32)[:, None], states, 1)
        patches = candidates(pages, table, states, frequencies)
        paths = best_paths(table, moves, patches, states, _BASELINE_RANK)
        # At the right scale the best matches stand out most from the rest.
        contrast = paths.scores[:2].mean() / paths.scores[-1] if len(paths.scores) else np.inf
        trials.append(
            (contrast * (_DOUBT if example.guessed else 1), example, means, moves, patches, paths)
        )
    _, example, means, moves, patches, paths = min(trials, key=lambda trial: trial[0])
    if len(paths.scores):
        means = _expanded(means, paths, patches.words, codebook.padded())
        paths = best_paths(
            _table(means, example.weights, codebook), moves, patches, len(means), count
        )
    return boxed(
        patches, paths.frames, example.margins, np.exp(paths.scores / example.weights.sum())
    )
