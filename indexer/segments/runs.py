"""Sorted arrays that are read as one, without ever being merged."""

import numpy as np

from detector.common.arrays import Array

_SAMPLED = 256
_LARGEST = np.iinfo(np.uint64).max


class Run:
    """Distinct uint64 keys, ascending, and every 256th of them."""

    def __init__(self, keys: Array) -> None:
        self.keys, self.samples = keys, keys[_SAMPLED - 1 :: _SAMPLED].copy()


class SortedRuns:
    """Any stretch of the runs' merged order, for two binary searches in each run.

    Sample number j of all the runs has at least 256 (j + 1) keys up to it, and fewer than 256 more
    for each run. So two samples bracket any ranks, and only the keys between them are sorted.
    """

    def __init__(self, runs: list[Run]) -> None:
        self._runs = [run.keys for run in runs]
        self._samples = np.concatenate([np.zeros(0, np.uint64), *(run.samples for run in runs)])
        self._samples.sort()
        self.size = sum(map(len, self._runs))

    def ranks(self, keys: Array) -> Array:
        """Returns how many keys there are up to and including each of some."""
        counts = [run.searchsorted(keys, "right") for run in self._runs]
        return np.asarray(np.sum([np.zeros(len(keys), int), *counts], axis=0))

    def stretch(self, first: int, last: int) -> Array:
        """Returns the keys whose ranks are from `first` to below `last`."""
        if first >= last:
            return np.zeros(0, np.uint64)
        below, above = first // _SAMPLED - len(self._runs) - 1, (last - 1) // _SAMPLED
        low = self._samples[below] if below >= 0 else 0
        high = self._samples[above] if above < len(self._samples) else _LARGEST
        bounds, parts = np.array([low, high], np.uint64), []
        for run in self._runs:
            start, end = run.searchsorted(bounds, "right").tolist()
            parts.append(run[start:end])
            first, last = first - start, last - start
        keys = np.concatenate(parts)
        if 8 * (last - first) < len(keys):
            keys.partition(last - 1)
            keys = keys[:last]
        keys.sort()
        return keys[first:last]
