"""Every way of saving one sign must give that sign's line."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pypdfium2
import pytest
from PIL import Image, ImageOps

import textuality
from detector.decoding.document import open_document
from detector.decoding.formats import MAX_PAGES
from tests.helpers import SAMPLES, iou, sign, write
from textuality import ImageError, TooLargeError

CLEAN = sign()
GREY = np.asarray(CLEAN.convert("L"))
# The inverse of what each EXIF orientation asks a viewer to do.
STORED = dict(
    enumerate(
        [
            "FLIP_LEFT_RIGHT",
            "ROTATE_180",
            "FLIP_TOP_BOTTOM",
            "TRANSPOSE",
            "ROTATE_90",
            "TRANSVERSE",
            "ROTATE_270",
        ],
        2,
    )
)


def saved(image, kind, **options):
    buffer = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(buffer, quality=90, **options)
    else:
        image.save(buffer, kind, **options)
    return buffer.getvalue()


def see_through(ink):
    image = Image.new("RGBA", CLEAN.size, ink)
    image.putalpha(ImageOps.invert(CLEAN.convert("L")))
    return image


def assert_same_as_clean(image):
    [expected], found = textuality.detect(CLEAN).lines, textuality.detect(image)
    assert (found.width, found.height) == CLEAN.size
    assert textuality.score(image).textuality > 0.5
    [line] = found.lines
    assert np.abs(np.subtract(line.polygon, expected.polygon)).max() < 7


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF", "HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = CLEAN.transpose(Image.Transpose[STORED[orientation]]) if orientation > 1 else CLEAN
    data = saved(stored, kind, exif=exif.tobytes())
    assert_same_as_clean(data)
    with open_document(data) as document:
        assert np.abs(document.page(1).fitted(400)[..., 1] - GREY.astype(int)).mean() < 2


KINDS = {
    "black on clear": lambda: saved(see_through("black"), "PNG"),
    "white on clear": lambda: saved(see_through("white"), "PNG"),
    "grey and alpha": lambda: saved(see_through("white").convert("LA"), "PNG"),
    "palette": lambda: saved(CLEAN.quantize(16), "PNG"),
    "clear palette": lambda: saved(see_through("black").quantize(16), "PNG"),
    "gif": lambda: saved(CLEAN, "GIF"),
    "cmyk jpeg": lambda: saved(CLEAN.convert("CMYK"), "JPEG"),
    "cmyk tiff": lambda: saved(CLEAN.convert("CMYK"), "TIFF"),
    "16 bits": lambda: saved(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG"),
    "12 in 16 bits": lambda: saved(Image.fromarray(GREY.astype(np.uint16) * 16 + 9), "TIFF"),
    "floats": lambda: saved(Image.fromarray(GREY / np.float32(255)), "TIFF"),
    "fax": lambda: saved(Image.fromarray(GREY > 128), "TIFF", compression="group4"),
    "bmp": lambda: saved(CLEAN, "BMP"),
    "jpeg 2000": lambda: saved(CLEAN, "JPEG2000"),
    "progressive": lambda: saved(CLEAN, "JPEG", progressive=True),
    "pdf": lambda: saved(CLEAN, "PDF", resolution=200),
    "pillow": lambda: see_through("white"),
    "grey array": lambda: GREY,
    "float array": lambda: np.asarray(CLEAN) / 255,
    "strided array": lambda: np.asarray(CLEAN)[..., ::-1],
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds(kind):
    assert_same_as_clean(KINDS[kind]())


@pytest.mark.parametrize(
    ("kind", "pages"), [("TIFF", 3), ("PDF", 3), ("GIF", 3), ("WEBP", 3), ("MPO", 1), ("PNG", 3)]
)
def test_documents_and_animations_have_pages(kind, pages):
    frames = [Image.new("RGB", (400, 240), "white"), sign("Third page")]
    data = saved(CLEAN, kind, save_all=True, append_images=frames)
    with open_document(data) as document:
        assert document.page_count == pages
    found = [textuality.score(data, page=page + 1).textuality > 0.5 for page in range(pages)]
    assert found == [True, False, True][:pages]
    with pytest.raises(ImageError, match="no page"):
        textuality.score(data, page=pages + 1)


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "JPEG2000", "PDF"]
)
def test_a_cut_file_is_an_error(kind):
    data = saved(Image.open(SAMPLES / "meme.jpg"), kind)
    with pytest.raises(ImageError):
        textuality.score(data[: len(data) * 2 // 3])


def test_errors_name_their_cause():
    import pypdf

    locked = pypdf.PdfWriter(clone_from=io.BytesIO(saved(CLEAN, "PDF")))
    locked.encrypt("secret")
    locked.write(buffer := io.BytesIO())
    for data, cause in (
        (b"", "empty"),
        (b"<html>", "not an image"),
        (buffer.getvalue(), "password"),
    ):
        with pytest.raises(ImageError, match=cause):
            textuality.score(data)


def test_too_many_pages_are_refused():
    document = pypdfium2.PdfDocument.new()
    for _ in range(MAX_PAGES + 1):
        document.new_page(10, 10).close()
    document.save(buffer := io.BytesIO())
    with pytest.raises(TooLargeError, match="pages"):
        textuality.score(buffer.getvalue())


@pytest.mark.parametrize(
    ("size", "at"), [((800, 14_000), (60, 13_900)), ((12_000, 700), (11_600, 300))]
)
def test_long_images_are_tiled(size, at):
    image = Image.new("RGB", size, "white")
    true = write(image, "Text at the far end", at, 18)
    assert textuality.score(image).textuality > 0.5
    assert [iou(line.polygon, true) > 0.5 for line in textuality.detect(image).lines] == [True]


def test_small_print_of_a_600_dpi_scan():
    page = Image.new("L", (4960, 7016), 255)
    true = [
        write(page, "Terms and conditions apply to every order", (400, 6000 + 80 * i), 50)
        for i in range(3)
    ]
    data = saved(page, "JPEG")
    assert textuality.score(data).textuality > 0.5
    found = textuality.detect(data).lines
    assert [iou(line.polygon, box) > 0.5 for line, box in zip(found, true, strict=True)] == [
        True
    ] * 3


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


CAPPED = """
import resource, sys, textuality
textuality.score(sys.argv[1])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
# The largest is a blank sheet, which is searched at its own resolution: 200 MB of pixels.
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[2:]:
    try:
        print(textuality.score(path).width)
    except textuality.TooLargeError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_extreme_sizes_under_a_cap_on_memory_and_time(tmp_path):
    files = {
        "strip": saved(Image.new("RGB", (10_000, 8)), "PNG"),
        "thread": saved(Image.new("L", (1, 60_000)), "PNG"),
        "dot": saved(Image.new("RGB", (1, 1)), "PNG"),
        "200 megapixels": saved(Image.new("L", (16_320, 12_240)), "JPEG"),
        "just too large": png_header(20_000, 20_000),
        "bomb": png_header(2**30, 2**30),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    command = [
        sys.executable,
        "-c",
        CAPPED,
        SAMPLES / "meme.jpg",
        *(tmp_path / name for name in files),
    ]
    assert subprocess.check_output(command, text=True).split() == [
        "10000",
        "1",
        "1",
        "16320",
        "refused",
        "refused",
    ]
