"""What the verifier's network learns from: text, and what the proposal network mistakes for it."""

import itertools
import math
import random
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.common.arrays import Array, Pixels
from detector.common.geometry import Rectangle
from detector.decoding.pyramid import Pyramid
from detector.features.verifier import TEXT_HEIGHT, WINDOW, window_matrix
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from detector.training.network.crops import CropSampler, recoloured
from detector.training.network.decoys import Decoys
from detector.training.synthetic.render import degrade, log_uniform

STEPS, BATCH = 40_000, 64
_RENDERED_SHARE, _TEXT_SHARE, _HARD_SHARE = 0.24, 0.48, 0.15
_MINED_PLACES, _HARD_LOGIT = 2000, -1.5
_SCENE_SIDE = 128


class VerifierRecipe(Recipe):
    def __init__(self, sampler: CropSampler, proposal_network: Path) -> None:
        self.sampler, self.rng, self.steps, self.rate = sampler, sampler.rng, STEPS, 1.0
        self._decoys = Decoys.of(sampler.photos, proposal_network)

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, Array]:
        return self.windows(BATCH, hard_negatives)

    def windows(self, count: int, hard_negatives: list[Place]) -> tuple[Array, Array]:
        """Pixels, and whether each window shows text."""
        rng, windows, labels = self.rng, [], []
        for _ in range(count):
            draw = rng.random()
            if draw < _RENDERED_SHARE:
                pixels = self._rendered()
            elif draw < _TEXT_SHARE:
                index, box = self.sampler.real_line(model_labelled=rng.random() < 0.55)
                pixels = self._on_line(self.sampler.pyramids[index], box, shrink=True)
            elif draw < _TEXT_SHARE + _HARD_SHARE and hard_negatives:
                pixels = self._decoy(rng.choice(hard_negatives))
            else:
                pixels = self._decoy(*self._decoys.some(rng, 1))
            windows.append(recoloured(pixels, rng))
            labels.append(draw < _TEXT_SHARE)
        return np.stack(windows), np.array(labels, np.float32)

    def losses(self) -> Losses:
        def losses(output: Tensor, labels: Tensor) -> list[Tensor]:
            return [functional.binary_cross_entropy_with_logits(output.mean((1, 2, 3)), labels)]

        return losses

    def mine(self, network: nn.Module) -> list[Place]:
        tried = self._decoys.some(self.rng, _MINED_PLACES)
        pixels = torch.from_numpy(np.stack([self._decoy(place) for place in tried]))
        logits = torch.cat([network(some).mean((1, 2, 3)) for some in torch.split(pixels, BATCH)])
        return list(itertools.compress(tried, (logits > _HARD_LOGIT).tolist()))

    def _decoy(self, place: Place) -> Pixels:
        return decoy_window(self.sampler.pyramids[place.photo], place, self.rng)

    def _rendered(self) -> Pixels:
        while True:
            scene = self.sampler.rendered(_SCENE_SIDE, 0.15, smaller=14)
            # A line that the scene's edge cuts may have its middle outside.
            if boxes := [
                b for b, _ in scene.lines if min(b[:2]) > 12 and max(b[:2]) < _SCENE_SIDE - 12
            ]:
                return self._on_line(
                    Pyramid(scene.pixels), self.sampler.rng.choice(boxes), shrink=False
                )

    def _on_line(self, pyramid: Pyramid, box: Rectangle, *, shrink: bool) -> Pixels:
        rng = self.sampler.rng
        reach = max(0, box.length - box.height) * rng.uniform(-0.45, 0.45)
        centre = np.clip(box[:2] + box.axes()[0] * reach, 0, (pyramid.width, pyramid.height))
        # The proposal network cannot tell a line from its reverse.
        angle = box.angle + math.pi * (rng.random() < 0.06)
        zoom = TEXT_HEIGHT / max(box.height, 5)
        # And where it is unsure, it is often far out in size, direction or place.
        if rng.random() < 0.2:
            zoom *= log_uniform(rng, 0.55, 2.4)
        if rng.random() < 0.15:
            angle += rng.gauss(0, 0.6)
        if rng.random() < 0.2:
            centre = (
                centre + box.height * np.array([rng.gauss(0, 0.5), rng.gauss(0, 0.35)]) @ box.axes()
            )
        return window(pyramid, Place(0, centre[0], centre[1], zoom, angle), rng, shrink=shrink)


def window(pyramid: Pyramid, place: Place, rng: random.Random, *, shrink: bool = True) -> Pixels:
    """Returns a window with a proposal's errors; with `shrink`, at times of a smaller photo."""
    zoom = place.scale * math.exp(rng.gauss(0, 0.15))
    matrix = window_matrix(np.array(place[1:3]), zoom, place.angle + rng.gauss(0, 0.06))
    matrix[:, 2] += rng.gauss(0, 4), rng.gauss(0, 2)
    detail = log_uniform(rng, 0.45, 1) if shrink and zoom < 1.5 and rng.random() < 0.35 else 1
    if detail == 1:
        return pyramid.view(matrix, *WINDOW)
    small = pyramid.view(matrix * detail, *(round(side * detail) for side in WINDOW))
    return cv2.resize(degrade(small, rng), WINDOW)


def decoy_window(pyramid: Pyramid, place: Place, rng: random.Random) -> Pixels:
    pixels = window(pyramid, place, rng)
    return np.ascontiguousarray(pixels[:: rng.choice([1, -1]), :: rng.choice([1, -1])])
