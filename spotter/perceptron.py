"""The re-ranker: a small perceptron that tells a frame's state from its surroundings."""

import itertools
from typing import NamedTuple

import numpy as np

from detector.arrays import Array

TAPS = np.array([-11, -8, -6, -4, -2, 0, 2, 4, 6, 8, 11])
_FRAME_SIZE, _HIDDEN = 56, (320, 192)
_BATCH, _STEPS_PER_FRAME, _LEAST_STEPS, _MOST_STEPS = 256, 0.08, 1500, 30_000
_DROPOUT = (0.2, 0.2, 0.1)


class Perceptron(NamedTuple):
    projection: Array
    """Rows x descriptor x frame size."""
    layers: list[Array]
    """Each with its biases as the last row."""

    def embedded(self, descriptors: Array) -> Array:
        """Rows x words x frame size, for a codebook's words."""
        return np.asarray(descriptors @ self.projection)

    def log_probabilities(self, embedded: Array, words: Array, frames: Array) -> Array:
        values = frame_vectors(embedded, words)[np.clip(frames[:, None] + TAPS, 0, len(words) - 1)]
        values = values.reshape(len(frames), -1)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return _log_softmax(values @ self.layers[-1][:-1] + self.layers[-1][-1])


def frame_vectors(embedded: Array, words: Array) -> Array:
    return np.asarray(sum(embedded[row][words[:, row]] for row in range(len(embedded))))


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


def train(
    descriptors: Array, words: Array, frames: Array, states: Array, state_count: int
) -> Perceptron:
    """On `frames` of `words`, each of which is in the given state. By Adam, seeded."""
    rng = np.random.default_rng(0)
    some = descriptors[words[rng.choice(frames, 20_000)]].reshape(20_000, -1)
    spreads, axes = (
        part[..., -_FRAME_SIZE - 1 : -1] for part in np.linalg.eigh(some.T @ some / len(some))
    )
    axes = axes * np.maximum(spreads, 1e-6) ** -0.3
    projection = (
        (axes / (some @ axes).std()).reshape(words.shape[1], -1, _FRAME_SIZE).astype(np.float32)
    )
    vectors = frame_vectors(descriptors @ projection, words)
    sizes = itertools.pairwise([len(TAPS) * _FRAME_SIZE, *_HIDDEN, state_count])
    layers = [rng.normal(0, a**-0.5, (a + 1, b)).astype(np.float32) for a, b in sizes]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    steps = int(np.clip(_STEPS_PER_FRAME * len(frames), _LEAST_STEPS, _MOST_STEPS))
    for step in range(steps):
        chosen = rng.integers(0, len(frames), _BATCH)
        # The same hand, a little wider or narrower.
        taps = np.rint(
            TAPS * rng.uniform(0.75, 1.3, (_BATCH, 1)) + rng.uniform(-0.6, 0.6, (_BATCH, len(TAPS)))
        )
        inputs = vectors[np.clip(frames[chosen, None] + taps.astype(int), 0, len(words) - 1)]
        gradients = _gradients(layers, inputs.reshape(_BATCH, -1), states[chosen], rng)
        rate = 0.002 * min(step / 200, 1 - step / steps)
        for layer, mean, square, gradient in zip(layers, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient + 1e-12 - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-6) + 0.05 * layer)
    return Perceptron(projection, layers)
