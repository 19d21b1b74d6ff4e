"""Where patterns occur: look up each one's rarest 5-gram, and check from there."""

import bisect
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from indexer.text.patterns import Patterns
from indexer.text.reader import TextIndex
from indexer.text.scan import ANY, IN_CELLS, SCANNER
from indexer.text.segment import DIGIT_BITS, GRAM, LETTER_SHIFT, WORD_START, TextSegment, key_digits
from indexer.threads import in_threads

_THREADED_CANDIDATES, _SORTED_CANDIDATES = 100_000, 500
_CELLS_A_POSTING = 8
"""This many cells in a row are as quick to try as one anywhere."""


class Holders(NamedTuple):
    """The live documents that hold any of some patterns. The first three arrays go together."""

    documents: Array
    grades: Array
    frequencies: Array
    """The occurrences, each weighted by its kind and by its line."""
    count_in_index: int
    """Of the holders in all: an upper bound, if only some documents were tried."""
    chains: dict[int, tuple[Array, Array]]
    """By segment, the holders and occurrences that `scan` filled."""

    def ranges(self, index: TextIndex, documents: Array) -> Iterator[tuple[int, int, int]]:
        """Yields the document, first letter and end of each occurrence in some documents."""
        for number in {bisect.bisect(index.bases, document) - 1 for document in documents.tolist()}:
            if number not in self.chains:
                continue
            (holders, occurrences), base = self.chains[number], index.bases[number]
            wanted = np.zeros(index.bases[number + 1] - base, bool)
            wanted[documents[(documents >= base) & (documents < base + len(wanted))] - base] = True
            for document, _, link in holders[wanted[holders[:, 0]]].tolist():
                origin = int(index.segments[number].first_cells[document])
                while link >= 0:
                    start, length, link = occurrences[link].tolist()
                    yield base + document, start - origin, start - origin + length


class _Grams(NamedTuple):
    """The ranges of keys that patterns have at each of their offsets."""

    bounds: Array
    """The distinct ends of the ranges, ascending."""
    ranges: Array
    """Indices into `bounds`, by end, by whether a word starts there, by pattern and by offset."""
    usable: Array
    """By pattern and offset: whether a letter is known there."""


def _grams(patterns: Patterns) -> _Grams:
    points = patterns.cells >> LETTER_SHIFT
    count, width = points.shape
    digits = np.zeros((count, width + GRAM), np.uint32)
    digits[:, :width] = key_digits(points) * (points != ANY)
    known = usable = digits[:, :width] > 0
    lows, sizes = np.zeros(points.shape, np.uint32), np.ones(points.shape, np.uint32)
    for offset in range(GRAM):
        known = known & (digits[:, offset : offset + width] > 0)
        lows = lows << DIGIT_BITS | digits[:, offset : offset + width] * known
        sizes = np.where(known, sizes, sizes << DIGIT_BITS)
    ends = np.array([[lows, lows + WORD_START], [lows + sizes, lows + sizes + WORD_START]])
    starts_word = ~patterns.grades[:, :, 0].any(axis=1)
    ends[1, 0, starts_word, 0] = ends[0, 0, starts_word, 0]
    bounds, ranges = np.unique(ends.ravel(), return_inverse=True)
    return _Grams(bounds, ranges.reshape(ends.shape), usable)


def _runs(segments: list[TextSegment], patterns: Patterns) -> list[Array]:
    """Returns for each segment the rows that `scan` takes: the rarest gram of each pattern."""
    grams, every = _grams(patterns), np.arange(len(patterns.lengths))
    postings = np.array([s.starts[s.keys.searchsorted(grams.bounds)] for s in segments], np.int64)
    first, last = postings.sum(axis=0)[grams.ranges]
    offsets = np.where(grams.usable, (last - first).sum(axis=0), np.inf).argmin(axis=1)
    runs = np.empty((len(segments), 2, len(every), 5), np.int64)
    runs[..., :3] = np.column_stack([every, patterns.lengths, offsets])
    runs[..., 3], runs[..., 4] = (postings[:, end[:, every, offsets]] for end in grams.ranges)
    return [own[own[:, 4] > own[:, 3]] for own in runs.reshape(len(segments), -1, 5)]


class Lookup:
    """Some patterns, and where in each segment they may lie."""

    def __init__(self, index: TextIndex, patterns: Patterns) -> None:
        self._index, self._patterns = index, patterns
        self._runs = _runs(index.segments, patterns) if index.segments else []
        self._work = [int((own[:, 4] - own[:, 3]).sum()) for own in self._runs]
        self.candidates = sum(self._work)
        """No fewer than the occurrences."""
        self._complete: Holders | None = None

    def holders(self, within: Array | None = None) -> Holders:
        """Returns all the holders or, where that is quicker, at least those `within` some.

        `within` has ascending documents.
        """
        if self._complete:
            return self._complete
        busy = [number for number, candidates in enumerate(self._work) if candidates]
        direct = {n: runs for n in busy if (runs := self._direct_runs(n, within)) is not None}
        work = sum(
            int((direct[n][:, 4] - direct[n][:, 3]).sum()) if n in direct else self._work[n]
            for n in busy
        )
        scanned = partial(self._scanned, SCANNER.for_work(work), direct)
        parts = in_threads(scanned, busy) if work > _THREADED_CANDIDATES else map(scanned, busy)
        chains, columns = {}, [(np.zeros(0, int), np.zeros(0, np.int32), np.zeros(0, np.float32))]
        for number, (holders, frequencies, occurrences) in zip(busy, parts, strict=True):
            if len(holders):
                chains[number], base = (holders, occurrences), self._index.bases[number]
                columns.append((holders[:, 0] + base, holders[:, 1], frequencies))
        documents, grades, frequencies = map(np.concatenate, zip(*columns, strict=True))
        if not (live := self._index.live[documents]).all():
            documents, grades, frequencies = documents[live], grades[live], frequencies[live]
        count = min(self.candidates, self._index.size) if direct else len(documents)
        found = Holders(documents, grades.astype(np.uint8), frequencies, count, chains)
        self._complete = None if direct else found
        return found

    def _direct_runs(self, number: int, within: Array | None) -> Array | None:
        """Returns the runs through some documents' cells in a segment, if they are less work."""
        if within is None:
            return None
        bounds, starts = (
            self._index.bases[number : number + 2],
            self._index.segments[number].first_cells,
        )
        own = within[slice(*within.searchsorted(bounds))] - bounds[0]
        lengths, most = self._patterns.lengths, _CELLS_A_POSTING * self._work[number]
        if len(own) * len(lengths) > self._work[number]:
            return None
        firsts, lasts = starts[own], starts[own + 1]
        if int((lasts - firsts).sum()) * len(lengths) > most:
            return None
        runs = np.full((len(lengths), len(own), 5), IN_CELLS)
        runs[..., 0], runs[..., 1] = np.arange(len(lengths))[:, None], lengths[:, None]
        runs[..., 3], runs[..., 4] = firsts, lasts
        return runs.reshape(-1, 5)

    def _scanned(
        self, scan: Callable[..., tuple[int, int, int]], direct: dict[int, Array], number: int
    ) -> tuple[Array, Array, Array]:
        segment, work, patterns = self._index.segments[number], self._work[number], self._patterns
        runs, positions = direct.get(number, self._runs[number]), segment.positions
        if number not in direct and len(patterns.lengths) == 1 and work > _SORTED_CANDIDATES:
            # A short word's postings lie under many keys, and memory is best read in one sweep.
            positions = np.concatenate([positions[first:last] for first, last in runs[:, 3:]])
            positions.sort()
            positions.flags.writeable, runs = False, np.append(runs[0, :3], [0, work])[None]
        most = min(work, len(segment.images))
        holders, frequencies = np.empty((most, 3), np.int32), np.empty(most, np.float32)
        occurrences = np.empty((work, 3), np.int32)
        held, found, _ = scan(
            *(segment.cells, positions, segment.owners),
            *(patterns.cells, patterns.grades, patterns.strengths, runs),
            *(np.zeros(len(segment.images), np.int32), holders, frequencies, occurrences),
        )
        # A list of keywords keeps many of these, so a nearly empty buffer is let go.
        kept = occurrences[:found].copy() if 4 * found < len(occurrences) else occurrences
        return holders[:held].copy(), frequencies[:held], kept
