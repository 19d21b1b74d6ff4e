"""Query by example: the HMM of one word's picture, decoded, expanded and decoded again."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TooLargeError
from detector.common.geometry import upright_quad
from spotter import ctc, features, matching, patches, typed, viterbi
from spotter.alphabet import CHARACTERS
from spotter.corpus import Scope
from spotter.features import CORE, DIMENSIONS, SPACE, STEP, SURE_SPACE, Frames
from spotter.grid import Grid
from spotter.matching import MARGINS, Candidates, Excerpts, Spotted
from spotter.samples import frames_within

MOVES = (-0.05, 0.0, -0.1)
"""The log odds of staying in a state, advancing, and skipping one."""
ROWS = 400_000
"""How many rows of visual words a query decodes, however many pages there are."""
MOST_STATES, TALLEST = 600, 40 * CORE
TOO_LARGE = "the crop is larger than a line of writing: cut it round one word"
SPACE_STATES = 2
"""On each side, so that the word by itself comes before a longer one that holds it."""
EXPANSION, _BASELINE_RANK = 3, 30
_LONGEST_SCRAP, _LOOSENESS, _PULL = 5, (0.6, 1.6), 0.65
"""A crop is cut loosely or tightly by chance, so its margins are drawn towards the usual ones."""
_READING_WEIGHT, _UNREAD = 0.008, -14.0


class Example(NamedTuple):
    states: Array
    """`features.vectors` of the word's frames, between two spaces."""
    reading: str
    """What the letter network makes of it, in whatever alphabet it is."""
    margins: Array
    """What its hits' boxes have round their ink."""
    zoom: Array
    """From its pixels to the common size, across and down."""


def _word_in(descriptors: Array) -> tuple[int, int]:
    """Returns its first and end frame, without the scraps of its neighbours at the ends."""
    written = descriptors[:, SPACE] < SURE_SPACE
    runs = np.flatnonzero(np.diff(written, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return 0, len(descriptors)
    lengths = runs[:, 1] - runs[:, 0]
    at_an_end = (runs[:, 0] <= 1) | (runs[:, 1] >= len(written) - 2)
    runs = runs[(lengths > np.where(at_an_end, _LONGEST_SCRAP, 1)) | (lengths == lengths.max())]
    return runs[0, 0], runs[-1, 1]


def example_of(frames: Frames, box: Array, zoom: Array) -> Example:
    """Returns the word in the frames that run through a box, which is at the common size."""
    first, end = _word_in(frames.descriptors)
    vectors = features.vectors(frames)
    spaces = np.zeros((SPACE_STATES, vectors.shape[1]), np.float32)
    spaces[:, SPACE] = features.SHARES[0] ** -0.5 if frames.letters.size else 1
    logs = frames.letters[first // 2 : end // 2 + 1]
    reading = "".join(CHARACTERS[c] for c in ctc.reading(logs)) if logs.size else ""
    own = (box - matching.ink_box(frames, first, end - 1)) / MARGINS
    margins = MARGINS * (1 + (1 - _PULL) * (own.clip(*_LOOSENESS) - 1))
    return Example(np.vstack([spaces, vectors[first:end], spaces]), reading, margins, zoom)


def example_in(grid: Grid, box: Sequence[float]) -> Example | None:
    """Returns the word in a box of a page, or None if no stored writing runs through it."""
    at_size = np.multiply(box, np.tile(grid.zoom, 2))
    if at_size[2] - at_size[0] > MOST_STATES * STEP or at_size[3] - at_size[1] > TALLEST:
        raise TooLargeError(TOO_LARGE)
    frames = frames_within(upright_quad(*at_size), grid)
    if np.count_nonzero(grid.frames.descriptors[frames, SPACE] < SURE_SPACE) < 2:
        return None
    return example_of(grid.frames.taken(frames), at_size, grid.zoom)


def _moves(states: Array) -> Array:
    return np.repeat(np.array(MOVES, np.float32)[:, None], len(states), 1)


def by_words(scope: Scope, states: Array, count: int) -> Candidates:
    """One example cannot fill a histogram, so a visual word counts by its nearness to a state."""
    likeness = scope.model.centroids @ features.unit(states[:, :DIMENSIONS]).T
    table = matching.with_break(likeness - 1)
    own = scope.patches(functools.partial(patches.visual_ballots, table, len(states)), ROWS)
    return matching.best_paths(table, _moves(states), own, len(states), count)


def matched(states: Array, excerpts: Excerpts) -> tuple[Array, Array]:
    """Returns each excerpt's likeness to an example, up to 1, and the frame of each state."""
    outputs = np.minimum(excerpts.vectors @ states.T - 1, 0)
    scores, paths = viterbi.best_within(outputs, _moves(states), excerpts.limits)
    return np.maximum(1 + scores / len(states), -1), paths


def odds_of(likeness: Array, states: int) -> Array:
    """Returns the log odds that matches are right. Short words match better by chance."""
    return np.asarray(30 * (likeness - 0.7))


def _expanded(states: Array, excerpts: Excerpts, likeness: Array, paths: Array) -> Array:
    """Returns the states again, from the example and its best matches, each by its lead."""
    order = np.argsort(-likeness, kind="stable")[:_BASELINE_RANK]
    best = order[np.sort(np.unique(likeness[order], return_index=True)[1])][:EXPANSION]
    lead = np.maximum(likeness[best] - likeness[order[-1]], 1e-6)
    shares = np.minimum(lead / lead[min(1, len(lead) - 1)], 1).astype(np.float32)
    mixed = features.unit(states + np.tensordot(shares, excerpts.vectors[paths[best]], 1))
    word = slice(SPACE_STATES, -SPACE_STATES)
    return np.vstack([states[: word.start], mixed[word], states[word.stop :]])


def spot(scope: Scope, example: Example, count: int) -> Spotted:
    states, pool = example.states, [by_words(scope, example.states, count)]
    if example.reading and (classes := typed.classes_of(example.reading)) is not None:
        pool.append(typed.candidates(scope, example.reading, classes, count // 3))
    pooled, odds = matching.pooled(pool, _UNREAD)
    if not len(pooled.images):
        return matching.joined([])
    excerpts = Excerpts(scope, pooled.images, pooled.rows)
    read = _READING_WEIGHT * odds[1:].clip(_UNREAD, 0).sum(axis=0)
    likeness, paths = matched(states, excerpts)
    likeness, paths = matched(_expanded(states, excerpts, likeness + read, paths), excerpts)
    spans = paths[:, [SPACE_STATES, -SPACE_STATES - 1]]
    boxes = excerpts.ink_boxes(spans) + example.margins
    return excerpts.found(spans, boxes, odds_of(likeness + read, len(states)))
