"""Trains the small recogniser. Run again with the same WORK, it resumes."""

import argparse
import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from detector.common.arrays import Array
from detector.recognition.alphabet import SYMBOLS
from detector.recognition.settings import LETTERS, NETWORK, SHIPPED, RecogniserSettings
from detector.training.loop.export import export, restore
from detector.training.loop.fit import fit, prepare_process
from detector.training.recognition import ngrams, real
from detector.training.recognition.architecture import GAP, HEIGHT, LineNetwork
from detector.training.recognition.recipe import FOREIGN_BLOCKS, RENDERED, LineRecipe
from detector.training.recognition.thresholds import choose_certainty
from detector.training.synthetic import shaping


def _noto(script: str) -> list[list[shaping.Typeface]]:
    patterns = [f"Noto {style} {script}" for style in ("Sans", "Serif")]
    listed = [subprocess.check_output(["fc-list", one, "-f", "%{file}\n"]) for one in patterns]
    return [[[shaping.FontFile(path)] for path in sorted(b"".join(listed).decode().splitlines())]]


def load_recipe(sources: Path, fonts: Path, work: Path) -> LineRecipe:
    typefaces = {script: shaping.typefaces(script, fonts) for script in RENDERED}
    typefaces |= {script: _noto(script) for script in FOREIGN_BLOCKS}
    photos = sorted(sources.glob("BSDS500/BSDS500/data/images/train/*.jpg"))
    return LineRecipe(
        typefaces,
        {name: real.cuttings(sources, name, work) for name in real.SETS},
        [np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) for path in photos],
    )


def save(network: LineNetwork, recipe: LineRecipe, folder: Path) -> None:
    """Writes a folder that `--recogniser` takes."""
    folder.mkdir(exist_ok=True)
    export(network, _samples(recipe), folder / NETWORK)
    replace(RecogniserSettings.load(SHIPPED), symbols=SYMBOLS, height=HEIGHT, gap=GAP).save(folder)
    if not (folder / LETTERS).exists():
        np.save(folder / LETTERS, ngrams.counted(ngrams.weighted_words()))
    choose_certainty(folder, recipe.cuttings)


def _samples(recipe: LineRecipe) -> Array:
    recipe.rng.seed("calibration")
    return np.concatenate([recipe.batch(0, [])[0] for _ in range(4)])


def main() -> None:
    parser = argparse.ArgumentParser("python -m detector.training.recognition", None, __doc__)
    parser.add_argument("sources", type=Path, help="the folder of the cloned training sets")
    parser.add_argument("fonts", type=Path, help="the folder of the Fontsource packages")
    parser.add_argument("work", type=Path, help="for the checkpoint and the trained recogniser")
    parser.add_argument("--steps", type=int, default=LineRecipe.steps)
    parser.add_argument(
        "--start",
        type=Path,
        nargs="?",
        const=SHIPPED,
        help="go on from the shipped recogniser, or from the one in this folder",
    )
    parser.add_argument("--rate", type=float, default=1.0, help="a factor of the learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bfloat16", action="store_true", help="faster on CPUs that have it")
    options = parser.parse_args()
    prepare_process(options.work)
    torch.set_flush_denormal(True)  # Unlikely symbols would slow the loss down.
    torch.manual_seed(options.seed)
    recipe, network = load_recipe(options.sources, options.fonts, options.work), LineNetwork()
    recipe.steps, recipe.rate = options.steps, options.rate
    if options.start:
        restore(network, _samples(recipe), options.start / NETWORK)
    fit(network, recipe, [], options.work / "checkpoint.pt", str(options.seed), options.bfloat16)
    save(network, recipe, options.work / "recogniser")


if __name__ == "__main__":
    main()
