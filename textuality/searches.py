"""The methods of `Index` that rank images and search their text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from detector.common.errors import TextualityError
from indexer.hits import Hit
from indexer.output.formats import Format
from indexer.query import Query, QueryOptions
from indexer.records import record
from indexer.search import Answer, Tally
from indexer.store import Store
from indexer.text.stored import StoredLine, stored_lines
from textuality.names import Name


class Hits(list[Hit]):
    """One page of a search's hits."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.hits)
        self.total = answer.total
        """The hits on all pages."""
        self.pending = answer.pending
        """The images that the query could not look into yet: 0 when the answer is complete."""
        self.terms = answer.terms
        """How many images hold each keyword."""


class Searches:
    store: Store

    def search(self, text: str | None = None, **options: Unpack[QueryOptions]) -> Hits:
        """Returns the most textual images first, or the best for `text` or another query.

        The options are those of `textuality search`, such as `exact=True`.
        """
        query = Query.of(text, **options)
        with self.store.reading() as (connection, snapshot):
            return Hits(Answer(connection, snapshot, query))

    def stream(self, query: Query) -> Iterator[Hit]:
        """Yields any number of hits without holding them, all from one state of the index."""
        with self.store.reading() as (connection, snapshot):
            yield from Answer(connection, snapshot, query).hits

    def lines(self, image: int) -> list[StoredLine] | None:
        """Returns an image's stored lines in reading order, or None if it has none stored."""
        with self.store.reading() as (connection, snapshot):
            record(connection, snapshot, image)
            return stored_lines(connection, [image]).get(image)

    def save_search(
        self,
        output: Name,
        text: str | None = None,
        *,
        format: str | None = None,
        canvas: str | None = None,
        **options: Unpack[QueryOptions],
    ) -> Tally:
        """Writes all the hits of a search to a file, in the `format` that its suffix stands for."""
        from indexer.output.answers import write_answer

        if format not in (None, *Format):
            raise TextualityError(f"The format is one of {', '.join(Format)}.")
        options.setdefault("limit", 0)
        query, kind = Query.of(text, **options), Format(format) if format else None
        with self.store.reading() as (connection, snapshot):
            return write_answer(connection, snapshot, query, kind, Path(output), canvas).tally
