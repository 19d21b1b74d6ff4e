"""Where patterns occur: look up each one's rarest 5-gram, and check from there."""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from indexer.text.patterns import Patterns
from indexer.text.reader import TextIndex
from indexer.text.scan import ANY, SCANNER
from indexer.text.segment import DIGIT_BITS, GRAM, LETTER_SHIFT, WORD_START, TextSegment, key_digits
from indexer.threads import in_threads

_THREADED_CANDIDATES = 100_000


class Holders(NamedTuple):
    """The live documents that hold any of some patterns. The first three arrays go together."""

    documents: Array
    grades: Array
    frequencies: Array
    """The occurrences, each weighted by its kind and by its line."""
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


def find_holders(index: TextIndex, patterns: Patterns) -> Holders:
    runs = _runs(index.segments, patterns) if index.segments else []
    work = [int((own[:, 4] - own[:, 3]).sum()) for own in runs]
    scan = SCANNER.for_work(sum(work))

    def scanned(number: int) -> tuple[Array, Array, Array]:
        segment = index.segments[number]
        most = min(work[number], len(segment.images))
        holders, frequencies = np.empty((most, 3), np.int32), np.empty(most, np.float32)
        occurrences = np.empty((work[number], 3), np.int32)
        held, found = scan(
            *(segment.cells, segment.positions, segment.owners),
            *(patterns.cells, patterns.grades, patterns.strengths, runs[number]),
            *(np.zeros(len(segment.images), np.int32), holders, frequencies, occurrences),
        )
        # A list of keywords keeps many of these, so a nearly empty buffer is let go.
        kept = occurrences[:found].copy() if 4 * found < len(occurrences) else occurrences
        return holders[:held].copy(), frequencies[:held], kept

    busy = [number for number, candidates in enumerate(work) if candidates]
    parts = in_threads(scanned, busy) if sum(work) > _THREADED_CANDIDATES else map(scanned, busy)
    chains, columns = {}, [(np.zeros(0, int), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    for number, (holders, frequencies, occurrences) in zip(busy, parts, strict=True):
        if len(holders):
            chains[number] = holders, occurrences
            columns.append((holders[:, 0] + index.bases[number], holders[:, 1], frequencies))
    documents, grades, frequencies = map(np.concatenate, zip(*columns, strict=True))
    if not (live := index.live[documents]).all():
        documents, grades, frequencies = documents[live], grades[live], frequencies[live]
    return Holders(documents, grades.astype(np.uint8), frequencies, chains)
