"""The paper's section II, on estimates whose answer is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.common.geometry import Rectangle
from detector.features.base import LocalFrames
from detector.lines.estimates import Estimates, covered_share
from detector.lines.verification import verified
from detector.lines.voting import vote
from detector.training.word_geometry import characteristic
from detector.word_table import Role
from tests.helpers import iou

LINE = Rectangle(300, 300, 240, 20, 0)


def on(line, count=60, seed=0, words=None, roles=Role.MIDDLE):
    rng = np.random.default_rng(seed)
    along, down = line.axes()
    middles = (
        line[:2]
        + np.linspace(-0.49, 0.49, count)[:, None] * line.length * along
        + rng.normal(0, 0.6, (count, 2))
    )
    words = np.arange(count) if words is None else np.resize(words, count)
    constant = (np.resize(value, count) for value in (float(line.height), float(line.angle)))
    edges = (middles + side * down * line.height / 2 for side in (-1, 1))
    return Estimates(*edges, *constant, words, np.full(count, 0.99), np.resize(roles, count))


def together(*parts):
    return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


def lines(estimates, others=()):
    centres = np.vstack([estimates.middles, *others])
    return verified(
        vote(estimates),
        estimates,
        LocalFrames(centres, np.ones_like(centres), np.zeros(len(centres))),
        0.5,
    )


@given(st.floats(-math.pi, math.pi), st.integers(0, 99))
def test_a_line_at_any_angle_among_outliers(angle, seed):
    true, rng = LINE._replace(angle=angle), np.random.default_rng(seed)
    noise = [
        on(Rectangle(*rng.uniform(0, 600, 2), 1, *rng.uniform(8, 40, 2)), 1) for _ in range(25)
    ]
    [line] = lines(together(on(true, seed=seed), *noise))
    assert iou(line.box.quad(), true.quad()) > 0.8


def test_top_and_bottom_words_each_fix_their_own_edge():
    estimates = on(LINE, roles=[Role.TOP, Role.BOTTOM])
    estimates.bottoms[::2, 1] += 9
    estimates.tops[1::2, 1] -= 9
    estimates.heights[:] += 9
    [line] = lines(estimates)
    assert line.box.height == pytest.approx(21, abs=2)


@pytest.mark.parametrize(("gap", "count"), [(15, 1), (80, 2)])
def test_word_gaps_are_joined_and_wide_gaps_are_not(gap, count):
    assert len(lines(together(on(LINE), on(LINE._replace(x=540 + gap))))) == count


def test_the_overlap_test_keeps_the_stronger_line():
    [line] = lines(together(on(LINE), on(Rectangle(300, 300, 200, 60, 0), 20)))
    assert line.box.height == pytest.approx(20, abs=2)


def test_too_few_inliers():
    short = LINE._replace(length=40)
    assert (len(lines(on(short, 4))), len(lines(on(short, 12)))) == (0, 1)


def test_too_few_unique_words():
    assert lines(on(LINE, words=[7, 8])) == []


def test_too_low_a_textual_ratio():
    assert lines(on(LINE), [on(LINE, 400).middles]) == []


def test_edges_that_are_far_from_parallel():
    estimates = on(LINE)
    [candidate] = vote(estimates)
    frames = LocalFrames(estimates.middles, np.ones((60, 2)), np.zeros(60))
    assert verified([candidate], estimates, frames, 0.5)
    assert not verified([candidate._replace(divergence=1.0)], estimates, frames, 0.5)


def test_covered_share_counts_overlaps_once():
    assert covered_share(on(LINE), 600, 600) == pytest.approx(255 * 20 / 600**2, rel=0.2)


@pytest.mark.parametrize(
    ("top", "bottom", "role"),
    [
        ((-1, -1), (1, 1), Role.MIDDLE),
        ((0.3, 0.3), (2, 14), Role.TOP),
        ((-14, -2), (-0.3, -0.3), Role.BOTTOM),
    ],
)
def test_mean_shift_sorts_words_by_the_edge_that_they_predict(top, bottom, role):
    rng = np.random.default_rng(0)
    geometry = np.column_stack(
        [rng.normal(0, 0.05, (90, 2)), rng.uniform(*top, 90), rng.uniform(*bottom, 90)]
    )
    assert characteristic(geometry)[2] == role
