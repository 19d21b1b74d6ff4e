"""A page's evidence for characters in 16 bytes a row, which is all that a typed word is sought in.

A row stands for a pair of frames. It holds the logs, in eighths, of the outputs of the blank, of
the gap and of its likeliest letters, of any other letter, and of the chance that a word may begin.
"""

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter.alphabet import BLANK, CHARACTERS, GAP
from spotter.features import NAT
from spotter.lexicon import Decoded

KEPT = 6
OTHER, BETWEEN, LETTERS, LOGS, COLUMNS = 2, 3, 4, 4 + KEPT, 4 + 2 * KEPT
NEVER = -128
CHANCES = np.append(np.exp(np.arange(128) / NAT), [0, *np.exp(np.arange(-127, 0) / NAT)])
"""What a byte of a row stands for, when it is read as unsigned."""
TRIGRAMS = len(CHARACTERS) ** 3
_RUNNER_UP = 2 * int(NAT)


@compiled
def _byte(chance: float) -> int:
    return max(NEVER + 1, min(127, round(np.log(chance) * NAT))) if chance else NEVER


@compiled
def _rows(outputs: Array, between: Array) -> Array:
    rows = np.zeros((len(outputs), COLUMNS), np.int8)
    for row, output in enumerate(outputs):
        letters = output.copy()
        letters[: GAP + 1] = 0
        for place in range(KEPT):
            best = letters.argmax()
            rows[row, LETTERS + place], rows[row, LOGS + place] = best, _byte(letters[best])
            letters[best] = 0
        rows[row, BLANK], rows[row, GAP] = _byte(output[BLANK]), _byte(output[GAP])
        rows[row, OTHER], rows[row, BETWEEN] = _byte(letters.sum() / 24), _byte(between[row])
    return rows.view(np.uint8)


def lattice_of(decoded: Decoded) -> Array:
    """Returns rows x COLUMNS unsigned bytes."""
    return _rows(decoded.outputs, decoded.between)


def without_letters(rows: int) -> Array:
    """Returns a lattice that no word passes."""
    return np.full((rows, COLUMNS), NEVER, np.int8).view(np.uint8)


def trigram(first: Array, second: Array, third: Array) -> Array:
    return np.asarray((first * len(CHARACTERS) + second) * len(CHARACTERS) + third)


def trigrams(lattice: Array) -> tuple[Array, Array]:
    """Returns the trigrams of the likeliest path, also with one runner-up, and their rows."""
    signed = lattice.view(np.int8)
    choice = signed[:, [BLANK, GAP, LOGS]].argmax(axis=1)
    best = np.where(choice > GAP, signed[:, LETTERS], choice)
    rows = np.flatnonzero((np.diff(best, prepend=BLANK) != 0) & (best != BLANK))
    rows = rows[(best[rows] != GAP) | (np.diff(best[rows], prepend=BLANK) != 0)]
    logs, read = signed[rows, LOGS : LOGS + 2].astype(int), best[rows].astype(int)
    close = (read != GAP) & (logs[:, 0] - logs[:, 1] < _RUNNER_UP)
    other = np.where(close, signed[rows, LETTERS + 1], read)
    terms = np.stack(
        [
            trigram(a[:-2], b[1:-1], c[2:])
            for a, b, c in (
                (read,) * 3,
                (other, read, read),
                (read, other, read),
                (read, read, other),
            )
        ]
    )
    kept = terms != terms[0]
    kept[0] = True
    return terms[kept], np.broadcast_to(rows[1:-1], terms.shape)[kept]
