import random
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.word_truth import Word
from indexer.job.workers import NoWorkers
from tests.helpers import DEJAVU
from textuality import Index

TEXT = """the company will march from winter quarters with every soldier that remains under your
command and you must bring orders about powder horses wagons because nothing should delay them"""
FONTS = {"serif": ("DejaVuSerif-Italic.ttf", 30), "mono": ("DejaVuSansMono-Bold.ttf", 44)}


def _page(path, hand, names):
    """Returns the words of a new page: eight lines of common ones, with `names` among them."""
    font, rng = (
        ImageFont.truetype(DEJAVU / FONTS[hand][0], FONTS[hand][1]),
        random.Random(path.name),
    )
    em, found = font.size, []
    draw = ImageDraw.Draw(page := Image.new("L", (24 * em, 17 * em), 230))
    for line in range(8):
        x, texts = em, rng.sample(TEXT.split(), 4)
        texts[1:2] = names[line : line + 1] or texts[1:2]
        for text in texts:
            shown = text.upper() if hand == "mono" else text
            draw.text(at := (x, em * (2 * line + 0.8)), shown, 30, font)
            box = np.add(draw.textbbox(at, shown, font), np.array([-1, -1, 1, 1]) * em // 5)
            found.append(Word(path.name, tuple(box.astype(int).tolist()), text))
            x = box[2] + em // 2
    # A scan's dark edge, and a ruler.
    draw.rectangle((0, 0, em // 3, page.height), 20)
    for x in range(em, 20 * em, em // 3):
        draw.line((x, page.height - em // 2, x, page.height), 30, 2)
    page.save(path)
    return found


@pytest.fixture(scope="package")
def letters(tmp_path_factory):
    """A folder of English pages, three in one hand and two in large capitals, and their words."""
    folder, truth = tmp_path_factory.mktemp("letters"), []
    names = {
        "serif0": ["Beaumont", "Hélène"],
        "serif1": ["Dinwiddie", "Belmont", "Beaumont"],
        "serif2": ["Dinwiddie"],
        "mono0": ["Beaumont"],
        "mono1": [],
    }
    for name, own in names.items():
        truth += _page(folder / f"{name}.png", name[:-1], own)
    return folder, truth


@pytest.fixture(scope="package")
def letters_index(tmp_path_factory, letters):
    """Never annotated, and not to be changed."""
    with Index(tmp_path_factory.mktemp("spotted") / "index", create=True) as index:
        index.add(letters[0], spot=True, workers=NoWorkers())
        yield index


@pytest.fixture
def own_index(letters_index, tmp_path):
    with Index(shutil.copytree(letters_index.store.folder, tmp_path / "own")) as index:
        yield index
