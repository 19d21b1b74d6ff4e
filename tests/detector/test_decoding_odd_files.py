"""Odd files that viewers show must decode as the clean one does, and broken ones must fail."""

import io
import struct
import tarfile

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from detector.common.errors import ImageError
from detector.decoding import colour
from detector.decoding.document import open_document
from detector.decoding.formats import looks_like_media, media_type
from detector.decoding.inputs import open_picture
from detector.decoding.jpeg import decode_jpeg
from tests.detector.test_decoding import saved
from tests.helpers import SAMPLES, sign

CLEAN = sign(size=(800, 240))
CLEAN.paste((200, 30, 0), (500, 100, 700, 200))
RGB = np.asarray(CLEAN)
PHOTO = Image.open(SAMPLES / "meme.jpg")
BAD_EXIF = b"Exif\0\0\0\0\0\x08\0\x05\x01\x1a\0\x05"


def pixels_of(data, page=1):
    with open_picture(data, page) as picture:
        return picture.fitted(9999)


def assert_clean(data, page=1, expected=RGB):
    assert np.abs(pixels_of(data, page) - expected.astype(int)).mean() < 1.5


def tiff(*pages):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for values, options in pages:
            writer.write(values, **options)
    return file.getvalue()


def twelve_bits(planar=False):
    """tifffile cannot pack samples without its codecs, so it is told that they are bytes."""
    values = np.moveaxis(RGB, 2, 0) if planar else RGB.reshape(len(RGB), -1)
    bits = np.unpackbits(values[..., None], axis=-1)
    packed = np.packbits(np.pad(bits, [(0, 0)] * values.ndim + [(0, 4)]).ravel())
    wide = packed.reshape(3, len(RGB), -1) if planar else packed.reshape(len(RGB), -1, 3)
    layout = {"photometric": "rgb", "planarconfig": "separate" if planar else "contig"}
    file = io.BytesIO(tiff((RGB, {}), (wide, layout | {"compression": "zlib"}), (RGB, {})))
    with tifffile.TiffFile(file) as opened:
        opened.pages[1].tags["ImageWidth"].overwrite(CLEAN.width)
        opened.pages[1].tags["BitsPerSample"].overwrite((12, 12, 12))
    return file.getvalue()


def png_with(text):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", text, zip=len(text) > 99)
    return saved(CLEAN, "PNG", pnginfo=chunks)


def with_stray_bytes(jpeg):
    return jpeg.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)


ODD = {
    "no end marker": lambda: saved(CLEAN, "JPEG")[:-2],
    "progressive, no end marker": lambda: saved(CLEAN, "JPEG", progressive=True)[:-2],
    "zeros after the end": lambda: saved(CLEAN, "JPEG", optimize=True) + bytes(4096),
    "a trailer": lambda: saved(CLEAN, "JPEG") + b"\0\0\0\x18ftypmp42" * 99,
    "stray bytes": lambda: with_stray_bytes(saved(CLEAN, "JPEG")),
    "bad EXIF in JPEG": lambda: saved(CLEAN, "JPEG", exif=BAD_EXIF, dpi=(72, 72)),
    "bad EXIF in PNG": lambda: saved(CLEAN, "PNG", exif=BAD_EXIF),
    "bad EXIF in WebP": lambda: saved(CLEAN, "WEBP", exif=BAD_EXIF),
    "long XMP": lambda: png_with("x" * 3_000_000),
    "damaged XMP": lambda: png_with("sound").replace(b"sound", b"noise"),
    "a mark before a PDF": lambda: b"\xef\xbb\xbf\n" + saved(CLEAN, "PDF", resolution=200),
    "a header before a PDF": lambda: b"\0" * 128 + saved(CLEAN, "PDF", resolution=200),
    "half floats": lambda: tiff((np.float16(RGB / 255), {"photometric": "rgb"})),
    "floats in LZW": lambda: cv2.imencode(".tif", np.float32(RGB[..., ::-1]), [259, 5])[
        1
    ].tobytes(),
    "seven channels": lambda: tiff(
        (np.float32(RGB[..., [0, 1, 2, 0, 0, 0, 0]]), {"photometric": "rgb", "planarconfig": 1})
    ),
}


@pytest.mark.parametrize("kind", ODD)
def test_odd_files(kind):
    assert_clean(ODD[kind]())


@pytest.mark.parametrize("planar", [False, True])
def test_a_tiff_s_pages_may_differ_in_depth(planar):
    for page in (1, 2, 3):
        assert_clean(twelve_bits(planar), page)


def test_a_cut_tiff_keeps_its_first_pages():
    data = saved(CLEAN, "TIFF", save_all=True, append_images=[CLEAN] * 3, compression="tiff_lzw")
    assert_clean(cut := data[: len(data) * 5 // 8], 2)
    with pytest.raises(ImageError, match="ends before this page"):
        pixels_of(cut, 3)


def test_a_cropped_heic_has_its_crop():
    # An odd size is stored padded, with a clean aperture.
    data = saved(CLEAN.crop((0, 0, 799, 239)), "HEIF")
    at = data.index(b"clap") + 4
    aperture = struct.pack(">8i", 100, 1, 60, 1, -300, 1, -50, 1)
    assert_clean(data[:at] + aperture + data[at + 32 :], expected=RGB[40:100, 50:150])


@pytest.mark.parametrize("scale", [1, 8])
@pytest.mark.parametrize("end", [b"", b"\xff\xd9", bytes(300_000)], ids=len)
@pytest.mark.parametrize(
    "whole",
    [
        lambda: saved(PHOTO, "JPEG"),
        lambda: saved(PHOTO, "JPEG", progressive=True),
        lambda: saved(PHOTO, "JPEG", restart_marker_rows=1),
        lambda: saved(PHOTO.convert("L"), "JPEG"),
        lambda: saved(PHOTO.convert("CMYK"), "JPEG"),
    ],
)
def test_a_jpeg_whose_data_ends_early_fails(whole, end, scale):
    data = whole()
    with (
        pytest.raises(ImageError, match="ends early"),
        open_picture(data[: len(data) // 2] + end) as picture,
    ):
        picture.fitted(PHOTO.width // scale)


def test_one_complaint_does_not_hide_the_next_and_grey_is_no_fault():
    data = with_stray_bytes(saved(PHOTO, "JPEG"))
    with pytest.raises(ImageError, match="ends early"):
        pixels_of(data[: len(data) // 2] + b"\xff\xd9")
    assert (pixels_of(saved(Image.new("RGB", (64, 64), (128,) * 3), "JPEG")) == 128).all()


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (333, 517)])
@pytest.mark.parametrize("factor", [1, 2, 4, 8])
def test_a_jpeg_has_the_pixels_that_pillow_gives(size, factor):
    expected = Image.open(io.BytesIO(data := saved(PHOTO.resize(size), "JPEG")))
    expected.draft(None, tuple(max(1, side // factor) for side in size))
    assert np.array_equal(decode_jpeg(data, "RGB", size, 1 / factor), expected)


def test_a_photo_wrapped_at_72_dpi_has_its_own_size():
    with open_picture(saved(Image.new("L", (8000, 6000)), "PDF", resolution=72)) as picture:
        assert (picture.width, picture.height) == (8000, 6000)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_image_is_converted_in_bands_to_the_same_pixels(mode, orientation, monkeypatch):
    image = PHOTO.resize((301, 203)).convert("L" if mode == "I;16" else "RGB").convert(mode)
    if "A" in mode:
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    exif = Image.Exif()
    exif[274] = orientation
    files = [saved(image, "TIFF", exif=exif, compression=c) for c in ("raw", "tiff_lzw")]
    files += [] if mode == "CMYK" else [saved(image, "PNG", exif=exif)]
    expected = [pixels_of(data) for data in files]
    monkeypatch.setattr(colour, "_LARGE_PIXELS", 1000)
    monkeypatch.setattr(colour, "_BAND_PIXELS", 5000)
    for data, pixels in zip(files, expected, strict=True):
        assert np.array_equal(pixels_of(data), pixels)


def raw(values, tail=b"", **options):
    """A thumbnail first, as cameras have it, of a picture that lies on its side."""
    tags = [(274, "H", 1, 6), (306, "s", 0, "2020:02:03 04:05:06")]
    thumbnail = {"subfiletype": 1, "subifds": 1, "extratags": tags}
    return tiff((RGB[::8, ::8], thumbnail), (values, options)) + tail


SIDEWAYS = CLEAN.rotate(90, expand=True)
PACKED_MOSAIC = {"photometric": 32803, "compression": "lzma"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: raw(np.asarray(SIDEWAYS), photometric=34892, compression="zlib", planarconfig=1),
        lambda: raw(
            np.zeros((800, 240), np.uint16),
            saved(PHOTO.reduce(4), "JPEG") + saved(SIDEWAYS, "JPEG") + bytes(99),
            **PACKED_MOSAIC,
        ),
    ],
)
def test_a_raw_file_gives_its_largest_picture(make):
    assert_clean(make())
    with open_picture(make()) as picture:
        assert picture.taken == "2020-02-03T04:05:06"


def test_a_raw_file_without_a_preview_gives_its_mosaic_and_never_its_thumbnail():
    mosaic = np.asarray(SIDEWAYS.convert("L"), np.uint16) ** 2 // 16
    mosaic[::2, ::2] //= 2
    developed = pixels_of(raw(mosaic, photometric=32803))[..., 0]
    assert np.corrcoef(developed.ravel(), np.asarray(CLEAN.convert("L")).ravel())[0, 1] > 0.95
    with pytest.raises(ImageError, match="thumbnail"):
        pixels_of(raw(mosaic, **PACKED_MOSAIC))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_when_a_picture_was_taken(kind):
    exif = Image.Exif()
    exif[306] = "2024:01:01 00:00:00"
    exif.get_ifd(0x8769)[0x9003] = "2011:05:31 23:59:01"
    with open_picture(saved(CLEAN, kind, exif=exif.tobytes())) as picture:
        assert picture.taken == "2011-05-31T23:59:01"


@pytest.mark.parametrize(
    ("xmp", "taken"),
    [
        (b'<a xmp:CreateDate="2001-02-03T04:05:06+02:00"/>', "2001-02-03T04:05:06"),
        (b"<photoshop:DateCreated>1931-07-04</photoshop:DateCreated>", "1931-07-04T00:00:00"),
        (b'<a xmp:CreateDate="0000-00-00" xmp:ModifyDate="2001-02-03"/>', None),
    ],
)
def test_dates_in_xmp(xmp, taken):
    with open_picture(saved(CLEAN, "JPEG", xmp=xmp)) as picture:
        assert picture.taken == taken


def test_content_tells_the_format():
    for kind in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "JPEG2000", "PPM", "AVIF", "HEIF"):
        assert media_type(saved(CLEAN, kind)) == Image.MIME.get(kind, "image/heif")
    with open_document(data := saved(CLEAN, "PDF")) as document:
        assert document.media_type == "application/pdf"
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        (member := tarfile.TarInfo("a.pdf")).size = len(data)
        tar.addfile(member, io.BytesIO(data))
    others = [b"", b"BMW parts" * 9, b"G" * 999, b'x = "%PDF-1.4"', b"\0\0\0 ftypM4A ", b"P1 is"]
    assert not any(map(looks_like_media, [*others, archive.getvalue()]))
