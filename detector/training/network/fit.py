"""The training loop: seeded, with checkpoints that a rerun resumes from."""

import copy
import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from detector.features import cells
from detector.geometry import Rectangle
from detector.training.network.architecture import DescriptorNetwork
from detector.training.network.crops import Batch, CropSampler, Mix, Place
from detector.training.network.losses import AppearanceLoss, geometry_loss, text_loss
from detector.training.network.muon import Muon
from detector.training.network.targets import TEXT_WEIGHT, Line, grid, targets

ROUND = 500
"""Steps between checkpoints. Each step has its own seed, so resuming changes nothing."""
_MINED_PHOTOS, _HARD_NEGATIVES = 300, 8000
_log = logging.getLogger(__name__)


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


def _rate(step: int, steps: int) -> float:
    """Warm up, hold, then fall to nothing over the last 60% of the run."""
    return min((step + 1) / 100, 1.0, (steps - step) / (0.6 * steps) + 0.005)


@dataclass
class _Batches(torch.utils.data.Dataset[Batch]):
    sampler: CropSampler
    hard_negatives: list[Place]
    phase: Phase
    seed: str

    def __getitem__(self, step: int) -> Batch:
        self.sampler.rng.seed(f"{self.seed}/{step}")
        progress = step / self.phase.steps
        count, size = (
            (32, 128)
            if progress < self.phase.small_until
            else (32, 160)
            if progress < 0.93
            else (24, 224)
        )
        return self.sampler.batch(count, size, self.phase.mix, self.hard_negatives)


@torch.no_grad()
def _mine(network: DescriptorNetwork, sampler: CropSampler, photos: int) -> list[Place]:
    """The text-free places of some photos that the network takes most for text."""
    found = []
    for _ in range(photos):
        index, _, _, scale = sampler.random_place()
        pyramid = sampler.pyramids[index]
        scale = min(scale, 800 / max(pyramid.width, pyramid.height))
        width, height = (
            max(1, round(s * scale / 32)) * 32 for s in (pyramid.width, pyramid.height)
        )
        stretch = np.array([width / pyramid.width, height / pyramid.height])
        lines = [
            Line(Rectangle.of_quad(box.quad() * stretch), True) for box, _ in sampler.lines[index]
        ]
        pixels = torch.from_numpy(pyramid.resized(width, height))[None]
        logits = network(pixels)[0, cells.LOGIT].numpy()
        logits = np.where(targets(lines, height, width)[TEXT_WEIGHT] > 0, logits, np.float32(-20))
        peaks = (logits == cv2.dilate(logits, np.ones((9, 9), np.uint8))) & (logits > -1.7)
        for x, y in grid(height, width)[peaks][np.argsort(-logits[peaks])[:3]] / stretch:
            found.append(Place(index, float(x), float(y), scale))
    return found


def fit(
    sampler: CropSampler, work: Path, seed: int, bfloat16: bool, phases: tuple[Phase, ...] = PHASES
) -> DescriptorNetwork:
    torch.manual_seed(seed)
    network = DescriptorNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    hard_negatives: list[Place] = []
    for number, phase in enumerate(phases, 1):
        checkpoint = work / f"phase{number}.pt"
        hard_negatives = _fit(
            network, sampler, hard_negatives, phase, checkpoint, f"{seed}/{number}", bfloat16
        )
    return network  # type: ignore[no-any-return]


def _fit(
    network: DescriptorNetwork,
    sampler: CropSampler,
    hard_negatives: list[Place],
    phase: Phase,
    checkpoint: Path,
    seed: str,
    bfloat16: bool,
) -> list[Place]:
    hidden = {n: p for n, p in network.named_parameters() if p.ndim == 4 and "head" not in n}
    del hidden["down2.weight"]
    rest = [p for name, p in network.named_parameters() if name not in hidden]
    optimisers = [Muon(hidden.values(), 0.008, 0.03), torch.optim.AdamW(rest, 0.003, fused=True)]
    start, steps = 0, phase.steps
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        start, hard_negatives = saved["step"], [Place(*place) for place in saved["hard_negatives"]]
    for first in range(start, steps, ROUND):
        last = min(first + ROUND, steps)
        appearance_loss, totals, began = AppearanceLoss(), torch.zeros(3), time.monotonic()
        batches = torch.utils.data.DataLoader(
            _Batches(sampler, hard_negatives, phase, seed),
            batch_size=None,
            sampler=range(first, last),
            num_workers=1,
            prefetch_factor=6,
        )
        for step, (pixels, target, matrices) in enumerate(batches, first):
            with torch.autocast("cpu", enabled=bfloat16):
                output = network(pixels)
            losses = torch.stack(
                [
                    text_loss(output, target),
                    0.6 * geometry_loss(output, target),
                    phase.appearance_weight * appearance_loss(output, target, matrices),
                ]
            )
            losses.sum().backward()  # type: ignore[no-untyped-call]
            totals += losses.detach()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = (
                    optimiser.defaults["lr"] * phase.rate * _rate(step, steps)
                )
                optimiser.step()
                optimiser.zero_grad()
        sampler.rng.seed(f"{seed}/mining/{last}")
        with torch.autocast("cpu", enabled=bfloat16):
            mined = _mine(copy.deepcopy(network).eval(), sampler, _MINED_PHOTOS)
        hard_negatives = (hard_negatives + mined)[-_HARD_NEGATIVES:]
        saved = {
            "network": network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in optimisers],
            "step": last,
            "hard_negatives": [tuple(place) for place in hard_negatives],
        }
        torch.save(saved, checkpoint.with_suffix(".new"))
        checkpoint.with_suffix(".new").replace(checkpoint)
        _log.info(
            "step %d of %d: losses %s, %d hard negatives, %.0f s",
            *(last, steps, (totals / ROUND).numpy().round(3), len(mined), time.monotonic() - began),
        )
    return hard_negatives
