"""A PP-OCR recogniser: RapidOCR's, or one that the user names."""

from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.common.ppocr import rapidocr_input
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.recognition.reading import Reading, Spike
from detector.recognition.strips import Band

HEIGHT = 48
MARGINS = (0.15, 0.05)
LEAST_CONFIDENCE = 0.75
MOST_BLANK = 2.2
"""A line read with more of its heights to each letter than this has had letters left out."""
_SYMBOL_WIDTH = 0.3
"""Heights of the strip that a clear symbol needs."""


class LargeRecogniser:
    def __init__(self, model: Path, alphabet: Path | None = None) -> None:
        try:
            self._network = Network(model)
            letters = self._network.metadata.get("character") or ""
            if alphabet and not letters:
                letters = alphabet.read_text("utf-8-sig")
            classes = self._network(np.zeros((1, 3, HEIGHT, HEIGHT), np.float32)).shape[2:]
        except Exception as error:
            raise TextualityError(
                f"{model} is not a PP-OCR recognition model with an alphabet."
            ) from error
        self._letters = ["", *letters.removesuffix("\n").split("\n"), " "]
        if classes != (len(self._letters),):
            raise TextualityError(f"The alphabet does not fit the recognition model {model}.")

    def read(self, picture: Picture, band: Band, symbols: int = 0) -> Reading:
        """Returns what a band shows, with places as shares of its length.

        Clear text that is known to have about `symbols` symbols is squeezed, which saves time.
        """
        padded = band.padded(*MARGINS)
        needed = (symbols + 2) * _SYMBOL_WIDTH * padded.height / padded.length
        stretch = min(1, max(0.6, needed)) if symbols else 1
        steps = self._network(rapidocr_input(padded.strip(picture, HEIGHT, stretch)))[0]
        classes, places, confidences = _best_path(steps)
        letters = [self._letters[number] for number in classes]
        places = band.unpadded(places, MARGINS[0])
        return Reading(list(map(Spike, letters, places.tolist(), confidences.tolist())))


def _best_path(steps: Array) -> tuple[Array, Array, Array]:
    """Returns each symbol's class, its place from 0 to 1, and its confidence.

    `steps` holds each step's probabilities. Repeats merge, and class 0 parts them.
    """
    classes = steps.argmax(axis=1)
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    middles = (starts + np.append(starts[1:], len(steps))) / (2 * len(steps))
    confidences = np.maximum.reduceat(steps[np.arange(len(steps)), classes], starts)
    kept = classes[starts] != 0
    return classes[starts][kept], middles[kept], confidences[kept]


def is_complete(reading: Reading, band: Band) -> bool:
    """Whether there are symbols enough for the band's length."""
    return band.length <= MOST_BLANK * band.height * len(reading.symbols.strip())
