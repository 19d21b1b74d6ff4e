"""The HMM of a typed word over the letter network's evidence: CTC's, with a gap at each end."""

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter.alphabet import BLANK, CHARACTERS, GAP
from spotter.lattice import BETWEEN, CHANCES, KEPT, LETTERS, LOGS, OTHER

ANY = len(CHARACTERS)
"""The class of a letter that the network never saw."""
_BEAM, _LEAST_HIT = 1e-13, 1e-12
_STRANGE = 0.3


@compiled
def _output(row: Array, letter: int) -> float:
    if letter == ANY:
        return float(_STRANGE * CHANCES[row[LOGS]])
    column = GAP if letter == GAP else OTHER
    for place in range(KEPT):
        if row[LETTERS + place] == letter:
            column = LOGS + place
    return float(CHANCES[row[column]])


@compiled
def decode(lattice: Array, classes: Array, beam: float = _BEAM) -> tuple[Array, Array]:
    """Returns the first and end rows of each place where a word may be, and its mass there.

    The mass sums over all alignments. Times the word's prior, it is the chance of the word against
    the lexicon. Of places that overlap, the best is given.
    """
    last = 2 * len(classes)
    # State 0 is the gap before the word. Odd states are letters, each followed by a blank.
    mass, origins = np.zeros(last + 1), np.zeros(last + 1, np.int64)
    spans, masses = np.zeros((len(lattice) // 2 + 2, 2), np.int64), np.zeros(len(lattice) // 2 + 2)
    count, reach, after, first, end = 0, 0, 0.0, 0, 0
    for at in range(len(lattice)):
        row = lattice[at]
        gap, blank = CHANCES[row[GAP]], CHANCES[row[BLANK]]
        after *= gap + blank
        entering = (mass[last] + mass[last - 1]) * gap
        if entering > after:
            first, end = origins[last if mass[last] > mass[last - 1] else last - 1], at
        after = after + entering if after + entering > beam else 0.0
        if after > _LEAST_HIT:
            overlaps = count > 0 and first + end < 2 * spans[count - 1, 1]
            if count < len(masses) and not (overlaps and after <= masses[count - 1]):
                count += not overlaps
                spans[count - 1, 0], spans[count - 1, 1], masses[count - 1] = first, end, after
        top, reach = min(last, reach + 2), 0
        for state in range(top, 0, -1):
            total, best = mass[state] + mass[state - 1], state - (mass[state - 1] > mass[state])
            if state % 2 == 0:
                total *= blank
            else:
                own = classes[state // 2]
                if state > 1 and (own != classes[state // 2 - 1] or own == ANY):
                    total += mass[state - 2]
                    best = state - 2 if mass[state - 2] > mass[best] else best
                total = total * _output(row, own) if total else 0.0
            mass[state], origins[state] = total * (total > beam), origins[best]
            if total > beam and not reach:
                reach = state
        mass[0], origins[0] = CHANCES[row[BETWEEN]], at + 1
    return spans[:count], masses[:count]


@compiled
def occupancy(outputs: Array, classes: Array) -> Array:
    """Forward-backward: returns each character's chance in each row, given that they spell this."""
    rows, states = len(outputs), 2 * len(classes) + 1
    labels = np.full(states, BLANK)
    labels[1::2] = classes
    forward, backward = np.zeros((rows, states)), np.zeros((rows, states))
    forward[0, 0], forward[0, 1] = outputs[0, BLANK], outputs[0, labels[1]]
    backward[-1, -2:] = 1
    for row in range(1, rows):
        back = rows - 1 - row
        for state in range(states):
            for to in range(state, min(state + 3, states)):
                if to < state + 2 or labels[to] != labels[state]:
                    forward[row, to] += forward[row - 1, state] * outputs[row, labels[to]]
                    backward[back, state] += backward[back + 1, to] * outputs[back + 1, labels[to]]
        forward[row] /= forward[row].sum() + 1e-300
        backward[back] /= backward[back].sum() + 1e-300
    found = np.zeros(outputs.shape, np.float32)
    for row in range(rows):
        both = forward[row] * backward[row]
        total = both.sum() + 1e-300
        for state in range(states):
            found[row, labels[state]] += both[state] / total
    return found


def reading(logs: Array) -> Array:
    """Returns the classes of the likeliest path through rows x characters, gaps left out."""
    best = logs[:, : len(CHARACTERS)].argmax(axis=1)
    return np.asarray(best[(np.diff(best, prepend=BLANK) != 0) & (best > GAP)])
