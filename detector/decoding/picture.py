"""One page of a file, decoded when looked at and only as finely as the caller needs."""

from collections.abc import Callable

import cv2

from detector.common.arrays import Array, Pixels
from detector.common.geometry import scale_of
from detector.decoding.layer import TextLayer
from detector.decoding.pyramid import Pyramid

# Enlarging by this little costs less detail than a second decoding costs time.
_TOLERATED_ENLARGEMENT = 1.15


class Picture:
    """A page's pixels. Sizes and coordinates are those as displayed, after EXIF orientation.

    `decode` takes the share of the full size that is needed, and gives at least that, as RGB or
    as one plane of grey.
    """

    def __init__(self, width: int, height: int, decode: Callable[[float], Array]) -> None:
        self.width, self.height = width, height
        self.taken: str | None = None
        """When the picture was taken, as YYYY-MM-DDTHH:MM:SS in its own local time."""
        self.time: float | None = None
        """Seconds into a video or animation."""
        self._decode = decode
        self._decoded: Pyramid | None = None

    @classmethod
    def of_pixels(cls, pixels: Array) -> "Picture":
        return Picture(pixels.shape[1], pixels.shape[0], lambda _: pixels)

    def view(self, matrix: Array, width: int, height: int, *, decode: bool = True) -> Pixels:
        """Returns what the 2 x 3 `matrix` maps into a canvas of the given size.

        Without `decode`, it is drawn from the detail already at hand.
        """
        pyramid = self._at(scale_of(matrix) if decode else 0)
        to_full_size = (self.width / pyramid.width, self.height / pyramid.height, 1)
        return _rgb(pyramid.view(matrix * to_full_size, width, height))

    def fitted(self, long_side: int) -> Pixels:
        """Returns the whole picture, shrunk if it is longer than `long_side`."""
        scale = min(1, long_side / max(self.width, self.height))
        width, height = (max(1, round(side * scale)) for side in (self.width, self.height))
        return _rgb(self._at(scale).resized(width, height))

    def text_layer(self) -> TextLayer | None:
        """Returns a PDF page's own text, without rendering. None if there is none to trust."""
        return None

    def _lacks(self, scale: float) -> bool:
        """Whether the detail at hand is too coarse for a view at this scale."""
        return self._decoded is None or self._decoded.width < int(self.width * _needed(scale))

    def _at(self, scale: float) -> Pyramid:
        if self._decoded is None or self._lacks(scale):
            self._decoded = Pyramid(self._decode(_needed(scale)))
        return self._decoded


def _needed(scale: float) -> float:
    return min(1, scale / _TOLERATED_ENLARGEMENT)


def _rgb(pixels: Array) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
