"""How likely a letter is after those before it in its word, in all the languages at once."""

import bisect
import functools
import zlib
from pathlib import Path

import numpy as np

ORDER = 5
COST_BITS, NATS_PER_COST = 5, 0.3
"""An n-gram is one uint32: the high bits of its checksum, then its cost."""
_BACKOFF, _DEAREST = 1.0, 9.0


def key(ngram: str) -> int:
    return zlib.crc32(ngram.encode()) >> COST_BITS << COST_BITS


class LetterModel:
    """A character n-gram model over lower-case symbols in display order. Spaces bound a word."""

    def __init__(self, path: Path) -> None:
        self._entries = np.load(path).astype(np.uint32).data
        self.cost = functools.lru_cache(maxsize=1 << 16)(self._cost)

    def word_cost(self, word: str) -> float:
        """Returns the negative log probability of a whole word, its end included."""
        bounded = f" {word} "
        return sum(self.cost(bounded[:end][-ORDER:]) for end in range(2, len(bounded) + 1))

    def _cost(self, ngram: str) -> float:
        """Returns the negative log probability of the last symbol, given those before it."""
        for dropped in range(len(ngram)):
            wanted = key(ngram[dropped:])
            at = min(bisect.bisect_left(self._entries, wanted), len(self._entries) - 1)
            if 0 <= (cost := self._entries[at] - wanted) < 1 << COST_BITS:
                return min(_DEAREST, cost * NATS_PER_COST + dropped * _BACKOFF)
        return _DEAREST
