"""Viterbi decoding of a left-to-right Bag-of-Features HMM.

`table[word, state]` is a log output probability, and `moves` those of the three ways into a
state. No score is above 0.
"""

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled

IMPOSSIBLE = np.float32(-1e9)


@compiled
def _step(before: Array, output: Array, moves: Array, after: Array) -> None:
    """A state is reached by staying, from the last, or through the last within one frame.

    Scores and outputs begin with two places for the entry, so that no state is a special case.
    """
    stay, advance, skip = moves[0], moves[1], moves[2]
    for j in range(len(stay)):
        best = max(
            before[j + 2] + stay[j], before[j + 1] + advance[j], before[j] + skip[j] + output[j + 1]
        )
        after[j + 2] = best + output[j + 2]


@compiled
def decode(table: Array, moves: Array, words: Array) -> Array:
    """For each frame, the score of the best path that ends there. It may start anywhere."""
    before = np.full(table.shape[1] + 2, IMPOSSIBLE)
    before[1] = 0
    after = before.copy()
    output = np.zeros_like(before)
    scores = np.empty(len(words), np.float32)
    for frame in range(len(words)):
        output[2:] = table[words[frame]]
        _step(before, output, moves, after)
        before, after = after, before
        scores[frame] = before[-1]
    return scores


@compiled
def trace(outputs: Array, moves: Array) -> tuple[float, Array]:
    """The best path's score, and the last frame of each of its states, for frames x 2 + states."""
    count, states = outputs.shape[0], outputs.shape[1] - 2
    scores = np.full((count + 1, states + 2), IMPOSSIBLE)
    scores[:, 1] = 0
    for frame in range(count):
        _step(scores[frame], outputs[frame], moves, scores[frame + 1])
    frame, j = int(np.argmax(scores[1:, -1])), states - 1
    score, frames = scores[frame + 1, -1], np.zeros(states, np.int64)
    frames[j] = frame
    while j >= 0 and frame >= 0:
        before = scores[frame]
        stay, advance = before[j + 2] + moves[0, j], before[j + 1] + moves[1, j]
        skip = before[j] + moves[2, j] + outputs[frame, j + 1]
        if max(advance, skip) > stay:
            if skip > advance:
                j -= 1
                frames[j] = frame
            j -= 1
            if j >= 0:
                frames[j] = max(0, frame - 1)
        frame -= 1
    return float(score), frames


@compiled
def align(table: Array, moves: Array, words: Array, ends: Array) -> Array:
    """For paths that end at these frames, the last frame of each state."""
    states = table.shape[1]
    frames = np.empty((len(ends), states), np.int64)
    for path, end in enumerate(ends):
        first = max(0, end - 3 * states)
        outputs = np.zeros((end + 1 - first, states + 2), np.float32)
        outputs[:, 2:] = table[words[first : end + 1]]
        outputs[:-1, -1] = IMPOSSIBLE
        frames[path] = first + trace(outputs, moves)[1]
    return frames


@compiled
def crests(scores: Array, reach: int, least: float) -> Array:
    """Returns the frames whose score is above `least` and the best within `reach` frames."""
    found, frame = [0], 0
    while frame < len(scores):
        better = frame + 1
        while better < min(len(scores), frame + reach + 1) and scores[better] <= scores[frame]:
            better += 1
        if better == min(len(scores), frame + reach + 1):
            before = scores[max(0, frame - reach) : frame + 1]
            if scores[frame] > least and scores[frame] >= before.max():
                found.append(frame)
        frame = better
    return np.array(found)[1:]


@compiled
def best_within(outputs: Array, moves: Array, limits: Array) -> tuple[Array, Array]:
    """Returns `trace` of each stretch between `limits`, for frames x states of `outputs`."""
    states = outputs.shape[1]
    scores, frames = np.empty(len(limits) - 1), np.empty((len(limits) - 1, states), np.int64)
    for index in range(len(scores)):
        padded = np.zeros((limits[index + 1] - limits[index], states + 2), np.float32)
        padded[:, 2:] = outputs[limits[index] : limits[index + 1]]
        scores[index], path = trace(padded, moves)
        frames[index] = limits[index] + path
    return scores, frames
