"""Chooses which lines the large recogniser is spared, on real lines kept out of training."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from detector.common.geometry import upright_quad
from detector.decoding.picture import Picture
from detector.recognition.reading import Reading
from detector.recognition.recogniser import Recogniser
from detector.recognition.scripts import skeleton
from detector.recognition.strips import Band
from detector.training.recognition.real import BOX, MARGIN, Cutting

SETS = "receipts", "street", "curved", "signs", "forms"
_CERTAINTIES = 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99
_TOLERATED_LOSS, _MOST_LINES = 0.003, 400
_log = logging.getLogger(__name__)


def _recalled(reading: Reading | None, text: str) -> int:
    read = skeleton(reading.symbols.upper()) if reading else ""
    return sum(word in read for word in map(skeleton, text.upper().split()) if len(word) > 2)


def choose_certainty(folder: Path, cuttings: dict[str, list[Cutting]]) -> None:
    """Sets a recogniser's `sure_word` to the lowest at which the cascade's word recall holds."""
    recogniser = Recogniser(folder)
    settings = recogniser.small.settings
    recogniser.small.settings = replace(settings, sure_word=_CERTAINTIES[-1])
    recalls = []
    for name in SETS:
        lines = [line for line in cuttings[name] if line.held_out and line.text.isascii()]
        recalled, spared, words = np.zeros(len(_CERTAINTIES)), np.zeros(len(_CERTAINTIES)), 0
        for grey, text, _ in (lines := lines[:: 1 + len(lines) // _MOST_LINES]):
            picture = Picture.of_pixels(grey)
            quad = upright_quad(MARGIN, MARGIN, picture.width - MARGIN, MARGIN + BOX)
            first = recogniser.small.read(picture, band := Band.of_outline(quad))
            second = recogniser.read(picture, band, first)
            sure = np.array([recogniser.is_sure(first, band, least) for least in _CERTAINTIES])
            recalled += np.where(sure, _recalled(first, text), _recalled(second, text))
            spared += sure / len(lines)
            words += sum(len(skeleton(word)) > 2 for word in text.split())
        recalls.append(recalled / words)
        _log.info("%s: recall %s, spared %s", name, recalls[-1].round(3), spared.round(2))
    means = np.mean(recalls, axis=0)
    chosen = _CERTAINTIES[np.argmax(means >= means.max() - _TOLERATED_LOSS)]
    replace(settings, sure_word=chosen).save(folder)
