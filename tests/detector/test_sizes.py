"""Text of any size in images of any size."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import textuality
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features.proposal import spans
from detector.model import Model
from tests.helpers import SAMPLES, iou, write


def mosaic(size):
    image = Image.new("RGB", size)
    tiles = [
        Image.open(SAMPLES / f"{n}.jpg").resize((500, 400)) for n in ("cat", "grass", "coffee")
    ]
    for row, column in np.ndindex(size[1] // 400 + 1, size[0] // 500 + 1):
        image.paste(tiles[(row + column) % 3], (500 * column, 400 * row))
    return image


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def found(detection, true):
    return [any(iou(line.polygon, box) > 0.5 for line in detection.lines) for box in true]


@pytest.mark.parametrize(("font_size", "thorough"), [(18, False), (11, True)])
def test_one_small_sign_in_a_busy_photo_is_ranked_and_outlined(font_size, thorough):
    image = mosaic((3000, 2000))
    image.paste("white", (2090, 1290, 2300, 1330))
    true = write(image, "Harbour Street", (2100, 1300), font_size)
    file = as_jpeg(image)
    detection = textuality.detect(file, thorough=thorough)
    assert detection.textuality == pytest.approx(
        textuality.score(file, thorough=thorough).textuality
    )
    assert detection.textuality > 0.5
    assert found(detection, [true]) == [True]


def test_small_notes_and_a_large_title_on_a_plan():
    image = Image.new("L", (5000, 3500), "white")
    true = [write(image, "GROUND FLOOR", (300, 200), 220)]
    true += [write(image, f"Check level {n} on site", (700 * n, 500 * n), 14) for n in range(1, 7)]
    detection = textuality.detect(image)
    assert (len(detection.lines), all(found(detection, true))) == (7, True)


def test_every_line_of_a_dense_page_and_its_area():
    image = Image.new("L", (1500, 2000), "white")
    true = [
        write(image, f"Ferry number {y} leaves the quay of the old harbour today", (x, y), 16)
        for x in (40, 520, 1000)
        for y in range(40, 1950, 22)
    ]
    lines = np.array([line.polygon for line in textuality.detect(image).lines])
    nearest = [lines[np.abs(lines - box).sum(axis=(1, 2)).argmin()] for box in true]
    assert np.mean([iou(*pair) > 0.5 for pair in zip(nearest, true, strict=True)]) > 0.98
    assert len(lines) < 1.02 * len(true)
    assert textuality.score(image).text_area > 0.6


def test_a_double_spaced_page_counts_as_full_of_text():
    image = Image.new("L", (850, 1100), "white")
    for y in range(100, 1000, 40):
        write(
            image, "The committee met on Tuesday and agreed that the bridge must wait", (90, y), 19
        )
    assert textuality.score(image).text_area > 0.4


@pytest.fixture
def pixels_seen(monkeypatch):
    """How many pixels the proposal network is shown while an image is ranked."""

    def count(image, **options):
        sizes, run = [], Network.__call__

        def counted(network, batch):
            output = run(network, batch)
            sizes.append(batch[..., 0].size * (output.shape[-1] > 1))
            return output

        with monkeypatch.context() as patch:
            patch.setattr(Network, "__call__", counted)
            summary = model.summarise(Picture.of_pixels(np.asarray(image)), **options)
        assert model.word_table.textuality(summary.score) < 0.5
        return sum(sizes) / (image.width * image.height)

    model = Model()
    return count


def test_a_text_free_photo_stays_cheap_unless_the_search_is_thorough(pixels_seen):
    image = mosaic((2400, 1800))
    assert pixels_seen(image) < 0.25
    assert pixels_seen(image, thorough=True) > 1


def test_a_plainly_empty_image_skips_the_base_level(pixels_seen):
    image = Image.new("RGB", (640, 480), "skyblue")
    assert pixels_seen(image) < 0.2
    assert pixels_seen(image, thorough=True) > 1


@given(st.integers(1, 900), st.integers(1, 300), st.integers(0, 40))
def test_tiles_answer_for_every_pixel_once(size, tile, margin):
    seen = [range(one.start, one.start + one.size)[one.own] for one in spans(size, tile, margin)]
    assert [pixel for own in seen for pixel in own] == list(range(size))


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000), (701, 2049)])
@pytest.mark.parametrize("thorough", [False, True])
def test_odd_shapes_have_no_text(size, thorough):
    assert textuality.detect(Image.new("RGB", size, "grey"), thorough=thorough).lines == []
