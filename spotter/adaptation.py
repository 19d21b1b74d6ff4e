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
_TAPS, _HIDDEN = np.array([-3, -1, 0, 1, 3]), 128
_ROUNDS, _EPOCHS, _SURE = 2, 3, 0.5
_WEIGHT, _MOST_WEIGHT_AT = 0.5, 2000
"""The perceptron's share against the network, which it has half of after so many letters."""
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
        logs[rows] = features.log_softmax(logs[rows] + weight * (own - logs[rows]))
    return logs


def decoded(adapter: Adapter, grid: Grid, lexicon: Lexicon) -> Decoded:
    return lexicon.decode(adapted_logs(adapter, grid.frames), grid.ends)


def _labels(adapter: Adapter, grid: Grid, lexicon: Lexicon) -> tuple[Array, Array, int]:
    """Returns the rows of the sure words, each character's share in them, and their letters."""
    found = decoded(adapter, grid, lexicon)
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
    stored = np.vstack([_features(grid.frames) for grid in grids])
    firsts = np.cumsum([0, *(len(grid.ends) for grid in grids)])[:-1]
    layers = perceptron.untrained([len(_TAPS) * stored.shape[1], _HIDDEN, len(CHARACTERS)])
    adapter: Adapter = []
    for _ in range(_ROUNDS):
        own, shares, counts = zip(*(_labels(adapter, g, lexicon) for g in grids), strict=True)
        if (letters := sum(counts)) < LEAST_LETTERS:
            break
        rows = np.concatenate([first + some for first, some in zip(firsts, own, strict=True)])
        steps = _EPOCHS * len(rows) // perceptron.BATCH + 50
        perceptron.train(layers, stored, rows, _TAPS, np.vstack(shares).__getitem__, steps, 0.004)
        adapter = [*layers, np.array(_WEIGHT * letters / (letters + _MOST_WEIGHT_AT), np.float32)]
    return adapter
