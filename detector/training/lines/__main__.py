"""Train the segmenter and the scout, and tune the verifier. A rerun resumes them."""

import itertools
import random
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from detector.training.lines import patterns
from detector.training.lines.photos import labelled, model_labelled, with_made_scenes
from detector.training.lines.recipes import ScoutRecipe, SegmenterRecipe
from detector.training.lines.verifier_tuning import VerifierTuning
from detector.training.loop.export import export, restore
from detector.training.loop.fit import fit, prepare_process
from detector.training.network.architecture import (
    DescriptorNetwork,
    ScoutNetwork,
    SegmenterNetwork,
    VerifierNetwork,
)
from detector.training.network.corpus import Photo, without_copies
from detector.training.network.decoys import Decoys
from detector.word_table import (
    PROPOSAL_FILE,
    SCOUT_FILE,
    SEGMENTER_FILE,
    SHIPPED_MODEL,
    VERIFIER_FILE,
)

SEGMENTER_STEPS, SCOUT_STEPS, VERIFIER_STEPS = 10_500, 8000, 1500
_DRAWINGS, _PATTERNS = 500, 900


def train_segmenter(
    recipe: SegmenterRecipe, work: Path, seed: int, bfloat16: bool, start: Path | None = None
) -> None:
    """Goes on from the segmenter at `start`, or else from the shipped proposal network."""
    torch.manual_seed(seed)
    samples = recipe.samples()
    restore(proposal := DescriptorNetwork(), samples, SHIPPED_MODEL / PROPOSAL_FILE)
    network = SegmenterNetwork(proposal)
    if start:
        restore(network, samples, start)
    fit(network, recipe, [], work / "segmenter.pt", f"{seed}/segmenter", bfloat16)
    export(network, samples, work / SEGMENTER_FILE)


def train_scout(recipe: ScoutRecipe, work: Path, seed: int, bfloat16: bool) -> None:
    torch.manual_seed(seed)
    fit(network := ScoutNetwork(), recipe, [], work / "scout.pt", f"{seed}/scout", bfloat16)
    export(network, recipe.samples(), work / SCOUT_FILE)


def tune_verifier(recipe: VerifierTuning, work: Path, seed: int, bfloat16: bool) -> None:
    recipe.rng.seed(seed)
    samples = np.concatenate([recipe.batch(0, [])[0] for _ in range(6)])
    restore(network := VerifierNetwork(), samples, SHIPPED_MODEL / VERIFIER_FILE)
    fit(network, recipe, [], work / "tuned-verifier.pt", f"{seed}/tuning", bfloat16)
    export(network, samples, work / VERIFIER_FILE)


def unfamiliar(photos: list[Photo], data: Path, seed: int) -> list[Photo]:
    rng, grounds = random.Random(seed), [photo for photo in photos if photo.is_text_free]
    return [*patterns.clip_art(data, _DRAWINGS, rng), *patterns.patterns(grounds, _PATTERNS, rng)]


def retrain(
    data: Annotated[Path, typer.Argument(help="The collections, laid out as the model card says.")],
    work: Annotated[Path, typer.Argument(help="For checkpoints, and the three networks.")],
    exclude: Annotated[Path, typer.Option(help="Measuring images, whose near-copies are dropped.")],
    length: Annotated[int, typer.Option(help="Times the shipped networks' steps.")] = 1,
    start: Annotated[Path | None, typer.Option(help="A segmenter to go on from.")] = None,
    seed: int = 0,
    bfloat16: Annotated[bool, typer.Option(help="Faster on CPUs that have it.")] = False,
) -> None:
    prepare_process(work)
    photos = without_copies(itertools.chain(labelled(data), model_labelled(data)), exclude)
    photos, run = with_made_scenes(photos, data, seed), (work, seed, bfloat16)
    decoys = Decoys.of(photos, SHIPPED_MODEL / PROPOSAL_FILE)
    train_segmenter(SegmenterRecipe(photos, decoys, length * SEGMENTER_STEPS), *run, start)
    train_scout(ScoutRecipe(photos, length * SCOUT_STEPS), *run)
    others = unfamiliar(photos, data, seed)
    tuning = VerifierTuning(photos, decoys, others, SHIPPED_MODEL, length * VERIFIER_STEPS)
    tune_verifier(tuning, *run)


if __name__ == "__main__":
    typer.run(retrain)
