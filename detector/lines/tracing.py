"""From the segmenter's output to lines: each connected core, as a box and as a spine."""

import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from detector.features.cells import UNIT_HEIGHT
from detector.lines.cores import CORE_SHARE, CORE_STRIDE, END_INSET, LOG_HEIGHT, SUBCELLS

_THRESHOLDS = (-0.3, 1.2, 2.7)
"""Logits. A core that is too thick for one line is traced again at the next one, to part it."""
_MOST_THICKNESS = 1.65
_LEAST_SAMPLES = 6
_SPACING = 1.2
"""Between the points of a spine, in heights."""
_BENT = 0.5
"""A line whose middle strays over this many heights is curved."""
_STEP = 0.8 * CORE_STRIDE
"""The mean length of a step between samples, along a curve."""
_OPEN, _CLOSED = 1, 0


class Traces(NamedTuple):
    """Lines in the pixels of the segmenter's input."""

    boxes: Array
    """(lines, 5), the fields of a `Rectangle`. A curved line's box holds all of it."""
    certainties: Array
    """The mean probability of each core."""
    curved: Array
    starts: Array
    """(lines + 1,): where each line's points begin in `spines`."""
    spines: Array
    """(points, 3): x, y and text height, along the middle of each line."""

    @classmethod
    def of_boxes(cls, boxes: Array, certainties: Array) -> "Traces":
        counts = np.rint(boxes[:, 2] / boxes[:, 3] / _SPACING).astype(int).clip(1)
        starts = np.append(0, counts.cumsum())
        x, y, length, height, angle = boxes.repeat(counts, axis=0).T
        steps = np.arange(starts[-1]) - starts[:-1].repeat(counts) + 0.5
        along = (steps / counts.repeat(counts) - 0.5) * length
        spines = np.column_stack([x + along * np.cos(angle), y + along * np.sin(angle), height])
        return cls(boxes, certainties, np.zeros(len(boxes), bool), starts, spines)


def trace(output: Array) -> Traces:
    """Returns the lines in the segmenter's output of (rows, columns, `cores.CHANNELS`)."""
    table, spines = _trace(output)
    starts = np.append(0, table[:, 7].astype(int))
    return Traces(table[:, :5], table[:, 5], table[:, 6] > 0, starts, spines)


@compiled
def _logit(output: Array, row: int, column: int) -> float:
    part = row % SUBCELLS * SUBCELLS + column % SUBCELLS
    return float(output[row // SUBCELLS, column // SUBCELLS, part])


@compiled
def _flood(state: Array, row: int, column: int, queue: Array) -> Array:
    """Closes the open samples that touch this one. Returns their rows, columns and distances."""
    queue[0, 0], queue[0, 1], queue[0, 2] = row, column, 0
    state[row, column], visited, size = _CLOSED, 0, 1
    while visited < size:
        row, column, distance = queue[visited, 0], queue[visited, 1], queue[visited, 2]
        for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            r, c = row + down, column + right
            if 0 <= r < state.shape[0] and 0 <= c < state.shape[1] and state[r, c] == _OPEN:
                state[r, c] = _CLOSED
                queue[size, 0], queue[size, 1], queue[size, 2] = r, c, distance + 1
                size += 1
        visited += 1
    return queue[:size]


@compiled
def _reopen(state: Array, output: Array, samples: Array, threshold: float, mark: int) -> None:
    for sample in samples:
        if _logit(output, sample[0], sample[1]) > threshold:
            state[sample[0], sample[1]] = mark


@compiled
def _points(output: Array, samples: Array) -> tuple[Array, float, float, float]:
    """Returns rows of x, y, height, probability and distance; then angle, height, certainty."""
    points = np.empty((len(samples), 5))
    total = x = y = xx = xy = yy = cos = sin = height = 0.0
    for i in range(len(samples)):
        row, column = samples[i, 0], samples[i, 1]
        cell = output[row // SUBCELLS, column // SUBCELLS]
        px, py = (column + 0.5) * CORE_STRIDE, (row + 0.5) * CORE_STRIDE
        weight = 1 / (1 + math.exp(-_logit(output, row, column)))
        points[i, 0], points[i, 1], points[i, 3] = px, py, weight
        points[i, 4] = samples[i, 2] * _STEP
        points[i, 2] = UNIT_HEIGHT * math.exp(cell[LOG_HEIGHT])
        total, height = total + weight, height + weight * points[i, 2]
        x, y = x + weight * px, y + weight * py
        xx, xy, yy = xx + weight * px * px, xy + weight * px * py, yy + weight * py * py
        cos, sin = cos + weight * cell[LOG_HEIGHT + 1], sin + weight * cell[LOG_HEIGHT + 2]
    height /= total
    # A short line's direction is the network's; from two heights on, its own shape counts more.
    cos += 3 * (xx - x * x / total - yy + y * y / total) / height**2
    sin += 6 * (xy - x * y / total) / height**2
    return points, math.atan2(sin, cos) / 2, height, total / len(samples)


@compiled
def _spine(points: Array, height: float) -> tuple[Array, float, float]:
    """Returns the mean x, y and height of each stretch of points, and where the points begin
    and end. Their last column orders them."""
    low, high = 1e18, -1e18
    for point in points:
        low, high = min(low, point[4]), max(high, point[4])
    span = high - low + 1e-6
    sums = np.zeros((max(1, round(span / height / _SPACING)), 4))
    for i in range(len(points)):
        stretch = sums[int((points[i, 4] - low) / span * len(sums))]
        for column in range(3):
            stretch[column] += points[i, column] * points[i, 3]
        stretch[3] += points[i, 3]
    count = 0
    for stretch in sums:
        if stretch[3]:
            for column in range(3):
                sums[count, column] = stretch[column] / stretch[3]
            count += 1
    return sums[:count], low, high


@compiled
def _extent(spine: Array, cos: float, sin: float) -> tuple[float, float, float, float]:
    """Returns how far the middle strays, its mean offset, and the offsets of top and bottom."""
    low, high, top, bottom, total = 1e18, -1e18, 1e18, -1e18, 0.0
    for point in spine:
        across = point[1] * cos - point[0] * sin
        low, high, total = min(low, across), max(high, across), total + across
        top, bottom = min(top, across - point[2] / 2), max(bottom, across + point[2] / 2)
    return high - low, total / len(spine), top, bottom


@compiled
def _trace(output: Array) -> tuple[Array, Array]:
    """Returns each line's box, certainty, whether it is curved and its spine's end; the spines."""
    state = np.zeros((output.shape[0] * SUBCELLS, output.shape[1] * SUBCELLS), np.uint8)
    total = 0
    for row in range(state.shape[0]):
        for column in range(state.shape[1]):
            state[row, column] = _logit(output, row, column) > _THRESHOLDS[0]
            total += state[row, column]
    queue, spines = np.empty((total, 3), np.int32), np.empty((total, 3))
    table, count, end = np.empty((total // _LEAST_SAMPLES, 8)), 0, 0
    waiting = total > 0
    for attempt in range(len(_THRESHOLDS)):
        if not waiting:
            break
        waiting = False
        for row in range(state.shape[0]):
            for column in range(state.shape[1]):
                if state[row, column] != _OPEN:
                    continue
                samples = _flood(state, row, column, queue)
                if len(samples) < _LEAST_SAMPLES:
                    continue
                points, angle, height, certainty = _points(output, samples)
                cos, sin = math.cos(angle), math.sin(angle)
                for point in points:
                    point[4] = point[0] * cos + point[1] * sin
                spine, first, last = _spine(points, height)
                length = last - first + CORE_STRIDE
                thickness = len(samples) * CORE_STRIDE**2 / length / (CORE_SHARE * height)
                if thickness > _MOST_THICKNESS and attempt + 1 < len(_THRESHOLDS):
                    _reopen(state, output, samples, _THRESHOLDS[attempt + 1], _OPEN + 1)
                    waiting = True
                    continue
                stray, middle, top, bottom = _extent(spine, cos, sin)
                curved = stray > _BENT * height
                if curved:
                    # Steps from one end order an arc, however far round it goes.
                    last_row, last_column = samples[-1, 0], samples[-1, 1]
                    _reopen(state, output, samples, -1e9, _OPEN)
                    samples = _flood(state, last_row, last_column, queue)
                    spine = _spine(_points(output, samples)[0], height)[0]
                else:
                    top, bottom = (
                        (top + middle - height / 2) / 2,
                        (bottom + middle + height / 2) / 2,
                    )
                x, y = (first + last) / 2, (top + bottom) / 2
                for point in spine:
                    spines[end, 0], spines[end, 1], spines[end, 2] = point[0], point[1], point[2]
                    end += 1
                line, count = table[count], count + 1
                line[0], line[1] = x * cos - y * sin, x * sin + y * cos
                line[2], line[3] = length + 2 * END_INSET * height, bottom - top
                line[4], line[5], line[6], line[7] = angle, certainty, curved, end
        for row in range(state.shape[0] * waiting):
            for column in range(state.shape[1]):
                state[row, column] //= 2
    return table[:count], spines[:end]
