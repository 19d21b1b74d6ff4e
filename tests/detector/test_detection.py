import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import textuality
from detector.common.geometry import Rectangle, similarity, transform
from tests.helpers import SAMPLES, TEXT_FREE, iou, sign, write

METHODS = pytest.mark.parametrize("method", ["best", "words"])


@METHODS
@pytest.mark.parametrize("degrees", [0, 20, -45, 90, -90, 180])
def test_corners_run_clockwise_from_the_texts_top_left(method, degrees):
    image = Image.new("RGB", (600, 600), "white")
    true = write(image, "Please keep the gate closed", (100, 280))
    true = transform(true, similarity(np.full(2, 300), np.full(2, 300), 1, -math.radians(degrees)))
    turned = image.rotate(degrees, Image.BICUBIC, fillcolor="white")
    [line] = textuality.detect(turned, method=method).lines
    assert np.linalg.norm(line.polygon - true, axis=1).max() < 22
    assert 0.5 < line.score <= 1


@METHODS
def test_a_single_short_word(method):
    image = Image.new("RGB", (400, 300), "yellow")
    true = write(image, "EXIT", (150, 120), 40)
    assert [
        iou(line.polygon, true) > 0.5 for line in textuality.detect(image, method=method).lines
    ] == [True]


@METHODS
def test_the_same_lines_every_time(method):
    first = textuality.detect(SAMPLES / "printed-page.jpg", method=method)
    textuality.detect(SAMPLES / "meme.jpg", method=method)
    assert len(first.lines) >= 8
    assert textuality.detect(SAMPLES / "printed-page.jpg", method=method) == first


@METHODS
@pytest.mark.parametrize("name", sorted(TEXT_FREE))
def test_no_lines_without_text(method, name):
    assert textuality.detect(SAMPLES / f"{name}.jpg", method=method).lines == []


def test_columns_are_read_one_after_the_other():
    image = Image.new("RGB", (800, 420), "white")
    true = [write(image, "A heading that runs across both of the columns", (40, 20), 32)]
    true += [
        write(image, f"Line number {i} of this column", (x, 100 + 40 * i), 22)
        for x in (40, 440)
        for i in range(7)
    ]
    lines = textuality.detect(image).lines
    assert [iou(line.polygon, box) > 0.5 for line, box in zip(lines, true, strict=True)] == [
        True
    ] * 15


def test_explanation_puts_estimates_on_the_lines_edges():
    image = Image.new("RGB", (500, 300), "white")
    true = write(image, "HARBOUR STREET", (60, 120), 40)
    words = textuality.detect(image, explain=True).words
    assert np.median([word.top[1] for word in words]) == pytest.approx(true[0, 1], abs=6)
    assert np.median([word.bottom[1] for word in words]) == pytest.approx(true[2, 1], abs=6)


def test_text_area_follows_the_covered_share():
    full = Image.new("RGB", (600, 400), "white")
    for row in range(13):
        write(full, "The quick brown fox jumps over the lazy dog", (10, 5 + 30 * row), 28)
    assert textuality.score(full).text_area > 0.6
    assert 0.02 < textuality.score(sign()).text_area < 0.12
    assert textuality.score(SAMPLES / "grass.jpg").text_area < 0.005


def test_reading():
    assert [line.text for line in textuality.read(SAMPLES / "meme.jpg").lines] == [
        "WE SAW YOU",
        "OPEN THE FRIDGE",
    ]
    assert (
        textuality.read(SAMPLES / "japanese-sign.jpg").lines[0].text.replace(" ", "")
        == "東京駅出口"
    )
    assert textuality.read(sign().rotate(180)).lines[0].text == "Harbour Street"


@pytest.mark.parametrize(
    ("script", "text"), [("cyrillic", "Книжный магазин"), ("arabic", "مرحبا بكم")]
)
def test_other_scripts_are_read(script, text):
    [line] = textuality.read(SAMPLES / f"{script}-sign.jpg").lines
    assert (line.text, line.script, line.unread) == (text, script, False)


@given(st.floats(-500, 500), st.floats(1, 300), st.floats(1, 100), st.floats(-3, 3))
def test_a_rectangle_survives_its_corners(x, length, height, angle):
    box = Rectangle(x, -x, length, height, angle)
    assert Rectangle.of_quad(box.quad()) == pytest.approx(box, abs=1e-2)
