"""Words that a detector parted, back in one line."""

import math

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle
from detector.lines.line import Line

GAP = 0.3
OFFSET = 0.3
"""The most that two parts may be apart along and across their line, in its heights."""
HEIGHT_RATIO = 1.4


def joined(lines: list[Line]) -> list[Line]:
    lines = sorted(lines, key=lambda line: -line.box.length)
    boxes = np.array([line.box for line in lines])
    free = np.ones(len(lines), bool)
    done = []
    for index, (box, score, _) in enumerate(lines):
        if not free[index]:
            continue
        free[index] = False
        while (fits := free & _continue(box, boxes)).any():
            free[other := fits.argmax()] = False
            box = box.grown_over(lines[other].box)
            score = max(score, lines[other].score)
        done.append(Line(box, score))
    return done


def _continue(box: Rectangle, others: Array) -> Array:
    along, across = np.abs(box.local(others[:, :2])).T
    lengths, heights, angles = others[:, 2:].T
    return np.asarray(
        (along - (box.length + lengths) / 2 < GAP * np.minimum(heights, box.height))
        & (across < OFFSET * box.height)
        & (np.abs(np.log(heights / box.height)) < math.log(HEIGHT_RATIO))
        & (np.abs(np.sin(angles - box.angle)) * lengths < 0.5 * box.height)
    )
