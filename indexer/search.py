"""A query's answer: a ranking of the segments or of the text, joined with the catalog's rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import NotReadyError
from indexer import like
from indexer.catalog import schema
from indexer.filters import Narrowing
from indexer.hits import MAX_ID, Hit, hits_by_id
from indexer.pending import pending
from indexer.query import Query
from indexer.segments import ranking
from indexer.segments.ranking import Bonus, Ranking
from indexer.segments.snapshot import Snapshot
from indexer.text import search as text_search
from indexer.text.patterns import PART
from indexer.text.reader import text_index
from indexer.text.scan import SCANNER
from indexer.text.spans import mark
from indexer.text.stored import OUTLINED, READ, page_text, reading_errors, stored_lines

if TYPE_CHECKING:
    from indexer.job.workers import Workers

__all__ = ["MAX_ID", "Answer", "Hit", "Query", "Tally", "answer", "hits_by_id", "rank", "warm_up"]
_COMPILED_FROM = 1000
"""A service loads the compiled scan for this many read images."""
_HITS_AT_ONCE, _HITS_WITH_LINES_AT_ONCE = 2000, 500


class _Listing(NamedTuple):
    """One page of a ranking: a query's, or a keyword's."""

    total: int
    keys: Array
    matches: text_search.Matches | None = None
    term: str | None = None


class Tally(NamedTuple):
    """What an answer says beside its hits."""

    total: int
    listed: int
    pending: int
    terms: dict[str, int]


class Answer:
    """The hits come from the catalog as they are taken, so the connection must stay open."""

    def __init__(
        self,
        connection: sql.Connection,
        snapshot: Snapshot,
        query: Query,
        workers: "Workers | None" = None,
    ) -> None:
        """`like` decodes images in the `workers` or, without any, in this process."""
        self.connection, self.snapshot, self.query = connection, snapshot, query
        self.stage = self._stage()
        """The stage whose results the answer rests on, if any."""
        self._narrowing = Narrowing(connection, snapshot, query)
        if query.is_for_text:
            self._listings = self._text_listings()
        else:
            ranked = _ranked(snapshot, query, self._narrowing, self._bonus(workers))
            self._listings = [_Listing(*ranked)]
        self.total = sum(listing.total for listing in self._listings)
        """The hits on all pages."""
        self.count = sum(len(listing.keys) for listing in self._listings)
        """The hits on this page."""
        self.terms = {own.term: own.total for own in self._listings if own.term is not None}
        """How many images hold each keyword."""
        self.pending = pending(connection, snapshot, self.stage)
        """How many images the query could not look into yet."""

    def _stage(self) -> str | None:
        query = self.query
        if not (query.is_for_text or query.script or query.with_lines):
            return None
        names = sql.select(schema.stages.c.name)
        stages = self.snapshot.remembered("stages", lambda: set(self.connection.scalars(names)))
        if READ in stages:
            return READ
        if query.is_for_text or query.script:
            raise NotReadyError("This index was never read: run `textuality index --read` first.")
        if OUTLINED not in stages:
            raise NotReadyError(
                "This index has no lines: run `textuality index --read` or `--lines`."
            )
        return OUTLINED

    def _bonus(self, workers: "Workers | None") -> Bonus | None:
        connection, snapshot, query = self.connection, self.snapshot, self.query
        if (image := query.like) is None or not 0 < image <= MAX_ID:
            return None

        def compute() -> Bonus:
            return like.by_read_text(connection, snapshot, image) or like.by_pixels(
                connection, snapshot, image, query.verify, self._narrowing.for_segments(), workers
            )

        return snapshot.remembered(replace(query, limit=0, offset=0), compute)

    def _text_listings(self) -> list[_Listing]:
        query, allowed = self.query, self._narrowing.for_ids()
        index = text_index(self.connection, self.snapshot)

        def listing(matches: text_search.Matches, term: str | None = None) -> _Listing:
            keys = ranking.pack(matches.scores, index.images[matches.documents])
            page = ranking.best(keys, query.offset + (query.limit or len(keys)))[query.offset :]
            return _Listing(len(keys), page, matches, term)

        def found(text: str) -> text_search.Matches:
            return text_search.find(index, text, exact=query.exact, allowed=allowed)

        if query.regex is not None:
            from indexer.text import regex

            return [listing(regex.find(index, query.regex, allowed))]
        if query.text is not None:
            return [listing(found(query.text))]
        return [listing(found(term), term) for term in query.keywords or ()]

    @property
    def tally(self) -> Tally:
        return Tally(self.total, self.count, self.pending, self.terms)

    @property
    def keys(self) -> Array:
        """The ranking keys of this page's hits."""
        first, *more = (listing.keys for listing in self._listings)
        return np.concatenate([first, *more]) if more else first

    @property
    def ids(self) -> Array:
        """The image ids of this page's hits, uint32."""
        return ranking.unpack(self.keys)[1]

    @cached_property
    def hits(self) -> Iterator[Hit]:
        size = _HITS_WITH_LINES_AT_ONCE if self.stage else _HITS_AT_ONCE
        return (
            hit
            for listing in self._listings
            for start in range(0, len(listing.keys), size)
            for hit in self._hits(listing, listing.keys[start : start + size])
        )

    def _hits(self, listing: _Listing, keys: Array) -> Iterator[Hit]:
        scores, ids = (column.tolist() for column in ranking.unpack(keys))
        hits = hits_by_id(self.connection, self.snapshot, ids)
        if listing.matches or self.query.with_lines:
            self._add_lines(hits, listing.matches)
        for image, score in zip(ids, scores, strict=True):
            hit = hits[image]
            hit["score"] = score
            if listing.term is not None:
                hit["term"] = listing.term
            if listing.matches:
                hit["near"] = score < PART
            if self.query.fold_copies:
                hit["copies"] = self._narrowing.copies.of(image)
            yield hit

    def _add_lines(self, hits: dict[int, Hit], matches: text_search.Matches | None) -> None:
        stored = stored_lines(self.connection, list(hits))
        if matches:
            document_of = text_index(self.connection, self.snapshot).documents_of(list(stored))
            texts = {document_of[image]: page_text(lines) for image, lines in stored.items()}
            located = matches.locate(texts)
            for image, lines in stored.items():
                mark(lines, located.get(document_of[image], []))
        for image, hit in hits.items():
            lines = stored.get(image, [])
            hit["lines"] = lines if self.query.with_lines else [x for x in lines if "matches" in x]
        if lacking := [image for image in hits if image not in stored]:
            for image, error in reading_errors(self.connection, lacking, self.stage or READ):
                hits[image]["error"] = error


def answer(connection: sql.Connection, snapshot: Snapshot, query: Query) -> Answer:
    return Answer(connection, snapshot, query)


def warm_up(connection: sql.Connection, snapshot: Snapshot) -> None:
    """Sorts the default ranking and loads what a text query needs, so that the first is quick."""
    Answer(connection, snapshot, Query())
    if (index := text_index(connection, snapshot)).size > _COMPILED_FROM:
        SCANNER.keep_compiled()
        text_search.find(index, "to 10", exact=True)


def rank(connection: sql.Connection, snapshot: Snapshot, query: Query) -> Ranking:
    """Returns the page that a query asks for, of a ranking by visual words."""
    return _ranked(snapshot, query, Narrowing(connection, snapshot, query))


def _ranked(
    snapshot: Snapshot, query: Query, narrowing: Narrowing, bonus: Bonus | None = None
) -> Ranking:
    page = slice(query.offset, top := query.offset + (query.limit or max(1, snapshot.size)))
    if query.words:
        total, keys = ranking.by_words(snapshot, query.words, top, narrowing.for_segments())
    elif query.like is not None:
        image = max(0, min(query.like, MAX_ID))
        total, keys = ranking.by_likeness(snapshot, image, top, narrowing.for_segments(), bonus)
    else:
        every = snapshot.remembered(
            ("textuality", query.max_text_area, *narrowing.key),
            lambda: ranking.by_textuality(snapshot, query.max_text_area, narrowing.by_catalog()),
        )
        ranks, step = ranking.between(every, *narrowing.scores), -1 if query.order == "least" else 1
        wanted = ranks[::step][page][::step]
        return Ranking(len(ranks), every.stretch(wanted.start, wanted.stop)[::step])
    return Ranking(total, keys[page])
