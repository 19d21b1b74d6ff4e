"""Every pixel format to the 8-bit RGB that a viewer would show."""

import cv2
import numpy as np
from PIL import Image

from detector.common.arrays import Array, Pixels


def to_rgb(image: Image.Image, reduction: int = 1) -> Pixels:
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
        backdrop = Image.new("RGB", image.size, (_backdrop(np.asarray(image)),) * 3)
        backdrop.paste(image, mask=image)
        image = backdrop
    pixels = np.asarray(image)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if mode == "L" else pixels


def _backdrop(rgba: Array) -> int:
    """White, black or grey: whichever hides least of what borders on transparency."""
    alpha = rgba[..., 3]
    beside_clear = cv2.erode(alpha, np.ones((3, 3), np.uint8)) < 224
    rim = cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY)[(alpha > 32) & beside_clear].astype(np.int16)
    return min((255, 0, 128), key=lambda grey: int((np.abs(rim - grey) < 80).sum()))
