"""Rankings as sorted keys. A key holds a score and an id: best first, ties to the lower id."""

import bisect
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import NotFoundError
from detector.word_table import TERM_FREQUENCY, WordTable
from indexer.segments.runs import Run, SortedRuns
from indexer.segments.snapshot import Masked, Snapshot
from indexer.threads import cores, in_threads

Filter = Callable[[Array], Array]
"""From a segment's images to which of them may be listed."""
_INFINITY_BITS = 0x7F000000
_THREADED_IMAGES = 200_000


class Ranking(NamedTuple):
    total: int
    keys: Array
    """The best of them, or those of one page."""


class Bonus(NamedTuple):
    """What some images get on top of their scores."""

    ids: Array
    """Ascending, uint32."""
    values: Array

    def add(self, ids: Array, scores: Array) -> None:
        """Adds to the scores of some ascending ids."""
        own = slice(self.ids.searchsorted(ids[0]), self.ids.searchsorted(ids[-1], "right"))
        if own.start < own.stop:
            places = ids.searchsorted(self.ids[own])
            held = ids[places] == self.ids[own]
            scores[places[held]] += self.values[own][held]


def pack(scores: Array, ids: Array) -> Array:
    """Returns uint64 keys. Scores must not be negative: then they sort as their bits do."""
    keys = np.empty((len(ids), 2), "<u4")
    keys[:, 0] = ids
    keys[:, 1] = ~np.asarray(scores, np.float32).view(np.uint32)
    return keys.view("<u8")[:, 0]


def unpack(keys: Array) -> tuple[Array, Array]:
    """Returns the keys' scores, float32, and ids, uint32."""
    halves = np.ascontiguousarray(keys).view("<u4").reshape(-1, 2)
    return (~halves[:, 1]).view(np.float32), halves[:, 0]


def best(keys: Array, top: int) -> Array:
    """Returns the `top` best keys, in order."""
    return np.sort(np.partition(keys, top - 1)[:top] if top < len(keys) else keys)


def score_range(word_table: WordTable, least: float, most: float) -> tuple[np.float32, np.float32]:
    """Returns the scores whose textuality is within bounds: from the first, to below the second."""

    def textuality(bits: int) -> float:
        return float(word_table.textuality(float(np.uint32(bits).view(np.float32))))

    every = range(_INFINITY_BITS)
    low = bisect.bisect_left(every, least, key=textuality) if least > 0 else 0
    high = bisect.bisect_right(every, most, key=textuality) if most < 1 else _INFINITY_BITS
    return np.uint32(low).view(np.float32), np.uint32(high).view(np.float32)


def by_textuality(
    snapshot: Snapshot, max_text_area: float = 1, allowed: Filter | None = None
) -> SortedRuns:
    """Returns the default ranking. Without `allowed`, only segments that changed are sorted."""

    def run(masked: Masked) -> Run:
        images, listed = masked.segment.images, masked.live
        if max_text_area < 1:
            listed &= images["text_area"] <= np.float32(max_text_area)
        if allowed:
            listed &= allowed(images)
        keys = pack(images["score"], images["id"])
        keys = keys if listed.all() else keys[listed]
        keys.sort()
        return Run(keys)

    def runs(segments: list[Masked]) -> list[Run]:
        if allowed:
            return list(map(run, segments))
        return [m.remembered(("run", max_text_area), partial(run, m)) for m in segments]

    return SortedRuns([own for share in in_threads(runs, _shares(snapshot)) for own in share])


def between(ranking: SortedRuns, low: np.float32, high: np.float32) -> range:
    """Returns the ranks whose scores are from `low` to below `high`."""
    if low == 0 and high.view(np.uint32) == _INFINITY_BITS:
        return range(ranking.size)
    return range(*ranking.ranks(pack(np.array([high, low]), np.full(2, 2**32 - 1))).tolist())


def below(ranking: SortedRuns, score: float) -> range:
    """Returns the ranks whose scores are below one."""
    return between(ranking, np.float32(0), np.float32(score))


def by_words(snapshot: Snapshot, count: int, top: int, allowed: Filter | None = None) -> Ranking:
    """Ranks by the paper's query: the `count` most textual words, by the collection's tf-idf."""
    count = min(count, snapshot.word_table.textual_count)
    return _live(snapshot, np.arange(count), snapshot.idf(count), top, allowed)


def by_likeness(
    snapshot: Snapshot,
    image: int,
    top: int,
    allowed: Filter | None = None,
    bonus: Bonus | None = None,
) -> Ranking:
    """Ranks by the cosine between the tf-idf vectors of one image and of every other."""
    for masked in snapshot.segments:
        for document in masked.segment.documents_of(np.array([image])):
            if masked.live[document]:
                return by_cosine(snapshot, *masked.segment.bag(document), top, allowed, bonus)
    raise NotFoundError(f"There is no image {image} in the index.")


def by_cosine(
    snapshot: Snapshot,
    words: Array,
    counts: Array,
    top: int,
    allowed: Filter | None = None,
    bonus: Bonus | None = None,
) -> Ranking:
    """Ranks by the cosine with the tf-idf vector of some words, plus a bonus."""
    idf = snapshot.word_table.likeness_weights[words]
    vector = idf * np.sqrt(counts, dtype=np.float32)
    weights = vector * idf / (np.linalg.norm(vector) or 1)

    def finish(images: Array, scores: Array) -> None:
        scores /= np.maximum(images["norm"], 1e-20)
        if bonus:
            bonus.add(images["id"], scores)

    return _live(snapshot, words[idf > 0].astype(int), weights[idf > 0], top, allowed, finish)


def passing(snapshot: Snapshot, allowed: Filter) -> Array:
    """Returns the ids of the live images that pass a filter."""
    ids = [m.segment.images["id"][m.live & allowed(m.segment.images)] for m in snapshot.segments]
    return np.concatenate([np.zeros(0, np.uint32), *ids])


def _shares(snapshot: Snapshot) -> list[list[Masked]]:
    """Returns the segments dealt out to the cores."""
    count = cores() if snapshot.size > _THREADED_IMAGES else 1
    return [snapshot.segments[first::count] for first in range(count)]


def _live(
    snapshot: Snapshot,
    words: Array,
    weights: Array,
    top: int,
    allowed: Filter | None,
    finish: Callable[[Array, Array], None] = lambda images, scores: None,
) -> Ranking:
    from indexer.segments.kernels import accumulate

    def rank(segments: list[Masked]) -> Ranking:
        kept, count, total, bar = [np.zeros(0, np.uint64)], 0, 0, np.float32(0)
        for masked in segments:
            images = masked.segment.images
            scores = accumulate(masked.segment.lists, words, weights, TERM_FREQUENCY, len(images))
            finish(images, scores)
            if allowed or masked.mask:
                listed = masked.live & allowed(images) if allowed else masked.live
                total += int(np.count_nonzero(listed))
                chosen = np.flatnonzero(listed & (scores >= bar))
            else:
                total += len(images)
                chosen = np.flatnonzero(scores >= bar)
            kept.append(pack(scores[chosen], images["id"][chosen]))
            # Once enough are known, the worst of them bars the way for most of the rest.
            if (count := count + len(chosen)) > 2 * top:
                kept, count = [np.partition(np.concatenate(kept), top - 1)[:top]], top
                [bar], _ = unpack(kept[0][-1:])
        return Ranking(total, np.concatenate(kept))

    totals, keys = zip(*in_threads(rank, _shares(snapshot)), strict=True)
    return Ranking(sum(totals), best(np.concatenate(keys), top))
