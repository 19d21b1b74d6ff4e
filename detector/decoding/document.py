"""A file as a sequence of pages. Anything that cannot be decoded whole is an `ImageError`."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from detector.common.arrays import Pixels
from detector.common.errors import ImageError, TextualityError, TooLargeError
from detector.decoding.colour import to_rgb
from detector.decoding.formats import MAX_PAGES, MAX_PIXELS, SUFFIXES, check_bytes
from detector.decoding.picture import Picture

PDF_DPI = 200

pi_heif.register_heif_opener(decode_threads=1, thumbnails=False)
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_RASTER_FORMATS = [name for name in SUFFIXES if name != "PDF"]
_PDFIUM = threading.RLock()  # PDFium is not thread-safe, even across documents.
# EXIF orientation: quarter turns anticlockwise, then whether to mirror.
_UPRIGHT = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (3, False)}
_UPRIGHT |= {7: (1, True), 8: (1, False)}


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


class _Raster(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._image, self._unspent = self._open(), True
        self._frames = self._tiff_pages() if self._image.format == "TIFF" else [self._image.tell()]
        self.page_count = len(self._frames)
        is_jpeg = self._image.format == "MPO"
        self.media_type = (
            "image/jpeg" if is_jpeg else self._image.get_format_mimetype() or "image/*"
        )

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

        def decode(scale: float) -> Pixels:
            with decoding():
                source = image
                if image.format in ("JPEG", "MPO"):
                    # A JPEG can be decoded at a half, a quarter or an eighth, but only once.
                    source, self._unspent = image if self._unspent else self._open(), False
                    source.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
                source.seek(frame)
                surplus = source.width / (width * max(scale, 1e-3))
                # A modest image is kept whole, so that the verifier need not convert it again.
                pixels = to_rgb(source, int(surplus / 2) if surplus >= 4 else 1)
            pixels = np.rot90(pixels, turns)
            return np.ascontiguousarray(pixels[:, ::-1] if mirror else pixels)

        return Picture(*((height, width) if turns % 2 else (width, height)), decode)


class _Pdf(Document):
    media_type = "application/pdf"

    def __init__(self, file: BinaryIO) -> None:
        import pypdfium2

        with _PDFIUM:
            self._pdf = pypdfium2.PdfDocument(file)
            self._pdf.init_forms()
            self.page_count = len(self._pdf)

    def _page(self, index: int) -> Picture:
        with _PDFIUM:
            width, height = (round(side * PDF_DPI / 72) for side in self._pdf.get_page_size(index))
        check_size(width, height)

        def decode(scale: float) -> Pixels:
            with _PDFIUM, decoding():
                page = self._pdf[index]
                bitmap = page.render(min(1, 2 * scale) * PDF_DPI / 72, rev_byteorder=True)
                pixels: Pixels = bitmap.to_numpy()[..., :3].copy()
                bitmap.close()
                page.close()
                return pixels

        return Picture(width, height, decode)

    def close(self) -> None:
        with _PDFIUM:
            self._pdf.close()


@contextmanager
def open_document(source: Path | bytes) -> Iterator[Document]:
    with ExitStack() as stack:
        file: BinaryIO = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        stack.enter_context(file)
        if not (size := file.seek(0, os.SEEK_END)):
            raise ImageError("the file is empty")
        check_bytes(size)
        file.seek(0)
        with decoding():
            document = _Pdf(file) if file.read(5) == b"%PDF-" else _Raster(file)
        stack.callback(document.close)
        if document.page_count > MAX_PAGES:
            raise TooLargeError(f"the file has more than the limit of {MAX_PAGES:,} pages")
        yield document
