"""The steps from words and cores to lines, each against a known answer or brute force."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import textuality
from detector.common.geometry import Rectangle
from detector.decoding.picture import Picture
from detector.lines import cores
from detector.lines.ballots import Ballots
from detector.lines.crops import Crop, merged
from detector.lines.finder import LineFinder
from detector.lines.joining import joined
from detector.lines.line import Line, forwards, outline_of, without_overlaps
from detector.lines.tracing import trace
from detector.model import Model
from detector.results import Request
from detector.training.lines.ribbons import Ribbons, targets
from detector.training.truth import Region
from tests.detector.test_voting import on, together
from tests.helpers import iou, write

SEEDS = st.integers(0, 999)


def scattered(seed, count=40):
    rng = np.random.default_rng(seed)
    sides = np.exp(rng.uniform(2, (6.5, 4), (count, 2)))
    rows = np.column_stack([rng.uniform(0, 900, (count, 2)), sides, rng.uniform(-2, 2, count)])
    return [Rectangle(*row) for row in rows.tolist()]


def ideal_output(*polygons, words=False):
    """What a faultless segmenter would give for these regions."""
    ribbons = Ribbons.of([Region(np.float32(p)) for p in polygons], 1, words=words)
    core, _, geometry = targets(ribbons, (6, 64), 320, 320)
    parts = (12 * core - 6).reshape(40, cores.SUBCELLS, 40, cores.SUBCELLS).transpose(0, 2, 1, 3)
    return np.dstack([parts.reshape(40, 40, -1), *geometry[:3]])


def arc(radius, height, degrees):
    turns = np.exp(1j * np.radians(np.linspace(-90 - degrees / 2, -90 + degrees / 2, 14)))
    points = np.r_[turns * (radius + height / 2), turns[::-1] * (radius - height / 2)] + 160 + 160j
    return np.column_stack([points.real, points.imag])


def mask(polygon):
    return cv2.fillPoly(np.zeros((320, 320), np.uint8), [np.int32(polygon)], 1) > 0


@given(st.floats(40, 250), st.floats(16, 36), st.floats(-1.5, 1.5))
def test_a_line_comes_back_from_its_core(length, height, angle):
    true = Rectangle(160, 160, length, height, angle)
    traces = trace(ideal_output(true.quad()))
    assert traces.curved.tolist() == [False]
    assert iou(Rectangle(*traces.boxes[0]).quad(), true.quad()) > 0.8


@pytest.mark.parametrize("degrees", [80, 160, 280])
def test_an_arc_comes_back_from_its_core(degrees):
    traces = trace(ideal_output(true := arc(110, 24, degrees)))
    assert traces.curved.tolist() == [True]
    found = mask(outline_of(traces.spines, forwards(Rectangle(*traces.boxes[0]))))
    assert (found & mask(true)).sum() > 0.75 * (found | mask(true)).sum()


def test_a_weak_bridge_does_not_fuse_two_lines():
    output = ideal_output(*(Rectangle(160, y, 200, 20, 0).quad() for y in (150, 172)))
    output[19:21, 20, cores.CORE] = output[19:21, 20, cores.CORE].clip(0.5)
    assert trace(output).boxes[:, 1] == pytest.approx([150, 172], abs=2)


@pytest.mark.parametrize(("gap", "count"), [(12, 1), (50, 2)])
def test_labelled_words_are_taught_as_lines(gap, count):
    words = [Rectangle(x, 160, 80, 20, 0).quad() for x in (80, 160 + gap)]
    assert len(trace(ideal_output(*words, words=True)).boxes) == count


def test_an_arch_is_outlined_and_the_word_inside_it_is_kept():
    image = Image.new("L", (560, 480), "white")
    for number, letter in enumerate("HARBOURMASTERS"):
        write(layer := Image.new("L", image.size, "white"), letter, (267, 80), 40)
        layer = layer.rotate(65 - 10 * number, Image.BICUBIC, center=(280, 280), fillcolor="white")
        image = Image.fromarray(np.minimum(image, layer))
    inside = write(image, "OFFICE", (220, 175), 34)
    lines = LineFinder(Model()).find(Picture.of_pixels(np.asarray(image)), Request()).lines
    word, arch = sorted(lines, key=lambda line: line.box.length)
    assert word.outline is None
    assert iou(word.box.quad(), inside) > 0.6
    radii = np.linalg.norm(arch.outline - 280, axis=1).reshape(2, -1)
    assert radii.mean(axis=1) == pytest.approx([191, 159], abs=8)
    assert {len(line.polygon) for line in textuality.detect(image).lines} == {4}


def test_words_vote_for_one_block_of_each_size_and_direction():
    paragraph = [on(Rectangle(300, y, 240, 20, 0)) for y in (300, 326, 352)]
    heading, spine = Rectangle(300, 250, 240, 60, 0), Rectangle(165, 330, 200, 20, math.pi / 2)
    blocks = Ballots.of(together(*paragraph, on(heading), on(spine))).blocks()
    described = sorted((round(b.text_height), round(abs(b.box.angle), 1)) for b in blocks)
    assert described == [(20, 0), (20, 1.6), (60, 0)]


@given(SEEDS)
def test_support_equals_brute_force(seed):
    rng, estimates = np.random.default_rng(seed), together(*(on(b, 9) for b in scattered(seed)))
    estimates.priors[:] = rng.random(len(estimates.priors))
    ballots = Ballots.of(estimates)
    points = np.column_stack([rng.uniform(0, 900, (50, 2)), rng.uniform(8, 60, 50)])
    x, y, height, *_, peak = ballots.squares.T
    near = np.hypot(points[:, :1] - x, points[:, 1:2] - y) < 0.8 * points[:, 2:]
    fits = np.abs(np.log2(height / points[:, 2:])) <= 1
    assert ballots.support(points) == pytest.approx((peak * (near & fits)).max(axis=1))


@given(SEEDS)
def test_the_overlap_test_equals_brute_force(seed):
    lines, kept = [Line(box, 1) for box in scattered(seed)], []
    for number, line in enumerate(lines):
        shared = {k: line.shared_area(lines[k]) for k in kept}
        covers = any(area >= 0.3 * lines[k].area for k, area in shared.items())
        if sum(shared.values()) < 0.3 * line.area and not covers:
            kept.append(number)
    assert without_overlaps(lines, 0.3) == kept


@given(SEEDS)
def test_merged_crops_still_cover_every_block(seed):
    boxes = [box._replace(angle=box.angle / 9) for box in scattered(seed)]
    crops = merged([Crop.around(box, 20) for box in boxes])
    assert len(crops) < len(boxes)
    assert all(any(crop.box.contains(box.quad()).all() for crop in crops) for box in boxes)


def test_parts_of_a_line_are_joined_and_its_neighbour_is_not():
    parts = [Line(Rectangle(x, y, 100, 20, 0), 1) for x, y in ((0, 0), (206, 0), (103, 1), (0, 24))]
    assert sorted(round(line.box.length) for line in joined(parts)) == [100, 306]


def test_work_grows_with_the_number_of_lines(monkeypatch):
    def comparisons(side):
        boxes = [Rectangle(400 * x, 90 * y, 150, 20, 0.3) for x, y in np.ndindex(side, side)]
        calls, shared, join = [], Line.shared_area, Crop.joined
        with monkeypatch.context() as patch:
            patch.setattr(Line, "shared_area", lambda *a: calls.append(1) or shared(*a))
            patch.setattr(Crop, "joined", lambda *a: calls.append(1) or join(*a))
            without_overlaps([Line(box, 1) for box in boxes * 2], 0.5)
            merged([Crop.around(box, 20) for box in boxes])
        return len(calls)

    assert comparisons(20) < 5 * comparisons(10)
