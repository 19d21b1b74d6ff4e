"""Text lines from point estimates, by NAPSAC and LO-RANSAC (the paper's algorithm 1).

Each hypothesis is worked out in the frame of its first sample, and in that sample's text heights,
so a line may have any direction. A set of samples or inliers is a mask over the neighbourhood.
"""

import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from detector.common.geometry import Rectangle
from detector.lines.estimates import Estimates
from detector.word_table import Role

_DRAWS, _RESAMPLINGS = 4, 5
_EDGE_GAIN = 2
"""k of the joint cost: a top or bottom word counts as this many middle words."""
_REACH, _SPREAD = 120.0, 5.0
"""How far a line may run from its first sample, along that sample's direction and across it."""
_THRESHOLD = 0.6
"""Greatest distance of an inlier from its line; halved after the first fit."""
_GROUP_GAP, _WORD_GAP, _END_MARGIN = 1.0, 1.6, 0.2
_STIFFNESS = 2.0
"""Pulls a slope towards the words' own direction, which is all that a short word has."""


class Candidate(NamedTuple):
    box: Rectangle
    inliers: Array
    cost: float
    divergence: float
    """The angle between the top and the bottom line."""


class _Neighbourhood(NamedTuple):
    """The estimates that could share a line with a seed, in order along it."""

    along: Array
    edges: Array
    """Each one's estimate of the top, and of the bottom."""
    predicts: Array
    priors: Array
    gains: Array


@compiled
def _fit(near: _Neighbourhood, samples: Array) -> Array:
    """The least-squares intercept and slope of the top line, and of the bottom line."""
    lines = np.empty((2, 2))
    for side in range(2):
        n, x, xx, y, xy = 1e-9, 0.0, 0.0, 0.0, 0.0
        for i in range(len(samples)):
            if samples[i]:
                # An edge that a word does not predict still says a little, so every fit is defined.
                weight = near.priors[i] * (1.0 if near.predicts[i, side] else 0.05)
                along, edge = near.along[i], near.edges[i, side]
                n, x, xx = n + weight, x + weight * along, xx + weight * along**2
                y, xy = y + weight * edge, xy + weight * along * edge
        slope = (xy - x * y / n) / (xx - x * x / n + _STIFFNESS)
        lines[side, 0], lines[side, 1] = (y - slope * x) / n, slope
    return lines


@compiled
def _inliers(near: _Neighbourhood, lines: Array, threshold: float) -> Array:
    inliers = np.ones(len(near.along), np.bool_)
    for i in range(len(inliers)):
        for side in range(2):
            error = abs(lines[side, 0] + lines[side, 1] * near.along[i] - near.edges[i, side])
            inliers[i] &= error < threshold or not near.predicts[i, side]
    return inliers


@compiled
def _connected(near: _Neighbourhood, inliers: Array) -> Array:
    """The group of inliers round the seed, joined to like groups across word gaps."""
    chosen, group = np.flatnonzero(inliers), np.zeros_like(inliers)
    along = near.along[chosen]
    centre = np.argmin(np.abs(along)) if len(along) else 0
    first, start, last_count, last_density = 0, 0, 0, 1.0
    for end in range(1, len(along) + 1):
        if end < len(along) and along[end] - along[end - 1] <= _GROUP_GAP:
            continue
        count = end - start
        density = count / (along[end - 1] - along[start] + 0.5)
        alike = min(count, last_count) >= 3 and 1 / 3 < density / last_density < 3
        if not (alike and along[start] - along[start - 1] < _WORD_GAP):
            if start > centre:
                break
            first = start
        start, last_count, last_density = end, count, density
    for i in chosen[first:start]:
        group[i] = True
    return group


@compiled
def _cost(near: _Neighbourhood, inliers: Array) -> float:
    """The joint cost of a top and a bottom line (equation 2)."""
    return float((near.gains * inliers).sum())


@compiled
def _better(near: _Neighbourhood, best: Array, samples: Array, threshold: float) -> Array:
    found = _connected(near, _inliers(near, _fit(near, samples), threshold))
    return found if _cost(near, found) > _cost(near, best) else best


@compiled
def _hypothesis(near: _Neighbourhood, seed: int) -> Array:
    # NAPSAC: the second sample comes from a rectangle round the first.
    middles = (near.edges[:, 0] + near.edges[:, 1]) / 2
    close = np.flatnonzero((np.abs(near.along) < 4) & (np.abs(middles) < 0.7))
    nothing = rough = np.zeros(len(middles), np.bool_)
    for _ in range(_DRAWS):
        pair = nothing.copy()
        pair[seed] = pair[close[np.random.randint(len(close))]] = True  # noqa: NPY002
        rough = _better(near, rough, pair, _THRESHOLD)
    # Local optimisation. A long line is reached in steps, as each fit finds more of it.
    tight = _THRESHOLD / 2
    inliers = _better(near, nothing, rough, tight)
    while inliers.sum() > 2:
        best = _better(near, inliers, inliers, tight)
        for _ in range(_RESAMPLINGS - 1):
            samples = inliers & (np.random.random(len(inliers)) < 0.6)  # noqa: NPY002
            best = _better(near, best, samples, tight)
        if _cost(near, best) <= _cost(near, inliers):
            break
        inliers = best
    return inliers


@compiled
def _members(table: Array, seed: int, rows: Array) -> tuple[Array, Array]:
    """Returns those `rows` of the table that could join a seed, and their along, top and bottom.

    The table's columns are x, y, height and the two parts of a direction.
    """
    x, y, unit, cos, sin = table[seed]
    members = np.empty(len(rows), np.int64)
    places = np.empty((len(rows), 3))
    count = 0
    for i in rows:
        dx, dy, height = (table[i, 0] - x) / unit, (table[i, 1] - y) / unit, table[i, 2] / unit
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        parallel = abs(table[i, 3] * cos + table[i, 4] * sin) > 0.84
        inside = abs(across) < 1 + min(0.3 * abs(along), _SPREAD - 1) and abs(along) < _REACH
        if inside and parallel and 0.45 < height < 2.2:
            members[count], places[count, 0] = i, along
            places[count, 1], places[count, 2] = across - height / 2, across + height / 2
            count += 1
    order = np.argsort(places[:count, 0])
    return members[order], places[order]


@compiled
def _line(
    table: Array, predicts: Array, weights: Array, seed: int, rows: Array
) -> tuple[Array, Array, float, float, float]:
    """A seed's inliers, their two lines, where they start and end, and their cost."""
    np.random.seed(seed)  # noqa: NPY002
    members, places = _members(table, seed, rows)
    own = weights[members]
    near = _Neighbourhood(places[:, 0], places[:, 1:], predicts[members], own[:, 0], own[:, 1])
    inliers = _hypothesis(near, int(np.argmax(members == seed)))
    along = near.along[inliers] if inliers.any() else np.zeros(1)
    return members[inliers], _fit(near, inliers), along[0], along[-1], _cost(near, inliers)


def _box(seed: Array, lines: Array, first: float, last: float) -> Rectangle:
    x, y, unit, cos, sin = seed.tolist()
    (top, top_slope), (bottom, bottom_slope) = lines.tolist()
    middle, tilt = (first + last) / 2, math.atan((top_slope + bottom_slope) / 2)
    top, bottom = top + top_slope * middle, bottom + bottom_slope * middle
    centre = complex(x, y) + unit * complex(middle, (top + bottom) / 2) * complex(cos, sin)
    length = (last - first) / math.cos(tilt) + 2 * _END_MARGIN
    height = max(0.1, bottom - top) * math.cos(tilt)
    return Rectangle(
        centre.real, centre.imag, length * unit, height * unit, math.atan2(sin, cos) + tilt
    )


def _bands(table: Array) -> tuple[Array, Array]:
    """Returns the rows in the order of x and then of y, and each seed's shortest span of them.

    A span holds every row within the seed's reach: on a page, only a few lines' worth.
    """
    orders = np.argsort(table[:, :2].T, kind="stable")
    directions, spans = np.abs(table[:, 3:]), []
    reaches = table[:, 2:3] * (_REACH * directions + _SPREAD * directions[:, ::-1])
    for axis, order in enumerate(orders):
        ends = table[:, axis, None] + reaches[:, axis, None] * (-1, 1)
        spans.append(np.searchsorted(table[order, axis], ends) + axis * len(table))
    return orders.ravel(), np.where(np.diff(spans[0]) < np.diff(spans[1]), *spans)


def vote(estimates: Estimates) -> list[Candidate]:
    """Returns unverified lines, strongest first. The same estimates always give the same lines."""
    if not len(estimates.words):
        return []
    _, _, heights, angles, _, priors, roles = estimates
    columns = [estimates.middles, heights, np.cos(angles), np.sin(angles)]
    table = np.column_stack(columns).astype(float)
    predicts = np.column_stack([roles != Role.BOTTOM, roles != Role.TOP])
    weights = np.column_stack([priors, np.where(roles == Role.MIDDLE, 1.0, _EDGE_GAIN) * priors])
    rows, spans = _bands(table)
    explained, candidates = np.zeros(len(table), bool), []
    for seed in np.argsort(-priors, kind="stable").tolist():
        if explained[seed]:
            continue
        near = rows[spans[seed, 0] : spans[seed, 1]]
        inliers, lines, first, last, cost = _line(table, predicts, weights, seed, near)
        if len(inliers):
            explained[inliers] = True
            box = _box(table[seed], lines, first, last)
            divergence = abs(math.atan(lines[0, 1]) - math.atan(lines[1, 1]))
            candidates.append(Candidate(box, inliers, cost, divergence))
    return sorted(candidates, key=lambda candidate: -candidate.cost)
