"""RapidOCR's text detector, a DB network, as a segmenter: surer than ours, and ten times slower."""

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle
from detector.common.ppocr import rapidocr_input, rapidocr_model
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.lines.tracing import Traces

_THRESHOLD = 0.3
_GROWTH = (0.8, 0.72)
"""The network marks a line's core; these undo its shrinking, along and across the line."""
_UPRIGHT_RATIO = 1.5


class LargeSegmenter:
    def __init__(self) -> None:
        self._network = Network(rapidocr_model("PP-OCRv6_det_small.onnx"))

    def __call__(self, picture: Picture, matrix: Array, width: int, height: int) -> Traces:
        """Returns straight lines as `Segmenter` does. One runs across unless clearly upright."""
        probabilities = self._network(rapidocr_input(picture.view(matrix, width, height)))[0, 0]
        cores = (probabilities > _THRESHOLD).view(np.uint8)
        boxes, certainties = [], []
        for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            (x, y), (length, thickness), degrees = cv2.minAreaRect(outline)
            if min(length, thickness) < 2:
                continue
            box = Rectangle(x + 0.5, y + 0.5, length, thickness, np.radians(degrees))
            if abs(np.sin(box.angle)) > abs(np.cos(box.angle)):
                box = box.turned()
            if box.height > _UPRIGHT_RATIO * box.length:
                box = box.turned()
            left, top, columns, rows = cv2.boundingRect(outline)
            inside = np.zeros((rows, columns), np.uint8)
            cv2.fillConvexPoly(inside, cv2.convexHull(outline) - (left, top), (1,))
            certainties.append(cv2.mean(probabilities[top:, left:][:rows, :columns], inside)[0])
            margin = box.area / (2 * (box.length + box.height))
            boxes.append(box.padded(_GROWTH[0] * margin, _GROWTH[1] * margin))
        return Traces.of_boxes(np.reshape(boxes, (-1, 5)), np.array(certainties))
