"""The order in which people read a page's lines."""

import math

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle
from detector.lines.line import Line


def reading_order(lines: list[Line]) -> list[Line]:
    """Recursive cuts at the widest gap, so a column is finished before the next one starts."""
    if len(lines) < 2:
        return lines
    boxes = np.array([line.box for line in lines])
    # The page's direction: turned so, vertical columns come right to left, as they are read.
    angle = float(np.angle(np.sum(boxes[:, 2] * np.exp(2j * boxes[:, 4])))) / 2
    backwards = boxes[:, 2] @ np.cos(boxes[:, 4] - angle) < 0
    page = Rectangle(0, 0, 0, 0, angle + math.pi * backwards)
    # Cores of lines, since the boxes of close lines overlap.
    cores = np.array([page.local(b.padded(0, -0.25 * b.height).quad()) for b, *_ in lines])
    lows, highs = cores.min(axis=1), cores.max(axis=1)
    ordered, pending = [], [np.arange(len(lines))]
    while pending:
        group = pending.pop()
        (across, columns), (down, rows) = (
            _widest_gap(group, lows[:, axis], highs[:, axis]) for axis in (0, 1)
        )
        height = float(np.median(boxes[group, 3]))
        # A gap between two or three lines' words is no gutter, however wide.
        gutter = across > 0 and (
            down <= 0 or (min(map(len, columns)) > 2 and across > down - height)
        )
        if gutter or down > 0:
            pending += reversed(columns if gutter else rows)
        else:
            ordered += sorted(group, key=lambda index: lows[index, 1])
    return [lines[index] for index in ordered]


def _widest_gap(group: Array, lows: Array, highs: Array) -> tuple[float, list[Array]]:
    if len(group) < 2:
        return 0.0, []
    group = group[np.argsort(lows[group], kind="stable")]
    gaps = lows[group[1:]] - np.maximum.accumulate(highs[group])[:-1]
    return float(gaps.max()), np.split(group, [int(gaps.argmax()) + 1])
