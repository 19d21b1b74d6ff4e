"""What the segmenter and the scout learn from, and their losses."""

from abc import abstractmethod

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.common.arrays import Array
from detector.features import scout
from detector.lines import cores
from detector.training.lines.sampler import LineCrop, LineSampler
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from detector.training.network.corpus import Photo
from detector.training.network.decoys import Decoys
from detector.training.synthetic.render import log_uniform

_MINED_BATCHES = 16


class _CropRecipe(Recipe):
    """Batches of crops round lines, hard negatives and other text-free places."""

    in_process = True
    batch_size: int
    text_share: float
    blur_chance: float
    sizes: tuple[tuple[int, int], ...]
    """The widths and heights of the crops, in turn."""

    def __init__(self, sampler: LineSampler, steps: int, rate: float) -> None:
        self.sampler, self.rng, self.steps, self.rate = sampler, sampler.rng, steps, rate

    @abstractmethod
    def text_place(self) -> Place:
        """Returns a place on some line, at a scale that suits the network."""

    def text_free_place(self) -> Place:
        return self.sampler.text_free_place()

    def inputs(self, pixels: Array) -> Array:
        return pixels

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, ...]:
        places = [self.text_place() for _ in range(round(self.text_share * self.batch_size))]
        while len(places) < self.batch_size:
            hard = hard_negatives and self.rng.random() < 0.6
            places.append(self.rng.choice(hard_negatives) if hard else self.text_free_place())
        pixels, *targets = self._stacked(places, step)
        return self.inputs(pixels), *targets

    def samples(self) -> Array:
        """Returns seeded inputs, from which to measure the ranges of a network's layers."""
        self.rng.seed(0)
        return np.concatenate([self.batch(0, [])[0] for _ in range(6)])

    def mine(self, network: nn.Module) -> list[Place]:
        tried, logits = [], []
        for _ in range(_MINED_BATCHES):
            places = [self.text_free_place() for _ in range(self.batch_size)]
            output = network(torch.from_numpy(self.inputs(self._stacked(places).pixels)))
            tried += places
            logits += output[:, cores.CORE].amax(dim=(1, 2, 3)).tolist()
        return [tried[index] for index in np.argsort(logits)[-len(tried) // 8 :]]

    def _stacked(self, places: list[Place], step: int = 0) -> LineCrop:
        size = self.sizes[step % len(self.sizes)]
        examples = [self.sampler.example(place, size, self.blur_chance) for place in places]
        return LineCrop(*map(np.stack, zip(*examples, strict=True)))


class SegmenterRecipe(_CropRecipe):
    batch_size, text_share, blur_chance = 24, 0.875, 0.15
    sizes = (160, 96), (192, 64), (128, 96), (160, 64), (160, 128)

    def __init__(self, photos: list[Photo], decoys: Decoys, steps: int) -> None:
        super().__init__(LineSampler(photos, (6.0, 64.0)), steps, 0.5)
        self._decoys = decoys

    def text_free_place(self) -> Place:
        return self._decoys.some(self.rng, 1)[0]

    def text_place(self) -> Place:
        heights = (13, 28) if self.rng.random() < 0.7 else (9, 52)
        return self.sampler.text_place(log_uniform(self.rng, *heights), 0.7)

    def losses(self) -> Losses:
        def losses(output: Tensor, core: Tensor, weight: Tensor, geometry: Tensor) -> list[Tensor]:
            logits = functional.pixel_shuffle(output[:, cores.CORE], cores.SUBCELLS)[:, 0]
            found, weighted = logits.sigmoid(), weight * core
            overlap = 2 * (found * weighted).sum() / ((found * weight).sum() + weighted.sum() + 1)
            errors = functional.smooth_l1_loss(
                output[:, cores.GEOMETRY], geometry[:, :3], reduction="none", beta=0.05
            )
            errors = (errors[:, 0] + 0.2 * errors[:, 1:].sum(dim=1)) * geometry[:, 3]
            return [
                3 * functional.binary_cross_entropy_with_logits(logits, core, weight),
                0.5 * (1 - overlap),
                errors.sum() / (geometry[:, 3].sum() + 1),
            ]

        return losses


class ScoutRecipe(_CropRecipe):
    batch_size, text_share, blur_chance = 32, 0.45, 0.06
    sizes = ((128, 96),)

    def __init__(self, photos: list[Photo], steps: int) -> None:
        super().__init__(LineSampler(photos, (4.5, scout.TALLEST + 4)), steps, 1.5)

    def text_place(self) -> Place:
        low, high = scout.HEIGHTS
        heights = self.rng.choice([(low, 2 * low), (low, high), (low, high), (16, scout.TALLEST)])
        height = log_uniform(self.rng, *heights)
        return self.sampler.text_place(height, 0.0)

    def inputs(self, pixels: Array) -> Array:
        grey = cv2.cvtColor(pixels.reshape(-1, *pixels.shape[2:]), cv2.COLOR_RGB2GRAY)
        return scout.patches(grey.reshape(pixels.shape[:3]))

    def losses(self) -> Losses:
        def losses(output: Tensor, core: Tensor, weight: Tensor, _: Tensor) -> list[Tensor]:
            step, logits = scout.STRIDE // cores.CORE_STRIDE, output[:, 0]
            cover = functional.avg_pool2d(core, step)
            text = cover > 0.1
            known = functional.avg_pool2d((weight == 0).float(), step) == 0
            background = known & (functional.max_pool2d(cover, 3, 1, 1) == 0)
            per_cell = functional.binary_cross_entropy_with_logits(
                logits, text.float(), (text | background).float()
            )
            # One cell of a line is enough to find it, and one of a texture to waste a probe.
            best = logits.masked_fill(~text, -20).flatten(1).amax(1)
            worst = logits.masked_fill(~background, -20).flatten(1).amax(1)
            extremes = functional.softplus(-best) * text.flatten(1).any(1)
            return [3 * per_cell, 0.5 * (extremes + functional.softplus(worst)).mean()]

        return losses
