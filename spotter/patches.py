"""Inverted-file voting: the stretches of all pages that are worth decoding for a query."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter import lattice
from spotter.alphabet import CHARACTERS, GAP
from spotter.grid import BREAK, WORDS
from spotter.volume import Volume

POSTINGS = 12_000_000
"""How many postings of visual words a query counts, however many pages there are."""
_MOST_WORDS, _ROWS_PER_LETTER, _LEAST_CELL_BITS = 140, 3.8, 2


class Voters(NamedTuple):
    """Each posting of a term votes for a word that begins `offsets` rows earlier."""

    terms: Array
    offsets: Array
    weights: Array
    length: float
    """The word's rows, about."""
    slack: float
    """How many rows an offset may be wrong by."""


class Patches(NamedTuple):
    """Stretches of rows, one after another, each ending in a break."""

    values: Array
    """Each frame's visual word, or each row of the lattice."""
    offsets: Array
    images: Array
    firsts: Array
    """For each stretch: its first row here, its image, and its first row on that page."""

    def located(self, rows: Array) -> tuple[Array, Array]:
        """Returns the image of some rows, and what to add to each for its row on that page."""
        owners = np.searchsorted(self.offsets, rows, side="right") - 1
        return self.images[owners], self.firsts[owners] - self.offsets[owners]


def letter_ballots(classes: Sequence[int], counts: Array) -> Voters:
    """Returns the trigrams of a typed word, weighted by their rarity in `counts` of postings."""
    spelt = np.array([GAP, *classes, GAP])
    known = np.lib.stride_tricks.sliding_window_view(spelt < len(CHARACTERS), 3).all(axis=1)
    terms = WORDS + lattice.trigram(spelt[:-2], spelt[1:-1], spelt[2:])[known]
    offsets = np.rint(np.flatnonzero(known) * _ROWS_PER_LETTER).astype(np.int64)
    weights = np.log((counts[WORDS:].sum() + 2) / (counts[terms] + 1)).astype(np.float32)
    length = len(classes) * _ROWS_PER_LETTER
    return Voters(terms, offsets, weights, length, 0.4 * length)


def visual_ballots(table: Array, frames: float, counts: Array) -> Voters:
    """Returns each state's likeliest words, weighted by how much likelier than usual they are.

    `table` is words x states, for a word of about so many `frames`.
    """
    total, states = counts[:WORDS].sum() + 1, np.arange(0, table.shape[1], 2)
    frequencies, scores = counts[:WORDS] / total, np.ascontiguousarray(table[:WORDS, states].T)
    terms = np.argsort(-scores, axis=1)[:, :_MOST_WORDS]
    affordable = np.count_nonzero(counts[terms].sum(axis=0).cumsum() < POSTINGS)
    terms = terms[:, : max(1, affordable)]
    shares = frequencies[terms].sum(axis=1, keepdims=True)
    lead = np.take_along_axis(scores, terms, 1) - scores @ frequencies[:, None]
    # A state whose words are everywhere says little.
    weights = np.maximum(lead, 0) * -np.log(shares + 1e-3) / np.sqrt(1 + 50 * shares)
    offsets = np.rint(states * frames / table.shape[1] / 2).astype(np.int64).repeat(terms.shape[1])
    return Voters(
        terms.ravel(), offsets, weights.ravel().astype(np.float32), frames / 2, frames / 12
    )


@compiled
def _peaks(
    starts: Array, postings: Array, ballots: Voters, bits: int, votes: Array, least: float
) -> tuple[Array, Array]:
    """Returns the first rows and votes of the pairs of cells that beat their neighbours."""
    votes[:] = 0
    for index, term in enumerate(ballots.terms):
        offset, weight = ballots.offsets[index], ballots.weights[index]
        for row in postings[starts[term] : starts[term + 1]]:
            votes[min(max(0, np.int64(row) - offset) >> bits, len(votes) - 3)] += weight
    cells, sums, before = [0], [np.float32(0)], np.float32(0)
    for cell in range(len(votes) - 2):
        own = votes[cell] + votes[cell + 1]
        if own > least and own > before and own >= votes[cell + 1] + votes[cell + 2]:
            cells.append(cell << bits)
            sums.append(own)
        before = own
    return np.array(cells)[1:], np.array(sums)[1:]


Spans = tuple[Array, Array]
"""The first and end rows of some stretches of one volume."""


def _voted(
    volumes: Sequence[Volume], wanted: Sequence[Array], ballots: Voters, budget: int
) -> list[Spans]:
    bits = max(_LEAST_CELL_BITS, round(np.log2(ballots.slack + 1)))
    before, after = round(0.4 * ballots.length) + 3, round(1.4 * ballots.length) + (2 << bits) + 3
    count, least, best, found = budget // (before + after) + 1, 0.0, np.zeros(0, np.float32), []
    cells = np.empty((max(volume.size for volume in volumes) >> bits) + 3, np.float32)
    for volume, pages in zip(volumes, wanted, strict=True):
        own = cells[: (volume.size >> bits) + 3]
        rows, votes = _peaks(volume.starts, volume.postings, ballots, bits, own, least)
        owners = np.searchsorted(volume.firsts[1:-1], rows + (2 << bits), side="right")
        kept = pages[owners]
        found.append((rows[kept], votes[kept], owners[kept]))
        if len(best := np.append(best, votes[kept])) >= count:
            best = np.partition(best, -count)[-count:]
            least = float(best[0])
    spans, ties = [], np.count_nonzero(best == least)
    for volume, (rows, votes, owners) in zip(volumes, found, strict=True):
        kept = votes > least
        kept[tied := np.flatnonzero(votes == least)[:ties]] = True
        ties -= len(tied)
        firsts = np.maximum(rows - before, volume.firsts[owners])[kept]
        ends = np.minimum(rows + after, volume.firsts[owners + 1])[kept]
        # Stretches of a page that overlap are decoded as one.
        opens = firsts >= np.append(0, ends[:-1])
        spans.append((firsts[opens], ends[np.roll(opens, -1)]))
    return spans


def candidates(
    volumes: Sequence[Volume],
    wanted: Sequence[Array],
    ballots: Callable[[], Voters],
    budget: int,
    *,
    letters: bool,
) -> Patches:
    """Returns about `budget` rows of the `wanted` pages of each volume: all, if they are fewer."""
    spans = [(v.firsts[:-1][w], v.firsts[1:][w]) for v, w in zip(volumes, wanted, strict=True)]
    is_large = sum(int((ends - firsts).sum()) for firsts, ends in spans) > budget
    if is_large:
        spans = _voted(volumes, wanted, ballots(), budget)
    pieces = []
    for volume, (firsts, ends) in zip(volumes, spans, strict=True):
        firsts, sizes = firsts[ends > firsts], (ends - firsts)[ends > firsts]
        rows = np.arange(sizes.sum()) + np.repeat(firsts - sizes.cumsum() + sizes, sizes)
        owners = np.searchsorted(volume.firsts, firsts, side="right") - 1
        values = (volume.lattice if letters else volume.words).take(rows, axis=0)
        pieces.append(
            (values, sizes, volume.pages["image"][owners], firsts - volume.firsts[owners])
        )
        if is_large:
            volume.release()
    values, sizes, images, firsts = map(np.concatenate, zip(*pieces, strict=True))
    values[sizes.cumsum() - 1] = lattice.without_letters(1) if letters else BREAK
    values = values if letters else np.minimum(values, BREAK).ravel()
    return Patches(values, sizes.cumsum() - sizes, images, firsts)
