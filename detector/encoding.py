"""New pixels for a file, in the format that it had. No metadata comes along but colour profiles."""

import io
import itertools
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin, TiffImagePlugin

from detector.common.arrays import Pixels
from detector.decoding.document import Document
from detector.decoding.moving import Animation

_QUALITY = 95
_FORMATS = {
    "image/jpeg": "JPEG",
    "image/png": "PNG",
    "image/webp": "WEBP",
    "image/gif": "GIF",
    "image/bmp": "BMP",
    "image/jp2": "JPEG2000",
    "image/x-portable-anymap": "PPM",
    "image/avif": "AVIF",
}


class Encoded(NamedTuple):
    data: bytes
    suffix: str = ""
    """To add to the file's name, if its own format cannot be written."""


def encoded(pages: Iterator[Pixels], document: Document, source: Path | bytes) -> Encoded:
    """Returns a file like `source` whose pages have these pixels, as they are displayed."""
    file, images = io.BytesIO(), map(_image, pages)
    if document.media_type == "application/pdf":
        _write_pdf(images, document, file)
    elif document.media_type == "image/tiff":
        with TiffImagePlugin.AppendingTiffWriter(file) as tiff:
            for image in images:
                image.save(tiff, "TIFF", compression="tiff_adobe_deflate")
                tiff.newFrame()
    elif kind := _FORMATS.get(document.media_type):
        first = next(images)
        options = _options(source, kind, first.mode)
        if isinstance(document, Animation):
            frames = [image.convert("RGB") for image in itertools.chain([first], images)]
            first = frames.pop(0)
            options |= {"save_all": True, "append_images": frames}
            options |= {"duration": document.durations()}
        first.save(file, kind, **options)
    else:
        next(images).save(file, "JPEG", quality=_QUALITY)
        return Encoded(file.getvalue(), ".jpg")
    return Encoded(file.getvalue())


def _image(pixels: Pixels) -> Image.Image:
    is_grey = all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2))
    return Image.fromarray(pixels[..., 0] if is_grey else pixels)


def _options(source: Path | bytes, kind: str, mode: str) -> dict[str, Any]:
    """Returns how to save. With a JPEG's own tables, what was not painted barely changes."""
    options: dict[str, Any] = {"quality": _QUALITY} if kind in ("JPEG", "WEBP", "AVIF") else {}
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with suppress(OSError, SyntaxError, ValueError), Image.open(file, formats=[kind]) as header:
        kept = ("dpi", "loop", "icc_profile") if header.mode == mode else ("dpi", "loop")
        options |= {name: header.info[name] for name in kept if name in header.info}
        if isinstance(header, JpegImagePlugin.JpegImageFile) and header.mode == mode:
            del options["quality"]
            options["qtables"] = list(header.quantization.values())
            options["subsampling"] = JpegImagePlugin.get_sampling(header)
    return options


def _write_pdf(images: Iterator[Image.Image], document: Document, file: io.BytesIO) -> None:
    """Makes each page one picture: a PDF's own text would survive under any paint."""
    import pypdfium2

    from detector.decoding.pdf import Pdf

    assert isinstance(document, Pdf)
    with closing(pypdfium2.PdfDocument.new()) as pdf:
        for index, image in enumerate(images):
            image.save(jpeg := io.BytesIO(), "JPEG", quality=90)
            with (
                document.loaded(index) as original,
                closing(pdf.new_page(*(size := original.get_size()))) as page,
            ):
                picture = pypdfium2.PdfImage.new(pdf)
                picture.load_jpeg(jpeg, inline=True)
                picture.set_matrix(pypdfium2.PdfMatrix().scale(*size))
                page.insert_obj(picture)
                page.gen_content()
        pdf.save(file)
