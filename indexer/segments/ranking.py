"""Rankings as sorted keys. A key holds a score and an id: best first, ties to the lower id."""

import bisect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import NotFoundError
from detector.word_table import TERM_FREQUENCY, WordTable
from indexer.segments.snapshot import Snapshot

Filter = Callable[[Array], Array]
"""From a segment's images to which of them may be listed."""
_INFINITY_BITS = 0x7F000000


class Ranking(NamedTuple):
    total: int
    keys: Array


def pack(scores: Array, ids: Array) -> Array:
    """Floats that are not negative sort as their bits do."""
    keys = np.empty((len(ids), 2), "<u4")
    keys[:, 0] = ids
    keys[:, 1] = ~np.asarray(scores, np.float32).view(np.uint32)
    return keys.view("<u8")[:, 0]


def unpack(keys: Array) -> tuple[Array, Array]:
    halves = np.ascontiguousarray(keys).view("<u4").reshape(-1, 2)
    return (~halves[:, 1]).view(np.float32), halves[:, 0]


def score_range(word_table: WordTable, least: float, most: float) -> tuple[np.float32, np.float32]:
    """The scores whose textuality is within bounds: from the first, to below the second."""

    def textuality(bits: int) -> float:
        return float(word_table.textuality(float(np.uint32(bits).view(np.float32))))

    every = range(_INFINITY_BITS)
    low = bisect.bisect_left(every, least, key=textuality) if least > 0 else 0
    high = bisect.bisect_right(every, most, key=textuality) if most < 1 else _INFINITY_BITS
    return np.uint32(low).view(np.float32), np.uint32(high).view(np.float32)


def by_textuality(snapshot: Snapshot, allowed: Filter | None = None) -> Array:
    parts = [np.zeros(0, np.uint64)]
    for masked in snapshot.segments:
        images = masked.segment.images
        keys = pack(images["score"], images["id"])
        if masked.mask or allowed:
            keys = keys[masked.live & allowed(images) if allowed else masked.live]
        parts.append(keys)
    keys = np.concatenate(parts)
    keys.sort()
    return keys


def between(keys: Array, low: np.float32, high: np.float32) -> Array:
    """The keys of a ranking whose scores are from `low` to below `high`."""
    limits = pack(np.array([high, low]), np.full(2, 2**32 - 1))
    first, last = np.searchsorted(keys, limits, side="right")
    return keys[first:last]


def by_words(snapshot: Snapshot, count: int, top: int, allowed: Filter | None = None) -> Ranking:
    """The paper's query: the `count` most textual words, by the collection's tf-idf."""
    words = np.arange(min(count, snapshot.word_table.textual_count))
    return _live(snapshot, words, snapshot.idf[words], top, allowed, cosine=False)


def by_likeness(snapshot: Snapshot, image: int, top: int, allowed: Filter | None = None) -> Ranking:
    """The cosine between the tf-idf vectors of one image and of every other."""
    for masked in snapshot.segments:
        for document in masked.segment.documents_of(np.array([image])):
            if masked.live[document]:
                bag = masked.segment.bag(document)
                vector = snapshot.word_table.vector(bag)
                weights = vector * snapshot.word_table.likeness_weights[bag.words]
                weights /= np.linalg.norm(vector) or 1
                return _live(
                    snapshot,
                    bag.words[weights > 0],
                    weights[weights > 0],
                    top,
                    allowed,
                    cosine=True,
                )
    raise NotFoundError(f"There is no image {image} in the index.")


def by_grades(
    snapshot: Snapshot, ids: Array, grades: Array, allowed: Filter | None = None
) -> Ranking:
    """Some images, in ascending order of id, by scores that come from elsewhere."""
    keys = [np.zeros(0, np.uint64)]
    for masked in snapshot.segments:
        documents = masked.segment.documents_of(ids)
        images = masked.segment.images[documents[masked.live[documents]]]
        listed = images["id"][allowed(images)] if allowed else images["id"]
        keys.append(pack(grades[np.searchsorted(ids, listed)], listed))
    return Ranking(sum(map(len, keys)), np.sort(np.concatenate(keys)))


def _live(
    snapshot: Snapshot,
    words: Array,
    weights: Array,
    top: int,
    allowed: Filter | None,
    *,
    cosine: bool,
) -> Ranking:
    from indexer.segments.kernels import accumulate

    best, total, bar = [np.zeros(0, np.uint64)], 0, np.float32(0)
    for masked in snapshot.segments:
        images = masked.segment.images
        scores = accumulate(masked.segment.lists, words, weights, TERM_FREQUENCY, len(images))
        if cosine:
            scores /= np.maximum(images["norm"], 1e-20)
        listed = masked.live & allowed(images) if allowed else masked.live
        total += int(np.count_nonzero(listed))
        chosen = np.flatnonzero(listed & (scores >= bar))
        best.append(pack(scores[chosen], images["id"][chosen]))
        # Once enough are known, the worst of them bars the way for most of the rest.
        if sum(map(len, best)) > 2 * top:
            best = [np.partition(np.concatenate(best), top - 1)[:top]]
            [bar], _ = unpack(best[0][-1:])
    return Ranking(total, np.sort(np.concatenate(best))[:top])
