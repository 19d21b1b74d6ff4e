"""Retrain the shipped model for handwriting. A rerun resumes where it stopped."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from detector.training.loop.export import export
from detector.training.loop.fit import fit, prepare_process
from spotter.files import FRAME_NETWORK, LETTER_NETWORK, SHIPPED
from spotter.training import fonts, letter_recipe, ribbons, vocabularies
from spotter.training.letter_recipe import LetterNetwork, LetterRecipe
from spotter.training.recipe import FrameNetwork, FrameRecipe

app = typer.Typer(help=__doc__, add_completion=False)
Clones = Annotated[Path, typer.Argument(help="A folder with a clone of each collection.")]
Packages = Annotated[Path, typer.Argument(help="Where npm installed those in fonts.txt.")]
Work = Annotated[Path, typer.Argument(help="For the cut lines and checkpoints.")]
Bfloat16 = Annotated[bool, typer.Option(help="Faster on CPUs that have it.")]


def train_frames(recipe: FrameRecipe, work: Path, output: Path, seed: int, bfloat16: bool) -> None:
    torch.manual_seed(seed)
    fit(network := FrameNetwork(), recipe, [], work / "frames.pt", f"{seed}/frames", bfloat16)
    recipe.rng.seed(seed)
    export(network, recipe.batch(0, [])[0], output)


def train_letters(
    recipe: LetterRecipe, work: Path, start: Path | None, output: Path, seed: int, bfloat16: bool
) -> None:
    torch.manual_seed(seed)
    recipe.rng.seed(seed)
    network, pixels = LetterNetwork(), np.concatenate([recipe.batch(0, [])[0] for _ in range(3)])
    if start:
        letter_recipe.start_from(network, start, pixels[:4])
    fit(network, recipe, [], work / "letters.pt", f"{seed}/letters", bfloat16)
    export(letter_recipe.with_embedding(network, pixels), pixels, output)


@app.command()
def frames(
    packages: Packages, work: Work, model: Path = SHIPPED, seed: int = 0, bfloat16: Bfloat16 = False
) -> None:
    """The network that describes frames. Hands that users have trained do not survive it."""
    prepare_process(work)
    recipe = FrameRecipe({name: fonts.load(packages, name) for name in fonts.ALPHABETS})
    train_frames(recipe, work, model / FRAME_NETWORK, seed, bfloat16)


@app.command()
def letters(
    clones: Clones,
    packages: Packages,
    work: Work,
    model: Path = SHIPPED,
    steps: int = LetterRecipe.steps,
    afresh: Annotated[bool, typer.Option(help="Not from the shipped weights.")] = False,
    seed: int = 0,
    bfloat16: Bfloat16 = False,
) -> None:
    """The network that tells characters."""
    prepare_process(work)
    recipe = LetterRecipe(ribbons.load(clones, packages, work), steps)
    start = None if afresh else SHIPPED / LETTER_NETWORK
    train_letters(recipe, work, start, model / LETTER_NETWORK, seed, bfloat16)


@app.command()
def words(
    clones: Clones,
    packages: Packages,
    work: Work,
    model: Path = SHIPPED,
    word_list: Path = Path("/usr/share/dict/british-english-small"),
) -> None:
    """The visual words and the lexicon."""
    prepare_process(work)
    lines = ribbons.load(clones, packages, work)
    vocabularies.write_lexicon(lines, word_list.read_text("utf-8").split(), model)
    others = {name: fonts.load(packages, name) for name in fonts.ALPHABETS if name != "latin"}
    vocabularies.write_visual_words(lines, others, model)


if __name__ == "__main__":
    app()
