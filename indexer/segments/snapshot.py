"""The segments that one catalog transaction published, each with its deleted images masked."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from detector.common.arrays import Array
from detector.word_table import WordTable
from indexer.segments.memory import Memory
from indexer.segments.segment import Segment

T = TypeVar("T")
_REMEMBERED = 16


class Masked(NamedTuple):
    segment: Segment
    mask: bytes = b""
    """A bit for each deleted document, or empty."""

    @property
    def live(self) -> Array:
        count = len(self.segment.images)
        if not self.mask:
            return np.ones(count, bool)
        return np.asarray(np.unpackbits(np.frombuffer(self.mask, np.uint8), count=count) == 0)

    @property
    def size(self) -> int:
        return len(self.segment.images) - int.from_bytes(self.mask).bit_count()

    def without(self, ids: Array) -> "Masked":
        if not len(documents := self.segment.documents_of(ids)):
            return self
        dead = ~self.live
        dead[documents] = True
        return Masked(self.segment, np.packbits(dead).tobytes())

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Returns a value that is computed once for as long as the segment keeps this mask."""
        return self.segment.memory.recall(key, compute, self.mask)

    def starts(self) -> Array:
        """Returns where each word's list would start without the deleted images."""
        if not self.mask:
            return self.segment.lists.starts
        return self.remembered("starts", lambda: self.segment.live_starts(self.live))


@dataclass(frozen=True)
class Snapshot:
    generation: int
    model: str
    word_table: WordTable
    segments: list[Masked]
    folder: Path = field(default_factory=Path)
    """Where the files that follow from the catalog are."""
    models: Path = field(default_factory=Path)
    _memory: Memory = field(default_factory=lambda: Memory(_REMEMBERED))

    @cached_property
    def size(self) -> int:
        return sum(masked.size for masked in self.segments)

    def idf(self, count: int) -> Array:
        """Returns the collection's idf of the first `count` words, as float32."""

        def compute() -> Array:
            starts = np.zeros(count + 1, np.int64)
            for masked in self.segments:
                starts += masked.starts()[: count + 1]
            return np.asarray(np.log((self.size + 1) / (np.diff(starts) + 0.5)), np.float32)

        return self.remembered(("idf", count), compute)

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Returns a value that is computed once a commit, as paging asks again and again."""
        return self._memory.recall(key, compute)
