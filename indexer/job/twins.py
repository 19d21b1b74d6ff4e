"""Work belongs to content: the pages of bytes that were indexed before, under any name."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql

from indexer.catalog.schema import State, files, images
from indexer.job.work import Page
from indexer.job.writer import Summaries, Writer
from indexer.sources.parts import Part

_REMEMBERED, _CANDIDATES = 2**16, 8
_VALID = images.c.state.in_([State.DONE, State.UNCONFIRMED])
_KNOWN = sql.select(images.c.digest).where(
    images.c.digest.in_(sql.bindparam("digests", expanding=True)), _VALID
)
_HOLDERS = (
    sql.select(images.c.file_id, images.c.member)
    .where(images.c.digest == sql.bindparam("digest"), _VALID)
    .limit(_CANDIDATES)
)
_PAGES = (
    sql.select(images, files.c.complete)
    .join(files)
    .where(images.c.file_id == sql.bindparam("file"), images.c.member == sql.bindparam("member"))
    .order_by(images.c.page)
)


class Twins:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._connection = writer, writer.connection
        # Those in the workers' hands or the writer's buffer are not in the catalog yet.
        self._recent: OrderedDict[bytes, None] = OrderedDict()

    def known(self, whole: list[Part]) -> list[bool]:
        """Returns, for each part, whether its bytes will have been indexed when its turn comes."""
        new = [part.digest for part in whole if part.digest and part.digest not in self._recent]
        stored = set(self._connection.scalars(_KNOWN, {"digests": new})) if new else set()
        known = []
        for part in whole:
            known.append(part.digest in stored or part.digest in self._recent)
            if part.digest:
                self._recent[part.digest] = None
        while len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
        return known

    def is_unchanged(self, file: int, part: Part) -> bool:
        """Whether the catalog has these very bytes, whole, under this very name."""
        return bool(file and self._rows(file, part.member, part.digest))

    def pages(self, part: Part) -> list[Page[Summaries]] | None:
        """Returns the pages of a whole twin as those of `part`, or None if there is none."""
        self._writer.flush()
        holders = self._connection.execute(_HOLDERS, {"digest": part.digest})
        for file, member in dict.fromkeys(holders):
            rows = self._rows(file, member, part.digest)
            pages = [
                Page(part._replace(page=row.page), row.pages, summaries, row.taken, row.time)
                for row in rows
                if (summaries := self._writer.summaries(row.id, row.width, row.height))
            ]
            if rows and len(pages) == len(rows):
                return pages
        return None

    def _rows(self, file: int, member: str, digest: bytes) -> Sequence[sql.Row[Any]]:
        """Returns the rows of all the pages of a file or member, if all are of use."""
        rows = self._connection.execute(_PAGES, {"file": file, "member": member}).all()
        valid = State.DONE, State.UNCONFIRMED
        if rows and all(row.state in valid and row.digest == digest for row in rows):
            # A video has fewer rows than pages.
            return rows if rows[0].complete or len(rows) == rows[0].pages else []
        return []
