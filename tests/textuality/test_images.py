import numpy as np
import pytest
from PIL import Image

import textuality
from tests.helpers import SAMPLES


def test_every_kind_of_input_scores_as_the_index_does(samples_index):
    path = SAMPLES / "screenshot.png"
    [hit] = samples_index.search(folder=path)
    for image in (
        path,
        str(path),
        path.read_bytes(),
        Image.open(path),
        np.asarray(Image.open(path).convert("RGB")),
    ):
        assert textuality.score(image).textuality == pytest.approx(hit["textuality"])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_batch_keeps_its_order_and_its_errors(workers):
    images = [
        SAMPLES / "meme.jpg",
        b"junk",
        SAMPLES / "missing.jpg",
        Image.open(SAMPLES / "cat.jpg"),
    ]
    meme, junk, missing, cat = textuality.score_many(iter(images), workers=workers)
    assert meme.textuality > 0.5 > cat.textuality
    assert [type(junk), str(missing)] == [textuality.ImageError, "no such file"]
    assert next(textuality.detect_many(images, workers=workers)) == textuality.detect(images[0])
    assert next(textuality.read_many(images, workers=workers)).lines[0].text == "WE SAW YOU"


def test_channels_first_is_refused():
    with pytest.raises(textuality.ImageError, match="height x width"):
        textuality.score(np.zeros((3, 64, 64), np.uint8))
