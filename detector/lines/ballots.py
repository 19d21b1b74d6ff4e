"""The textual words' votes for where text lies, how high it is and which way it runs.

Votes are summed in squares about as large as their text is high, so that the work that follows
grows with the amount of text, whatever its size.
"""

import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from detector.common.geometry import Rectangle
from detector.lines.estimates import Estimates

_X, _Y, _HEIGHT, _COS, _SIN, _VOTES, _PEAK = range(7)
"""The columns of a square: its votes' means (of twice the angle), their sum and the best one."""
_BITS = 22
_LINK, _BLOCK_HEIGHTS, _LEAST_ALIGNMENT = 2.0, 1.6, 0.5
"""A block's squares are this many heights apart, and this ratio from its first one's height."""
_SUPPORT_REACH, _SUPPORT_HEIGHTS = 0.8, 2.0
_MOST_NEAR = 512


class Block(NamedTuple):
    """Neighbouring text of about one size and direction: a word, a line or a column."""

    box: Rectangle
    """Round the middles of its text, in the picture's pixels."""
    text_height: float
    votes: float
    peak: float


class Ballots(NamedTuple):
    keys: Array
    """Ascending: each square's octave of height, row and column."""
    squares: Array

    @classmethod
    def of(cls, estimates: Estimates) -> "Ballots":
        x, y = estimates.middles.clip(0).T
        heights, doubled = estimates.heights.clip(1), 2 * estimates.angles
        columns = [x, y, heights, np.cos(doubled), np.sin(doubled), estimates.priors]
        votes = np.column_stack(columns).astype(np.float64)
        keys = _keys(votes)
        order = np.argsort(keys, kind="stable")
        return cls(*_summed(keys[order], votes[order]))

    def blocks(self) -> list[Block]:
        """Returns the blocks into which the squares fall, the surest first."""
        merits = self.squares[:, _VOTES] * self.squares[:, _PEAK] ** 8
        rows = _blocks(self.keys, self.squares, np.argsort(-merits, kind="stable")).tolist()
        return [Block(Rectangle(*row[:5]), *row[5:]) for row in rows]

    def direction(self) -> float:
        """Returns the angle that most votes are for."""
        cos, sin = self.squares[:, _VOTES] @ self.squares[:, [_COS, _SIN]]
        return math.atan2(sin, cos) / 2

    def support(self, points: Array) -> Array:
        """Returns the best prior of a fitting word at each row of x, y and text height."""
        return _support(self.keys, self.squares, points)


@compiled
def _key(octave: int, x: float, y: float) -> int:
    return (((octave << _BITS) + (int(max(0, y)) >> octave)) << _BITS) + (int(max(0, x)) >> octave)


@compiled
def _keys(votes: Array) -> Array:
    keys = np.empty(len(votes), np.int64)
    for i in range(len(votes)):
        keys[i] = _key(int(math.log2(votes[i, _HEIGHT])), votes[i, _X], votes[i, _Y])
    return keys


@compiled
def _summed(keys: Array, votes: Array) -> tuple[Array, Array]:
    distinct, squares, last = np.empty(len(keys), np.int64), np.zeros((len(votes), 7)), -1
    for i in range(len(keys)):
        if last < 0 or keys[i] != distinct[last]:
            last += 1
            distinct[last] = keys[i]
        square, weight = squares[last], votes[i, _VOTES] + 1e-9
        square[_VOTES] += weight
        square[_PEAK] = max(square[_PEAK], weight)
        for column in range(_VOTES):
            square[column] += (votes[i, column] - square[column]) * weight / square[_VOTES]
    return distinct[: last + 1], squares[: last + 1]


@compiled
def _near(
    keys: Array, squares: Array, place: tuple[float, float, float, float], ratio: float, out: Array
) -> Array:
    """Returns the squares within reach of a place (x, y, height, reach) whose heights fit it."""
    x, y, height, reach = place
    low, high, count = max(1, height / ratio), height * ratio, 0
    for octave in range(int(math.log2(low)), int(math.log2(max(1, high))) + 1):
        first, last = _key(octave, x - reach, y - reach), _key(octave, x + reach, y - reach)
        while first <= _key(octave, x - reach, y + reach):
            i = int(np.searchsorted(keys, first))
            while i < len(keys) and keys[i] <= last and count < len(out):
                close = (squares[i, _X] - x) ** 2 + (squares[i, _Y] - y) ** 2 < reach**2
                if close and low <= squares[i, _HEIGHT] <= high:
                    out[count] = i
                    count += 1
                i += 1
            first, last = first + (1 << _BITS), last + (1 << _BITS)
    return out[:count]


@compiled
def _blocks(keys: Array, squares: Array, seeds: Array) -> Array:
    taken, members = np.zeros(len(keys), np.bool_), np.empty(len(keys), np.int64)
    blocks, count, room = np.empty((len(keys), 8)), 0, np.empty(_MOST_NEAR, np.int64)
    for seed in seeds:
        if taken[seed]:
            continue
        taken[seed], members[0], size, visited = True, seed, 1, 0
        height = squares[seed, _HEIGHT]
        while visited < size:
            one = squares[members[visited]]
            place = one[_X], one[_Y], height, _LINK * one[_HEIGHT]
            for i in _near(keys, squares, place, _BLOCK_HEIGHTS, room):
                alignment = one[_COS] * squares[i, _COS] + one[_SIN] * squares[i, _SIN]
                if not taken[i] and alignment > _LEAST_ALIGNMENT:
                    taken[i], members[size] = True, i
                    size += 1
            visited += 1
        _describe(squares, members[:size], blocks[count])
        count += 1
    return blocks[:count]


@compiled
def _describe(squares: Array, members: Array, block: Array) -> None:
    """Fills `block` with the fields of a `Block`, its box first."""
    cos = sin = height = votes = peak = 0.0
    for i in members:
        one = squares[i]
        cos, sin = cos + one[_COS] * one[_VOTES], sin + one[_SIN] * one[_VOTES]
        height += one[_HEIGHT] * one[_VOTES]
        votes, peak = votes + one[_VOTES], max(peak, one[_PEAK])
    angle = math.atan2(sin, cos) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    left, right, top, bottom = 1e18, -1e18, 1e18, -1e18
    for i in members:
        one = squares[i]
        along, across = one[_X] * cos + one[_Y] * sin, one[_Y] * cos - one[_X] * sin
        left, right = min(left, along), max(right, along)
        top, bottom = min(top, across), max(bottom, across)
    along, across = (left + right) / 2, (top + bottom) / 2
    block[0], block[1] = along * cos - across * sin, along * sin + across * cos
    block[2], block[3], block[4] = right - left, bottom - top, angle
    block[5], block[6], block[7] = height / votes, votes, peak


@compiled
def _support(keys: Array, squares: Array, points: Array) -> Array:
    best, room = np.zeros(len(points)), np.empty(_MOST_NEAR, np.int64)
    for index in range(len(points)):
        x, y, height = points[index, 0], points[index, 1], points[index, 2]
        place = x, y, height, _SUPPORT_REACH * height
        for i in _near(keys, squares, place, _SUPPORT_HEIGHTS, room):
            best[index] = max(best[index], squares[i, _PEAK])
    return best
