"""Inverted-file voting: the stretches of all pages that are worth decoding for a query."""

from typing import NamedTuple

import numpy as np

from detector.arrays import Array
from detector.compiled import compiled
from spotter.grid import BREAK, Grid

BUDGET = 150_000
"""How many frames a query decodes, however many pages there are."""
_VOTING_WORDS = 48


class Page(NamedTuple):
    image: int
    grid: Grid
    starts: Array
    frames: Array
    """The inverted file: for each row and word, from its place in `starts`, the frames."""

    @classmethod
    def of(cls, image: int, grid: Grid) -> "Page":
        terms = (grid.words + np.arange(grid.words.shape[1], dtype=np.uint16) * (BREAK + 1)).ravel()
        counts = np.bincount(terms, minlength=grid.words.shape[1] * (BREAK + 1))
        frames = np.argsort(terms, kind="stable") // grid.words.shape[1]
        small = np.uint16 if len(grid.words) < 2**16 else np.uint32
        return cls(
            image, grid, np.append(0, counts.cumsum()).astype(np.uint32), frames.astype(small)
        )


class Patches(NamedTuple):
    """Stretches of frames, one after another, each ending in a break."""

    words: Array
    places: Array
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
    states = np.arange(0, table.shape[2], 2)
    scores = np.ascontiguousarray(table[:, :, states].transpose(0, 2, 1))
    best = np.argpartition(-scores, _VOTING_WORDS, axis=2)[..., :_VOTING_WORDS]
    usual = scores @ frequencies[..., None]
    shares = frequencies[np.arange(len(table))[:, None, None], best].sum(axis=2, keepdims=True)
    # A state whose words are everywhere, like bare paper, says little.
    weights = (
        np.maximum(np.take_along_axis(scores, best, 2) - usual, 0)
        * -np.log(shares + 1e-3)
        / np.sqrt(1 + 50 * shares)
    )
    terms = best + np.arange(len(table))[:, None, None] * (BREAK + 1)
    offsets = np.broadcast_to(np.rint(states * pace).astype(np.int64)[:, None], best.shape)
    order = np.argsort(terms, axis=None)
    return terms.ravel()[order], offsets.ravel()[order], weights.ravel()[order].astype(np.float32)


def candidates(pages: list[Page], table: Array, length: float, frequencies: Array) -> Patches:
    """For a query of about `length` frames."""
    width = max(3, round(length / 6))
    ballots = _ballots(table, length / table.shape[2], frequencies)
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
    words = [grid.words[span] for grid, span in spans]
    sizes = np.array(list(map(len, words)), int)
    joined = np.concatenate([np.zeros((0, len(table)), np.uint16), *words])
    joined[sizes.cumsum() - 1] = BREAK
    places = np.concatenate(
        [np.zeros((0, 2), np.int32), *(grid.places[span] for grid, span in spans)]
    )
    return Patches(joined, places, np.repeat(owners[opens], sizes))
