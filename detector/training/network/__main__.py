"""Retrain the shipped model. A rerun resumes the labelling and the networks where they stopped."""

import logging
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import torch
import typer

from detector.decoding.picture import Picture
from detector.features.learned import Learned
from detector.training.loop.export import export
from detector.training.loop.fit import fit, prepare_process
from detector.training.loop.places import Place
from detector.training.network import corpus
from detector.training.network.architecture import DescriptorNetwork, VerifierNetwork
from detector.training.network.crops import CropSampler
from detector.training.network.proposal_recipe import PHASES, ProposalRecipe
from detector.training.network.review import reviewed
from detector.training.network.verifier_recipe import VerifierRecipe
from detector.training.observation import Observation, observe
from detector.training.synthetic.scenes import SCENE_KINDS, scene
from detector.training.synthetic.typeset import HANDWRITING, SCRIPTS
from detector.training.words import Trained, learn_words
from detector.word_table import PROPOSAL_FILE, SHIPPED_MODEL, VERIFIER_FILE, WordTable

_PHOTOS_PER_SCENE = 4
_log = logging.getLogger(__name__)


def _observations(front_end: Learned, photos: list[corpus.Photo]) -> Iterator[Observation]:
    for photo in photos:
        yield observe(
            front_end, Picture.of_pixels(photo.pixels), photo.regions, photo.model_labelled
        )


def _scenes(front_end: Learned, photos: list[corpus.Photo], seed: int) -> Iterator[Observation]:
    rng = random.Random(seed)
    empty = [p.pixels for p in photos if p.model_labelled and not p.regions and len(p.pixels) > 300]
    for _ in range(len(photos) // _PHOTOS_PER_SCENE):
        script = rng.choice([*SCRIPTS, HANDWRITING, "latin"])
        pixels, regions = scene(rng.choice(empty), script, rng.choice(SCENE_KINDS), rng)
        yield observe(front_end, Picture.of_pixels(pixels), regions)


def train_proposal(photos: list[corpus.Photo], work: Path, seed: int, bfloat16: bool) -> None:
    torch.manual_seed(seed)
    network = DescriptorNetwork()
    sampler = CropSampler([photo for photo in photos if not photo.held_out], seed)
    mined: list[Place] = []
    for number, phase in enumerate(PHASES, 1):
        recipe, checkpoint = ProposalRecipe(sampler, phase), work / f"phase{number}.pt"
        mined = fit(network, recipe, mined, checkpoint, f"{seed}/{number}", bfloat16)
    sampler.rng.seed(seed)
    export(network, sampler.batch(128, 192, PHASES[-1].mix, []).pixels, work / PROPOSAL_FILE)


def train_verifier(photos: list[corpus.Photo], work: Path, seed: int, bfloat16: bool) -> None:
    torch.manual_seed(seed)
    network = VerifierNetwork()
    sampler = CropSampler([photo for photo in photos if not photo.held_out], seed)
    recipe = VerifierRecipe(sampler, work / PROPOSAL_FILE)
    mined = fit(network, recipe, [], work / "closer.pt", f"{seed}/closer", bfloat16)
    sampler.rng.seed(seed)
    export(network, recipe.windows(512, mined)[0], work / VERIFIER_FILE)


def words_for(networks: Path, photos: list[corpus.Photo], seed: int) -> Trained:
    front_end = Learned(networks, WordTable.load(SHIPPED_MODEL).preprocessing)
    seen = [photo for photo in photos if not photo.held_out]
    unseen = [photo for photo in photos if photo.held_out]
    training, validation = (
        [*_observations(front_end, part), *_scenes(front_end, part, seed)]
        for part in (seen, unseen)
    )
    return learn_words(training, validation, "learned", seed)


def retrain(
    data: Annotated[Path, typer.Argument(help="The collections, laid out as the model card says.")],
    work: Annotated[Path, typer.Argument(help="For labels and checkpoints.")],
    exclude: Annotated[Path, typer.Option(help="Measuring images, whose near-copies are dropped.")],
    output: Path = SHIPPED_MODEL,
    seed: int = 0,
    bfloat16: Annotated[bool, typer.Option(help="Faster on CPUs that have it.")] = False,
) -> None:
    prepare_process(work)
    corpus.label(data, work / "labels.jsonl")
    photos = corpus.load(data, work / "labels.jsonl", exclude)
    train_proposal(photos, work, seed, bfloat16)
    photos = reviewed(photos, work / PROPOSAL_FILE)
    train_verifier(photos, work, seed, bfloat16)
    trained = words_for(work, photos, seed)
    trained.save(output, work)
    _log.info("average precision on held-out photos: %.3f", trained.validation_precision)


if __name__ == "__main__":
    typer.run(retrain)
