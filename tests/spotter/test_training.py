"""The network that describes handwriting, and the rendered hands that it learns from."""

import numpy as np
import pytest
from PIL import Image

from detector.common.runtime import Network
from spotter import features, ribbon
from spotter.alphabet import CHARACTERS
from spotter.files import FRAME_NETWORK, LETTER_NETWORK, SHIPPED
from spotter.training import fonts, writing
from tests.helpers import DEJAVU


@pytest.fixture(scope="module")
def cyrillic():
    faces = (str(DEJAVU / f"DejaVu{name}.ttf") for name in ("Serif-Italic", "Sans-Oblique"))
    return [fonts.font_of((face, 0), fonts.ALPHABETS["cyrillic"]) for face in faces]


def test_a_font_without_the_alphabet_is_left_out():
    assert fonts.font_of((str(DEJAVU / "DejaVuSerif.ttf"), 0), fonts.ALPHABETS["chinese"]) is None


def test_the_shipped_network_pairs_the_frames_that_the_lesson_pairs(cyrillic):
    network, rng, right, spaces = (
        Network(SHIPPED / FRAME_NETWORK),
        np.random.default_rng(0),
        [],
        [],
    )
    for _ in range(12):
        ink, positions = writing.twice(fonts.ALPHABETS["cyrillic"], cyrillic, 2, rng)
        first, second = features.unit(network(ribbon.packed(ink))).reshape(
            2, 2 * writing.FRAMES, -1
        )
        own, other = positions.reshape(2, -1)
        near = np.abs(own[:, None] - other) < 0.5
        paired = near.any(axis=1) & (own != writing.SPACE)
        right += near[paired, (first[paired] @ second.T).argmax(axis=1)].tolist()
        spaces += ((first[:, features.SPACE] > 0.6) == (own == writing.SPACE)).tolist()
    assert np.mean(right) > 0.8
    assert np.mean(spaces) > 0.9


def test_training_learns_and_its_8_bit_graph_follows(torch, cyrillic, tmp_path):
    from spotter.training.__main__ import train_frames
    from spotter.training.recipe import FrameNetwork, FrameRecipe

    recipe = FrameRecipe({"cyrillic": cyrillic}, steps=30)
    train_frames(recipe, tmp_path, tmp_path / "frames.onnx", 0, False)
    network, (pixels, positions) = FrameNetwork(), map(torch.from_numpy, recipe.batch(0, []))
    untrained = sum(recipe.losses()(network(pixels), positions))
    network.load_state_dict(torch.load(tmp_path / "frames.pt")["network"])
    expected = network.eval()(pixels).detach().numpy().transpose(0, 2, 3, 1)
    errors = Network(tmp_path / "frames.onnx")(pixels.numpy()) - expected
    assert errors.std() < 0.1 * expected.std(axis=(0, 1, 2)).mean()
    assert sum(recipe.losses()(network.train()(pixels), positions)) < 0.85 * untrained


def test_training_goes_on_from_the_shipped_letters(torch, letters, tmp_path):
    from spotter.training import ribbons
    from spotter.training.__main__ import train_letters
    from spotter.training.letter_recipe import LetterRecipe
    from spotter.training.pages import RENDERED, Transcribed

    own = [word for word in letters[1] if word.image == "serif0.png"]
    lines = [
        (np.array([(line[0].box[0], y), (line[-1].box[2], y)]), " ".join(w.text for w in line))
        for number in range(8)
        for line, y in [(own[4 * number :][:4], 60 * number + 52)]
    ]
    page = Transcribed(np.asarray(Image.open(letters[0] / "serif0.png")), lines)
    recipe = LetterRecipe({RENDERED: list(ribbons.cut(page, 0))}, steps=2)
    train_letters(recipe, tmp_path, SHIPPED / LETTER_NETWORK, tmp_path / LETTER_NETWORK, 0, False)
    pixels, *targets = recipe.batch(0, [])
    output = torch.from_numpy(Network(tmp_path / LETTER_NETWORK)(pixels))
    assert output.shape[-1] == len(CHARACTERS) + features.DIMENSIONS
    logits = output[..., : len(CHARACTERS)].permute(0, 3, 1, 2)
    # Guessing costs about 3 for each character.
    assert recipe.losses()(logits, *map(torch.from_numpy, targets))[0] < 1
