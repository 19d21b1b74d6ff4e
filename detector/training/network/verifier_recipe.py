"""What the verifier's network learns from: text, and what the proposal network mistakes for it."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.common.arrays import Array, Pixels
from detector.common.geometry import Rectangle
from detector.decoding.picture import Picture
from detector.decoding.pyramid import Pyramid
from detector.features.proposal import ProposalNetwork
from detector.features.verifier import TEXT_HEIGHT, WINDOW, places, window_matrix
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from detector.training.network.crops import CropSampler
from detector.training.synthetic.render import degrade, log_uniform

STEPS, BATCH = 40_000, 64
_RENDERED_SHARE, _TEXT_SHARE, _HARD_SHARE = 0.24, 0.48, 0.15
_LEAST_LOGIT, _PLACES_A_LOOK = -4.0, 12
_MINED_PLACES, _HARD_LOGIT = 2000, -1.5
_SCENE_SIDE = 128


def _decoys(sampler: CropSampler, network: Path) -> Iterator[tuple[Place, float]]:
    """The likeliest proposals and their logits, at two sizes of each text-free photo.

    Not from the other photos: where the teacher found some text, it often missed more.
    """
    propose = ProposalNetwork(network, _LEAST_LOGIT)
    for index, zoom in itertools.product(sampler.searched, (1.0, 1.5)):
        pyramid = sampler.pyramids[index]
        width, height = round(pyramid.width * zoom), round(pyramid.height * zoom)
        if sampler.lines[index] or (zoom > 1 and not 400 <= min(width, height) <= 700):
            continue
        found = propose(Picture.of_pixels(pyramid.resized(width, height)))
        for peak, _ in itertools.islice(places(found), _PLACES_A_LOOK):
            x, y = (found.centres[peak] / zoom).tolist()
            scale = float(zoom * TEXT_HEIGHT / found.heights[peak])
            yield Place(index, x, y, scale, float(found.angles[peak])), found.logits[peak]


class VerifierRecipe(Recipe):
    def __init__(self, sampler: CropSampler, first_network: Path) -> None:
        self.sampler, self.rng, self.steps, self.rate = sampler, sampler.rng, STEPS, 1.0
        self._decoys, logits = zip(*_decoys(sampler, first_network), strict=True)
        self._shares = np.cumsum(1 / (1 + np.exp(-1.0 - np.array(logits, float)))).tolist()

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, Array]:
        return self.windows(BATCH, hard_negatives)

    def windows(self, count: int, hard_negatives: list[Place]) -> tuple[Array, Array]:
        """Pixels, and whether each window shows text."""
        rng, windows, labels = self.rng, [], []
        for _ in range(count):
            draw = rng.random()
            if draw < _RENDERED_SHARE:
                window = self._rendered()
            elif draw < _TEXT_SHARE:
                index, box = self.sampler.real_line(model_labelled=rng.random() < 0.55)
                window = self._on_line(self.sampler.pyramids[index], box, shrink=True)
            elif draw < _TEXT_SHARE + _HARD_SHARE and hard_negatives:
                window = self._decoy(rng.choice(hard_negatives))
            else:
                window = self._decoy(*self._some_decoys(1))
            windows.append(self.sampler.recoloured(window))
            labels.append(draw < _TEXT_SHARE)
        return np.stack(windows), np.array(labels, np.float32)

    def losses(self) -> Losses:
        def losses(output: Tensor, labels: Tensor) -> list[Tensor]:
            return [functional.binary_cross_entropy_with_logits(output.mean((1, 2, 3)), labels)]

        return losses

    def mine(self, network: nn.Module) -> list[Place]:
        tried = self._some_decoys(_MINED_PLACES)
        pixels = torch.from_numpy(np.stack([self._decoy(place) for place in tried]))
        logits = torch.cat([network(some).mean((1, 2, 3)) for some in torch.split(pixels, BATCH)])
        return list(itertools.compress(tried, (logits > _HARD_LOGIT).tolist()))

    def _some_decoys(self, count: int) -> list[Place]:
        return self.sampler.rng.choices(self._decoys, cum_weights=self._shares, k=count)

    def _decoy(self, place: Place) -> Pixels:
        pyramid = self.sampler.pyramids[place.photo]
        window = self._view(pyramid, np.array(place[1:3]), place.scale, place.angle, shrink=True)
        flips = (self.sampler.rng.choice([1, -1]) for _ in "yx")
        return np.ascontiguousarray(window[:: next(flips), :: next(flips)])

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
        return self._view(pyramid, centre, zoom, angle, shrink=shrink)

    def _view(
        self, pyramid: Pyramid, centre: Array, zoom: float, angle: float, *, shrink: bool
    ) -> Pixels:
        """With a proposal's errors. With `shrink`, at times as a smaller photo shows it."""
        rng = self.sampler.rng
        zoom *= math.exp(rng.gauss(0, 0.15))
        matrix = window_matrix(centre, zoom, angle + rng.gauss(0, 0.06))
        matrix[:, 2] += rng.gauss(0, 4), rng.gauss(0, 2)
        detail = log_uniform(rng, 0.45, 1) if shrink and zoom < 1.5 and rng.random() < 0.35 else 1
        if detail == 1:
            return pyramid.view(matrix, *WINDOW)
        small = pyramid.view(matrix * detail, *(round(side * detail) for side in WINDOW))
        return cv2.resize(degrade(small, rng), WINDOW)
