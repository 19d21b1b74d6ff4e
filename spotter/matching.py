"""What both kinds of query share: the best paths through the patches, and their boxes."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from spotter import viterbi
from spotter.codebook import BREAK
from spotter.patches import Patches

BLOCKED = -1e4
_SLACK = 6


class Paths(NamedTuple):
    """Best first."""

    scores: Array
    frames: Array
    """For each path, the last frame of each state."""


class Found(NamedTuple):
    pages: Array
    boxes: Array
    """In the pixels of the common script size."""
    scores: Array


def with_break(table: Array) -> Array:
    """A table for every stored word, from one for the words that a codebook has."""
    whole = np.full((BREAK + 1, table.shape[1]), BLOCKED, np.float32)
    whole[: len(table)] = table
    return whole


def best_paths(table: Array, moves: Array, words: Array, length: float, count: int) -> Paths:
    """Of paths that end within half a word of each other, the best."""
    scores = viterbi.decode(table, moves, words)
    crests = (
        cv2.dilate(scores[None], np.ones((1, round(length) | 1), np.uint8))[0]
        if len(scores)
        else scores
    )
    ends = np.flatnonzero((scores >= crests) & (scores > BLOCKED))
    ends = ends[np.argsort(-scores[ends], kind="stable")[:count]]
    return Paths(scores[ends], viterbi.align(table, moves, words, ends))


def rescored(
    outputs_of: Callable[[Array], Array],
    moves: Array,
    patches: Patches,
    frames: Array,
    length: float,
) -> Paths:
    """Decodes again round the paths in `frames`, by outputs that tell more than a word can."""
    near = np.zeros(len(patches.words), bool)
    for first, last in frames[:, [0, -1]].tolist():
        near[max(0, first - _SLACK) : last + _SLACK] = True
    kept = np.flatnonzero(near)
    outputs = np.ascontiguousarray(outputs_of(kept), np.float32)
    outputs[(patches.words[kept] == BREAK) | (np.diff(kept, append=-1) != 1)] = BLOCKED
    scores, frames = best_paths(outputs, moves, np.arange(len(kept)), length, len(frames))
    return Paths(scores, kept[frames])


def boxed(patches: Patches, frames: Array, margins: Array, scores: Array) -> Found:
    """`margins` are added to a path's first x, mean y, last x and mean y."""
    places = patches.places[frames]
    middles = places[..., 1].mean(axis=1)
    boxes = np.column_stack([places[:, 0, 0], middles, places[:, -1, 0], middles]) + margins
    return Found(patches.pages[frames[:, 0]], boxes, scores)


def suppressed(found: Found, count: int) -> Found:
    """The best hits, less those that mostly overlap a better one."""
    pages, boxes, scores = (column[np.argsort(-found.scores, kind="stable")] for column in found)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    kept = np.ones(len(pages), bool)
    for page in np.flatnonzero(np.bincount(pages) > 1):
        own = np.flatnonzero(pages == page)
        sides = np.minimum(boxes[own, None, 2:], boxes[own, 2:]) - np.maximum(
            boxes[own, None, :2], boxes[own, :2]
        )
        shared = sides.clip(0).prod(axis=2)
        for better, worse in np.argwhere(
            np.triu(shared > 0.25 * (areas[own, None] + areas[own] - shared), 1)
        ):
            kept[own[worse]] &= not kept[own[better]]
    return Found(pages[kept][:count], boxes[kept][:count], scores[kept][:count])
