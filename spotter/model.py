"""What an index sees its pages with: two networks, the visual words and a lexicon."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detector.common.arrays import Array
from detector.word_table import digest
from spotter import files
from spotter.features import UNIT
from spotter.lexicon import Lexicon

if TYPE_CHECKING:
    from detector.vocabulary import Vocabulary
    from spotter.ribbon import Networks


class SpotterModel:
    """One of index format 1 has no letter network. It was fitted to its index's first pages."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.reads = folder, (folder / files.LETTER_NETWORK).exists()

    def __reduce__(self) -> tuple[object, ...]:
        """A worker loads it once, however many tasks name it."""
        return load_model, (self.folder,)

    @cached_property
    def networks(self) -> "Networks":
        from spotter.ribbon import Networks

        return Networks.load(self.folder)

    @cached_property
    def network_name(self) -> str:
        """Descriptors mean the same in all indexes that share it."""
        return digest([self.folder / files.FRAME_NETWORK])

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.folder / files.LEXICON)

    @cached_property
    def centroids(self) -> Array:
        return np.asarray(np.load(self.folder / files.CENTROIDS), np.float32)

    @cached_property
    def fitted_sizes(self) -> tuple[Array, float]:
        """The typical scales and the one stretch of a model that does not read."""
        return np.load(self.folder / "scales.npy"), float(np.load(self.folder / "stretch.npy"))

    @cached_property
    def _vocabulary(self) -> "Vocabulary":
        from detector.vocabulary import Vocabulary

        coarse = np.load(self.folder / files.COARSE).astype(np.float32)
        return Vocabulary.of_centroids(coarse, self.centroids)

    def assign(self, descriptors: Array) -> Array:
        """Returns the visual word of each stored descriptor."""
        return self._vocabulary.assign(descriptors / UNIT).astype(np.uint16)


@lru_cache(maxsize=4)
def load_model(folder: Path) -> SpotterModel:
    return SpotterModel(folder)
