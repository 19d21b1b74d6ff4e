"""The network that tells each frame's character, and its lesson: CTC on lines of many hands."""

import copy
import random
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from detector.common.arrays import Array
from detector.training.loop import layers
from detector.training.loop.export import restore
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from spotter import alphabet, features
from spotter.alphabet import BLANK, GAP
from spotter.ribbon import LETTER_HEIGHT, PACKED_ROWS, packed
from spotter.training.pages import COLLECTIONS
from spotter.training.recipe import convolution
from spotter.training.ribbons import INK, ROWS, ZOOM, Ribbon
from spotter.training.writing import smooth_noise

HEIGHT, STEP = LETTER_HEIGHT, 2 * features.STEP
_STRIPS, _STRIP = 4, 600 * STEP
_KNOT, _WHITENING = 12, 0.4
_SHORTEST, _BORDERS = 2.0, 0.04
"""The least frames for a character, and the share of ribbons that show no writing."""


class LetterNetwork(nn.Module):
    """Packed ribbons in; for every second frame, a logit for each character."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = convolution(PACKED_ROWS * features.STEP, 48, 3)
        self.down8, self.down16 = convolution(48, 64, 3, 2), convolution(64, 96, 3, (2, 2))
        self.within, self.down48 = convolution(96, 96, 3), convolution(96, 256, 3)
        self.down48[0] = nn.Conv2d(96, 256, 3, padding=(0, 1), bias=False)
        self.mix = nn.ModuleList(convolution(256, 256, 1, dilation=d) for d in (1, 2, 1, 3, 1))
        self.head = nn.Conv2d(256, len(alphabet.CHARACTERS), 1)
        for norm in self.mix.modules():
            if isinstance(norm, nn.BatchNorm2d):
                nn.init.constant_(norm.weight, 0.4)

    def forward(self, pixels: Tensor) -> Tensor:
        x = layers.normalised(pixels)
        for layer in (self.down4, self.down8, self.down16):
            x = layer(x).relu_()
        x = self.down48((x + self.within(x)).relu_()).relu_()
        for mix in self.mix:
            x = (x + mix(x)).relu_()
        output: Tensor = self.head(x)
        return output.float()


def start_from(network: LetterNetwork, exported: Path, pixels: Array) -> None:
    """Gives a network the weights of an export, without that one's embedding."""
    head, count = network.head, len(alphabet.CHARACTERS)
    network.head = nn.Conv2d(head.in_channels, count + features.DIMENSIONS, 1)
    restore(network, pixels, exported)
    head.load_state_dict({name: own[:count] for name, own in network.head.state_dict().items()})
    network.head = head


@torch.no_grad()
def with_embedding(network: LetterNetwork, pixels: Array) -> LetterNetwork:
    """Returns a copy whose head also gives the principal components of its last hidden layer."""
    network, seen = copy.deepcopy(network).eval(), []
    hook = network.head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    written = network(torch.from_numpy(pixels)).argmax(1).flatten() != GAP
    hook.remove()
    hidden = seen[0][:, :, 0].mT.flatten(0, 1)
    hidden = hidden[written] if written.sum() > hidden.shape[1] else hidden
    variances, axes = torch.linalg.eigh(hidden.T.cov())
    rows = (axes / variances.clamp(min=1e-6) ** _WHITENING).T.flip(0)[: features.DIMENSIONS]
    head = network.head.state_dict()
    weight = torch.cat([head["weight"], rows[..., None, None]])
    network.head = nn.Conv2d(hidden.shape[1], len(weight), 1)
    bias = torch.cat([head["bias"], -rows @ hidden.mean(0)])
    network.head.load_state_dict({"weight": weight, "bias": bias})
    return network


def distorted(ribbon: Ribbon, least: float, rng: Generator, height: int = HEIGHT) -> Array:
    """Returns `least` or more rows of ink, as another pen and hand might have written it."""
    pixels, size = ribbon.pixels(), rng.lognormal(0.03, 0.14)
    wide = pixels.shape[1] / ZOOM * ribbon.stretch * size * rng.lognormal(-0.03, 0.13)
    width = STEP * int(np.clip(wide / STEP, least, _STRIP // STEP - 24) + 1)
    if (pen := rng.random()) < 0.15:
        pixels = cv2.dilate(pixels, np.ones((2, 2), np.uint8))
    elif pen < 0.25:
        pixels = cv2.addWeighted(cv2.erode(pixels, np.ones((2, 2), np.uint8)), 0.8, pixels, 0.5, 0)
    elif pen < 0.4:
        pixels = cv2.convertScaleAbs(
            cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.6, 1.2)), alpha=1.2
        )
    xs = (np.arange(width, dtype=np.float32) + 0.5) * np.float32(pixels.shape[1] / width)
    # A hasty hand is flat.
    tall = size * (rng.uniform(0.65, 1) if rng.random() < 0.2 else rng.uniform(1, 1.15))
    ys = (np.arange(height, dtype=np.float32)[:, None] - height / 2) * np.float32(ZOOM / tall)
    haste, drift = (smooth_noise(rng, (1, width), *way) for way in ((30, 1.3), (70, 1.6)))
    tremor = smooth_noise(rng, (height, width, 2), _KNOT, rng.uniform(0.2, 1.0))
    xs = xs + haste + rng.normal(0.04, 0.2) * ys + tremor[..., 0]
    ys = ys + (drift + ROWS / 2 + rng.normal(0, 1.2)) + tremor[..., 1]
    levels = (np.arange(256) / INK) ** rng.lognormal(0, 0.25) * rng.lognormal(-0.05, 0.2)
    ink: Array = cv2.LUT(cv2.remap(pixels, xs, ys, cv2.INTER_LINEAR), levels.astype(np.float32))
    if ribbon.text and rng.random() < 0.3:
        left = rng.integers(width)
        ink[:, left : left + rng.integers(2, 6)] *= 0.2
    return np.asarray(ink)


def _soil(ink: Array, rng: Generator) -> None:
    """Adds the back of the sheet, rules and grain."""
    back = np.roll(ink[::-1, :, ::-1], rng.integers(-16, 16), 1)
    for strip, other in zip(ink, back.copy(), strict=True):
        strength = smooth_noise(rng, (1, _STRIP), 500, 0.25).clip(0.1, 0.45) - 0.1
        strip += cv2.blur(other, (2, 2)) * strength
        for _ in range(2):
            x, y, tilt, length = rng.integers((0, 10, -3, 60), (_STRIP, 44, 4, 400)).tolist()
            cv2.line(strip, (x, y), (x + length, y + tilt), (rng.uniform(0.2, 1.1),))
            x = int(rng.integers(_STRIP))
            cv2.line(strip, (x, 0), (x + tilt, HEIGHT), (rng.uniform(0.2, 1.1),), 1 + x % 2)
        grain = smooth_noise(rng, (1, _STRIP), 400, 0.06).clip(0)
        strip += (rng.random(strip.shape, np.float32) - 0.5) * 3 * grain
    np.clip(ink, 0, 1.2, out=ink)


def _ctc_losses(output: Tensor, spans: Tensor, labels: Tensor, paper: Tensor) -> list[Tensor]:
    """`spans` has each line's first frame, frames and characters. Bare paper must be a gap."""
    logs = output[:, :, 0].mT.flatten(0, 1).log_softmax(1)
    inside = (spans[:, 0] + torch.arange(int(spans[:, 1].max()))[:, None]).clamp(max=len(logs) - 1)
    ctc = nn.functional.ctc_loss(logs[inside], labels, spans[:, 1], spans[:, 2], BLANK, "sum", True)
    return [ctc / len(labels), -(logs[:, GAP] * paper).sum() / len(labels) / 2]


@dataclass
class LetterRecipe(Recipe):
    ribbons: dict[str, list[Ribbon]]
    steps: int = 10_000
    rate: float = 1.25
    in_process = True
    rng: random.Random = field(default_factory=random.Random)

    def __post_init__(self) -> None:
        self._lines: list[tuple[Ribbon, list[int]]] = []
        shares: list[float] = []
        for name, ribbons in self.ribbons.items():
            own = [
                (ribbon, found)
                for ribbon in ribbons
                # Struck and unread words are marked with these signs.
                if not ribbon.held_out and not set(ribbon.text) & set("<>[]⟦#")
                if (found := alphabet.classes(ribbon.text)) is not None
            ]
            weights = np.array([min(len(found), 20) + 1 if r.text else 6 for r, found in own])
            written = np.array([bool(ribbon.text) for ribbon, _ in own])
            weights = weights * np.where(
                written, 1, min(1, _BORDERS * 3 / (1.001 - written.mean()))
            )
            self._lines += own
            shares += list(COLLECTIONS[name].share * weights / weights.sum())
        self._shares = np.cumsum(shares).tolist()

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, ...]:
        rng = np.random.default_rng(self.rng.getrandbits(64))
        ink, frames = np.zeros((_STRIPS, HEIGHT, _STRIP), np.float32), _STRIP // STEP
        paper, spans, labels = np.ones((_STRIPS, frames), np.float32), [], []
        ends = np.full(_STRIPS, 2)
        while True:
            [(ribbon, found)] = self.rng.choices(self._lines, cum_weights=self._shares)
            if not ribbon.text and rng.random() < 0.3:
                ribbon = self.rng.choice(self._lines)[0]._replace(text="")
                line: Array = cv2.blur(distorted(ribbon, 0, rng)[:, ::-1], (2, 2))[:, :300]
                line *= rng.uniform(0.25, 0.6)
            else:
                line = distorted(ribbon, _SHORTEST * len(found), rng)
            count = line.shape[1] // STEP
            if not len(fitting := np.flatnonzero(ends + count + 2 <= frames)):
                if ends.mean() > 0.88 * frames or count < 30:
                    break
                continue
            first = ends[strip := fitting[ends[fitting].argmax()]]
            ink[strip, :, first * STEP : (first + count) * STEP] = line
            if found:
                paper[strip, first - 1 : first + count + 1] = 0
                spans.append((strip * frames + first - 2, count + 4, len(found) + 2))
                labels += [GAP, *found, GAP]
            ends[strip] += count + rng.integers(4, 8)
        _soil(ink, rng)
        return packed(ink), np.array(spans), np.array(labels), paper.ravel()

    def losses(self) -> Losses:
        return _ctc_losses
