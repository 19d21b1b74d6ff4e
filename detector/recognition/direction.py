"""Which way lines run. A line is turned round only if it then reads better."""

import math
from collections.abc import Callable

import numpy as np

from detector.common.geometry import Rectangle
from detector.common.ppocr import rapidocr_input, rapidocr_model
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.lines.line import Line, forwards
from detector.recognition.recogniser import HEIGHT, Recogniser, upright

_WINDOWS, _WINDOW_HEIGHTS, _READ_HEIGHTS = 3, 4, 7
_SUSPICION = 2.0
"""The log odds of a level line being upside down above which reading it is worth the time."""


class Direction:
    """RapidOCR's angle classifier is quick but often wrong, so it only raises the suspicion."""

    def __init__(self, recogniser: Callable[[], Recogniser]) -> None:
        self._classifier = Network(rapidocr_model("ch_ppocr_mobile_v2.0_cls_mobile.onnx"))
        self._recogniser = recogniser

    def faced(self, picture: Picture, lines: list[Line]) -> list[Line]:
        """Parallel lines are taken to run the same way, since a short word reads both ways."""
        left = sorted(
            (line._replace(box=forwards(line.box)) for line in lines),
            key=lambda line: -line.box.length / line.box.height,
        )
        faced = []
        while left:
            parallel = [math.cos(line.box.angle - left[0].box.angle) > 0.85 for line in left]
            group = [line for line, inside in zip(left, parallel, strict=True) if inside]
            left = [line for line, inside in zip(left, parallel, strict=True) if not inside]
            turn = math.pi * self._is_reversed(picture, [line.box for line in group[:_WINDOWS]])
            faced += [Line(box._replace(angle=box.angle + turn), score) for box, score, _ in group]
        return faced

    def _is_reversed(self, picture: Picture, boxes: list[Rectangle]) -> bool:
        if abs(math.cos(boxes[0].angle)) > 0.5 and self._suspicion(picture, boxes) < _SUSPICION:
            return False
        middle = boxes[0]._replace(length=min(boxes[0].length, _READ_HEIGHTS * boxes[0].height))
        return self._recogniser().is_reversed(picture, middle)

    def _suspicion(self, picture: Picture, boxes: list[Rectangle]) -> float:
        windows = [window for box in boxes for window in _windows(box)][:_WINDOWS]
        batch = np.zeros((len(windows), 3, HEIGHT, _WINDOW_HEIGHTS * HEIGHT), np.float32)
        for row, window in zip(batch, windows, strict=True):
            pixels = upright(picture, window, decode=False)[:, : batch.shape[3]]
            row[..., : pixels.shape[1]] = rapidocr_input(pixels)[0]
        forward, backward = np.log(self._classifier(batch) + 1e-7).sum(axis=0)
        return float(backward - forward)


def _windows(box: Rectangle) -> list[Rectangle]:
    count = max(1, int(box.length / box.height / _WINDOW_HEIGHTS))
    length = box.length / count
    centres = (
        box[:2]
        + (np.arange(min(count, _WINDOWS)) - (count - 1) / 2)[:, None] * length * box.axes()[0]
    )
    return [box._replace(x=x, y=y, length=length) for x, y in centres.tolist()]
