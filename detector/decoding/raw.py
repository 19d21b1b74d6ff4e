"""A camera's raw file, by the largest finished picture in it: as a rule, a full-size JPEG."""

import io
import itertools
import re
import warnings
from contextlib import suppress
from typing import IO, Any

import cv2
import numpy as np
import tifffile
from PIL import ExifTags, Image

from detector.common.errors import ImageError
from detector.decoding.colour import image_of
from detector.decoding.dates import first_date
from detector.decoding.deep_tiff import is_plain, samples
from detector.decoding.document import Document
from detector.decoding.metadata import Metadata
from detector.decoding.picture import Picture
from detector.decoding.raster import picture_of_image, picture_of_jpeg

_LEAST_PREVIEW = 640
"""The long side below which a picture is a thumbnail, or one tile of the sensor's data."""
_GOOD_PREVIEW = 1600
_HEADER_BYTES = 2**18
_MOST_JPEGS = 5000
_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")
_TIFF = re.compile(rb"II\*\0|MM\0\*")
_MOSAIC, _LINEAR = tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW


class CameraRaw(Document):
    page_count, media_type = 1, "image/x-dcraw"

    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        self._data = file.read()

    def _page(self, index: int) -> Picture:
        with warnings.catch_warnings(action="ignore"):
            metadata, previews = self._metadata(), self._previews()
        side, start = max(previews, default=(0, 0))
        if side < _GOOD_PREVIEW and _TIFF.match(self._data):
            with tifffile.TiffFile(io.BytesIO(self._data)) as tiff:
                pages = [page for top in tiff.pages for page in (top, *(top.aspage().pages or ()))]
                best = max(filter(is_plain, pages), key=_long_side, default=None)
                wanted = min(_LEAST_PREVIEW, max(map(_long_side, pages)))
                if best is not None and _long_side(best) >= max(side + 1, wanted):
                    return picture_of_image(_developed(best), metadata)
        if side < _LEAST_PREVIEW:
            raise ImageError("the raw file has no preview beyond a thumbnail: convert it first")
        jpeg = self._data[start:]
        return picture_of_jpeg(jpeg, Image.open(io.BytesIO(jpeg), formats=["JPEG"]), metadata)

    def _previews(self) -> list[tuple[int, int]]:
        """Returns the long side and the offset of each JPEG. Every maker files them elsewhere."""
        previews = []
        for found in itertools.islice(_JPEG.finditer(self._data), _MOST_JPEGS):
            header = io.BytesIO(self._data[found.start() : found.start() + _HEADER_BYTES])
            # The sensor's data has such bytes by chance, or is a JPEG of more than 8 bits.
            with suppress(OSError, ValueError, Image.DecompressionBombError):
                previews.append((max(Image.open(header, formats=["JPEG"]).size), found.start()))
        return previews

    def _metadata(self) -> Metadata:
        """Reads the first TIFF structure. Olympus and Panasonic change its magic number."""
        magic = {b"II": b"II*\0", b"MM": b"MM\0*"}.get(self._data[:2])
        data = magic + self._data[4:] if magic else self._data
        exif, saved = Image.Exif(), None
        with suppress(Exception):
            exif.load(data[next(_TIFF.finditer(data, 0, _HEADER_BYTES)).start() :])
            saved = first_date(exif.get(ExifTags.Base.DateTime))
        metadata = Metadata.of_exif(exif)
        return metadata._replace(taken=metadata.taken or saved)


def _long_side(page: Any) -> int:
    return int(max(page.imagewidth, page.imagelength))


def _developed(page: Any) -> Image.Image:
    """Returns a legible picture of a page's values. A sensor's mosaic comes out grey."""
    values = samples(page)[..., :3]
    if page.photometric not in (_MOSAIC, _LINEAR) or values.dtype == np.uint8:
        return image_of(values)
    light = values.astype(np.float32)
    if page.photometric == _MOSAIC:
        light = np.asarray(cv2.blur(light, (2, 2)), np.float32)
    black, white = np.percentile(light[::8, ::8], (0.1, 99.9))
    return image_of(np.sqrt((light.clip(black, white) - black).astype(np.float32)))
