"""Every pixel format to the 8-bit grey or RGB that a viewer would show."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from PIL import Image

from detector.common.arrays import Array
from detector.common.errors import ImageError

_LARGE_PIXELS, _BAND_PIXELS = 2**25, 2**20
_BACKDROPS = (255, 0, 128)


def is_large(image: Image.Image) -> bool:
    """Whether an image is converted band by band, so that no whole copy of it is made."""
    return image.width * image.height > _LARGE_PIXELS


def displayed(image: Image.Image, reduction: int = 1, memory: Array | None = None) -> Array:
    """Returns bytes, height x width if grey and else x 3, shrunk by the factor `reduction`.

    A large image is not shrunk. It is written to `memory`, if given, which may be its own.
    """
    limits = _limits(_bands(image)) if image.mode.startswith(("I", "F")) else None
    if not is_large(image):
        plain = _plain(image, limits)
        plain = plain.reduce(reduction) if reduction > 1 else plain
        return _opaque(plain, _backdrop([plain]) if plain.mode == "RGBA" else 0)
    clear = image.has_transparency_data
    backdrop = _backdrop(_plain(band, limits) for band in _bands(image)) if clear else 0
    row = _opaque(_plain(image.crop((0, 0, image.width, 1)), limits), backdrop)[0]
    size, top = image.height * row.size, 0
    memory = np.empty(size, np.uint8) if memory is None else memory
    pixels = memory[:size].reshape(image.height, *row.shape)
    for band in _bands(image):
        pixels[top : top + band.height] = _opaque(_plain(band, limits), backdrop)
        top += band.height
    return pixels


def image_of(array: Array) -> Image.Image:
    """Returns the 8-bit image of an array of any depth: height x width (x 1, 3 or 4 channels)."""
    if array.shape[2:] == (1,):
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(f"an array must be height x width (x 3 or 4 channels), not {array.shape}")
    if array.dtype != np.uint8:
        # Deep colour seldom fills its range, and alpha has a range of its own.
        values = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
        colour = values[..., :3] if array.ndim == 3 else values
        colour -= colour.min()
        for part in (colour, values[..., 3:]) if array.shape[2:] == (4,) else (colour,):
            part *= 255 / (part.max() or 1)
        array = values.round().astype(np.uint8)
    return Image.fromarray(array)


def _bands(image: Image.Image) -> Iterator[Image.Image]:
    rows = max(1, _BAND_PIXELS // image.width)
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _finite(image: Image.Image) -> Array:
    return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)


def _limits(bands: Iterable[Image.Image]) -> tuple[float, float]:
    """Returns the range of deep greyscale. It is seldom full: 12-bit scans use a sixteenth."""
    ranges = np.array([(values.min(), values.max()) for values in map(_finite, bands)])
    return float(ranges.min()), float(ranges.max())


def _plain(image: Image.Image, limits: tuple[float, float] | None) -> Image.Image:
    """Returns an image in mode L, RGB or RGBA."""
    if limits:
        gain = 255 / (limits[1] - limits[0] or 1)
        return Image.fromarray(cv2.convertScaleAbs(_finite(image), None, gain, -gain * limits[0]))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _opaque(plain: Image.Image, backdrop: int) -> Array:
    if plain.mode != "RGBA":
        return np.asarray(plain)
    canvas = Image.new("RGB", plain.size, (backdrop,) * 3)
    canvas.paste(plain, mask=plain)
    return np.asarray(canvas)


def _backdrop(bands: Iterable[Image.Image]) -> int:
    """Returns white, black or grey: whichever hides least of what borders on transparency."""
    hidden = np.zeros(len(_BACKDROPS))
    for band in bands:
        if band.mode != "RGBA" or (alpha := np.asarray(band.getchannel("A"))).min() == 255:
            continue
        beside_clear = cv2.erode(alpha, np.ones((3, 3), np.uint8)) < 224
        rim = np.asarray(band.convert("L"))[(alpha > 32) & beside_clear].astype(np.int16)
        hidden += [(np.abs(rim - grey) < 80).sum() for grey in _BACKDROPS]
    return _BACKDROPS[hidden.argmin()]
