"""Character Bag-of-Features HMMs, trained by Baum-Welch on whole words or lines."""

from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled

_SHARP_ROUNDS, _ROUNDS = 8, 12
_NEIGHBOURS = 24
OUTPUT_WEIGHT = 0.7
"""Neighbouring frames see the same ink, so each output counts for less than it claims."""


class Sequence(NamedTuple):
    words: Array
    states: Array


def stay_chances(durations: Array) -> Array:
    """Returns the chance of staying, for states that last so many frames on average."""
    return np.asarray(np.clip(1 - 1 / durations, 0.15, 0.9))


@compiled
def _occupancy(likelihoods: Array, stays: Array) -> Array:
    """Forward-backward: the probability of each state in each frame. A state may be skipped."""
    count, states = likelihoods.shape
    ways = np.stack((stays, (1 - stays) * 0.9, (1 - stays) * 0.1))
    forward, backward = np.zeros((count, states)), np.zeros((count, states))
    forward[0, 0], forward[0, 1] = likelihoods[0, 0], 0.1 * likelihoods[0, 1]
    backward[-1, -1], backward[-1, -2] = 1, 0.1
    for frame in range(1, count):
        back = count - 1 - frame
        for state in range(states):
            for jump in range(min(3, states - state)):
                to, way = state + jump, ways[jump, state]
                forward[frame, to] += forward[frame - 1, state] * way * likelihoods[frame, to]
                backward[back, state] += backward[back + 1, to] * way * likelihoods[back + 1, to]
        forward[frame] /= forward[frame].sum() + 1e-300
        backward[back] /= backward[back].sum() + 1e-300
    both: Array = forward * backward
    both /= both.sum(axis=1).reshape(-1, 1) + 1e-300
    return both


@compiled
def _count(counts: Array, words: Array, states: Array, occupancy: Array) -> None:
    for frame in range(len(words)):
        for step in np.flatnonzero(occupancy[frame] > 1e-3):
            counts[words[frame], states[step]] += occupancy[frame, step]


def _spreading(centroids: Array, neighbours: int) -> Array:
    """Returns words x words: how a count for one is shared with those that look like it."""
    lengths = np.square(centroids).sum(axis=1)
    distances = np.maximum(lengths[:, None] + lengths - 2 * centroids @ centroids.T, 0)
    reach = np.partition(distances, min(neighbours, len(centroids) - 1), axis=1)[
        :, min(neighbours, len(centroids) - 1)
    ]
    shares = np.exp(-3 * distances / (reach + 1e-6))
    return np.asarray(shares / shares.sum(axis=0), np.float32)


def train(
    sequences: list[Sequence], state_count: int, centroids: Array
) -> tuple[Array, Array, list[Array]]:
    """Returns log output ratios (words x states), each state's mean frames, and the alignments.

    An alignment gives each frame of a sequence its index into that sequence's states.
    """
    table = np.zeros((len(centroids), state_count), np.float32)
    durations = np.full(state_count, 1.5)
    visits = np.bincount(np.concatenate([s.states for s in sequences]), minlength=state_count)
    # Broad at first, so that no state learns a wrong start by heart.
    broad = _spreading(centroids, 8 * _NEIGHBOURS)
    sharp = _spreading(centroids, _NEIGHBOURS)
    for turn in range(_ROUNDS):
        counts, alignments = np.zeros_like(table), []
        for words, states in sequences:
            outputs = table[words[:, None], states].astype(float)
            occupancy = _occupancy(np.exp(OUTPUT_WEIGHT * outputs), stay_chances(durations[states]))
            _count(counts, words, states, occupancy)
            alignments.append(occupancy.argmax(axis=1))
        durations = (counts.sum(axis=0) + 1.5) / (visits + 1)
        smooth = (sharp if turn >= _SHARP_ROUNDS else broad) @ counts
        usual = (smooth.sum(axis=1, keepdims=True) + 1e-3) / smooth.sum()
        own = (smooth + 10 * usual) / (smooth.sum(axis=0) + 10)
        table = np.log(0.95 * own / usual + 0.05)
    return table, durations, alignments
