"""The methods of `Index` that rank images and search their text."""

from collections.abc import Iterator

from indexer.search import Hit, Query, answer
from indexer.store import Store
from textuality.names import Name, as_text


class Searches:
    store: Store

    def search(
        self,
        text: str | None = None,
        *,
        limit: int = 20,
        offset: int = 0,
        textuality: float = 0.0,
        max_textuality: float = 1.0,
        max_text_area: float = 1.0,
        words: int | None = None,
        like: int | None = None,
        folder: Name | None = None,
    ) -> list[Hit]:
        """The most textual images first, or the best for `text`, `words` or `like`."""
        bounds = textuality, max_textuality, max_text_area
        return list(self.stream(Query(limit, offset, *bounds, words, like, text, as_text(folder))))

    def stream(self, query: Query) -> Iterator[Hit]:
        """Any number of hits in constant memory, all from one state of the index."""
        with self.store.reading() as (connection, snapshot):
            yield from answer(connection, snapshot, query).hits
