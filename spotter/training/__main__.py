"""Retrain the shipped network for handwriting. A rerun resumes where it stopped."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from detector.training.network.export import export
from detector.training.network.fit import fit, prepare_process
from spotter.features import SHIPPED_NETWORK
from spotter.training import fonts
from spotter.training.course import FrameCourse, FrameNetwork


def train(course: FrameCourse, work: Path, output: Path, seed: int, bfloat16: bool) -> None:
    torch.manual_seed(seed)
    fit(network := FrameNetwork(), course, [], work / "frames.pt", f"{seed}/frames", bfloat16)
    course.rng.seed(seed)
    export(network, course.batch(0, [])[0], output)


def retrain(
    packages: Annotated[Path, typer.Argument(help="Where npm installed those in fonts.txt.")],
    work: Annotated[Path, typer.Argument(help="For checkpoints.")],
    output: Path = SHIPPED_NETWORK,
    seed: int = 0,
    bfloat16: Annotated[bool, typer.Option(help="Faster on CPUs that have it.")] = False,
) -> None:
    prepare_process(work)
    course = FrameCourse({name: fonts.load(packages, name) for name in fonts.ALPHABETS})
    train(course, work, output, seed, bfloat16)


if __name__ == "__main__":
    typer.run(retrain)
