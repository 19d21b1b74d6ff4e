"""JPEG pixels, whole or not at all. Pillow would paint missing ones grey and say nothing."""

import io

import simplejpeg
from PIL import Image

from detector.common.arrays import Array
from detector.common.errors import ImageError
from detector.decoding.colour import displayed

_END = b"\xff\xd9"
_ENDS_EARLY = "the JPEG is truncated: its picture data ends early"
_COLOUR_SPACES = {"L": "GRAY", "RGB": "RGB", "CMYK": "CMYK"}


def decode_jpeg(data: bytes, mode: str, size: tuple[int, int], scale: float) -> Array:
    """Returns grey or RGB bytes, at a half, a quarter or an eighth of `size` if `scale` allows.

    `mode` and `size` are what Pillow reads in the header.
    """
    wanted = (max(1, int(size[0] * scale)), max(1, int(size[1] * scale)))
    surplus = min(size[0] // wanted[0], size[1] // wanted[1])
    factor = next(factor for factor in (8, 4, 2, 1) if surplus >= factor)
    width, height = (-(-side // factor) for side in size)
    body = data.removesuffix(_END) if data.endswith((b"\0" + _END, b"\0")) else b""
    data = data if data.endswith(_END) else data + _END
    pixels = _strictly(data, mode, width, height, factor)
    if pixels is None and body.endswith(bytes(512)):
        # A recovered file or a stopped download goes on with zeros, which decode as noise.
        _strictly(body.rstrip(b"\0") + bytes(8) + _END, mode, width, height, factor)
    if pixels is not None and mode != "CMYK" and pixels.shape[:2] == (height, width):
        return pixels[..., 0] if mode == "L" else pixels
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    image.draft(None, wanted)
    lenient = displayed(image)
    # Only the first complaint is heard, so look for the grey that libjpeg leaves.
    if pixels is None and (lenient[-1, -8:] == 128).all():
        raise ImageError(_ENDS_EARLY)
    return lenient


def _strictly(data: bytes, mode: str, width: int, height: int, factor: int) -> Array | None:
    """Returns None if libjpeg has a complaint that viewers forgive, such as stray bytes."""
    try:
        pixels: Array = simplejpeg.decode_jpeg(
            data, _COLOUR_SPACES[mode], min_width=width, min_height=height, min_factor=factor
        )
    except ValueError as complaint:
        if "premature end" in str(complaint).lower() or "0xd9 instead of RST" in str(complaint):
            raise ImageError(_ENDS_EARLY) from complaint
        return None
    return pixels
