"""The cascade: the small recogniser reads every line, and the large one what is left in doubt."""

import functools
import itertools
import unicodedata
from pathlib import Path

import numpy as np

from detector.common.ppocr import rapidocr_model
from detector.decoding.picture import Picture
from detector.recognition.large import LEAST_CONFIDENCE, LargeRecogniser, is_complete
from detector.recognition.reading import Reading, Spike
from detector.recognition.scripts import script_counts
from detector.recognition.settings import SHIPPED, is_ours, recogniser_files
from detector.recognition.small import SmallRecogniser
from detector.recognition.strips import Band

_MARKED = 0.03
"""The share of a strip above which a mark of the small recogniser is more than noise."""
_FOREIGN, _CERTAIN, _AGREED = 0.5, 0.93, 0.5
_BEYOND_CHANCE = 10
"""So many letters of another script are not Latin ones that were misread."""
_VIETNAMESE = range(0x1EA0, 0x1F00)
"""Latin letters that the large recogniser lacks."""


class Recogniser:
    """`folder` holds a recogniser of ours, or a PP-OCR one, which then reads every line alone."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = folder or SHIPPED
        self._alone = None if is_ours(folder) else LargeRecogniser(*recogniser_files(folder))
        self.small = SmallRecogniser(SHIPPED if self._alone else folder)

    @functools.cached_property
    def large(self) -> LargeRecogniser:
        return self._alone or LargeRecogniser(rapidocr_model(self.small.settings.large))

    def read(self, picture: Picture, band: Band, first: Reading | None = None) -> Reading | None:
        """Returns what a band shows, or None where that would be a guess.

        `first` is the small recogniser's reading of the band, if that is at hand.
        """
        if self._alone:
            only = self._alone.read(picture, band)
            return only if _is_credible(only, band) else None
        first = first or self.small.read(picture, band)
        if self.is_sure(first, band):
            return first
        if _is_beyond_large(first):
            return self._of_other_script(picture, band, first)
        if mended := self._mended(picture, band, first):
            return mended
        second = self.large.read(picture, band, len(first.spikes) if _is_clear(first, band) else 0)
        if first.foreign > _FOREIGN and second.confidence < _CERTAIN:
            return None
        if _is_credible(second, band) or _agree(first, second):
            return _respaced(second, first)
        fair = first.letters > 2 and first.confidence >= self.small.settings.sure_line
        return first if fair and _is_whole(first, band) else None

    def is_sure(self, first: Reading, band: Band, certainty: float | None = None) -> bool:
        """Whether the small recogniser's reading stands without a second opinion.

        `certainty` is what each word needs, in place of the settings' `sure_word`.
        """
        settings = self.small.settings
        if not _is_whole(first, band) or first.confidence < settings.sure_line:
            return False
        if _is_beyond_large(first):
            return first.letters > 2
        return min(spike.certainty for spike in first.spikes) >= (certainty or settings.sure_word)

    def _of_other_script(self, picture: Picture, band: Band, first: Reading) -> Reading | None:
        """The large recogniser reads such scripts as Latin junk, so it must be nearly certain."""
        fair = first.confidence >= self.small.settings.least_line and first.letters > 1
        fair = fair and _is_whole(first, band, 0.2)
        if fair and first.letters >= _BEYOND_CHANCE and first.ideographs < _MARKED:
            return first
        second = self.large.read(picture, band)
        certain = second.confidence >= _CERTAIN and is_complete(second, band)
        if certain and (second.confidence > first.confidence + 0.05 or first.ideographs > _MARKED):
            return second
        return first if fair else None

    def _mended(self, picture: Picture, band: Band, first: Reading) -> Reading | None:
        """Returns a line with only its doubtful words read again, if that saves much of it."""
        tokens = first.tokens()
        least = self.small.settings.sure_word
        doubtful = [index for index, token in enumerate(tokens) if token.certainty < least]
        if not doubtful or not _is_whole(first, band):
            return None
        cuts = [0, *((a.last + b.first) / 2 for a, b in itertools.pairwise(tokens)), 1]
        low, high = cuts[doubtful[0]], cuts[doubtful[-1] + 1]
        if not 0 < high - low < 0.7:
            return None
        part = band.between(low, high)
        # The recogniser's own margin would take in a part of the next word.
        inner = part.padded(-0.1, 0) if part.length > part.height else part
        symbols = sum(low < spike.place < high for spike in first.spikes)
        second = self.large.read(picture, inner, symbols if _is_clear(first, band) else 0)
        if not _is_credible(second, part):
            return None
        middle = [s._replace(place=low + s.place * (high - low)) for s in second.spikes]
        before = [spike for spike in first.spikes if spike.place < low]
        after = [spike for spike in first.spikes if spike.place > high]
        spikes = [*before, Spike(" ", low, 1), *middle, Spike(" ", high, 1), *after]
        return _respaced(Reading(spikes), first)


def _is_clear(first: Reading, band: Band) -> bool:
    """Whether the number of symbols can be relied on."""
    return first.confidence > 0.85 and _is_whole(first, band)


def _is_credible(reading: Reading, band: Band) -> bool:
    return reading.confidence >= LEAST_CONFIDENCE and is_complete(reading, band)


def _is_whole(first: Reading, band: Band, most_marked: float = _MARKED) -> bool:
    """Whether the small recogniser read all of the band."""
    marked = first.ideographs + first.foreign + first.upside_down
    return marked < most_marked and is_complete(first, band)


def _is_beyond_large(first: Reading) -> bool:
    """Whether a reading has letters that the large recogniser lacks, and more than a stray one."""
    text = unicodedata.normalize("NFC", first.symbols)
    telling = script_counts(text, telling=True)
    latin = telling.pop("latin", 0)
    vietnamese = any(ord(letter) in _VIETNAMESE for letter in text)
    return vietnamese or telling.total() > min(2, latin)


def _agree(first: Reading, second: Reading) -> bool:
    """Whether two doubtful readings have the same letters, which chance would hardly give."""
    one, other = ([s.lower() for s in r.symbols if s.isalnum()] for r in (first, second))
    return one == other and len(one) > 2 and min(first.confidence, second.confidence) > _AGREED


def _respaced(reading: Reading, first: Reading) -> Reading:
    """Returns a reading with the narrow spaces that only the small recogniser saw."""
    spikes = list(reading.spikes)
    for left, space, right in zip(first.spikes, first.spikes[1:], first.spikes[2:], strict=False):
        if space.symbol == " " and space.confidence > 0.9:
            at = int(np.searchsorted([spike.place for spike in spikes], space.place))
            if at and [s.symbol for s in spikes[at - 1 : at + 1]] == [left.symbol, right.symbol]:
                spikes.insert(at, space)
    return Reading(spikes)
