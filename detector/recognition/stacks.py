"""Vertical lines whose letters stand upright, one below another."""

import cv2
import numpy as np

from detector.decoding.picture import Picture
from detector.recognition.strips import Band, standardised

_HEIGHT, _MARGINS, _GAP = 48, (0.2, 0.1), 3
_TALLEST = 1.25
"""Parts that together are no taller than this many widths of the line make one letter."""


def unstacked(picture: Picture, band: Band) -> Picture | None:
    """Returns the letters of a band that runs downwards, side by side. None if it has under two."""
    strip = band.padded(*_MARGINS).strip(picture, _HEIGHT)
    grey = standardised(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY))
    ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1] > 0
    # The edges of a sign run along the whole line, and would join its letters.
    ink[ink.mean(axis=1) > 0.95] = False
    edges = np.flatnonzero(np.diff(ink.sum(axis=0) > 1, prepend=False, append=False))
    tallest = _TALLEST * ink.any(axis=1).sum()
    letters: list[list[int]] = []
    for start, end in edges.reshape(-1, 2).tolist():
        if letters and end - letters[-1][0] <= tallest:
            letters[-1][1] = end
        else:
            letters.append([start, end])
    height = max((end - start for start, end in letters), default=0) + 2 * _GAP
    if len(letters) < 2 or height > 3 * _HEIGHT:
        return None
    row = np.full((height, _HEIGHT * 2 * len(letters)), np.median(grey[~ink]), np.uint8)
    x = _GAP
    for start, end in letters:
        across = np.flatnonzero(ink[:, start:end].any(axis=1))
        letter = np.rot90(grey[across[0] : across[-1] + 1, start:end], -1)
        row[height - _GAP - len(letter) : height - _GAP, x : x + letter.shape[1]] = letter
        x += letter.shape[1] + _GAP + 1
    return Picture.of_pixels(255 - row[:, :x])
