"""The loop that checks candidate positions against patterns, letter by letter."""

import functools
from collections.abc import Callable
from typing import Any

from detector.common.arrays import Array
from indexer.text.folding import BOUND, INSIDE, OPTIONAL, SEAM, TIED
from indexer.text.segment import BLOCK_BITS, GAP_MASK, GAP_SHIFT, LETTER_SHIFT, WEIGHT_MASK

ANY = 1
"""In a pattern, the code point that stands for any letter, but no digit."""
IN_CELLS = -1
_FETCHED_AHEAD = 64
_ZERO, _NINE = ord("0"), ord("9")
_TIED_SHARE = 0.4
"""The 12 of 12:30 counts for less than one that stands alone."""
_INTERPRETED_CANDIDATES = 60_000
"""Python checks this many in a third of the time that numba takes to load."""


def scan(
    cells: Array,
    positions: Array,
    owners: Array,
    patterns: Array,
    grades: Array,
    strengths: Array,
    runs: Array,
    slots: Array,
    holders: Array,
    frequencies: Array,
    occurrences: Array,
) -> tuple[int, int, int]:
    """Finds the patterns in one segment. Returns the numbers of holders and of occurrences first.

    A row of `runs` is a pattern, its length, an offset into it, and the range of `positions` where
    the letter at that offset may lie; with the offset `IN_CELLS`, a range of cells to try in turn.
    `grades` and `strengths` go by pattern, by whether the page has its spaces elsewhere, and by
    where the match ends: inside words, at seams, or at breaks.

    Fills rows of `holders` (document, best grade, last occurrence), their `frequencies`, and rows
    of `occurrences` (first cell, length, the holder's previous occurrence or -1). `slots` has a
    zero for each document.
    """
    held = found = fetched = 0
    for run in range(len(runs)):
        pattern, length, offset = runs[run, 0], runs[run, 1], runs[run, 2]
        begin, end, direct = runs[run, 3], runs[run, 4], offset == IN_CELLS
        for posting in range(begin, end):
            if not direct and (posting - begin) % _FETCHED_AHEAD == 0:
                # Loads that wait for no branch overlap their cache misses. Returning keeps them.
                for ahead in range(posting, min(posting + _FETCHED_AHEAD, end)):
                    fetched ^= cells[positions[ahead]]
            start = posting if direct else positions[posting] - offset
            if start < 0 or start + length >= len(cells):
                continue
            matched = respaced = 0
            while matched < length:
                cell, wanted = cells[start + matched], patterns[pattern, matched]
                letter = cell >> LETTER_SHIFT
                if letter != wanted >> LETTER_SHIFT and (
                    wanted >> LETTER_SHIFT != ANY or letter == 0 or _ZERO <= letter <= _NINE
                ):
                    break
                gap, wanted_gap = cell >> GAP_SHIFT & GAP_MASK, wanted >> GAP_SHIFT & GAP_MASK
                respaced |= (
                    (matched > 0)
                    & (min(gap, wanted_gap) <= INSIDE)
                    & (max(gap, wanted_gap) >= TIED)
                )
                matched += 1
            if matched < length:
                continue
            first, after = cells[start], cells[start + length]
            edge = min(first >> GAP_SHIFT & GAP_MASK, after >> GAP_SHIFT & GAP_MASK)
            ends = int(edge >= SEAM) + int(edge >= OPTIONAL)
            grade = grades[pattern, respaced, ends]
            if grade == 0 or edge == BOUND:
                continue
            document = owners[start >> BLOCK_BITS]
            if slots[document] == 0:
                holders[held, 0], holders[held, 1], holders[held, 2] = document, 0, -1
                frequencies[held] = 0
                held += 1
                slots[document] = held
            slot = slots[document] - 1
            occurrences[found, 0], occurrences[found, 1] = start, length
            occurrences[found, 2] = holders[slot, 2]
            holders[slot, 1], holders[slot, 2] = max(holders[slot, 1], grade), found
            weight = (first & WEIGHT_MASK) * (_TIED_SHARE if edge == TIED else 1.0)
            frequencies[slot] += strengths[pattern, respaced, ends] * weight
            found += 1
    return held, found, fetched


class Scanner:
    """Runs `scan` in Python until compiling it pays, so that a small search starts at once."""

    def __init__(self) -> None:
        self.candidates = 0

    def for_work(self, candidates: int) -> Callable[..., tuple[int, int, int]]:
        self.candidates += candidates
        return self.compiled if self.candidates > _INTERPRETED_CANDIDATES else self.interpreted

    def keep_compiled(self) -> None:
        self.candidates += _INTERPRETED_CANDIDATES + 1

    @functools.cached_property
    def compiled(self) -> Callable[..., tuple[int, int, int]]:
        from detector.common.compiled import compiled

        return compiled(scan)

    @staticmethod
    def interpreted(*arrays: Array) -> tuple[int, int, int]:
        # The items of a memory view are plain numbers, which are quicker than NumPy's.
        views: list[Any] = [array.data for array in arrays]
        return scan(*views)


SCANNER = Scanner()
