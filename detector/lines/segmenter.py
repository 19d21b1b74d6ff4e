"""RapidOCR's text detector, a DB network, as a function from a crop to its lines."""

import cv2
import numpy as np

from detector.common.arrays import Pixels
from detector.common.geometry import Rectangle
from detector.common.ppocr import rapidocr_input, rapidocr_model
from detector.common.runtime import Network
from detector.lines.line import Line

BLOCK = 32
"""A crop's sides are multiples of this."""
THRESHOLD = 0.3
GROWTH = (0.9, 0.88)
"""The network marks a line's core; these undo its shrinking, along and across the line."""
UPRIGHT_RATIO = 1.5


class Segmenter:
    def __init__(self) -> None:
        self._network = Network(rapidocr_model("PP-OCRv6_det_small.onnx"))

    def __call__(self, crop: Pixels) -> list[Line]:
        """Lines in the crop's pixels. One runs across the crop unless it is clearly upright."""
        probabilities = self._network(rapidocr_input(crop))[0, 0]
        cores = (probabilities > THRESHOLD).view(np.uint8)
        lines = []
        for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            (x, y), (length, height), degrees = cv2.minAreaRect(outline)
            if min(length, height) < 2:
                continue
            box = Rectangle(x + 0.5, y + 0.5, length, height, np.radians(degrees))
            if abs(np.sin(box.angle)) > abs(np.cos(box.angle)):
                box = box.turned()
            if box.height > UPRIGHT_RATIO * box.length:
                box = box.turned()
            left, top, width, rows = cv2.boundingRect(outline)
            inside = np.zeros((rows, width), np.uint8)
            cv2.fillConvexPoly(inside, cv2.convexHull(outline) - (left, top), (1,))
            score = cv2.mean(probabilities[top : top + rows, left : left + width], inside)[0]
            margin = box.area / (2 * (box.length + box.height))
            lines.append(Line(box.padded(GROWTH[0] * margin, GROWTH[1] * margin), score))
        return lines
