"""The verifier's second phase, which teaches it kinds of picture that it has not met."""

from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn import functional

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.features.verifier import TEXT_HEIGHT
from detector.training.lines.sampler import LineSampler
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from detector.training.network.corpus import Photo
from detector.training.network.crops import recoloured
from detector.training.network.decoys import Decoys
from detector.training.network.verifier_recipe import decoy_window, window
from detector.training.synthetic.render import log_uniform
from detector.word_table import PROPOSAL_FILE, VERIFIER_FILE

_TEXT, _FAMILIAR, _UNFAMILIAR = 20, 12, 16
"""Windows in a batch."""
_FIDELITY = 0.1


class VerifierTuning(Recipe):
    """On text and on photos, the network is held to the logits that it gave before.

    The words' priors and the calibration were fitted to those, and so stay right.
    """

    in_process, rate = True, 0.08

    def __init__(
        self, photos: list[Photo], decoys: Decoys, unfamiliar: list[Photo], model: Path, steps: int
    ) -> None:
        self._sampler = LineSampler([*photos, *unfamiliar], (0, 0))
        self.rng, self.steps = self._sampler.rng, steps
        self._before = Network(model / VERIFIER_FILE)
        found = Decoys.of(unfamiliar, model / PROPOSAL_FILE)
        moved = [place._replace(photo=place.photo + len(photos)) for place in found.places]
        self._familiar, self._unfamiliar = decoys, found._replace(places=moved)

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, Array]:
        rng, pyramids = self.rng, self._sampler.pyramids
        heights = (TEXT_HEIGHT * log_uniform(rng, 0.7, 1.5) for _ in range(_TEXT))
        lines = [self._sampler.text_place(height, 1.0) for height in heights]
        decoys = self._familiar.some(rng, _FAMILIAR) + self._unfamiliar.some(rng, _UNFAMILIAR)
        windows = [window(pyramids[place.photo], place, rng) for place in lines]
        windows += [decoy_window(pyramids[place.photo], place, rng) for place in decoys]
        pixels = np.stack([recoloured(one, rng) for one in windows])
        return pixels, self._before(pixels[:-_UNFAMILIAR]).mean(axis=(1, 2, 3))

    def losses(self) -> Losses:
        def losses(output: Tensor, before: Tensor) -> list[Tensor]:
            logits = output.mean((1, 2, 3))
            errors = functional.softplus(logits[:_TEXT].neg()).sum()
            errors += functional.softplus(logits[_TEXT:-_UNFAMILIAR]).sum()
            # With a margin, since a pattern's many places add up.
            errors += functional.softplus(logits[-_UNFAMILIAR:] + 2).sum()
            drift = functional.smooth_l1_loss(logits[:-_UNFAMILIAR], before)
            return [errors / len(logits), _FIDELITY * drift]

        return losses
