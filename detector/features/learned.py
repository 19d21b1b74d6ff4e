"""The default front end: a descriptor for every cell that two small networks take for text."""

from pathlib import Path

import numpy as np

from detector.decoding.picture import Picture
from detector.features import cells
from detector.features.base import Features, Frames
from detector.features.proposal import ProposalNetwork
from detector.features.verifier import SURE, Verifier
from detector.word_table import PROPOSAL_FILE, VERIFIER_FILE

LEAST_FIRST_LOGIT, LEAST_LOGIT = -3.5, -2.0
"""For a cell to be worth the verifier, and in the end to be described."""
LOGIT_WEIGHT = 6.0
"""High, so that a word's cells are about equally sure and quantising costs the ranking little."""


class Learned:
    def __init__(self, model: Path) -> None:
        self._proposal_network = ProposalNetwork(model / PROPOSAL_FILE, LEAST_FIRST_LOGIT)
        self._verifier = Verifier(model / VERIFIER_FILE)

    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        found = self._proposal_network(picture, thorough=thorough)
        self._verifier.revise(picture, found)
        found = found.take(found.logits > LEAST_LOGIT)
        frames = Frames(found.centres, np.column_stack([found.heights] * 2), found.angles)
        appearance = found.outputs[:, cells.APPEARANCE]
        appearance = appearance / (np.linalg.norm(appearance, axis=1, keepdims=True) + 1e-6)
        confidence = LOGIT_WEIGHT * np.minimum(found.logits, SURE)
        return Features(frames, np.column_stack([appearance, confidence]))
