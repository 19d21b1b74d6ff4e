"""After masking, no text is left in the pixels or beside them, and the rest is as it was."""

import io

import numpy as np
import pytest
from PIL import Image

from detector.common.errors import ImageError
from detector.decoding.document import open_document
from detector.masking import masked
from detector.results import Request
from detector.word_table import SHIPPED_MODEL
from indexer.tasks import Detect
from tests.detector.test_decoding import saved
from tests.detector.test_decoding_pdf import pdf, text
from tests.detector.test_decoding_video import video
from tests.helpers import SAMPLES, write

FIND = Detect(SHIPPED_MODEL, Request(read=True))
BARE = Image.new("RGB", (400, 400), (230, 220, 200))
BARE.paste(Image.open(SAMPLES / "cat.jpg").resize((400, 256)), (0, 144))
write(SIGN := BARE.copy(), "Harbour Street", (30, 50))


def pages(data):
    with open_document(data) as document:
        return [document.page(n + 1).fitted(9999).astype(int) for n in range(document.page_count)]


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "JPEG2000", "PPM", "AVIF", "HEIF"]
)
def test_a_file_keeps_its_format_and_all_but_its_text(kind):
    new = masked(FIND, data := saved(SIGN, kind))
    expected = ("JPEG", ".jpg") if kind == "HEIF" else (kind, "")
    assert (Image.open(io.BytesIO(new.data)).format, new.suffix) == expected
    [before], [after] = pages(data), pages(new.data)
    assert np.abs(after - BARE)[:128].max() < 24
    assert np.abs(after - before)[144:].mean() < (0.2 if kind == "JPEG" else 1.5)


def test_a_file_without_text_is_left_alone():
    assert masked(FIND, saved(BARE, "JPEG")) is None


def test_a_turned_photo_comes_out_upright_and_without_its_metadata():
    exif = Image.Exif()
    exif.update({274: 6, 270: "Harbour Street"})
    data = saved(SIGN.rotate(90), "JPEG", exif=exif, comment="Harbour", xmp=b"Harbour")
    new = masked(FIND, data).data
    assert b"Harbour" not in new
    assert np.abs(pages(new)[0] - BARE)[:128].max() < 24


@pytest.mark.parametrize("kind", ["TIFF", "PDF", "PNG"])
def test_every_page_is_masked(kind):
    options = {"duration": [100, 700], "resolution": 200}
    other = BARE.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    new = masked(FIND, saved(other, kind, save_all=True, append_images=[SIGN], **options)).data
    first, second = pages(new)
    assert np.abs(first[:400, :400] - other).mean() < 2
    assert np.abs(second[:400, :400] - BARE)[:128].max() < 24
    if kind == "PNG":
        with open_document(new) as document:
            assert document.durations() == [100, 700]


def test_a_pdf_loses_its_text_layer():
    new = masked(FIND, pdf(text("Harbour Street", 20, 99, size=20))).data
    with open_document(new) as document:
        assert document.page(1).text_layer() is None
    assert pages(new)[0].min() > 240


def test_a_video_with_text_is_refused():
    assert masked(FIND, video([(0, BARE), (1, BARE)])) is None
    with pytest.raises(ImageError, match="cannot be masked"):
        masked(FIND, video([(0, BARE), (12, SIGN), (19, SIGN)]))
