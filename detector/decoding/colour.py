"""Every pixel format to the 8-bit grey or RGB that a viewer would show."""

import cv2
import numpy as np
from PIL import Image

from detector.common.arrays import Array
from detector.common.errors import ImageError

_BAND_PIXELS = 2**24


def displayed(image: Image.Image, reduction: int = 1) -> Array:
    """Returns bytes, height x width if grey and else x 3, shrunk by the factor `reduction`."""
    if image.mode.startswith(("I", "F")):
        # Deep greyscale seldom fills its range: 12-bit scans use a sixteenth of it.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        image = Image.fromarray(cv2.normalize(values, values, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if reduction > 1:
        image = image.reduce(reduction)
    if mode == "RGBA":
        backdrop = Image.new("RGB", image.size, (_backdrop(_array(image)),) * 3)
        backdrop.paste(image, mask=image)
        image = backdrop
    return _array(image)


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


def _array(image: Image.Image) -> Array:
    """Copies a large image in bands, since `np.asarray` holds two more copies on the way."""
    width, height = image.size
    if width * height <= _BAND_PIXELS:
        return np.asarray(image)
    channels = len(image.getbands())
    pixels = np.empty((height, width, channels) if channels > 1 else (height, width), np.uint8)
    for top in range(0, height, rows := max(1, _BAND_PIXELS // 16 // width)):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, width, min(top + rows, height))))
    return pixels


def _backdrop(rgba: Array) -> int:
    """Returns white, black or grey: whichever hides least of what borders on transparency."""
    alpha = rgba[..., 3]
    beside_clear = cv2.erode(alpha, np.ones((3, 3), np.uint8)) < 224
    rim = cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY)[(alpha > 32) & beside_clear].astype(np.int16)
    return min((255, 0, 128), key=lambda grey: int((np.abs(rim - grey) < 80).sum()))
