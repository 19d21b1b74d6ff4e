import numpy as np
import pytest

from benchmarks.protocols import Tally, calibration_error, deteval, td500
from benchmarks.spotting import Word, matches, measures
from detector.common.geometry import Rectangle
from detector.training.ranking import average_precision, score_precision
from detector.training.truth import Region


def box(left, right, top=0, bottom=10):
    return np.float32([[left, top], [right, top], [right, bottom], [left, bottom]])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([box(0, 100)], (1, 1, 1, 1)),
        ([box(0, 51)], (1, 1, 1, 1)),
        ([box(0, 49)], (0, 1, 0, 1)),
        ([box(0, 100), box(0, 90)], (1, 1, 1, 2)),
        ([box(190, 220)], (0, 1, 0, 0)),  # Two thirds lie in the ignored region.
        ([box(180, 210)], (0, 1, 0, 1)),  # One third does.
        ([], (0, 1, 0, 0)),
    ],
)
def test_td500(lines, expected):
    assert td500(lines, [Region(box(0, 100)), Region(box(200, 300), ignore=True)]) == expected


def test_td500_compares_polygons_not_their_bounds():
    rising, falling = (Rectangle(0, 0, 100, 10, angle).quad() for angle in (-0.7, 0.7))
    assert td500([rising], [Region(falling)]).recalled == 0


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([box(0, 81)], (1, 2, 1, 1)),
        ([box(0, 79)], (0, 2, 0, 1)),
        ([box(0, 220)], (2, 2, 1, 1)),
        ([box(0, 100, 0, 26)], (0, 2, 0, 1)),  # 10 / 26 is below the area precision.
        ([box(0, 45), box(55, 100)], (0.8, 2, 1.6, 2)),
    ],
)
def test_deteval(lines, expected):
    assert deteval(lines, [Region(box(0, 100)), Region(box(120, 220))]) == pytest.approx(expected)


def test_f_measure_pools_the_images():
    assert Tally.total([Tally(1, 1, 1, 1), Tally(0, 3, 0, 1)]).f_measure == pytest.approx(1 / 3)


def test_average_precision():
    assert average_precision(np.array([1, 0, 1])) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision(np.array([1, 0, 1]), 4) == pytest.approx((1 + 2 / 3) / 4)
    assert score_precision(np.zeros(2), np.array([True, False])) == 0.5


def test_calibration_error():
    assert calibration_error(
        np.array([0.95, 0.95, 0.05, 0.05]), np.array([1, 0, 0, 0])
    ) == pytest.approx(0.25)


def test_an_occurrence_is_spotted_once_and_on_its_own_page():
    true = [Word("a.jpg", (0, 0, 100, 10), "x"), Word("a.jpg", (200, 0, 300, 10), "x")]
    spots = [{"uri": uri, "box": (0, 0, 90, 10)} for uri in ("/b.jpg", "/a.jpg", "/a.jpg")]
    assert matches(spots, true).tolist() == [-1, 0, -1]
    assert measures(matches(spots, true), 2) == (0.25, 0.5, 0.5)
