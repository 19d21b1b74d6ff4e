"""What `like` adds to the cosine of two images' visual words: evidence of the same text."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.queries import RECORDS, part_of
from indexer.catalog.schema import images
from indexer.segments import ranking
from indexer.segments.ranking import Bonus, Filter
from indexer.segments.snapshot import Snapshot
from indexer.text.reader import text_index
from indexer.text.similar import similar
from indexer.text.stored import page_text, stored_lines
from indexer.threads import in_threads

if TYPE_CHECKING:
    from detector.decoding.picture import Picture
    from detector.same_text import Keypoints, Probe
    from indexer.job.workers import Workers

_TEXT_WEIGHT = 2
_CHANCE_INLIERS, _HALF_INLIERS = 6, 15
"""Unrelated text agrees at up to the first many places. The second many more give a half."""
_LEAST_TEXTUALITY = 0.2
_NONE = Bonus(np.zeros(0, np.uint32), np.zeros(0, np.float32))


def by_read_text(connection: sql.Connection, snapshot: Snapshot, image: int) -> Bonus | None:
    """Returns the images that share read words with one, or None if it has none to go by."""
    if not (text := page_text(stored_lines(connection, [image]).get(image, []))):
        return None
    index = text_index(connection, snapshot)
    if (found := similar(index, text, index.documents_of([image])[image])) is None:
        return None
    documents, shares = found
    return _bonus(image, index.images[documents], _TEXT_WEIGHT * shares)


def _bonus(image: int, ids: Array, values: Array) -> Bonus:
    """The image itself gets as much as any, so that it stays first."""
    order = np.argsort(ids := np.append(ids[others := ids != image], image))
    values = np.append(values[others], values.max(initial=0))
    return Bonus(ids[order].astype(np.uint32), values[order].astype(np.float32))


@dataclass(frozen=True)
class _Describe:
    model: os.PathLike[str]

    def __call__(self, picture: "Picture") -> "Probe":
        from detector.same_text import load_matcher

        return load_matcher(os.fspath(self.model)).probe(picture)


@dataclass(frozen=True)
class _Verify:
    model: os.PathLike[str]
    keypoints: "Keypoints"

    def __call__(self, picture: "Picture") -> int:
        from detector.same_text import load_matcher

        return load_matcher(os.fspath(self.model)).inliers(self.keypoints, picture)


def _on_pixels(
    connection: sql.Connection, workers: "Workers | None", task: Callable[..., Any], ids: list[int]
) -> dict[int, Any]:
    """Returns a task's result for those of some images whose files can be read now."""
    from indexer.job.work import Failure, process

    records = connection.execute(RECORDS.where(images.c.id.in_(ids))).all()
    work, parts = functools.partial(process, task), list(map(part_of, records))
    outcomes = [own for _, own in workers.map(work, parts)] if workers else in_threads(work, parts)
    return {
        record.id: outcome.pages[0].result
        for record, outcome in zip(records, outcomes, strict=True)
        if not isinstance(outcome, Exception) and not isinstance(outcome.pages[0].result, Failure)
    }


def by_pixels(
    connection: sql.Connection,
    snapshot: Snapshot,
    image: int,
    count: int,
    allowed: Filter | None,
    workers: "Workers | None",
) -> Bonus:
    """Looks again at an image and at `count` candidates: in the workers, or else in threads."""
    score = connection.scalar(sql.select(images.c.score).where(images.c.id == image))
    if not count or snapshot.word_table.textuality(score or 0) < _LEAST_TEXTUALITY:
        return _NONE
    model = snapshot.models / snapshot.model
    if not (probe := _on_pixels(connection, workers, _Describe(model), [image]).get(image)):
        return _NONE
    plain = ranking.by_likeness(snapshot, image, count + 1, allowed).keys
    zoomed = [
        ranking.by_cosine(snapshot, words, counts, count + 1, allowed).keys
        for words, counts in probe.zooms
    ]
    cosines, zoomed_ids = ranking.unpack(np.sort(np.concatenate([plain[:0], *zoomed])))
    _, plain_ids = ranking.unpack(plain)
    # A few of the plain ranking's best come first, and all of them where there are no zooms.
    in_order = np.concatenate([plain_ids[: count // 4 + 1], zoomed_ids, plain_ids]).tolist()
    ids = [other for other in dict.fromkeys(in_order) if other != image][:count]
    inliers = _on_pixels(connection, workers, _Verify(model, probe.keypoints), ids)
    surplus = np.maximum(0, np.array([inliers.get(other, 0) for other in ids]) - _CHANCE_INLIERS)
    best = dict(zip(zoomed_ids[::-1].tolist(), cosines[::-1].tolist(), strict=True))
    values = surplus / (surplus + _HALF_INLIERS) + [best.get(other, 0) for other in ids]
    return _bonus(image, np.array(ids, int), values)
