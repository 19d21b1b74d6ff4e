"""What EXIF and XMP say of a picture. Damaged metadata says nothing, and spoils nothing."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from detector.common.arrays import Array
from detector.decoding.dates import first_date, xmp_dates

# By EXIF orientation: quarter turns anticlockwise, then whether to mirror.
_UPRIGHT = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (3, False)}
_UPRIGHT |= {7: (1, True), 8: (1, False)}


class Metadata(NamedTuple):
    turns: int = 0
    mirror: bool = False
    taken: str | None = None

    @classmethod
    def of_exif(cls, exif: Image.Exif, xmp: object = None) -> "Metadata":
        turns, mirror, original, digitised = 0, False, None, None
        # Pillow parses a field when it is asked for, and raises almost any type.
        with suppress(Exception):
            turns, mirror = _UPRIGHT[exif[ExifTags.Base.Orientation]]
        with suppress(Exception):
            shot = exif.get_ifd(ExifTags.IFD.Exif)
            original = shot.get(ExifTags.Base.DateTimeOriginal)
            digitised = shot.get(ExifTags.Base.DateTimeDigitized)
        return cls(turns, mirror, first_date(original, *xmp_dates(xmp), digitised))

    @classmethod
    def of_image(cls, image: Image.Image) -> "Metadata":
        if image.format == "PNG":
            image.load()  # Its EXIF may follow the pixels, whose errors must be heard.
        exif = Image.Exif()
        with suppress(Exception):
            exif = image.getexif()
        found = cls.of_exif(exif, image.info.get("xmp"))
        # Pillow turns a TIFF by itself.
        return cls(taken=found.taken) if image.format == "TIFF" else found

    def size(self, width: int, height: int) -> tuple[int, int]:
        """Returns the displayed size of a stored one."""
        return (height, width) if self.turns % 2 else (width, height)

    def upright(self, pixels: Array) -> Array:
        pixels = np.rot90(pixels, self.turns)
        return np.ascontiguousarray(pixels[:, ::-1] if self.mirror else pixels)
