"""The loop over inverted lists. A segment's scores fit the CPU's cache."""

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled


@compiled
def accumulate(
    lists: tuple[Array, Array, Array], words: Array, weights: Array, frequency: Array, size: int
) -> Array:
    """Returns for each of `size` documents the sum of `weights` times term frequency, float32."""
    starts, documents, counts = lists
    scores = np.zeros(size, np.float32)
    for index in range(len(words)):
        word, weight = words[index], weights[index]
        for posting in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
            scores[documents[posting]] += weight * frequency[counts[posting]]
    return scores
