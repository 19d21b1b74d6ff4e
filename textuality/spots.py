"""The methods of `Index` that spot written words."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from indexer.store import Store
from spotter.rows import Box, Judgement, Spot, SpotList, SpotOptions, Verdict
from textuality.names import Name, as_text

if TYPE_CHECKING:
    from detector.decoding.inputs import ImageLike
    from spotter.finder import Finder


class SpotKeywords(TypedDict, total=False):
    """The fields of `SpotOptions`, as Python callers give them."""

    limit: int
    offset: int
    folder: Name | None
    together: bool
    printed: bool
    accepted: bool


def _options(given: SpotKeywords) -> SpotOptions:
    return SpotOptions(**{**given, "folder": as_text(given.get("folder"))})  # type: ignore[arg-type]


class Spots:
    store: Store
    _spotter: Path | None

    @cached_property
    def _finder(self) -> "Finder":
        from spotter.finder import Finder

        return Finder(self.store, lent=self._spotter)

    def spot_text(self, word: str | Sequence[str], **options: Unpack[SpotKeywords]) -> SpotList:
        """Returns where a word or phrase is written, or any of several."""
        return self._finder.by_strings([word] if isinstance(word, str) else word, _options(options))

    def spot_image(self, crop: "ImageLike", **options: Unpack[SpotKeywords]) -> SpotList:
        """Returns where the word that a crop shows is written."""
        return self._finder.by_example(crop, _options(options))

    def spot_box(self, image: int, box: Box, **options: Unpack[SpotKeywords]) -> SpotList:
        """Returns where the word in a box of an indexed page is written."""
        return self._finder.by_box(image, box, _options(options))

    def judge_spot(self, spot: Spot, verdict: Verdict | None) -> None:
        """Accepts or rejects a hit, which reorders its query's others. None takes that back."""
        self._finder.judge(spot["query"], spot["id"], spot["box"], verdict)

    def spot_verdicts(self) -> list[Judgement]:
        """Returns all the verdicts that the index keeps, oldest first."""
        return self._finder.judgements()

    def train_spotter(self, *annotations: Name) -> tuple[int, int]:
        """Learns a hand from PAGE XML, ALTO or CSV. Returns the annotations used, and all."""
        return self._finder.train([Path(name) for name in annotations])
