"""Which segments to write anew as one."""

from indexer.segments.segment import CAPACITY
from indexer.segments.snapshot import Masked

_MOST_SMALL = 8
_MOST_DEAD_SHARE = 0.25


def next_merge(segments: list[Masked]) -> list[Masked]:
    """Returns the small segments if they are many, or else one with many deleted images."""
    small = sorted((m for m in segments if m.size <= CAPACITY // 2), key=lambda m: m.size)
    if len(small) > _MOST_SMALL:
        while sum(masked.size for masked in small) > CAPACITY:
            small.pop()
        return small
    wasteful = (m for m in segments if m.size < (1 - _MOST_DEAD_SHARE) * len(m.segment.images))
    return list(wasteful)[:1]
