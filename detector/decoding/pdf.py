"""PDF pages, rendered by PDFium at 200 dpi."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import cv2
import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from detector.common.arrays import Array, Pixels
from detector.common.geometry import scale_of, transform, upright_quad
from detector.decoding.dates import first_date
from detector.decoding.document import Document, check_size, decoding
from detector.decoding.formats import MAX_PIXELS, NeedsInstallError
from detector.decoding.layer import TextLayer
from detector.decoding.pdf_text import read_layer, undrawn_font
from detector.decoding.picture import Picture
from detector.decoding.pyramid import Pyramid

PDF_DPI = 200
_MOST_RENDERED = 20_000_000
"""A page of more pixels is rendered region by region."""
_PDFIUM = threading.RLock()  # PDFium is not thread-safe, even across documents.


class Pdf(Document):
    media_type = "application/pdf"

    def __init__(self, file: IO[bytes]) -> None:
        with _PDFIUM:
            self._pdf = pypdfium2.PdfDocument(file)
            self._pdf.init_forms()
            self.page_count = len(self._pdf)
            self._created = first_date(self._pdf.get_metadata_value("CreationDate"))
        self._loaded: dict[int, Any] = {}

    @contextmanager
    def loaded(self, index: int) -> Iterator[Any]:
        """Gives PDFium's page, under its lock. The last one stays parsed, its images decoded."""
        with _PDFIUM, decoding():
            if index not in self._loaded:
                while self._loaded:
                    self._loaded.popitem()[1].close()
                self._loaded[index] = self._pdf[index]
            yield self._loaded[index]

    def close(self) -> None:
        with _PDFIUM:
            self._pdf.close()

    def _page(self, index: int) -> Picture:
        with _PDFIUM:
            width, height = self._pdf.get_page_size(index)
        scale = PDF_DPI / 72
        if round(width * scale) * round(height * scale) > MAX_PIXELS:
            scale = self._oversize_scale(index, width * height)
        picture = PdfPicture(self, index, scale, round(width * scale), round(height * scale))
        picture.taken = self._created
        return picture

    def _oversize_scale(self, index: int, area: float) -> float:
        """Returns pixels per point for a page that would pass the limit at the usual scale.

        A wrapped photo has its own resolution, and anything else the finest that is allowed.
        """
        finest = 0.999 * math.sqrt(MAX_PIXELS / area)
        with self.loaded(index) as page:
            if pdfium.FPDFPage_CountObjects(page) == 1:
                for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE], max_depth=1):
                    left, bottom, right, top = image.get_bounds()
                    pixels = math.prod(image.get_px_size())
                    return min(finest, math.sqrt(pixels / ((right - left) * (top - bottom))))
        return finest


class PdfPicture(Picture):
    def __init__(self, pdf: Pdf, index: int, scale: float, width: int, height: int) -> None:
        check_size(width, height)
        super().__init__(width, height, self._whole)
        self._pdf, self._index, self._scale = pdf, index, scale
        self._has_fonts = False

    def text_layer(self) -> TextLayer | None:
        with self._pdf.loaded(self._index) as page, closing(page.get_textpage()) as textpage:
            return read_layer(page.raw, textpage.raw, self.width, self.height)

    def view(self, matrix: Array, width: int, height: int, *, decode: bool = True) -> Pixels:
        scale = scale_of(matrix)
        share = min(1, 2 * scale)
        huge = self.width * self.height * share**2 > _MOST_RENDERED
        if not (decode and huge and self._lacks(scale)):
            return super().view(matrix, width, height, decode=decode)
        size = np.ceil(np.multiply((self.width, self.height), share)).astype(int)
        linear = matrix[:, :2] * (self.width, self.height) / size
        inverse = cv2.invertAffineTransform(np.column_stack([linear, matrix[:, 2]]))
        corners = transform(upright_quad(0, 0, width, height), inverse)
        low = (corners.min(axis=0) - 4).clip(0, size - 1).astype(int)
        high = (corners.max(axis=0) + 4).clip(low + 1, size).astype(int)
        with self._drawable() as page:
            region = _render(page, size.tolist(), [*low.tolist(), *high.tolist()])
        shift = matrix[:, 2] + linear @ low
        return Pyramid(region).view(np.column_stack([linear, shift]), width, height)

    @contextmanager
    def _drawable(self) -> Iterator[Any]:
        """Gives the page, unless its text would come out blank and be taken for no text."""
        with self._pdf.loaded(self._index) as page:
            if not self._has_fonts:
                with closing(page.get_textpage()) as textpage:
                    if (font := undrawn_font(textpage.raw)) is not None:
                        raise NeedsInstallError(
                            f"the page's font {font} is neither embedded nor installed: install "
                            "one for its script (for Chinese, Japanese and Korean on Debian, "
                            "fonts-noto-cjk)"
                        )
                self._has_fonts = True
            yield page

    def _whole(self, share: float) -> Pixels:
        with self._drawable() as page:
            scale = min(1, 2 * share) * self._scale
            size = [max(1, math.ceil(side * scale)) for side in page.get_size()]
            return _render(page, size, [0, 0, *size])


def _render(page: Any, size: list[int], box: list[int]) -> Pixels:
    """Returns a box (left, top, right, bottom) of the page as it is at `size` pixels."""
    left, top, right, bottom = box
    pixels = np.full((bottom - top, right - left, 3), 255, np.uint8)
    bitmap = pdfium.FPDFBitmap_CreateEx(
        right - left, bottom - top, pdfium.FPDFBitmap_BGR, pixels.ctypes.data, pixels.strides[0]
    )
    flags = pdfium.FPDF_ANNOT | pdfium.FPDF_REVERSE_BYTE_ORDER
    arguments = (bitmap, page, -left, -top, *size, 0, flags)
    pdfium.FPDF_RenderPageBitmap(*arguments)
    if page.formenv:
        pdfium.FPDF_FFLDraw(page.formenv, *arguments)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return pixels
