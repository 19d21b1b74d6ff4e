"""Retrain the shipped network for handwriting. A rerun resumes where it stopped."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from detector.training.loop.export import export
from detector.training.loop.fit import fit, prepare_process
from spotter.features import SHIPPED_NETWORK
from spotter.training import fonts
from spotter.training.recipe import FrameNetwork, FrameRecipe


def train(recipe: FrameRecipe, work: Path, output: Path, seed: int, bfloat16: bool) -> None:
    torch.manual_seed(seed)
    fit(network := FrameNetwork(), recipe, [], work / "frames.pt", f"{seed}/frames", bfloat16)
    recipe.rng.seed(seed)
    export(network, recipe.batch(0, [])[0], output)


def retrain(
    packages: Annotated[Path, typer.Argument(help="Where npm installed those in fonts.txt.")],
    work: Annotated[Path, typer.Argument(help="For checkpoints.")],
    output: Path = SHIPPED_NETWORK,
    seed: int = 0,
    bfloat16: Annotated[bool, typer.Option(help="Faster on CPUs that have it.")] = False,
) -> None:
    prepare_process(work)
    recipe = FrameRecipe({name: fonts.load(packages, name) for name in fonts.ALPHABETS})
    train(recipe, work, output, seed, bfloat16)


if __name__ == "__main__":
    typer.run(retrain)
