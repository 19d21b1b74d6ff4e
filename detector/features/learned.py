"""The default front end: a descriptor for every cell that the networks take for text."""

from pathlib import Path

import numpy as np

from detector.decoding.picture import Picture
from detector.features import cells
from detector.features.base import Features, LocalFrames
from detector.features.proposal import Cells, ProposalNetwork
from detector.features.small_text import SmallTextSearch
from detector.features.verifier import Verifier
from detector.preprocessing import Preprocessing
from detector.word_table import PROPOSAL_FILE, SCOUT_FILE, VERIFIER_FILE, network_path


class Learned:
    def __init__(self, model: Path, settings: Preprocessing) -> None:
        self._settings = settings
        self._propose = ProposalNetwork(model / PROPOSAL_FILE, settings)
        self._verifier = Verifier(model / VERIFIER_FILE, settings)
        self._search = settings.scouting and SmallTextSearch(
            network_path(model, SCOUT_FILE), self._propose, self._verifier, settings.scouting
        )

    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        if self._search:
            found, is_fine = self._search(picture, thorough=thorough)
        else:
            found, is_fine = self._base_of_format_1(picture, thorough), False
        found = self._propose.with_coarser(picture, found)
        self._verifier.revise(picture, found, decode=is_fine)
        found = found.take(found.logits > self._settings.least_logit)
        frames = LocalFrames(found.centres, np.column_stack([found.heights] * 2), found.angles)
        appearance = found.outputs[:, cells.APPEARANCE]
        appearance = appearance / (np.linalg.norm(appearance, axis=1, keepdims=True) + 1e-6)
        confidence = np.minimum(found.logits, self._settings.sure_logit)
        confidence *= self._settings.logit_weight
        return Features(frames, np.column_stack([appearance, confidence]))

    def _base_of_format_1(self, picture: Picture, thorough: bool) -> Cells:
        """Returns the base level's cells. Such a model has no scout, and one finer level."""
        scale = self._propose.base_scale(picture)
        found = self._propose.level(picture, scale)
        finer = min(1.25, 1080 / min(picture.width, picture.height))
        small_cells = (found.heights[found.logits > 0] * scale < 10).sum()
        if not (thorough and finer > 1.2 * scale and small_cells > 5):
            return found
        small = self._propose.level(picture, finer)
        return Cells.joined(
            [small.take(small.heights * scale < 17), found.take(found.heights * scale >= 14)]
        )
