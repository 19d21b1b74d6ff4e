"""The default front end: a descriptor for every cell that two small networks take for text."""

from pathlib import Path

import numpy as np

from detector.features import cells
from detector.features.base import Features, Frames
from detector.features.closer_look import SURE, CloserLook
from detector.features.first_look import FirstLook
from detector.lexicon import CLOSER_NETWORK_FILE, FIRST_NETWORK_FILE
from detector.reading.picture import Picture

LEAST_FIRST_LOGIT, LEAST_LOGIT = -3.5, -2.0
"""For a cell to be worth a closer look, and in the end to be described."""
LOGIT_WEIGHT = 6.0
"""High, so that a word's cells are about equally sure and quantising costs the ranking little."""


class Learned:
    def __init__(self, model: Path) -> None:
        self._first_look = FirstLook(model / FIRST_NETWORK_FILE, LEAST_FIRST_LOGIT)
        self._closer_look = CloserLook(model / CLOSER_NETWORK_FILE)

    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        found = self._first_look(picture, thorough=thorough)
        self._closer_look.revise(picture, found)
        found = found.take(found.logits > LEAST_LOGIT)
        frames = Frames(found.centres, np.column_stack([found.heights] * 2), found.angles)
        appearance = found.outputs[:, cells.APPEARANCE]
        appearance = appearance / (np.linalg.norm(appearance, axis=1, keepdims=True) + 1e-6)
        confidence = LOGIT_WEIGHT * np.minimum(found.logits, SURE)
        return Features(frames, np.column_stack([appearance, confidence]))
