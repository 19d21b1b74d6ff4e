"""The method of `Index` that writes a dataset."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from indexer.job.progress import Progress
from indexer.query import Query, QueryOptions
from indexer.store import Store
from textuality.names import Name

if TYPE_CHECKING:
    from indexer.export.task import Exported
    from indexer.job.workers import Workers


class Exports:
    store: Store

    def export(
        self,
        output: Name,
        text: str | None = None,
        *,
        mask: bool = False,
        workers: "int | Workers | None" = None,
        progress: Progress | None = None,
        **options: Unpack[QueryOptions],
    ) -> "Exported":
        """Writes all the samples that a search finds to a folder, in the shape that they came in.

        With `mask`, their text is painted over. The same call goes on with an unfinished export.
        """
        from indexer.export.run import export

        options.setdefault("limit", 0)
        query, progress = Query.of(text, **options), progress or Progress()
        return export(self.store, query, Path(output), progress, mask=mask, workers=workers)
