"""Paints over the text of a file's pictures, so that nothing of it can be recovered."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.errors import ImageError
from detector.decoding.document import open_document
from detector.decoding.picture import Picture
from detector.encoding import Encoded, encoded
from detector.results import Detection, TextLine

Find = Callable[[Picture], Detection]
_MARGINS = 0.35, 0.25
"""Painted beyond a line's ends and beyond its sides, in its heights."""
_MOST_ROUNDS = 3


def masked(find: Find, source: Path | bytes) -> Encoded | None:
    """Returns the file with the text of all its pages painted over, or None if it shows none.

    `find` is asked again about each painted page, for what it passed over.
    """
    with open_document(source) as document:
        numbers = range(1, document.page_count + 1)
        is_video = document.media_type.startswith(("video/", "image/heif-sequence"))
        lines = {}
        for number in document.distinct(numbers) if is_video else numbers:
            lines[number] = find(document.page(number)).lines
            if is_video and lines[number]:
                raise ImageError("the video shows text, and a video cannot be masked")
        if not any(lines.values()):
            return None

        def pages() -> Iterator[Pixels]:
            for number in numbers:
                yield _clean(find, document.page(number), lines[number])

        return encoded(pages(), document, source)


def _clean(find: Find, picture: Picture, lines: list[TextLine]) -> Pixels:
    pixels = picture.fitted(max(picture.width, picture.height)).copy()
    for done in range(1, _MOST_ROUNDS + 1):
        for line in lines:
            _paint(pixels, _cover(line))
        if not lines or done == _MOST_ROUNDS:
            break
        lines = find(Picture.of_pixels(pixels)).lines
    return pixels


def _cover(line: TextLine) -> Array:
    """Returns the corners of a line's box with its margins, and a pixel more."""
    corners = np.array(line.polygon, np.float32)
    # A box that was cut at the picture's edge is no rectangle.
    centre, (width, height), angle = cv2.minAreaRect(corners)
    thickness = min(width, height)
    if line.outline:
        top, bottom = np.split(np.array(line.outline), 2)
        thickness = float(np.linalg.norm(top - bottom[::-1], axis=1).max())
    along, across = (2 * (1 + share * thickness) for share in _MARGINS)
    size = (width + along, height + across) if width > height else (width + across, height + along)
    return np.asarray(cv2.boxPoints((centre, size, angle))).round().astype(np.int32)


def _paint(pixels: Pixels, corners: Array) -> None:
    """Fills a box with one colour: the median of its border, which is mostly background."""
    steps = np.linspace(corners, np.roll(corners, 1, axis=0), 64).reshape(-1, 2)
    x, y = steps.clip(0, (pixels.shape[1] - 1, pixels.shape[0] - 1)).astype(int).T
    cv2.fillConvexPoly(pixels, corners, np.median(pixels[y, x], axis=0).tolist())
