import io
import tarfile

import numpy as np
import pytest
from PIL import Image

import textuality
from tests.helpers import SAMPLES, sign


def test_every_kind_of_input_scores_as_the_index_does(samples_index):
    path = SAMPLES / "screenshot.png"
    [hit] = samples_index.search(folder=path)
    for image in (
        path,
        str(path),
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        {"bytes": path.read_bytes(), "path": "elsewhere.png"},
        {"bytes": None, "path": str(path)},
        Image.open(path),
        np.asarray(Image.open(path).convert("RGB")).transpose(2, 0, 1),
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


def test_a_member_s_uri_is_an_image(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as shard:
        shard.add(SAMPLES / "meme.jpg", "meme.jpg")
    uri = f"tar://meme.jpg::{tmp_path}/a.tar.gz"
    assert textuality.detect(uri) == textuality.detect(SAMPLES / "meme.jpg").at(uri, 1)


def test_tensors_have_their_channels_first():
    torch = pytest.importorskip("torch")
    pixels = np.asarray(sign())
    tensor = torch.tensor(pixels).permute(2, 0, 1)
    tensors = [tensor, tensor[:1], (tensor / 255 - 0.5).requires_grad_(), tensor.bfloat16()]
    assert list(textuality.score_many(tensors, workers=1)) == [textuality.score(pixels)] * 4


def test_what_cannot_be_sent_to_a_worker_is_read_first_or_fails_alone():
    path = SAMPLES / "meme.jpg"
    cut = Image.open(io.BytesIO(path.read_bytes()[:9000]))
    with path.open("rb") as file, path.open(encoding="utf-8") as text:
        file.read(9)
        *errors, meme = textuality.score_many([text, {"jpg": b""}, None, cut, file], workers=2)
    assert meme == textuality.score(path)
    for error, words in zip(errors, ["'rb'", "['jpg']", "NoneType", "truncated"], strict=True):
        assert words in str(error)
