"""The writing on a page: its ink, its size, and the ridges along which its small letters run."""

import cv2
import numpy as np

from detector.common.arrays import Array
from spotter.features import CORE

_LEAST_CONTRAST = 0.06
_ALONG, _ACROSS = 3.2, 0.6
"""How far the density is smoothed, in core heights."""
_WEAKEST_RIDGE = 0.12
_STEP = 4
_PITCH, _MOST_STRETCH = 1.5 * CORE, 2.0
"""Cramped writing is widened until its strokes are this far apart, so that frames can tell them."""


def ink_of(grey: Array, reach: int) -> Array:
    """Returns darkness against the nearby paper, a typical stroke at 1. `reach` is in pixels."""
    kernel = np.ones((reach | 1,) * 2, np.uint8)
    paper = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, kernel), kernel.shape).astype(
        np.float32
    )
    darkness = np.clip(
        (paper - grey) / np.maximum(paper, 0.6 * np.median(paper[::4, ::4]) + 1), 0, 1
    )
    levels = (darkness * 255).astype(np.uint8)
    threshold = max(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] / 255, _LEAST_CONTRAST)
    if not (strokes := darkness[darkness > threshold]).size:
        return np.zeros_like(darkness)
    return np.asarray(np.clip(darkness / np.median(strokes) - 0.1, 0, 1.2), np.float32)


def _upright_strokes(ink: Array) -> Array:
    """Returns the ink's upright edges: rules have none, and the small letters' band has most."""
    return np.abs(cv2.Sobel(ink, cv2.CV_32F, 1, 0, scale=1 / 8))


def core_height(ink: Array) -> float | None:
    """Returns the small letters' height in pixels, by autocorrelation, or None if it is blank."""
    strokes, height = _upright_strokes(ink), len(ink) / 40
    if strokes.sum() < 20:
        return None
    for _ in range(4):
        height = max(height, 3)
        strips = max(1, round(ink.shape[1] / (12 * height)))
        profiles = cv2.resize(strokes, (strips, len(ink)), interpolation=cv2.INTER_AREA)
        profiles = np.pad(profiles, ((round(4 * height),) * 2, (0, 0)))
        profiles = profiles - cv2.GaussianBlur(profiles, (1, 0), 0, sigmaY=2 * height)
        power = np.square(np.abs(np.fft.rfft(profiles, 2 * len(profiles), axis=0))).sum(axis=1)
        likeness = np.fft.irfft(power)
        lag = int(np.argmax(likeness < 0))
        height = lag - likeness[lag] / (likeness[lag] - likeness[lag - 1])
    return float(height)


def density(ink: Array, step: int, *, rules: bool = True) -> Array:
    """Returns the density of upright strokes in every `step`th column, smoothed along the lines."""
    strokes = _upright_strokes(ink)
    columns = cv2.resize(
        strokes, (max(1, ink.shape[1] // step), len(ink)), interpolation=cv2.INTER_AREA
    )
    if rules:
        # Page edges and margin rules are taller than any letter.
        tall = cv2.erode(
            cv2.dilate(columns, np.ones((1, 3), np.uint8)),
            np.ones((round(8 * CORE), 1), np.uint8),
            borderValue=(0,),
        )
        columns[cv2.dilate(tall, np.ones((round(9 * CORE), 1), np.uint8)) > 0.05] = 0
    border = cv2.BORDER_CONSTANT
    return cv2.GaussianBlur(
        columns, (0, 0), _ALONG * CORE / step, sigmaY=_ACROSS * CORE, borderType=border
    )


def ridges(ink: Array) -> list[tuple[Array, Array]]:
    """Returns the x and y of each chain of the density's vertical maxima, from left to right."""
    smooth = density(ink, _STEP)
    crests = smooth >= cv2.dilate(smooth, np.ones((round(2 * CORE) | 1, 1), np.uint8))
    if not (crests := crests & (smooth > 1e-3)).any():
        return []
    crests &= smooth > _WEAKEST_RIDGE * np.quantile(smooth[crests], 0.75)
    count, labels = cv2.connectedComponents(
        cv2.dilate(crests.view(np.uint8), np.ones((4, 1), np.uint8))
    )
    ys, xs = np.nonzero(crests)
    order = np.argsort(labels[ys, xs], kind="stable")
    chains = []
    for members in np.split(order, np.cumsum(np.bincount(labels[ys, xs], minlength=count))[:-1]):
        columns, owners = np.unique(xs[members], return_inverse=True)
        if len(columns) * _STEP >= 2 * CORE:
            rows = np.bincount(owners, ys[members]) / np.bincount(owners)
            rows = cv2.GaussianBlur(rows[None], (0, 1), 3, borderType=cv2.BORDER_REPLICATE)[0]
            chains.append(((columns + 0.5) * ink.shape[1] / smooth.shape[1], rows + 0.5))
    return chains


def stretch_for(ink: Array) -> float:
    """Returns how much to widen a page, from the strokes that its ridges cross."""
    distances = []
    for xs, ys in ridges(ink):
        columns = np.arange(xs[0], xs[-1]).astype(int)
        inked = ink[np.interp(columns, xs, ys).astype(int), columns] > 0.5
        distances += np.diff(np.flatnonzero(inked[1:] & ~inked[:-1])).tolist()
    return stretch_of(np.array(distances))


def stretch_of(distances: Array) -> float:
    """Returns the widening for strokes so many pixels apart. The longest distances are spaces."""
    within_words = sorted(distances)[: int(0.7 * len(distances))] or [_PITCH]
    return float(np.clip(_PITCH / np.mean(within_words), 1, _MOST_STRETCH))
