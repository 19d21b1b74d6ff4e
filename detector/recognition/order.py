"""The order in which people read a page's lines."""

import math

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle

_PROSE = 6.0
"""Lines side by side that are shorter than this many heights are a table's cells."""


def reading_order(rectangles: list[Rectangle], right_to_left: bool = False) -> list[int]:
    """Returns the indices of lines as they are read: a column is finished before the next starts.

    A table, such as a receipt, is read row by row.
    """
    if len(rectangles) < 2:
        return list(range(len(rectangles)))
    page = _Layout(np.array(rectangles), right_to_left)
    ordered, pending = [], [np.arange(len(rectangles))]
    while pending:
        group = pending.pop()
        if len(group) > 1 and len(parts := page.parts(group)) > 1:
            pending += reversed(parts)
        else:
            ordered += group[np.argsort(page.lows[group, 1], kind="stable")].tolist()
    return ordered


class _Layout:
    """Lines as upright boxes in the page's own frame, in which reading goes right and down."""

    def __init__(self, boxes: Array, right_to_left: bool) -> None:
        x, y, self._lengths, self._heights, angles = boxes.T
        # Turned so, vertical columns come right to left, as they are read.
        angle = float(np.angle(np.sum(self._lengths * np.exp(2j * angles)))) / 2
        angle += math.pi * (self._lengths @ np.cos(angles - angle) < 0)
        centres = (x + 1j * y) * np.exp(-1j * angle)
        cos, sin = np.abs(np.cos(angles - angle)), np.abs(np.sin(angles - angle))
        # Cores of lines, since the boxes of close lines overlap.
        length, core = self._lengths / 2, self._heights / 4
        reach = np.column_stack([length * cos + core * sin, length * sin + core * cos])
        middles = np.column_stack([centres.real * (-1 if right_to_left else 1), centres.imag])
        self.lows, self._highs = middles - reach, middles + reach

    def parts(self, group: Array) -> list[Array]:
        """Returns a group's columns or else its blocks of rows, in order."""
        rows = self._split(group, 1)
        if len(rows) == 1:
            return self._split(group, 0)
        if len(columns := self._columns(group)) > 1:
            return columns
        # Rows that leave a gutter free stay together, whatever runs across above or below them.
        blocks = [rows[:1]]
        for row in rows[1:]:
            if len(self._split(np.concatenate([*blocks[-1], row]), 0)) > 1:
                blocks[-1].append(row)
            else:
                blocks.append([row])
        parts = []
        for block in blocks:
            whole = np.concatenate(block)
            parts += [whole] if len(block) > 2 and len(self._columns(whole)) > 1 else block
        return parts

    def _split(self, group: Array, axis: int) -> list[Array]:
        group = group[np.argsort(self.lows[group, axis], kind="stable")]
        reached = np.maximum.accumulate(self._highs[group, axis])
        return np.split(group, np.flatnonzero(self.lows[group[1:], axis] > reached[:-1]) + 1)

    def _columns(self, group: Array) -> list[Array]:
        """Returns the columns of running text. What lies between them joins the one before."""
        columns: list[Array] = []
        prose = False
        for part in self._split(group, 0):
            if len(part) > 2 and np.median(self._lengths[part] / self._heights[part]) >= _PROSE:
                if prose:
                    columns.append(part[:0])
                prose = True
            columns[-1:] = [np.concatenate([*columns[-1:], part])]
        return columns
