"""Images whose headers Pillow reads."""

import io
import logging
import struct
from collections.abc import Callable
from typing import IO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from detector.common.arrays import Array
from detector.decoding.colour import displayed, is_large
from detector.decoding.document import Document, check_size, decoding
from detector.decoding.formats import MAX_PIXELS
from detector.decoding.jpeg import decode_jpeg
from detector.decoding.metadata import Metadata
from detector.decoding.moving import Animation
from detector.decoding.picture import Picture

logging.getLogger("PIL").addHandler(logging.NullHandler())  # It raises what it logs.
pi_heif.options.DECODE_THREADS, pi_heif.options.THUMBNAILS = 1, False
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "JPEG2000", "PPM", "AVIF"]
_FOUR_BYTES = ("RGB", "RGBA", "CMYK")
_PNG_SIGNATURE_BYTES = 8
_PNG_ESSENTIALS = {b"IHDR", b"PLTE", b"tRNS", b"eXIf", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"IEND"}


class Still(Document):
    """One page. Of a multi-picture JPEG or HEIF it is the main picture, as viewers show it."""

    page_count = 1

    def __init__(self, picture: Picture) -> None:
        self._picture = picture

    def _page(self, index: int) -> Picture:
        return self._picture


def open_raster(file: IO[bytes], media_type: str | None) -> Document:
    file.seek(0)
    if media_type == "image/heif":
        return Still(picture_of_image(pi_heif.HeifImageFile(file)))
    try:
        return _document(file)
    except (UnidentifiedImageError, SyntaxError, ValueError):
        if media_type != "image/png":
            raise
    # Pillow refuses a long or damaged chunk of metadata, which viewers pass over.
    return _document(_bare_png(file))


def _document(file: IO[bytes]) -> Document:
    image = Image.open(file, formats=_FORMATS)
    if image.format in ("JPEG", "MPO"):
        file.seek(0)
        return Still(picture_of_jpeg(file.read(), image, Metadata.of_image(image)))
    if getattr(image, "is_animated", False):
        return Animation(image)
    return Still(picture_of_large(image) if is_large(image) else picture_of_image(image))


def picture_of_large(image: Image.Image) -> Picture:
    """Decodes an image that is not loaded yet, and spoils `image` in doing so.

    Pillow holds four bytes for a colour pixel. They are decoded into memory of ours and packed
    where they lie, which saves a second copy.
    """
    check_size(*image.size)
    memory = None
    turns_itself = getattr(image, "tag_v2", {}).get(ExifTags.Base.Orientation, 1) != 1
    if image.format in ("PNG", "TIFF") and image.mode in _FOUR_BYTES and not turns_itself:
        memory = np.zeros(4 * image.width * image.height, np.uint8)
        core = Image.core  # type: ignore[attr-defined]
        image.im = core.map_buffer(memory, image.size, "raw", 0, (image.mode, 0, 1))
    metadata = Metadata.of_image(image)
    pixels = displayed(image, memory=memory)
    return _picture(image.size, metadata, lambda _: pixels)


def picture_of_jpeg(data: bytes, header: Image.Image, metadata: Metadata) -> Picture:
    def decode(scale: float) -> Array:
        pixels = decode_jpeg(data, header.mode, header.size, scale)
        factor = _reduction(pixels.shape[1] / header.width, scale)
        return displayed(Image.fromarray(pixels), factor) if factor > 1 else pixels

    return _picture(header.size, metadata, decode)


def picture_of_image(image: Image.Image, metadata: Metadata | None = None) -> Picture:
    check_size(*image.size)
    return _picture(
        image.size,
        metadata or Metadata.of_image(image),
        lambda scale: displayed(image, _reduction(1, scale)),
    )


def _picture(
    size: tuple[int, int], metadata: Metadata, pixels: Callable[[float], Array]
) -> Picture:
    def decode(scale: float) -> Array:
        with decoding():
            return metadata.upright(pixels(scale))

    check_size(*size)
    picture = Picture(*metadata.size(*size), decode)
    picture.taken = metadata.taken
    return picture


def _reduction(decoded: float, needed: float) -> int:
    """Returns a factor to shrink by. A modest surplus is kept, for the verifier's sake."""
    surplus = decoded / max(needed, 1e-3)
    return int(surplus / 2) if surplus >= 4 else 1


def _bare_png(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    kept = [file.read(_PNG_SIGNATURE_BYTES)]
    while len(header := file.read(8)) == 8:
        length, name = struct.unpack(">I4s", header)
        if name in _PNG_ESSENTIALS:
            kept += [header, file.read(length + 4)]
        else:
            file.seek(length + 4, io.SEEK_CUR)
    return io.BytesIO(b"".join(kept))
