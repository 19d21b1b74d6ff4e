"""The methods of `Index` that spot written words."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.store import Store
from spotter.rows import Box, Spot
from textuality.names import Name, as_text

if TYPE_CHECKING:
    from detector.decoding.inputs import ImageLike
    from spotter.finder import Finder


class Spots:
    store: Store
    _spotter: Path | None

    @cached_property
    def _finder(self) -> "Finder":
        from spotter.finder import Finder

        return Finder(self.store, hand_file=self._spotter)

    def spot_text(self, word: str, *, limit: int = 20, folder: Name | None = None) -> list[Spot]:
        """Where a word is written. Needs `train_spotter` first."""
        return self._finder.by_string(word, limit, as_text(folder))

    def spot_image(
        self, crop: "ImageLike", *, limit: int = 20, folder: Name | None = None
    ) -> list[Spot]:
        """Where the word that a crop shows is written."""
        return self._finder.by_example(crop, limit, as_text(folder))

    def spot_box(
        self, image: int, box: Box, *, limit: int = 20, folder: Name | None = None
    ) -> list[Spot]:
        """Where the word in a box of an indexed page is written."""
        return self._finder.by_box(image, box, limit, as_text(folder))

    def train_spotter(self, *annotations: Name) -> tuple[int, int]:
        """Learn the hand from PAGE XML, ALTO or CSV. Gives the annotations used, and all."""
        return self._finder.train([Path(name) for name in annotations])
