"""Text lines from point estimates, by NAPSAC and LO-RANSAC (the paper's algorithm 1).

Each hypothesis is worked out in the frame of its first sample, so a line may have any direction.
A set of samples is a row of weights, which lets one array operation fit several sets.
"""

import math
from typing import NamedTuple

import numpy as np

from detector.arrays import Array
from detector.geometry import Rectangle
from detector.lexicon import Role
from detector.lines.estimates import Estimates

THRESHOLD = 0.6
"""Greatest distance of an inlier from its line, in text heights; halved after the first fit."""
EDGE_GAIN = 2
"""k of the joint cost: a top or bottom word counts as this many middle words."""
DRAWS = 4
RESAMPLINGS = 5
GROUP_GAP = 0.9
WORD_GAP = 1.8
END_MARGIN = 0.2
_STIFFNESS = 2.0
"""Pulls a slope towards the words' own direction, which is all that a short word has."""


class Candidate(NamedTuple):
    box: Rectangle
    inliers: Array
    cost: float
    divergence: float
    """The angle between the top and the bottom line."""


class _Neighbourhood:
    """The estimates that could share a line with a seed, in its frame and in its heights."""

    def __init__(self, estimates: Estimates, middles: Array, seed: int) -> None:
        self.unit = float(estimates.heights[seed])
        self.frame = Rectangle(*middles[seed].tolist(), 0, 0, float(estimates.angles[seed]))
        along, across = self.frame.local(middles).T / self.unit
        near = np.flatnonzero(np.abs(across) < 1 + 0.3 * np.abs(along))
        turn, ratio = estimates.angles[near] - self.frame.angle, estimates.heights[near] / self.unit
        near = near[(np.cos(2 * turn) > 0.4) & (ratio > 0.45) & (ratio < 2.2)]
        self.members = near[np.argsort(along[near], kind="stable")]
        self.seed = int(np.flatnonzero(self.members == seed)[0])
        self.along = along[self.members].astype(np.float64)
        half = estimates.heights[self.members] / self.unit / 2
        self.edges = across[self.members] + np.stack([-half, half])
        roles = estimates.roles[self.members]
        self.predicts = np.stack([roles != Role.BOTTOM, roles != Role.TOP])
        self.gains = np.where(roles == Role.MIDDLE, 1, EDGE_GAIN) * estimates.priors[self.members]
        self._moments = np.column_stack([np.ones(len(near)), self.along, self.along**2])
        # An edge that a word does not predict still says a little, which keeps every fit defined.
        self._trust = np.where(self.predicts, 1, 0.05) * estimates.priors[self.members]

    def fit(self, samples: Array) -> tuple[Array, Array]:
        """Least-squares intercepts and slopes of the top and bottom line, for each row."""
        weights = samples[:, None, :] * self._trust + 1e-9
        n, x, xx = np.moveaxis(weights @ self._moments, -1, 0)
        y, xy = np.moveaxis((weights * self.edges) @ self._moments[:, :2], -1, 0)
        slopes = (xy - x * y / n) / (xx - x * x / n + _STIFFNESS)
        return (y - slopes * x) / n, slopes

    def inliers(self, lines: tuple[Array, Array], threshold: float) -> Array:
        intercepts, slopes = lines
        errors = np.abs(intercepts[..., None] + slopes[..., None] * self.along - self.edges)
        return np.asarray(((errors < threshold) | ~self.predicts).all(axis=1))

    def connected(self, inliers: Array) -> Array:
        """The group of inliers round the seed, joined to like groups across word gaps."""
        chosen = np.flatnonzero(inliers)
        group = np.zeros_like(inliers)
        if not len(chosen):
            return group
        along = self.along[chosen]
        starts = np.flatnonzero(np.diff(along, prepend=-np.inf) > GROUP_GAP)
        ends = np.append(starts[1:], len(chosen))
        density = (ends - starts) / (along[ends - 1] - along[starts] + 0.5)
        joined = (
            (along[starts[1:]] - along[ends[:-1] - 1] < WORD_GAP)
            & (np.minimum((ends - starts)[1:], (ends - starts)[:-1]) >= 3)
            & (np.abs(np.diff(np.log(density))) < math.log(3))
        )
        labels = np.repeat(np.cumsum(np.append(False, ~joined)), ends - starts)
        group[chosen[labels == labels[np.argmin(np.abs(along))]]] = True
        return group

    def best(self, samples: Array, threshold: float) -> Array:
        """The inliers of the sample set whose lines have the highest joint cost (equation 2)."""
        groups = np.array([self.connected(row) for row in self.inliers(self.fit(samples), threshold)])
        return np.asarray(groups[np.argmax(groups @ self.gains)])

    def candidate(self, inliers: Array) -> Candidate:
        [intercepts], [slopes] = self.fit(inliers[None])
        first, last = self.along[inliers][[0, -1]]
        middle, tilt = (first + last) / 2, math.atan(slopes.mean())
        top, bottom = intercepts + slopes * middle
        x, y = self.frame[:2] + self.unit * np.array([middle, (top + bottom) / 2]) @ self.frame.axes()
        length = (last - first) / math.cos(tilt) + 2 * END_MARGIN
        height = max(0.1, bottom - top) * math.cos(tilt)
        box = Rectangle(x, y, length * self.unit, height * self.unit, self.frame.angle + tilt)
        divergence = abs(math.atan(slopes[0]) - math.atan(slopes[1]))
        return Candidate(box, self.members[inliers], float(self.gains @ inliers), divergence)


def _hypothesis(near: _Neighbourhood, rng: np.random.Generator) -> Array:
    count = len(near.along)
    # NAPSAC: the second sample comes from a rectangle round the first.
    close = np.flatnonzero((np.abs(near.along) < 4) & (np.abs(near.edges.mean(axis=0)) < 0.7))
    pairs = np.zeros((DRAWS, count), bool)
    pairs[:, near.seed] = pairs[np.arange(DRAWS), rng.choice(close, DRAWS)] = True
    inliers = near.best(near.best(pairs, THRESHOLD)[None], THRESHOLD / 2)
    # Local optimisation. A long line is reached in steps, as each fit finds more of it.
    while inliers.sum() > 2:
        samples = inliers & (rng.random((RESAMPLINGS, count)) < 0.6)
        samples[0] = inliers
        improved = near.best(samples, THRESHOLD / 2)
        if near.gains @ improved <= near.gains @ inliers:
            break
        inliers = improved
    return inliers


def vote(estimates: Estimates) -> list[Candidate]:
    """Unverified lines, strongest first. The same estimates always give the same lines."""
    rng, middles = np.random.default_rng(0), estimates.middles
    explained = np.zeros(len(middles), bool)
    candidates = []
    for seed in np.argsort(-estimates.priors, kind="stable"):
        if not explained[seed]:
            near = _Neighbourhood(estimates, middles, seed)
            if (inliers := _hypothesis(near, rng)).any():
                candidates.append(near.candidate(inliers))
                explained[candidates[-1].inliers] = True
    return sorted(candidates, key=lambda candidate: -candidate.cost)
