"""TIFF pages. Each stands alone: they may differ in size and depth, and one may be damaged."""

import os
import warnings
from contextlib import suppress
from typing import IO

from PIL import ExifTags, Image, TiffImagePlugin

from detector.common.errors import ImageError
from detector.decoding.colour import is_large
from detector.decoding.document import Document, check_size
from detector.decoding.formats import MAX_PAGES
from detector.decoding.metadata import Metadata
from detector.decoding.picture import Picture
from detector.decoding.raster import picture_of_image, picture_of_large

_TAG = ExifTags.Base
_PREVIEW, _MASK = 0b001, 0b100
_SENSOR_MOSAIC = 32803


class Tiff(Document):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._image: Image.Image | None = None
        file.seek(0)
        header = file.read(16)
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
        self._frames: list[int] = []
        self.is_camera_raw = False
        self._missing: int | None = None
        size = file.seek(0, os.SEEK_END)
        seen: set[int] = set()
        while tags.next and tags.next not in seen and len(seen) <= 2 * MAX_PAGES:
            if tags.next >= size:
                self._missing = len(seen)
                self._frames.append(self._missing)
                break
            seen.add(tags.next)
            file.seek(tags.next)
            with warnings.catch_warnings(action="ignore"):
                tags.load(file)
            kind = tags.get(_TAG.NewSubfileType, 0)
            if len(seen) == 1:
                elsewhere = _TAG.SubIFDs in tags and (
                    kind & _PREVIEW or _TAG.ImageWidth not in tags
                )
                mosaic = tags.get(_TAG.PhotometricInterpretation) == _SENSOR_MOSAIC
                self.is_camera_raw = bool(_TAG.DNGVersion in tags or elsewhere or mosaic)
            if len(seen) == 1 or not kind & (_PREVIEW | _MASK):
                self._frames.append(len(seen) - 1)
        self.page_count = len(self._frames)

    def _page(self, index: int) -> Picture:
        if (frame := self._frames[index]) == self._missing:
            raise ImageError("the TIFF ends before this page")
        # Pillow knows the usual kinds of sample, and says so of the others.
        with suppress(SyntaxError):
            image, self._image = self._image, None
            if image is None:
                self._file.seek(0)
                image = TiffImagePlugin.TiffImageFile(self._file)
            image.seek(frame)
            if is_large(image):
                return picture_of_large(image)
            self._image = image
            check_size(*image.size)
            metadata = Metadata.of_image(image)
            # A copy, since the next page moves `image` on.
            return picture_of_image(image if self.page_count == 1 else image.copy(), metadata)
        from detector.decoding.deep_tiff import deep_page

        return picture_of_image(*deep_page(self._file, frame))
