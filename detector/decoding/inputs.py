"""Whatever a program holds an image as: a path, a file, its bytes, a row, an image or a tensor."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
from PIL import Image

from detector.common.arrays import Array
from detector.common.errors import ImageError
from detector.decoding.colour import image_of
from detector.decoding.document import decoding, open_document
from detector.decoding.formats import MAX_BYTES, check_bytes
from detector.decoding.picture import Picture
from detector.decoding.raster import picture_of_image

_CHANNELS = (1, 3, 4)


class TensorLike(Protocol):
    def __array__(self) -> Any: ...


PlainImage: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array
ImageLike: TypeAlias = PlainImage | IO[bytes] | Mapping[str, Any] | TensorLike


def plain_image(image: Any) -> PlainImage:
    """Returns an image in a form that another process can take, with channels last.

    An open file is read from its start. A mapping is a row of `datasets`: `bytes`, or else `path`.
    """
    if isinstance(image, str | os.PathLike | bytes | Image.Image):
        return image
    if isinstance(image, bytearray | memoryview):
        return bytes(image)
    if isinstance(image, Mapping):
        if (held := image.get("bytes") or image.get("path")) is None:
            raise ImageError(f"a mapping needs `bytes` or `path`, and has {list(image)}")
        return plain_image(held)
    if hasattr(image, "read"):
        return _read(image)
    if hasattr(image, "detach"):  # PyTorch's, which may be on a GPU or of a type that NumPy lacks.
        image = image.detach().cpu()
        image = (image.float() if image.is_floating_point() else image).numpy()
    if not hasattr(image, "__array__"):
        raise ImageError(f"{type(image).__name__} is no image: give a path, bytes or pixels")
    array = np.asarray(image)
    if array.ndim == 3 and array.shape[0] in _CHANNELS and array.shape[2] not in _CHANNELS:
        return np.moveaxis(array, 0, -1)
    return array


@contextmanager
def open_picture(image: ImageLike, page: int = 1) -> Iterator[Picture]:
    if isinstance(plain := plain_image(image), np.ndarray | Image.Image):
        if page != 1:
            raise ImageError(f"there is no page {page}: a decoded image has one")
        with decoding():
            picture = picture_of_image(image_of(plain) if isinstance(plain, np.ndarray) else plain)
        yield picture
    else:
        with open_document(plain if isinstance(plain, bytes) else Path(plain)) as document:
            yield document.page(page)


def _read(file: IO[bytes]) -> bytes:
    if not isinstance(file.read(0), bytes):
        raise ImageError("the file is open as text: open it with mode 'rb'")
    if hasattr(file, "seekable") and file.seekable():
        check_bytes(file.seek(0, os.SEEK_END))
        file.seek(0)
        return file.read()
    chunks, size = [], 0
    while size <= MAX_BYTES and (chunk := file.read(2**20)):
        chunks.append(chunk)
        size += len(chunk)
    check_bytes(size)
    return b"".join(chunks)
