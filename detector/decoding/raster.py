"""Images that Pillow decodes."""

from typing import IO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile

from detector.common.arrays import Array
from detector.decoding.colour import displayed
from detector.decoding.dates import first_date, xmp_dates
from detector.decoding.document import Document, check_size, decoding
from detector.decoding.formats import MAX_PAGES, MAX_PIXELS, SUFFIXES
from detector.decoding.picture import Picture

pi_heif.register_heif_opener(decode_threads=1, thumbnails=False)
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_RASTER_FORMATS = [name for name in SUFFIXES if name not in ("PDF", "RAW", "VIDEO")]
# EXIF orientation: quarter turns anticlockwise, then whether to mirror.
_UPRIGHT = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (3, False)}
_UPRIGHT |= {7: (1, True), 8: (1, False)}


class Raster(Document):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._image, self._unspent = self._open(), True
        self._frames = self._tiff_pages() if self._image.format == "TIFF" else [self._image.tell()]
        self.page_count = len(self._frames)

    def _open(self) -> ImageFile.ImageFile:
        return Image.open(self._file, formats=_RASTER_FORMATS)

    def _tiff_pages(self) -> list[int]:
        pages = [0]
        for frame in range(1, 2 * MAX_PAGES + 1):
            try:
                self._image.seek(frame)
            except EOFError:
                break
            # Previews and masks are frames too, but not pages.
            if not self._image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 0b101:
                pages.append(frame)
        return pages

    def _page(self, index: int) -> Picture:
        image = self._image if self._unspent else self._open()
        frame = self._frames[index]
        image.seek(frame)
        check_size(*image.size)
        # Pillow turns a TIFF by itself, and so does libheif a HEIC.
        tag = 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)
        turns, mirror = _UPRIGHT.get(tag, (0, False))
        width, height = image.size

        def decode(scale: float) -> Array:
            with decoding():
                source = image
                if image.format in ("JPEG", "MPO"):
                    # A JPEG can be decoded at a half, a quarter or an eighth, but only once.
                    source, self._unspent = image if self._unspent else self._open(), False
                    source.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
                source.seek(frame)
                surplus = source.width / (width * max(scale, 1e-3))
                # A modest image is kept whole, so that the verifier need not convert it again.
                pixels = displayed(source, int(surplus / 2) if surplus >= 4 else 1)
            pixels = np.rot90(pixels, turns)
            return np.ascontiguousarray(pixels[:, ::-1] if mirror else pixels)

        picture = Picture(*((height, width) if turns % 2 else (width, height)), decode)
        shot = image.getexif().get_ifd(ExifTags.IFD.Exif)
        picture.taken = first_date(shot.get(0x9003), *xmp_dates(image.info.get("xmp")))
        return picture
