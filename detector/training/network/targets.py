"""What the network should say at each cell of a labelled crop."""

import functools
import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle
from detector.features import cells

SMALLEST, LARGEST = 5.0, 64.0
"""Text heights that count as text. A coarser level of the image pyramid finds larger text."""
TOO_LARGE = 110.0

IS_TEXT, TEXT_WEIGHT, GEOMETRY_WEIGHT = 0, 6, 7
"""Channels of a target, around the geometry that lies where the network puts it."""


class LabelledBox(NamedTuple):
    box: Rectangle
    ignore: bool


@functools.cache
def grid(height: int, width: int) -> Array:
    return cells.centres(*np.indices((height // cells.STRIDE, width // cells.STRIDE)))


def targets(
    lines: list[LabelledBox], height: int, width: int, background_weight: float = 1.0
) -> Array:
    centres = grid(height, width)
    target = np.zeros((8, *centres.shape[:2]), np.float32)
    target[TEXT_WEIGHT] = background_weight
    nearest = np.full(centres.shape[:2], np.inf, np.float32)
    for box, ignore in lines:
        if box.height > TOO_LARGE and not ignore:
            continue
        local = box.local(centres)
        beyond = np.abs(local[..., 0]) - box.length / 2
        across = np.abs(local[..., 1])
        fringe = (beyond < 4 + 0.25 * min(box.height, 40)) & (across < box.height / 2 + 5)
        target[TEXT_WEIGHT, fringe & (target[IS_TEXT] == 0)] = 0
        if ignore or not SMALLEST <= box.height <= LARGEST:
            continue
        # However thin the line, one row of cells must own it.
        owned = (beyond < 1) & (across < max(box.height / 2, 4.5)) & (across < nearest)
        if not (count := int(owned.sum())):
            continue
        nearest[owned] = across[owned]
        # A few small letters decide a photo's rank as much as a banner does.
        weight = min(2.5, max(0.5, 4 / math.sqrt(count)))
        core = owned & (across < max(0.38 * box.height, 4.5))
        target[IS_TEXT, core], target[TEXT_WEIGHT, core] = 1, weight
        target[cells.LOG_HEIGHT, owned] = math.log(box.height / cells.UNIT_HEIGHT)
        target[cells.OFFSET, owned] = np.outer(box.axes()[1], -local[owned][:, 1] / box.height)
        target[cells.DOUBLE_ANGLE, owned] = [[math.cos(2 * box.angle)], [math.sin(2 * box.angle)]]
        target[GEOMETRY_WEIGHT, owned] = weight
    return target
