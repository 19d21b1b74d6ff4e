"""Pictures for people: thumbnails, crops, and images with their lines drawn in."""

import cv2
import numpy as np

from detector.common.arrays import Pixels
from detector.common.geometry import check_box
from detector.decoding.picture import Picture
from detector.results import Detection

_LONGEST_DRAWING = 4000
_LINE, _TOP, _BOTTOM, _WORD = (0, 220, 90), (255, 40, 40), (40, 110, 255), (255, 210, 0)


def jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def cut(picture: Picture, box: tuple[int, int, int, int]) -> Pixels:
    left, top, right, bottom = box
    check_box(box, picture.width, picture.height)
    scale = min(1, _LONGEST_DRAWING / max(right - left, bottom - top))
    width, height = (max(1, round(side * scale)) for side in (right - left, bottom - top))
    return picture.view(np.array([[1, 0, -left], [0, 1, -top]]) * float(scale), width, height)


def drawn(picture: Picture, detection: Detection) -> Pixels:
    """Lines in green, their first corner dotted; words in yellow, their estimates red and blue."""
    canvas = picture.fitted(_LONGEST_DRAWING).copy()
    scale = canvas.shape[1] / picture.width
    pen = max(1, round(min(canvas.shape[:2]) / 400))

    def dot(
        point: tuple[float, float], radius: float, colour: tuple[int, ...], width: int = -1
    ) -> None:
        centre = round(point[0] * scale), round(point[1] * scale)
        cv2.circle(canvas, centre, round(radius), colour, width, cv2.LINE_AA)

    for word in detection.words or []:
        dot(word.centre, word.scale * scale / 2, _WORD, 1)
    for word in detection.words or []:
        dot(word.top, pen, _TOP)
        dot(word.bottom, pen, _BOTTOM)
    for line in detection.lines:
        corners = np.rint(np.array(line.outline or line.polygon) * scale).astype(np.int32)
        cv2.polylines(canvas, [corners], True, _LINE, pen + 1, cv2.LINE_AA)
        dot(line.polygon[0], 2 * pen + 1, _LINE)
    return canvas
