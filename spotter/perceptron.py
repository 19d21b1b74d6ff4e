"""The re-ranker: a small perceptron that tells a frame's state from its surroundings."""

import itertools

import numpy as np

from detector.common.arrays import Array
from spotter.grid import UNIT

TAPS = np.array([-8, -5, -2, 0, 2, 5, 8])
_HIDDEN = (256, 160)
_BATCH, _STEPS_PER_FRAME, _LEAST_STEPS, _MOST_STEPS = 256, 0.08, 1500, 30_000
_DROPOUT = (0.1, 0.2, 0.1)
_GAIN = 5 / UNIT
"""Gives the inputs a spread near 1."""


def _inputs(descriptors: Array, frames: Array, taps: Array) -> Array:
    around = descriptors[np.clip(frames[:, None] + taps, 0, len(descriptors) - 1)]
    return np.asarray(around.reshape(-1, len(TAPS) * descriptors.shape[1]) * _GAIN)


def log_probabilities(layers: list[Array], descriptors: Array, frames: Array) -> Array:
    """Each layer has its biases as the last row."""
    values = _inputs(descriptors, frames, TAPS)
    for layer in layers[:-1]:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    return _log_softmax(values @ layers[-1][:-1] + layers[-1][-1])


def _log_softmax(values: Array) -> Array:
    values = values - values.max(axis=1, keepdims=True)
    return np.asarray(values - np.log(np.exp(values).sum(axis=1, keepdims=True)))


def _gradients(
    layers: list[Array], inputs: Array, targets: Array, rng: np.random.Generator
) -> list[Array]:
    seen: list[Array] = []
    for layer, dropout in zip(layers, _DROPOUT, strict=True):
        kept = rng.integers(0, 256, inputs.shape, np.uint8) >= 256 * dropout
        seen.append((np.maximum(inputs, 0) if seen else inputs) * kept / np.float32(1 - dropout))
        inputs = seen[-1] @ layer[:-1] + layer[-1]
    errors = np.exp(_log_softmax(inputs))
    errors[np.arange(len(targets)), targets] -= 1
    gradients = []
    for depth in reversed(range(len(layers))):
        gradients.append(np.vstack([seen[depth].T @ errors, errors.sum(axis=0)]))
        if depth:
            errors = (
                errors @ layers[depth][:-1].T * (seen[depth] > 0) / np.float32(1 - _DROPOUT[depth])
            )
    return gradients[::-1]


def train(descriptors: Array, frames: Array, states: Array, state_count: int) -> list[Array]:
    """On `frames` of `descriptors`, each of which is in the given state. By Adam, seeded."""
    rng = np.random.default_rng(0)
    sizes = itertools.pairwise([len(TAPS) * descriptors.shape[1], *_HIDDEN, state_count])
    layers = [rng.normal(0, a**-0.5, (a + 1, b)).astype(np.float32) for a, b in sizes]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    steps = int(np.clip(_STEPS_PER_FRAME * len(frames), _LEAST_STEPS, _MOST_STEPS))
    for step in range(steps):
        chosen = rng.integers(0, len(frames), _BATCH)
        # The same hand, a little wider or narrower.
        taps = np.rint(
            TAPS * rng.uniform(0.75, 1.3, (_BATCH, 1)) + rng.uniform(-0.6, 0.6, (_BATCH, len(TAPS)))
        )
        inputs = _inputs(descriptors, frames[chosen], taps.astype(int))
        gradients = _gradients(layers, inputs, states[chosen], rng)
        rate = 0.002 * min(step / 200, 1 - step / steps)
        for layer, mean, square, gradient in zip(layers, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient + 1e-12 - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-6) + 0.05 * layer)
    return layers
