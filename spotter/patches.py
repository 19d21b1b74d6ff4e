"""Inverted-file voting: the stretches of all pages that are worth decoding for a query."""

from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter.codebook import BREAK
from spotter.grid import Grid

BUDGET = 80_000
"""How many frames a query decodes, however many pages there are."""
_VOTING_WORDS = 140


class Page(NamedTuple):
    image: int
    grid: Grid
    starts: Array
    frames: Array
    """The inverted file: for each word, from its place in `starts`, the frames."""

    @classmethod
    def of(cls, image: int, grid: Grid) -> "Page":
        counts = np.bincount(grid.words, minlength=BREAK + 1)
        frames = np.argsort(grid.words, kind="stable")
        small = np.uint16 if len(grid.words) < 2**16 else np.uint32
        return cls(
            image, grid, np.append(0, counts.cumsum()).astype(np.uint32), frames.astype(small)
        )


class Patches(NamedTuple):
    """Stretches of frames, one after another, each ending in a break."""

    places: Array
    words: Array
    descriptors: Array
    pages: Array
    """For each frame, its page's place in the list that was searched."""


@compiled
def _vote(
    starts: Array, frames: Array, ballots: tuple[Array, Array, Array], size: int, width: int
) -> Array:
    """Each word votes for the cell in which the query would start, and for the one before."""
    terms, offsets, weights = ballots
    votes = np.zeros(size // width + 2, np.float32)
    for index in range(len(terms)):
        for posting in range(starts[terms[index]], starts[terms[index] + 1]):
            votes[max(0, np.int64(frames[posting]) - offsets[index]) // width] += weights[index]
    return votes[:-1] + votes[1:]


def _ballots(table: Array, pace: float, frequencies: Array) -> tuple[Array, Array, Array]:
    """Each state's likeliest words, weighted by how much likelier they are than in any frame."""
    states = np.arange(0, table.shape[1], 2)
    scores = np.ascontiguousarray(table[:, states].T)
    terms = np.argpartition(-scores, _VOTING_WORDS, axis=1)[:, :_VOTING_WORDS]
    usual = scores @ frequencies[:, None]
    shares = frequencies[terms].sum(axis=1, keepdims=True)
    # A state whose words are everywhere, like bare paper, says little.
    weights = (
        np.maximum(np.take_along_axis(scores, terms, 1) - usual, 0)
        * -np.log(shares + 1e-3)
        / np.sqrt(1 + 50 * shares)
    )
    offsets = np.broadcast_to(np.rint(states * pace).astype(np.int64)[:, None], terms.shape)
    order = np.argsort(terms, axis=None)
    return terms.ravel()[order], offsets.ravel()[order], weights.ravel()[order].astype(np.float32)


def candidates(pages: list[Page], table: Array, length: float, frequencies: Array) -> Patches:
    """For a query of about `length` frames."""
    width = max(3, round(length / 6))
    ballots = _ballots(table, length / table.shape[1], frequencies)
    votes = [
        _vote(page.starts, page.frames, ballots, len(page.grid.words), width) for page in pages
    ]
    firsts, every = np.cumsum([0, *map(len, votes)]), np.concatenate(votes)
    before, after = round(0.3 * length) + 2, round(1.3 * length) + 2 * width
    peaks = np.flatnonzero((every >= np.append(every[1:], 0)) & (every > np.append(0, every[:-1])))
    if len(peaks) > (count := BUDGET // (before + after)):
        peaks = np.sort(peaks[np.argpartition(-every[peaks], count)[:count]])
    owners = np.searchsorted(firsts, peaks, side="right") - 1
    starts = (peaks - firsts[owners]) * width
    # Patches that overlap are decoded as one.
    opens = np.flatnonzero(
        (np.diff(owners, prepend=-1) > 0) | (np.diff(starts, prepend=0) > before + after)
    )
    spans = [
        (pages[owners[first]].grid, slice(max(0, starts[first] - before), starts[last] + after))
        for first, last in zip(opens.tolist(), [*(opens[1:] - 1).tolist(), -1], strict=False)
    ]
    pieces = [grid.frames(span) for grid, span in spans]
    none = pages[0].grid.frames(slice(0))
    places, words, descriptors = map(np.concatenate, zip(none, *pieces, strict=True))
    sizes = np.array([len(piece[0]) for piece in pieces], int)
    words[sizes.cumsum() - 1] = BREAK
    return Patches(places, words, descriptors, np.repeat(owners[opens], sizes))
