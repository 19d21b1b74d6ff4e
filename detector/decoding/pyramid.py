"""Views of an image at any scale and angle, without aliasing and at the cost of the view."""

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.geometry import scale_of

# Bilinear sampling aliases visibly below this scale; a halved level takes over there.
_LEAST_BILINEAR_SCALE = 0.6


class Pyramid:
    """An image and its halvings, each made when first needed.

    Coordinates put the image's corner, not its first pixel's centre, at (0, 0).
    """

    def __init__(self, pixels: Pixels) -> None:
        self._levels = [pixels]
        self.height, self.width = pixels.shape[:2]

    def resized(self, width: int, height: int) -> Pixels:
        level = self._level(max(width / self.width, height / self.height))
        if level.shape[:2] == (height, width):
            return level
        return cv2.resize(level, (width, height), interpolation=cv2.INTER_LINEAR)

    def view(
        self, matrix: Array, width: int, height: int, border: int = cv2.BORDER_REPLICATE
    ) -> Pixels:
        """What `matrix` maps into a canvas of the given size."""
        level = self._level(scale_of(matrix))
        linear = matrix[:, :2] * (self.width / level.shape[1], self.height / level.shape[0])
        # OpenCV counts from pixel centres.
        shift = matrix[:, 2] + linear.sum(axis=1) / 2 - 0.5
        left, top = (-round(offset) for offset in shift.tolist())
        # Over the whole canvas, a drift of less than OpenCV's step of 1/32 pixel changes nothing.
        drift = np.abs(linear - np.eye(2)) @ (width, height) + np.abs(np.add(shift, (left, top)))
        part = level[max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)]
        if drift.max() < 1 / 64 and part.size and border == cv2.BORDER_REPLICATE:
            above, before = max(0, -top), max(0, -left)
            below, after = height - above - part.shape[0], width - before - part.shape[1]
            return cv2.copyMakeBorder(part, above, below, before, after, border)
        return cv2.warpAffine(
            level, np.column_stack([linear, shift]), (width, height), borderMode=border
        )

    def _level(self, scale: float) -> Pixels:
        index = 0
        while scale < _LEAST_BILINEAR_SCALE and min(self._levels[index].shape[:2]) >= 2:
            if index + 1 == len(self._levels):
                height, width = self._levels[index].shape[:2]
                # At half size, bilinear sampling is the mean of four pixels.
                self._levels.append(cv2.resize(self._levels[index], (width // 2, height // 2)))
            index, scale = index + 1, scale * 2
        return self._levels[index]
