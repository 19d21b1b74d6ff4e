"""A file as a sequence of pages. Anything that cannot be decoded whole is an `ImageError`."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from detector.common.errors import ImageError, TextualityError, TooLargeError
from detector.decoding.formats import HEAD_BYTES, MAX_PAGES, MAX_PIXELS, check_bytes, media_type
from detector.decoding.picture import Picture


@contextmanager
def decoding() -> Iterator[None]:
    """Decoders raise almost any type on bad bytes. Faults of the machine pass through."""
    try:
        yield
    except (TextualityError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise ImageError("not an image of a supported format, or its header is damaged") from error
    except Image.DecompressionBombError as error:
        raise TooLargeError(f"the image has more than {MAX_PIXELS:,} pixels") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise
        raise ImageError(f"cannot be decoded: {error}") from error


def check_size(width: int, height: int) -> None:
    if not width * height:
        raise ImageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise TooLargeError(f"{width} x {height} is more than the limit of {MAX_PIXELS:,} pixels")


class Document:
    """Pages count from 1. An animation or a multi-picture JPEG is one page."""

    page_count: int
    media_type: str

    def page(self, number: int) -> Picture:
        if not 1 <= number <= self.page_count:
            raise ImageError(f"there is no page {number}: the file has {self.page_count}")
        with decoding():
            return self._page(number - 1)

    def distinct(self, numbers: range) -> Iterator[int]:
        """Yields those of the page numbers that are worth a record of their own, in order."""
        return iter(numbers)

    def close(self) -> None:
        """Release what the decoder holds besides the file."""

    def _page(self, index: int) -> Picture:
        raise NotImplementedError


def _decoder(file: IO[bytes], head: bytes) -> Document:
    """Imports only the decoder that the file needs."""
    if media_type(head) == "application/pdf":
        from detector.decoding.pdf import Pdf

        return Pdf(file)
    from detector.decoding.raster import Raster

    return Raster(file)


@contextmanager
def open_document(source: Path | bytes) -> Iterator[Document]:
    with ExitStack() as stack:
        file: IO[bytes] = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        stack.enter_context(file)
        if not (size := file.seek(0, os.SEEK_END)):
            raise ImageError("the file is empty")
        check_bytes(size)
        file.seek(0)
        head = file.read(HEAD_BYTES)
        with decoding():
            document = _decoder(file, head)
        document.media_type = media_type(head) or "application/octet-stream"
        stack.callback(document.close)
        if document.page_count > MAX_PAGES:
            raise TooLargeError(f"the file has more than the limit of {MAX_PAGES:,} pages")
        yield document
