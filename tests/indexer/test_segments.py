"""Segments and rankings against a dense matrix."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.word_table import WORD, Bag, WordTable
from indexer.segments import ranking
from indexer.segments.merging import next_merge
from indexer.segments.runs import Run, SortedRuns
from indexer.segments.segment import CAPACITY, IMAGE, Contents, DamagedSegmentError, Segment
from indexer.segments.snapshot import Masked, Snapshot

WORDS = 30
TABLE = np.zeros(WORDS, WORD)
TABLE["prior"], TABLE["idf"] = np.linspace(1, 0.4, WORDS), np.linspace(2, 5, WORDS)
LEXICON = WordTable(TABLE, np.zeros(0), "learned", WORDS, 2, (1.0, -2.0), 0.5, 0.5)


def written(folder, ids, counts):
    bags = [Bag(np.flatnonzero(row).astype(np.uint16), row[row > 0]) for row in counts]
    rows = [
        (i, LEXICON.score(bag), 0, np.linalg.norm(LEXICON.vector(bag)))
        for i, bag in zip(ids, bags, strict=True)
    ]
    return Segment.write(Path(folder), Contents.of_bags(np.array(rows, IMAGE), bags, WORDS))


def collection(folder, seed, merge):
    """A snapshot, and the ids and word counts of its live images."""
    rng = np.random.default_rng(seed)
    size = rng.integers(6, 60)
    ids = rng.choice(10**9, size, replace=False)
    counts = (
        rng.integers(1, 256, (size, WORDS))
        * (rng.random((size, WORDS)) < rng.random((size, 1)) - 0.3)
    ).astype(np.uint8)
    dead = np.append(False, rng.random(size - 1) < 0.3)
    segments = [
        Masked(written(folder, ids[part], counts[part])).without(ids[dead])
        for part in np.array_split(np.arange(size), 3)
    ]
    if merge:
        joined = Contents.joined([m.segment.contents(m.live) for m in segments])
        segments = [Masked(Segment.write(Path(folder), joined))]
    return Snapshot(0, "", LEXICON, segments), ids[~dead], counts[~dead].astype(float)


def assert_ranks(keys, ids, expected, top=None):
    scores, found = ranking.unpack(keys)
    assert scores == pytest.approx(np.sort(expected)[::-1][:top], rel=1e-4)
    assert scores == pytest.approx(expected[[ids.tolist().index(i) for i in found]], rel=1e-4)
    assert sorted(zip(-scores, found, strict=True)) == list(zip(-scores, found, strict=True))
    assert len(set(found)) == len(found)


@given(st.integers(0, 10**6), st.booleans(), st.integers(1, WORDS + 5), st.integers(1, 70))
def test_rankings_equal_brute_force(seed, merge, words, top):
    with tempfile.TemporaryDirectory() as folder:
        snapshot, ids, counts = collection(folder, seed, merge)
        tf = np.sqrt(counts)
        assert_ranks(
            ranking.by_textuality(snapshot).stretch(0, len(ids)),
            ids,
            tf @ (TABLE["prior"] ** 2 * TABLE["idf"]),
        )

        idf = np.log((len(ids) + 1) / ((counts > 0).sum(axis=0) + 0.5))
        total, keys = ranking.by_words(snapshot, words, top)
        assert total == len(ids)
        assert_ranks(keys, ids, tf[:, :words] @ idf[:words], top)

        vectors = tf * LEXICON.likeness_weights
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30
        assert_ranks(
            ranking.by_likeness(snapshot, ids[0], top).keys, ids, vectors @ vectors[0], top
        )


@given(st.lists(st.floats(0, 1e4, width=32), max_size=30), st.floats(0, 1), st.floats(0, 1))
def test_bounds_on_textuality_agree_with_what_hits_show(scores, least, most):
    keys = np.sort(ranking.pack(np.float32(scores), np.arange(len(scores))))
    ranks = ranking.between(SortedRuns([Run(keys)]), *ranking.score_range(LEXICON, least, most))
    _, kept = ranking.unpack(keys[ranks.start : ranks.stop])
    shown = LEXICON.textuality(np.float32(scores))
    assert sorted(kept) == np.flatnonzero((shown >= least) & (shown <= most)).tolist()


@given(st.integers(0, 10**6), st.lists(st.integers(0, 3000), max_size=6))
def test_any_stretch_of_sorted_runs_is_that_of_their_merger(seed, sizes):
    rng = np.random.default_rng(seed)
    keys = rng.permutation(sum(sizes)).astype(np.uint64)
    if seed % 2:
        keys.sort()
    runs = SortedRuns([Run(np.sort(own)) for own in np.split(keys, np.cumsum(sizes, dtype=int))])
    for first, last in np.sort(rng.integers(0, len(keys) + 1, (20, 2))).tolist():
        assert runs.stretch(first, last).tolist() == list(range(first, last))


@given(st.integers(0, 10**6), st.integers(0, 7), st.booleans())
def test_any_flipped_bit_or_cut_is_noticed(document, bit, cut):
    with tempfile.TemporaryDirectory() as folder:
        data = bytearray(
            written(folder, [3, 1], np.eye(2, WORDS, dtype=np.uint8)).path.read_bytes()
        )
        data[document % len(data)] ^= 1 << bit
        (path := Path(folder, "damaged")).write_bytes(data[: document % len(data)] if cut else data)
        with pytest.raises(DamagedSegmentError):
            _ = Segment(path).lists


def test_a_full_segment_reaches_its_last_image_and_is_left_alone(tmp_path):
    images = np.zeros(CAPACITY, IMAGE)
    images["id"] = np.arange(CAPACITY)
    bags = [Bag(np.uint16([]), np.uint8([]))] * (CAPACITY - 1) + [
        Bag(np.uint16([4]), np.uint8([9]))
    ]
    halves = [Contents.of_bags(images[s], bags[s], WORDS) for s in (slice(9), slice(9, None))]
    full = Masked(Segment.write(tmp_path, Contents.joined(halves)))
    assert ranking.unpack(ranking.by_words(Snapshot(0, "", LEXICON, [full]), 9, 1).keys)[1] == [
        CAPACITY - 1
    ]
    assert next_merge([full] * 20) == []
    assert next_merge([wasteful := full.without(np.arange(CAPACITY // 3))]) == [wasteful]
