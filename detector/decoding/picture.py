"""One page of a file, decoded when looked at and only as finely as the caller needs."""

from collections.abc import Callable

from detector.common.arrays import Array, Pixels
from detector.common.geometry import scale_of
from detector.decoding.pyramid import Pyramid

# Enlarging by this little costs less detail than a second decoding costs time.
_TOLERATED_ENLARGEMENT = 1.15


class Picture:
    """Sizes and coordinates are those of the image as displayed, after EXIF orientation.

    `decode` takes the share of the full size that is needed, and gives at least that.
    """

    def __init__(self, width: int, height: int, decode: Callable[[float], Pixels]) -> None:
        self.width, self.height = width, height
        self.taken: str | None = None
        """When the picture was taken, as YYYY-MM-DDTHH:MM:SS in its own local time."""
        self.time: float | None = None
        """Seconds into a video or animation."""
        self._decode = decode
        self._decoded: Pyramid | None = None

    @classmethod
    def of_pixels(cls, pixels: Pixels) -> "Picture":
        return cls(pixels.shape[1], pixels.shape[0], lambda _: pixels)

    def view(self, matrix: Array, width: int, height: int, *, decode: bool = True) -> Pixels:
        """What `matrix` maps into a canvas. Without `decode`, from the detail already at hand."""
        pyramid = self._at(scale_of(matrix) if decode else 0)
        to_full_size = (self.width / pyramid.width, self.height / pyramid.height, 1)
        return pyramid.view(matrix * to_full_size, width, height)

    def fitted(self, long_side: int) -> Pixels:
        """The whole picture, shrunk if it is longer than `long_side`."""
        scale = min(1, long_side / max(self.width, self.height))
        width, height = (max(1, round(side * scale)) for side in (self.width, self.height))
        return self._at(scale).resized(width, height)

    def _at(self, scale: float) -> Pyramid:
        needed = min(1, scale / _TOLERATED_ENLARGEMENT)
        if self._decoded is None or self._decoded.width < int(self.width * needed):
            self._decoded = Pyramid(self._decode(needed))
        return self._decoded
