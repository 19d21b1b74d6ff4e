import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from detector.decoding.pyramid import Pyramid

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
SHIFTS, SIDES = st.integers(-40, 40), st.integers(1, 50)


@given(SHIFTS, SHIFTS, SIDES, SIDES, st.sampled_from([1, 0.5]))
def test_a_view_that_only_shifts_is_what_warping_gives(x, y, width, height, scale):
    level = cv2.resize(PIXELS, None, fx=scale, fy=scale)
    shift = np.array([[1.0, 0, x], [0, 1, y]])
    expected = cv2.warpAffine(level, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
    view = Pyramid(PIXELS).view(shift * (scale, scale, 1), width, height)
    assert np.array_equal(view, expected)
    assert not np.shares_memory(view, PIXELS)
