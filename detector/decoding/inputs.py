"""Whatever a program holds an image as: a path, a file's bytes, a Pillow image or an array."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from detector.common.arrays import Array
from detector.common.errors import ImageError
from detector.decoding.colour import to_rgb
from detector.decoding.document import check_size, decoding, open_document
from detector.decoding.picture import Picture

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array


@contextmanager
def open_picture(image: ImageLike, page: int = 1) -> Iterator[Picture]:
    if isinstance(image, np.ndarray | Image.Image):
        if page != 1:
            raise ImageError(f"there is no page {page}: a decoded image has one")
        with decoding():
            decoded = _of_array(image) if isinstance(image, np.ndarray) else image
            check_size(*decoded.size)
            pixels = to_rgb(ImageOps.exif_transpose(decoded))
        yield Picture.of_pixels(pixels)
    else:
        with open_document(image if isinstance(image, bytes) else Path(image)) as document:
            yield document.page(page)


def _of_array(array: Array) -> Image.Image:
    if array.shape[2:] == (1,):
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(f"an array must be height x width (x 3 or 4 channels), not {array.shape}")
    if array.dtype != np.uint8:
        # Deep colour seldom fills its range, and alpha has a range of its own.
        values = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
        colour = values[..., :3] if array.ndim == 3 else values
        colour -= colour.min()
        for part in (colour, values[..., 3:]) if array.shape[2:] == (4,) else (colour,):
            part *= 255 / (part.max() or 1)
        array = values.round().astype(np.uint8)
    return Image.fromarray(array)
