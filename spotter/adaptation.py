"""Adaptation without labels: a perceptron learns a hand's letters from its surest known words."""

from collections.abc import Sequence

import numpy as np

from detector.common.arrays import Array
from spotter import alphabet, ctc, features, perceptron
from spotter.alphabet import CHARACTERS, GAP
from spotter.features import DIMENSIONS, Frames
from spotter.grid import Grid
from spotter.lexicon import Decoded, Lexicon

MOST_PAGES, LEAST_LETTERS = 32, 300
_TAPS, _HIDDEN = np.array([0]), 128
"""It sees one row: with more, it learns the commonest words instead of their letters."""
_EPOCHS, _SURE = 4, 0.5
_GIVEN = np.float32(0.5)
"""The share of the network's logits that it starts from, so that there is something to learn."""
_WEIGHT, _HALF_WEIGHT_AT = 0.7, 1500
"""Its share against the network, which it has half of after so many letters."""
_TOO_FEW, _ENOUGH = 0.25, 0.45
"""Shares of the letters that are in sure words. Learning from too few does harm."""
_PAPER = -0.05
"""A row whose gap has this log probability is left as it is."""

Adapter = Sequence[Array]
"""The perceptron's layers, then its share. An empty one changes nothing."""


def _features(frames: Frames) -> Array:
    return np.hstack([frames.descriptors.reshape(-1, 2 * DIMENSIONS), frames.embeddings])


def adapted_logs(adapter: Adapter, frames: Frames) -> Array:
    """Returns rows x characters of log probabilities."""
    logs = frames.logs
    if adapter:
        *layers, weight = adapter
        rows = np.flatnonzero(logs[:, GAP] < _PAPER)
        own = perceptron.log_probabilities(layers, _features(frames), rows, _TAPS)
        own = features.log_softmax(own + _GIVEN * logs[rows])
        logs[rows] = features.log_softmax(logs[rows] + weight * (own - logs[rows]))
    return logs


def decoded(adapter: Adapter, grid: Grid, lexicon: Lexicon) -> Decoded:
    return lexicon.decode(adapted_logs(adapter, grid.frames), grid.ends)


def _labels(grid: Grid, lexicon: Lexicon) -> tuple[Array, Array, int]:
    """Returns the rows of the sure words, each character's share in them, and their letters."""
    found = decoded((), grid, lexicon)
    targets, count = np.zeros_like(found.outputs), 0
    for word, first, end in lexicon.sure_words(found, _SURE):
        if len(word) > 1:
            rows, classes = slice(max(0, first - 1), end + 1), alphabet.classes(word) or []
            targets[rows] = ctc.occupancy(found.outputs[rows], np.array([GAP, *classes, GAP]))
            count += len(word)
    labelled = np.flatnonzero(targets.sum(axis=1) > 0.5)
    return labelled, targets[labelled], count


def adapt(grids: Sequence[Grid], lexicon: Lexicon) -> Adapter:
    """Returns what fits the network to these pages: nothing, if it can read too little of them."""
    if not (grids := [grid for grid in grids if len(grid.words)]):
        return ()
    own, shares, counts = zip(*(_labels(grid, lexicon) for grid in grids), strict=True)
    letters, read = sum(counts), sum(len(ctc.reading(grid.frames.letters)) for grid in grids)
    trust = np.interp(letters / max(1, read), (_TOO_FEW, _ENOUGH), (0, 1))
    if letters < LEAST_LETTERS or not trust:
        return ()
    frames = features.joined([g.frames.taken(2 * rows) for g, rows in zip(grids, own, strict=True)])
    stored, targets, given = _features(frames), np.vstack(shares), _GIVEN * frames.logs
    layers = perceptron.untrained([stored.shape[1], _HIDDEN, len(CHARACTERS)])
    layers[-1] *= 0.1
    steps, rows = _EPOCHS * len(stored) // perceptron.BATCH + 50, np.arange(len(stored))
    perceptron.train(layers, stored, rows, _TAPS, lambda at: (targets[at], given[at]), steps, 0.004)
    return [*layers, np.array(_WEIGHT * trust * letters / (letters + _HALF_WEIGHT_AT), np.float32)]
