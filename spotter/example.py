"""Query by example: the HMM of one word's picture, decoded, expanded and decoded again."""

import numpy as np

from detector.common.arrays import Array
from spotter import features
from spotter.codebook import Codebook
from spotter.crop import Example
from spotter.grid import UNIT
from spotter.matching import Found, Paths, best_paths, boxed, rescored, with_break
from spotter.patches import Page, Patches, candidates

MOVES = (-0.1, 0.0, -0.2)
"""The log odds of staying in a state, advancing, and skipping one."""
EXPANSION, _BASELINE_RANK, LEAST_RESCORED = 3, 30, 200
_DOUBT = 1.2
"""Most crops come from scans like the index's, so a guessed scale must win clearly."""


def _table(states: Array, codebook: Codebook) -> Array:
    """One example cannot fill a histogram, so a word counts by its nearness to a state."""
    return with_break(codebook.centroids @ states.T - 1)


def _matches(states: Array, table: Array, patches: Patches, count: int) -> Paths:
    """By the words, and the best of those again by their own descriptors."""
    moves = np.repeat(np.array(MOVES, np.float32)[:, None], len(states), 1)
    frames = best_paths(table, moves, patches.words, len(states), max(count, LEAST_RESCORED)).frames
    return rescored(
        lambda kept: np.minimum(patches.descriptors[kept] @ (states.T / UNIT) - 1, 0),
        moves,
        patches,
        frames,
        len(states),
    )


def _expanded(states: Array, paths: Paths, patches: Patches) -> Array:
    """The states again, from the example and its best matches, each by its lead over the rest."""
    lead = np.maximum(paths.scores[:EXPANSION] - paths.scores[:_BASELINE_RANK][-1], 1e-6)
    shares = np.minimum(lead / lead[min(1, len(lead) - 1)], 1)
    matched = patches.descriptors[paths.frames[:EXPANSION]] / UNIT
    return features.unit(states + np.tensordot(shares, matched, 1))


def spot(
    examples: list[Example], pages: list[Page], codebook: Codebook, frequencies: Array, count: int
) -> Found:
    trials = []
    for example in examples:
        table = _table(example.states, codebook)
        patches = candidates(pages, table, len(example.states), frequencies)
        paths = _matches(example.states, table, patches, _BASELINE_RANK)
        # At the right scale the best matches stand out most from the rest.
        scores = paths.scores[:_BASELINE_RANK]
        contrast = scores[:2].mean() / scores[-1] if len(scores) else np.inf
        trials.append((contrast * (_DOUBT if example.guessed else 1), example, patches, paths))
    _, (states, margins, _), patches, paths = min(trials, key=lambda trial: trial[0])
    if len(paths.scores):
        states = _expanded(states, paths, patches)
        paths = _matches(states, _table(states, codebook), patches, count)
    return boxed(patches, paths.frames, margins, np.exp(paths.scores / len(states)))
