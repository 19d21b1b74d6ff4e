"""The segments that one catalog transaction published, each with its deleted images masked."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detector.common.arrays import Array
from detector.word_table import WordTable
from indexer.segments.segment import Segment

T = TypeVar("T")
_REMEMBERED = 8


class Masked(NamedTuple):
    segment: Segment
    mask: bytes = b""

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

    def frequencies(self) -> Array:
        """How many live images hold each word."""
        segment = self.segment
        return np.diff(segment.live_starts(self.live) if self.mask else segment.lists.starts)


@dataclass(frozen=True)
class Snapshot:
    generation: int
    model: str
    word_table: WordTable
    segments: list[Masked]
    _memory: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def size(self) -> int:
        return sum(masked.size for masked in self.segments)

    @cached_property
    def idf(self) -> Array:
        frequencies = np.zeros(self.word_table.indexed_count)
        for masked in self.segments:
            frequencies += masked.frequencies()
        return np.asarray(np.log((self.size + 1) / (frequencies + 0.5)), np.float32)

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Paging asks for the same ranking again and again."""
        value: T | None = self._memory.pop(key, None)
        self._memory[key] = value = compute() if value is None else value
        for oldest in list(self._memory)[:-_REMEMBERED]:
            self._memory.pop(oldest, None)
        return value
