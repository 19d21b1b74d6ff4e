"""The text segments of one commit, with their documents numbered through."""

from functools import cached_property
from pathlib import Path

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.segments.snapshot import Snapshot
from indexer.text import postings
from indexer.text.segment import TextSegment, serialised

_VERIFIED_SIZE = 2**19
"""Segments up to this size are checked when they are opened, and the others by every job."""


class TextIndex:
    """Texts whose file is lost, or not written yet, are indexed in memory: none is passed over."""

    def __init__(self, connection: sql.Connection, index: Path) -> None:
        self.segments: list[TextSegment] = []
        for extent in postings.extents(connection):
            path, verify = index / postings.FOLDER / extent.name, extent.size <= _VERIFIED_SIZE
            if extent.name and (segment := TextSegment.open(path, verify=verify)):
                self.segments.append(segment)
            else:
                self.segments += (
                    TextSegment.of_bytes(b"".join(serialised(pages)))
                    for pages in postings.page_groups(connection, extent)
                )
        self.bases: list[int] = np.cumsum([0, *(len(s.images) for s in self.segments)]).tolist()
        """The first document of each segment, and one more."""
        self.size = self.bases[-1]
        self.images = self._joined([segment.images for segment in self.segments])
        self.live = np.ones(self.size, bool)
        if len(dead := postings.dead_numbers(connection)):
            self.live = ~np.isin(self._joined([s.numbers for s in self.segments]), dead)

    @staticmethod
    def _joined(arrays: list[Array]) -> Array:
        return np.concatenate([np.zeros(0, np.uint32), *arrays])

    @cached_property
    def lengths(self) -> Array:
        """Each document's length against the mean, as float32."""
        cells = self._joined([np.diff(segment.first_cells) for segment in self.segments])
        return np.asarray(cells.astype(np.float32) * np.float32(self.size / max(1, cells.sum())))

    @cached_property
    def _documents(self) -> Array:
        documents = np.zeros(int(self.images.max(initial=0)) + 1, np.int32)
        documents[self.images[self.live]] = np.flatnonzero(self.live)
        return documents

    def documents_of(self, ids: list[int]) -> dict[int, int]:
        """Returns the live document of each of some images that have one."""
        return dict(zip(ids, self._documents[ids].tolist(), strict=True))

    def images_with(self, script_bit: int) -> Array:
        """Returns the ids of the images that show a script."""
        scripts = self._joined([segment.scripts for segment in self.segments])
        return np.asarray(self.images[self.live & (scripts & script_bit > 0)])


def text_index(connection: sql.Connection, snapshot: Snapshot) -> TextIndex:
    return snapshot.remembered("text", lambda: TextIndex(connection, snapshot.folder))
