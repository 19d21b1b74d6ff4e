"""What every kind of query shares: candidates, their frames, and boxes that fit their ink."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter import features, viterbi
from spotter.corpus import Scope
from spotter.features import CORE, SPACE, STEP, UNIT
from spotter.grid import BREAK
from spotter.patches import Patches

BLOCKED = -1e4
DEPTH = 300
"""The fewest candidates that are judged. Beyond it, asking for more hits may change their order."""
SAME_PLACE = 0.55
"""Two boxes are one hit if they share more than this of the smaller."""
SLACK = 4
"""The rows on each side of a candidate that are judged with it."""
MARGINS = np.array([-0.6, -0.55, 0.75, 0.7]) * CORE
_LEAST_TOP, _LEAST_BOTTOM = -1.6 * CORE, 1.0 * CORE
_USUALLY_UNWRITTEN, _UNWRITTEN_COST = 0.4, 20
_EDGE_REACH, _EDGE_COST = 6, 0.12


class Candidates(NamedTuple):
    """Each one's image, first and end rows on its page, and score."""

    images: Array
    rows: Array
    scores: Array

    def best(self, count: int) -> "Candidates":
        order = np.argsort(-self.scores, kind="stable")[:count]
        return Candidates._make(column[order] for column in self)


def pooled(lists: Sequence[Candidates], absent: float) -> tuple[Candidates, Array]:
    """Returns each place once, and lists x places of its score in each list, or `absent`."""
    pool, scores = lists[0], [lists[0].scores]
    for own in lists[1:]:
        ours, theirs = np.nonzero(own.images[:, None] == pool.images)
        (a, b), (c, d) = own.rows[ours].T, pool.rows[theirs].T
        same = 2 * (np.minimum(b, d) - np.maximum(a, c)) > np.maximum(b - a, d - c)
        new = ~np.isin(np.arange(len(own.images)), ours[same])
        scores.append(np.full(len(pool.images), absent))
        np.maximum.at(scores[-1], theirs[same], own.scores[ours[same]])
        scores = [np.append(row, np.full(new.sum(), absent)) for row in scores]
        scores[-1][len(pool.images) :] = own.scores[new]
        pool = Candidates._make(np.concatenate([a, b[new]]) for a, b in zip(pool, own, strict=True))
    return pool, np.array(scores)


class Spotted(NamedTuple):
    images: Array
    boxes: Array
    """Hits x 4, in the pixels of each page."""
    odds: Array
    """The log odds that each is right."""
    rows: Array

    def taken(self, which: Array | slice) -> "Spotted":
        return Spotted._make(column[which] for column in self)


def joined(parts: Sequence[Spotted]) -> Spotted:
    none = Spotted(np.zeros(0, int), np.zeros((0, 4)), np.zeros(0), np.zeros((0, 2), int))
    return Spotted._make(map(np.concatenate, zip(none, *parts, strict=True)))


def with_break(table: Array) -> Array:
    """Returns a table for every stored word, from one for the words that a model has."""
    whole = np.full((BREAK + 1, table.shape[1]), BLOCKED, np.float32)
    whole[: len(table)] = table
    return whole


def best_paths(
    table: Array, moves: Array, patches: Patches, length: float, count: int
) -> Candidates:
    """Returns the best paths through the visual words, of about `length` frames and well apart."""
    scores = viterbi.decode(table, moves, patches.values)
    ends = viterbi.crests(scores, round(length / 2), BLOCKED)
    if len(ends) > count:
        ends = ends[np.argpartition(-scores[ends], count)[:count]]
    ends = ends[np.argsort(-scores[ends], kind="stable")]
    firsts = viterbi.align(table, moves, patches.values, ends)[:, 0]
    images, shifts = patches.located(ends // 2)
    rows = np.column_stack([firsts // 2, ends // 2 + 1]) + shifts[:, None]
    return Candidates(images, rows.clip(0), scores[ends])


@compiled
def _edge(spaces: Array, frame: int, low: int, high: int, way: int) -> int:
    """Returns the frame near `frame` where a word most clearly begins, or for `way` -1 ends."""
    best, most = frame, -np.inf
    for at in range(max(low + 1, frame - _EDGE_REACH), min(high - 1, frame + _EDGE_REACH + 1)):
        step = (
            spaces[at - way] - spaces[at] / 2 - spaces[at + way] / 2 - _EDGE_COST * abs(at - frame)
        )
        if step > most:
            best, most = at, step
    return best


@compiled
def _ink_boxes(frames: features.Frames, spans: Array, limits: Array) -> Array:
    boxes, spaces = np.zeros((len(spans), 4)), frames.descriptors[:, SPACE] / UNIT
    for hit in range(len(spans)):
        low, high = limits[hit], limits[hit + 1]
        first = _edge(spaces, spans[hit, 0], low, high, 1)
        last = max(first, _edge(spaces, spans[hit, 1], low, high, -1))
        extents = frames.extents
        while first < last and extents[first, 0] == extents[first, 1]:
            first += 1
        while first < last and extents[last, 0] == extents[last, 1]:
            last -= 1
        ys, own = frames.positions[first : last + 1, 1], extents[first : last + 1]
        boxes[hit, 0] = frames.positions[first, 0] - STEP / 2
        boxes[hit, 2] = frames.positions[last, 0] + STEP / 2
        boxes[hit, 1] = min((ys + own[:, 0]).min(), ys.mean() + _LEAST_TOP)
        boxes[hit, 3] = max((ys + own[:, 1]).max(), ys.mean() + _LEAST_BOTTOM)
    return boxes


def ink_box(frames: features.Frames, first: int, last: int) -> Array:
    """Returns the box of the word from about frame `first` to `last`, at the common size."""
    limits = np.array([0, len(frames.positions)])
    return np.asarray(_ink_boxes(frames, np.array([[first, last]]), limits)[0])


class Excerpts:
    """The stored frames of some candidates with SLACK round them, one after another."""

    def __init__(self, scope: Scope, images: Array, rows: Array) -> None:
        self.images, self.zooms, owned = images, np.ones((len(images), 2)), defaultdict(list)
        self._firsts = np.zeros(len(images), int)
        pieces = [features.joined([])] * len(images)
        for index, image in enumerate(images.tolist()):
            owned[image].append(index)
        for image, grid in scope.grids(owned):
            own, ends = owned[image], np.append(0, np.flatnonzero(grid.ends) + 1)
            ridges = np.searchsorted(ends[:-1], rows[own].mean(axis=1), side="right")
            lows, highs = ends[ridges - 1], ends[ridges]
            firsts = (rows[own, 0] - SLACK).clip(lows, highs - 1)
            lasts = (rows[own, 1] + SLACK).clip(firsts + 1, highs)
            self.zooms[own], self._firsts[own] = grid.zoom, firsts
            for index, first, end in zip(own, firsts.tolist(), lasts.tolist(), strict=True):
                # Copies, since a view would keep the whole grid in memory.
                pieces[index] = features.Frames(*map(np.array, grid.frames.rows(first, end)))
        self.frames = features.joined(pieces)
        self.limits = np.cumsum([0, *(len(piece.positions) for piece in pieces)])
        """Excerpt i has the frames from `limits[i]` to below `limits[i + 1]`."""
        spans = 2 * (rows - self._firsts[:, None]) + self.limits[:-1, None] - (0, 1)
        self.spans = spans.clip(self.limits[:-1, None], self.limits[1:, None] - 1)
        """The first and last frame of each candidate itself."""

    @cached_property
    def vectors(self) -> Array:
        return features.vectors(self.frames)

    def ink_boxes(self, spans: Array) -> Array:
        """Returns the boxes of the words from about these first to last frames."""
        return _ink_boxes(self.frames, np.ascontiguousarray(spans), self.limits)

    def found(self, spans: Array, boxes: Array, odds: Array) -> Spotted:
        """`boxes` are at the common size. A hit that is mostly no writing loses its odds."""
        unwritten = np.append(0, self.frames.unwritten.cumsum())[spans + np.array([0, 1])]
        shares = np.diff(unwritten)[:, 0] / (np.diff(spans)[:, 0].clip(0) + 1)
        odds = odds - _UNWRITTEN_COST * np.maximum(shares - _USUALLY_UNWRITTEN, 0)
        rows = (spans - self.limits[:-1, None]) // 2 + self._firsts[:, None] + (0, 1)
        return Spotted(self.images, boxes / np.tile(self.zooms, 2), odds, rows)


def overlaps(boxes: Array, others: Array) -> Array:
    """Returns boxes x others: the shared part of the smaller of each two."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(
        boxes[:, None, :2], others[:, :2]
    )
    own, other = ((b[:, 2:] - b[:, :2]).prod(axis=1) for b in (boxes, others))
    return np.asarray(sides.clip(0).prod(axis=2) / np.minimum(own[:, None], other).clip(1e-9))


def distinct(images: Array, boxes: Array, odds: Array) -> Array:
    """Returns the indices of the hits, best first, less those that mostly overlap a better one."""
    order, kept = np.argsort(-odds, kind="stable"), np.ones(len(odds), bool)
    pages, counts = np.unique(images, return_counts=True)
    for image in pages[counts > 1]:
        own = order[images[order] == image]
        for better, worse in np.argwhere(np.triu(overlaps(boxes[own], boxes[own]) > SAME_PLACE, 1)):
            kept[own[worse]] &= not kept[own[better]]
    return np.asarray(order[kept[order]])
