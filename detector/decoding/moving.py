"""Moving pictures, of which only the frames that show something new get a record."""

import itertools
from collections.abc import Iterator

import cv2
from PIL import Image

from detector.common.arrays import Array
from detector.common.errors import ImageError
from detector.decoding.colour import displayed
from detector.decoding.document import Document, check_size, decoding
from detector.decoding.metadata import Metadata
from detector.decoding.picture import Picture

_SKETCH_SIDE = 960
# In a sketch, one changed digit of small print passes the first, and in half a sketch, faint
# letters pass the second. A codec's noise passes neither.
_SHARP_CHANGE, _FAINT_CHANGE = 40, 20
_ANIMATION_STEP = 500  # Milliseconds.
_FEW_FRAMES = 8
_UNSET_DURATION = 100  # What browsers give a frame of 10 ms or less.


class MovingPicture(Document):
    most_pages = 200_000

    def distinct(self, numbers: range) -> Iterator[int]:
        """Yields the sampled pages that differ from the last one yielded, and the broken ones.

        The first is compared with the page before it, so that runs can go to different workers.
        """
        shown = None
        for number in range(max(1, numbers.start - 1), numbers.stop):
            try:
                with decoding():
                    sketch = self._sketch(number - 1)
                if sketch is None or (shown is not None and not _differ(sketch, shown)):
                    continue
                shown = sketch
            except ImageError:
                pass  # `page` raises it again, for the caller to record.
            if number in numbers:
                yield number

    def _sketch(self, index: int) -> Array | None:
        """Returns a page's pixels at `sketch_size`, or None if the page is not sampled."""
        raise NotImplementedError


class Animation(MovingPicture):
    """A page is a frame. Those on show at each half second are sampled, or all of a few."""

    pages_at_once = MovingPicture.most_pages  # A frame is drawn over all those before it.

    def __init__(self, image: Image.Image) -> None:
        check_size(*image.size)
        self._image, self._metadata = image, Metadata.of_image(image)
        self.page_count = getattr(image, "n_frames", 1)
        self._starts = [0.0]
        self._broken: tuple[int, ImageError] | None = None

    def durations(self) -> list[float]:
        """Returns how many milliseconds each frame is shown."""
        self._frame(self.page_count - 1)
        return [end - start for start, end in itertools.pairwise(self._starts)]

    def _page(self, index: int) -> Picture:
        picture = Picture.of_pixels(self._metadata.upright(displayed(self._frame(index))))
        picture.taken, picture.time = self._metadata.taken, self._starts[index] / 1000
        return picture

    def _sketch(self, index: int) -> Array | None:
        if self._broken and index > self._broken[0]:
            return None
        frame = self._frame(index)
        start, end = (-(-time // _ANIMATION_STEP) for time in self._starts[index : index + 2])
        if start == end and self.page_count > _FEW_FRAMES:
            return None
        return cv2.resize(displayed(frame), sketch_size(*frame.size), interpolation=cv2.INTER_AREA)

    def _frame(self, index: int) -> Image.Image:
        if self._broken and index >= self._broken[0]:
            raise self._broken[1]
        for frame in range(min(index, len(self._starts) - 1), index + 1):
            try:
                with decoding():
                    self._image.seek(frame)
                    check_size(*self._image.size)
                    self._image.load()
            except ImageError as error:
                self._broken = frame, error
                raise
            if frame + 1 == len(self._starts):
                duration = self._image.info.get("duration", 0)
                self._starts.append(
                    self._starts[-1] + (duration if duration > 10 else _UNSET_DURATION)
                )
        return self._image


def sketch_size(width: int, height: int) -> tuple[int, int]:
    scale = min(0.5, _SKETCH_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _differ(first: Array, second: Array) -> bool:
    if first.shape != second.shape or cv2.norm(first, second, cv2.NORM_INF) > _SHARP_CHANGE:
        return True
    return cv2.norm(cv2.pyrDown(first), cv2.pyrDown(second), cv2.NORM_INF) > _FAINT_CHANGE
