"""What the proposal network learns from: crops, with a target for every cell."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from detector.common.geometry import Rectangle
from detector.features import cells
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from detector.training.network.crops import Batch, CropSampler, Mix
from detector.training.network.losses import AppearanceLoss, geometry_loss, text_loss
from detector.training.network.targets import TEXT_WEIGHT, LabelledBox, grid, targets

_MINED_PHOTOS = 300


class Phase(NamedTuple):
    steps: int
    rate: float
    mix: Mix
    appearance_weight: float
    small_until: float
    """Small crops give more variety for the work. The last steps see whole fields of view."""


PHASES = (
    Phase(50_000, 1.0, Mix(0.24, 3, 0), 0.03, 0.5),
    Phase(16_000, 0.5, Mix(0.34, 6, 0.15), 0.12, 0),
)


@dataclass
class ProposalRecipe(Recipe):
    sampler: CropSampler
    phase: Phase

    def __post_init__(self) -> None:
        self.rng, self.steps, self.rate = self.sampler.rng, self.phase.steps, self.phase.rate

    def batch(self, step: int, hard_negatives: list[Place]) -> Batch:
        progress = step / self.steps
        size = 128 if progress < self.phase.small_until else 160 if progress < 0.93 else 224
        return self.sampler.batch(24 if size == 224 else 32, size, self.phase.mix, hard_negatives)

    def losses(self) -> Losses:
        appearance_loss = AppearanceLoss()

        def losses(output: Tensor, target: Tensor, matrices: Tensor) -> list[Tensor]:
            return [
                text_loss(output, target),
                0.6 * geometry_loss(output, target),
                self.phase.appearance_weight * appearance_loss(output, target, matrices),
            ]

        return losses

    def mine(self, network: nn.Module) -> list[Place]:
        return [place for _ in range(_MINED_PHOTOS) for place in _mistakes(network, self.sampler)]


def _mistakes(network: nn.Module, sampler: CropSampler) -> list[Place]:
    """The text-free places of a random photo that the network takes most for text."""
    index, _, _, scale, _ = sampler.random_place()
    pyramid = sampler.pyramids[index]
    scale = min(scale, 800 / max(pyramid.width, pyramid.height))
    width, height = (max(1, round(s * scale / 32)) * 32 for s in (pyramid.width, pyramid.height))
    stretch = np.array([width / pyramid.width, height / pyramid.height])
    lines = [
        LabelledBox(Rectangle.of_quad(box.quad() * stretch), True)
        for box, _ in sampler.lines[index]
    ]
    pixels = torch.from_numpy(pyramid.resized(width, height))[None]
    logits = network(pixels)[0, cells.LOGIT].numpy()
    logits = np.where(targets(lines, height, width)[TEXT_WEIGHT] > 0, logits, np.float32(-20))
    peaks = (logits == cv2.dilate(logits, np.ones((9, 9), np.uint8))) & (logits > -1.7)
    worst = grid(height, width)[peaks][np.argsort(-logits[peaks])[:3]] / stretch
    return [Place(index, x, y, scale) for x, y in worst.tolist()]
