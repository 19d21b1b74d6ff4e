"""CTC's forward-backward pass (Graves et al. 2006) over the lines that share a ribbon.

PyTorch's own pads every line to the longest, which costs as much as the network's forward pass.
"""

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled


@compiled
def _forward(emissions: Array, labels: Array) -> Array:
    """Returns the odds of entering each state at each column, scaled column by column."""
    entering = np.zeros_like(emissions)
    entering[0, :2] = 1
    for column in range(1, len(emissions)):
        before = entering[column - 1] * emissions[column - 1]
        before /= before.sum() + 1e-300
        for state in range(len(labels)):
            odds = before[state] + (before[state - 1] if state else 0)
            if state > 1 and labels[state] != labels[state - 2]:
                odds += before[state - 2]
            entering[column, state] = odds
    return entering


@compiled
def occupancy(probabilities: Array, spans: Array, classes: Array, other_case: Array) -> Array:
    """Returns each class's chance in each column, given the text. Cross entropy with it is CTC.

    `probabilities` is (columns, classes). `spans` holds each line's first column, columns and
    symbols. A symbol of `classes` may also be read as its twin in `other_case`. A line with too
    few columns for its text gets zeros.
    """
    shares = np.zeros_like(probabilities)
    for line, (first, columns, length) in enumerate(spans):
        labels, twins = np.zeros((2, 2 * length + 1), np.int64)
        labels[1::2], twins[1::2] = classes[line, :length], other_case[line, :length]
        own = probabilities[first : first + columns][:, labels].astype(np.float64) + 1e-12
        other = probabilities[first : first + columns][:, twins] * (labels != twins)
        emissions = own + other
        backward = _forward(emissions[::-1, ::-1].copy(), labels[::-1].copy())[::-1, ::-1]
        paths = _forward(emissions, labels) * backward
        for column in range(columns):
            total = (paths[column] * emissions[column]).sum() + 1e-300
            for state in range(len(labels)):
                weight = paths[column, state] / total
                shares[first + column, labels[state]] += weight * own[column, state]
                shares[first + column, twins[state]] += weight * other[column, state]
    return shares
