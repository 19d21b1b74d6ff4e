"""How one index sees its pages: their typical scales and stretch, a network, and its words."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.vocabulary import Vocabulary, learn_centroids
from detector.word_table import digest
from spotter import features

WORDS = 4096
BREAK = WORDS
"""The word that ends a ridge. No path passes it."""
_FILES = ("coarse.npy", "centroids.npy", "scales.npy", "stretch.npy")


class Codebook:
    def __init__(self, folder: Path) -> None:
        self._folder, self._network_file = folder, folder / features.SHIPPED_NETWORK.name
        self._coarse, self.centroids, self.scales, stretch = (np.load(folder / f) for f in _FILES)
        self.stretch = float(stretch)

    def __reduce__(self) -> tuple[object, ...]:
        """A worker loads it once, however many tasks name it."""
        return load_codebook, (self._folder,)

    @cached_property
    def network(self) -> Network:
        return Network(self._network_file)

    @cached_property
    def network_name(self) -> str:
        """Descriptors mean the same in all indexes that share it."""
        return digest([self._network_file])

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.of_centroids(self._coarse, self.centroids)

    def assign(self, descriptors: Array) -> Array:
        return self._vocabulary.assign(descriptors).astype(np.uint16)


@lru_cache(maxsize=2)
def load_codebook(folder: Path) -> Codebook:
    return Codebook(folder)


def learn_codebook(
    descriptors: Array, scales: list[float], stretch: float, folder: Path
) -> list[Path]:
    """Writes all the files of a codebook but its network."""
    # Each coarse cell gets a word, so there may be a few more than were asked for.
    size = min(WORDS - 128, len(descriptors) // 8 + 1)
    arrays = *learn_centroids(descriptors, size, seed=0), np.array(scales), np.array(stretch)
    for name, array in zip(_FILES, arrays, strict=True):
        np.save(folder / name, array)
    return [folder / name for name in _FILES]
