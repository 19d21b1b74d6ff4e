"""A file as a sequence of pages. Anything that cannot be decoded whole is an `ImageError`."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from detector.common.errors import ImageError, TextualityError, TooLargeError
from detector.decoding.formats import (
    HEAD_BYTES,
    MAX_PAGES,
    MAX_PIXELS,
    NeedsInstallError,
    check_bytes,
    is_video,
    media_type,
    missing_decoder,
)
from detector.decoding.picture import Picture


@contextmanager
def decoding() -> Iterator[None]:
    """Turns whatever a decoder raises into an `ImageError`. Faults of the machine pass through."""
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
    """An open file. Pages count from 1: an animation's are its frames, a video's its seconds."""

    page_count: int
    media_type = ""
    most_pages = MAX_PAGES
    pages_at_once = 16
    """How many pages in a row one worker should take."""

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
    kind = media_type(head)
    if is_video(head):
        if reason := missing_decoder("", head):
            raise NeedsInstallError(reason)
        from detector.decoding.video import Video

        return Video(file)
    if kind == "application/pdf" or (kind is None and b"%PDF-" in head):
        from detector.decoding.pdf import Pdf

        return Pdf(file)
    if kind in ("image/tiff", "image/x-dcraw"):
        from detector.decoding.tiff import Tiff

        if kind == "image/tiff" and not (tiff := Tiff(file)).is_camera_raw:
            return tiff
        from detector.decoding.raw import CameraRaw

        return CameraRaw(file)
    from detector.decoding.raster import open_raster

    return open_raster(file, kind)


@contextmanager
def open_document(source: Path | bytes) -> Iterator[Document]:
    """Opens a file by its content, whatever its name."""
    with ExitStack() as stack:
        file: IO[bytes] = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        stack.enter_context(file)
        if not (size := file.seek(0, os.SEEK_END)):
            raise ImageError("the file is empty")
        file.seek(0)
        if not is_video(head := file.read(HEAD_BYTES)):
            check_bytes(size)
        with decoding():
            document = _decoder(file, head)
        if not document.media_type:
            document.media_type = media_type(head) or "application/octet-stream"
        stack.callback(document.close)
        if document.page_count > (limit := document.most_pages):
            raise TooLargeError(f"the file has more than the limit of {limit:,} pages")
        yield document
