"""The network, and its lesson: a frame is most like the same place in the same word."""

import random
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from detector.common.arrays import Array
from detector.training.loop import layers
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from spotter import features, ribbon
from spotter.training import writing
from spotter.training.fonts import ALPHABETS, Font

_WRITERS, _LINES = 4, 6
_TEMPERATURE, _SAME_PLACE = 0.1, 0.4
_SPACE_KEYS = 8
"""Among a frame's possible matches, the space counts as this many frames."""


def convolution(
    inputs: int, outputs: int, rows: int, stride: int | tuple[int, int] = 1, dilation: int = 1
) -> nn.Sequential:
    padding = int(rows == 3), dilation
    strides = (stride, 1) if isinstance(stride, int) else stride
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (rows, 3), strides, padding, (1, dilation), bias=False),
        nn.BatchNorm2d(outputs),
    )


class FrameNetwork(nn.Module):
    """Packed ribbons in; one row of descriptors out, before they are normalised."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = convolution(ribbon.PACKED_ROWS * features.STEP, 48, 3)
        self.down8, self.down16 = convolution(48, 64, 3, 2), convolution(64, 96, 3, 2)
        self.down64 = convolution(96, 224, 4)
        self.mix = nn.ModuleList(convolution(224, 224, 1, dilation=d) for d in (1, 2, 2, 1))
        self.head = nn.Conv2d(224, features.DIMENSIONS, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        x = layers.normalised(pixels)
        for layer in (self.down4, self.down8, self.down16, self.down64):
            x = layer(x).relu_()
        for mix in self.mix:
            x = (x + mix(x)).relu_()
        output: Tensor = self.head(x)
        return output.float()


def _matching_losses(output: Tensor, positions: Tensor) -> list[Tensor]:
    """InfoNCE from each writing to the other, among one writer's lines, so style is no clue."""
    positions = positions.reshape(_WRITERS, 2, -1)
    descriptors = nn.functional.normalize(output[:, :, 0].mT.reshape(*positions.shape, -1), dim=3)
    logits = (descriptors[:, 0] @ descriptors[:, 1].mT - 1) / _TEMPERATURE
    in_word = positions != writing.SPACE
    same = (1 - (positions[:, 0, :, None] - positions[:, 1, None]).abs() / _SAME_PLACE).clamp(min=0)
    same *= in_word[:, 0, :, None]
    odds, matched, losses = logits.exp(), same * logits, []
    for own, keys in enumerate((odds, odds.mT)):
        space = (descriptors[:, own, :, features.SPACE] - 1) / _TEMPERATURE + np.log(_SPACE_KEYS)
        total = (keys @ in_word[:, 1 - own, :, None].float())[..., 0] + space.exp()
        matches = same.sum(2 - own)
        right = torch.where(in_word[:, own], matched.sum(2 - own) / (matches + 1e-6), space)
        # A word may have run off the end of the other line.
        losses.append((total.log() - right)[~in_word[:, own] | (matches > 0.3)].mean() / 2)
    return losses


@dataclass
class FrameRecipe(Recipe):
    fonts: dict[str, list[Font]]
    steps: int = 12_000
    rate: float = 1.0
    rng: random.Random = field(default_factory=random.Random)

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, Array]:
        rng = np.random.default_rng(self.rng.getrandbits(64))
        shares = [ALPHABETS[name].share for name in self.fonts]
        writers = [
            writing.twice(ALPHABETS[name], self.fonts[name], _LINES, rng)
            for name in self.rng.choices(list(self.fonts), shares, k=_WRITERS)
        ]
        ink, positions = map(np.concatenate, zip(*writers, strict=True))
        return ribbon.packed(ink), positions

    def losses(self) -> Losses:
        return _matching_losses
