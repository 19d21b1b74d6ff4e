"""The training loop: seeded, with checkpoints that a rerun resumes from."""

import copy
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from torch import Tensor, nn

from detector.common.arrays import Array
from detector.training.loop.muon import Muon
from detector.training.loop.places import Place

ROUND = 500
"""Steps between checkpoints. Each step has its own seed, so resuming changes nothing."""
_HARD_NEGATIVES = 8000
_log = logging.getLogger(__name__)
Losses = Callable[..., list[Tensor]]
"""Of the network's output, and of all that follows the pixels in its batch."""


class Recipe(ABC):
    """What a network learns from. All of its chance comes from `rng`."""

    rng: random.Random
    steps: int
    rate: float
    in_process = False
    """Whether batches are made between steps, and not by a second process."""

    @abstractmethod
    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, ...]:
        """The pixels, then what the losses need."""

    @abstractmethod
    def losses(self) -> Losses:
        """Anew for each round, so that a checkpoint need not hold what they remember."""

    def mine(self, network: nn.Module) -> list[Place]:
        """Text-free places that the network takes for text."""
        return []


@dataclass
class _Batches(torch.utils.data.Dataset[tuple[Array, ...]]):
    recipe: Recipe
    hard_negatives: list[Place]
    seed: str

    def __getitem__(self, step: int) -> tuple[Array, ...]:
        self.recipe.rng.seed(f"{self.seed}/{step}")
        return self.recipe.batch(step, self.hard_negatives)


def prepare_process(work: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(0)  # Its thread pool would not survive the data loader's fork.
    torch.set_num_threads(max(1, torch.get_num_threads() - 1))
    work.mkdir(parents=True, exist_ok=True)


def _rate(step: int, steps: int) -> float:
    """Warm up, hold, then fall to nothing over the last 60% of the run."""
    return min((step + 1) / 100, 1.0, (steps - step) / (0.6 * steps) + 0.005)


def fit(
    network: nn.Module,
    recipe: Recipe,
    hard_negatives: list[Place],
    checkpoint: Path,
    seed: str,
    bfloat16: bool,
) -> list[Place]:
    """Gives the latest hard negatives, for a further recipe to start from."""
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    free = {name: p for name, p in network.named_parameters() if p.requires_grad}
    hidden = {n: p for n, p in free.items() if p.ndim == 4 and "head" not in n}
    hidden.pop("down2.weight", None)
    rest = [p for name, p in free.items() if name not in hidden]
    muon = Muon(hidden.values(), 0.008, 0.03, bfloat16)
    optimisers = [muon, torch.optim.AdamW(rest, 0.003, fused=True)]
    start, steps = 0, recipe.steps
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        start = saved["step"]
        hard_negatives = [Place(*place) for place in saved["hard_negatives"]]
    for first in range(start, steps, ROUND):
        last = min(first + ROUND, steps)
        losses_of, seen, began = recipe.losses(), [], time.process_time()
        batches = torch.utils.data.DataLoader(
            _Batches(recipe, hard_negatives, seed),
            batch_size=None,
            sampler=range(first, last),
            num_workers=0 if recipe.in_process else 1,
            prefetch_factor=None if recipe.in_process else 6,
        )
        for step, (pixels, *targets) in enumerate(batches, first):
            with torch.autocast("cpu", enabled=bfloat16):
                output = network(pixels)
            losses = torch.stack(losses_of(output, *targets))
            losses.sum().backward()  # type: ignore[no-untyped-call]
            seen.append(losses.detach())
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = (
                    optimiser.defaults["lr"] * recipe.rate * _rate(step, steps)
                )
                optimiser.step()
                optimiser.zero_grad()
        recipe.rng.seed(f"{seed}/mining/{last}")
        with torch.no_grad(), torch.autocast("cpu", enabled=bfloat16):
            mined = recipe.mine(copy.deepcopy(network).eval())
        hard_negatives = (hard_negatives + mined)[-_HARD_NEGATIVES:]
        saved = {
            "network": network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in optimisers],
            "step": last,
            "hard_negatives": [tuple(place) for place in hard_negatives],
        }
        torch.save(saved, checkpoint.with_suffix(".new"))
        checkpoint.with_suffix(".new").replace(checkpoint)
        means = torch.stack(seen).mean(0).numpy().round(3)
        seconds = time.process_time() - began
        message = "step %d of %d: losses %s, %d hard negatives, %.0f CPU seconds"
        _log.info(message, last, steps, means, len(mined), seconds)
    return hard_negatives
