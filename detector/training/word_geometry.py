"""Where a word puts its text line, from Mean-Shift clusters of its features (section II-A)."""

import numpy as np

from detector.common.arrays import Array
from detector.word_table import Role

_MOST_SAMPLES = 96
_AXIS_BANDWIDTH, _EDGE_BANDWIDTH, _POSITION_BANDWIDTH = 0.6, 0.25, 0.3


def largest_cluster(points: Array) -> Array:
    """Members of the densest mode, by Mean-Shift with a flat kernel of radius 1."""
    within = np.square(points[:, None] - points).sum(axis=2) <= 1
    members = within[within.sum(axis=1).argmax()]
    for _ in range(10):
        shifted = np.square(points - points[members].mean(axis=0)).sum(axis=1) <= 1
        if (shifted == members).all():
            break
        members = shifted
    return np.asarray(members)


def characteristic(geometry: Array) -> tuple[float, float, Role]:
    """A word's top and bottom, in feature scales, and which of the two it can be trusted on."""
    geometry = geometry[:: len(geometry) // _MOST_SAMPLES + 1]
    top, bottom = geometry[:, 2], geometry[:, 3]
    position = bottom / (bottom - top)
    axes = geometry[:, :2] / _AXIS_BANDWIDTH
    edge_unit = _EDGE_BANDWIDTH * np.median(bottom - top)
    both = largest_cluster(np.column_stack([axes, top / edge_unit, bottom / edge_unit]))
    members, role = both, Role.MIDDLE
    if not 0.1 <= (typical := position[both].mean()) <= 0.9:
        # The paper tests the bottom cluster for both roles, which we take for a misprint.
        edge, edge_role = (top, Role.TOP) if typical > 0.9 else (bottom, Role.BOTTOM)
        one = largest_cluster(
            np.column_stack([axes, edge / edge_unit, position / _POSITION_BANDWIDTH])
        )
        if one.sum() > 2 * both.sum():
            members, role = one, edge_role
    return float(top[members].mean()), float(bottom[members].mean()), role
