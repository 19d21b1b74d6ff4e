"""What both kinds of query share: the best paths through the patches, and their boxes."""

from typing import NamedTuple

import cv2
import numpy as np

from detector.arrays import Array
from spotter import viterbi
from spotter.grid import BREAK
from spotter.patches import Patches

BLOCKED = -1e4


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
    whole = np.full((len(table), BREAK + 1, table.shape[2]), BLOCKED, np.float32)
    whole[:, : table.shape[1]] = table[:, : BREAK + 1]
    whole[:, BREAK] = BLOCKED
    return whole


def best_paths(table: Array, moves: Array, patches: Patches, length: float, count: int) -> Paths:
    """Of paths that end within half a word of each other, the best."""
    scores = viterbi.decode(table, moves, patches.words)
    crests = (
        cv2.dilate(scores[None], np.ones((1, round(length) | 1), np.uint8))[0]
        if len(scores)
        else scores
    )
    ends = np.flatnonzero((scores >= crests) & (scores > BLOCKED))
    ends = ends[np.argsort(-scores[ends], kind="stable")[:count]]
    return Paths(scores[ends], viterbi.align(table, moves, patches.words, ends))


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
