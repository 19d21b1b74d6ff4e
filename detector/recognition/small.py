"""Our own recogniser: 8 bits, eight scripts, and a word on the lines that it cannot read."""

import functools
import unicodedata
from pathlib import Path

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.recognition import alphabet, scripts
from detector.recognition.beam import BeamSearch
from detector.recognition.language import LetterModel
from detector.recognition.reading import Reading, Spike
from detector.recognition.settings import LETTERS, NETWORK, RecogniserSettings
from detector.recognition.strips import CELL, ROOMY, Band, cells, standardised

_MARKS = alphabet.IDEOGRAPHS + alphabet.FOREIGN + alphabet.UPSIDE_DOWN
_STRAY = 0.1
"""How much less likely a symbol is when its line has no other of its script."""
_CROWDED = 1.05


class SmallRecogniser:
    def __init__(self, folder: Path) -> None:
        self.settings = RecogniserSettings.load(folder)
        self._symbols = ["", *self.settings.symbols]
        try:
            self._network, self.letters = Network(folder / NETWORK), LetterModel(folder / LETTERS)
            classes = self._probabilities(np.zeros((self.settings.height, 16), np.uint8)).shape[1]
            self._marks = [self._symbols.index(mark) for mark in _MARKS]
        except Exception as error:
            raise TextualityError(f"{folder} does not hold a whole recogniser of ours.") from error
        if classes != len(self._symbols):
            raise TextualityError(f"The symbols do not fit the recogniser in {folder}.")

    @functools.cached_property
    def _search(self) -> BeamSearch:
        return BeamSearch(self._symbols, self.letters, self.settings.language_weight)

    @functools.cached_property
    def _scripts(self) -> Array:
        """For each class and script, 1 if it is one of that script's letters or digits."""
        names = np.array([_script(symbol) for symbol in self._symbols])
        return np.asarray(names[:, None] == np.unique(names)[1:], np.float32)

    def _script_prior(self, steps: Array) -> Array:
        shares = steps.sum(axis=0) @ self._scripts
        lacking = 1 - np.minimum(1, shares / (min(3, shares.max()) + 1e-6)) ** 2
        return np.asarray(1 - (1 - _STRAY) * (self._scripts @ lacking), np.float32)

    def read(self, picture: Picture, band: Band) -> Reading:
        """Returns what a band shows, with places as shares of its length."""
        (along, across), stretch = self.settings.margins, self.settings.stretch
        steps = self._steps(picture, band.padded(along, across), stretch)
        classes = steps.argmax(axis=1)
        symbols = np.count_nonzero((np.diff(classes, prepend=0) != 0) & (classes != 0))
        # Thai, Arabic and narrow fonts are crowded, and more so than what was read shows.
        if (crowding := ROOMY * (symbols + 1) / len(steps)) > _CROWDED:
            tight = band.padded(along, across / 4)
            steps = self._steps(picture, tight, stretch * min(1.7, crowding))
        marks = steps[:, self._marks]
        ideographs, foreign, upside_down = marks.mean(axis=0).tolist()
        # Among other letters, a whole run of ideographs is one symbol in one column.
        ideographs = max(ideographs, 0.06 * float(marks[:, 0].max()))
        steps[:, 0] += marks.sum(axis=1)
        steps[:, self._marks] = 0
        spikes = self._search.spikes(steps * self._script_prior(steps))
        # The steps reach one cell into the gap at each end.
        shares = (np.array([spike.place for spike in spikes]) - 0.5) / (len(steps) - 2)
        places = band.unpadded(shares, along).tolist()
        shown = scripts.one_case("".join(spike.symbol for spike in spikes))
        shown = scripts.one_spelling(shown, self.letters.word_cost)
        spikes = [Spike(a, b, *s[2:]) for a, b, s in zip(shown, places, spikes, strict=True)]
        return Reading(spikes, ideographs, foreign, upside_down)

    def upside_down(self, picture: Picture, band: Band) -> float:
        """Returns the share of a band that looks upside down, in the detail already decoded."""
        steps = self._steps(picture, band.padded(*self.settings.margins), 1, decode=False)
        return float(steps[:, self._marks[-1]].mean())

    def _steps(self, picture: Picture, band: Band, stretch: float, decode: bool = True) -> Array:
        strip = band.strip(picture, self.settings.height, stretch, decode=decode)
        return self._probabilities(standardised(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)))

    def _probabilities(self, strip: Array) -> Array:
        gap = self.settings.gap
        ribbon = cv2.copyMakeBorder(strip, 0, 0, gap, gap, cv2.BORDER_CONSTANT, value=(128,))
        spare = gap // CELL - 1
        logits = self._network(cells(ribbon))[0, 0, spare : ribbon.shape[1] // CELL - spare]
        odds: Array = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
        odds[:, 0] *= self.settings.blank_weight
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def _script(symbol: str) -> str:
    if symbol.isdigit() and not symbol.isascii():
        return (
            unicodedata.name(symbol).removeprefix("EXTENDED ").replace("-", " ").split()[0].lower()
        )
    return (symbol and scripts.script_of(symbol)) or ""
