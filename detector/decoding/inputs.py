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
from detector.decoding.colour import displayed, image_of
from detector.decoding.document import check_size, decoding, open_document
from detector.decoding.picture import Picture

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array


@contextmanager
def open_picture(image: ImageLike, page: int = 1) -> Iterator[Picture]:
    if isinstance(image, np.ndarray | Image.Image):
        if page != 1:
            raise ImageError(f"there is no page {page}: a decoded image has one")
        with decoding():
            decoded = image_of(image) if isinstance(image, np.ndarray) else image
            check_size(*decoded.size)
            pixels = displayed(ImageOps.exif_transpose(decoded))
        yield Picture.of_pixels(pixels)
    else:
        with open_document(image if isinstance(image, bytes) else Path(image)) as document:
            yield document.page(page)
