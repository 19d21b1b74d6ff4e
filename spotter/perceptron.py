"""A small perceptron that tells a frame's class from the stored features round it."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter.features import UNIT, log_softmax

BATCH = 256
_DROPOUT, _HIDDEN_DROPOUT = 0.1, 0.15
_TINY = np.float32(1e-10)
_GAIN = 5 / UNIT
"""Gives the inputs a spread near 1."""


def _inputs(features: Array, frames: Array, taps: Array) -> Array:
    around = features.take(frames[:, None] + taps, axis=0, mode="clip")
    return np.asarray(around.reshape(-1, taps.shape[-1] * features.shape[1]) * _GAIN)


def log_probabilities(
    layers: Sequence[Array], features: Array, frames: Array, taps: Array
) -> Array:
    """Returns frames x classes. `taps` are the offsets of the rows of `features` that it sees."""
    values = _inputs(features, frames, taps)
    for layer in layers[:-1]:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    return log_softmax(values @ layers[-1][:-1] + layers[-1][-1])


def _gradients(
    layers: list[Array], inputs: Array, lesson: tuple[Array, Array | float], rng: Generator
) -> list[Array]:
    targets, given = lesson
    seen: list[Array] = []
    for layer in layers:
        dropout = _HIDDEN_DROPOUT if seen else _DROPOUT
        kept = np.frombuffer(rng.bytes(inputs.size), np.uint8) >= round(256 * dropout)
        inputs *= kept.reshape(inputs.shape) & (inputs > 0 if seen else True)
        inputs *= np.float32(1 / (1 - dropout))
        seen.append(inputs)
        inputs = inputs @ layer[:-1] + layer[-1]
    errors = np.exp(log_softmax(inputs + given)) - targets
    gradients = []
    for depth in reversed(range(len(layers))):
        gradients.append(np.vstack([seen[depth].T @ errors, errors.sum(axis=0)]))
        if depth:
            errors = errors @ layers[depth][:-1].T * (seen[depth] > 0)
            errors *= np.float32(1 / (1 - _HIDDEN_DROPOUT))
    return gradients[::-1]


def untrained(sizes: Sequence[int]) -> list[Array]:
    """Returns seeded layers. Each has its biases as the last row."""
    rng = np.random.default_rng(0)
    pairs = itertools.pairwise(sizes)
    return [rng.normal(0, a**-0.5, (a + 1, b)).astype(np.float32) for a, b in pairs]


def train(
    layers: list[Array],
    features: Array,
    frames: Array,
    taps: Array,
    lesson_of: Callable[[Array], tuple[Array, Array | float]],
    steps: int,
    rate: float = 0.002,
) -> None:
    """Fits `layers` by Adam, seeded.

    For some indices into `frames`, `lesson_of` gives each class's true share, and the logits that
    the perceptron's own are added to.
    """
    rng = np.random.default_rng(0)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(steps):
        chosen = rng.integers(0, len(frames), BATCH)
        # The same hand, a little wider or narrower.
        widths, slips = (
            rng.uniform(0.75, 1.3, (BATCH, 1)),
            rng.uniform(-0.6, 0.6, (BATCH, len(taps))) * (taps != 0),
        )
        inputs = _inputs(features, frames[chosen], np.rint(taps * widths + slips).astype(int))
        gradients = _gradients(layers, inputs, lesson_of(chosen), rng)
        now = rate * min((step + 1) / min(200, steps / 8), 1 - step / steps)
        for layer, mean, square, gradient in zip(layers, means, squares, gradients, strict=True):
            _step(layer, mean, square, gradient, now)


@compiled
def _step(layer: Array, mean: Array, square: Array, gradient: Array, rate: float) -> None:
    mean += np.float32(0.1) * (gradient - mean)
    square += np.float32(0.01) * (gradient * gradient + _TINY - square)
    layer -= np.float32(rate) * (mean / np.sqrt(square) + np.float32(0.05) * layer)
