"""What a worker makes of a picture for a browser: thumbnails, crops and the tiles of deep zoom.

Heavy imports wait, so that the server's own process never loads a decoder.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NotRequired

from typing_extensions import TypedDict

from detector.common.errors import ImageError, NotFoundError, cause
from indexer.job.workers import renew_deadline

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

TILE_SIDE, OVERVIEW_SIDE = 512, 2048
_FIRST_PIXELS = 8_000_000
TileKey = tuple[int, int, int]
"""Level, column and row. Level 0 is the full size, and each further one is half the last."""


@dataclass(frozen=True)
class Thumbnail:
    long_side: int

    def __call__(self, picture: "Picture") -> bytes:
        from detector.drawing import jpeg

        return jpeg(picture.fitted(self.long_side))


@dataclass(frozen=True)
class Cut:
    box: tuple[int, int, int, int]
    long_side: int

    def __call__(self, picture: "Picture") -> bytes:
        from detector.decoding.picture import Picture
        from detector.drawing import cut, jpeg

        return jpeg(Picture.of_pixels(cut(picture, self.box)).fitted(self.long_side))


@dataclass(frozen=True)
class Tiles:
    """Makes every tile of some levels as a JPEG, so that a picture is not decoded for each.

    The last level, the first to fit `OVERVIEW_SIDE`, is one tile whatever its size.
    """

    width: int
    height: int
    levels: tuple[int, ...]

    @classmethod
    def holding(cls, width: int, height: int, tile: TileKey) -> "Tiles":
        """Returns the task that makes `tile`. The small levels share one."""
        level, column, row = tile
        last = max(0, math.ceil(math.log2(max(width, height) / OVERVIEW_SIDE)))
        span = (OVERVIEW_SIDE if level == last else TILE_SIDE) << min(level, last)
        if level > last or column * span >= width or row * span >= height:
            raise NotFoundError("The image has no such tile.")
        small = [each for each in range(last + 1) if width * height <= _FIRST_PIXELS * 4**each]
        return cls(width, height, tuple(small) if level in small else (level,))

    def __call__(self, picture: "Picture") -> dict[TileKey, bytes]:
        import cv2

        from detector.drawing import jpeg

        tiles = {}
        for level in self.levels:
            width, height = (math.ceil(side / 2**level) for side in (self.width, self.height))
            pixels = picture.fitted(max(width, height))
            if pixels.shape[:2] != (height, width):
                pixels = cv2.resize(pixels, (width, height)).astype(pixels.dtype, copy=False)
            side = OVERVIEW_SIDE if max(width, height) <= OVERVIEW_SIDE else TILE_SIDE
            for row, top in enumerate(range(0, height, side)):
                for column, left in enumerate(range(0, width, side)):
                    tiles[level, column, row] = jpeg(pixels[top : top + side, left : left + side])
        return tiles


class PageOutline(TypedDict):
    """A page has a size, or else an error."""

    page: int
    id: NotRequired[int]
    width: NotRequired[int]
    height: NotRequired[int]
    time: NotRequired[float]
    error: NotRequired[str]


def outline(file: bytes) -> list[PageOutline]:
    """Returns the pages of a file that indexing would give a record."""
    from detector.decoding.document import open_document

    pages = []
    with open_document(file) as document:
        for number in document.distinct(range(1, document.page_count + 1)):
            renew_deadline()
            try:
                picture = document.page(number)
            except ImageError as error:
                pages.append(PageOutline(page=number, error=cause(error)))
            else:
                pages.append(PageOutline(page=number, width=picture.width, height=picture.height))
                if picture.time is not None:
                    pages[-1]["time"] = picture.time
    return pages
