"""From a line's ink to a grey strip as a scanner or a camera and a line finder would give it."""

import random

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.training.synthetic.render import log_uniform

_NOISE = np.random.default_rng(0).standard_normal((256, 4096), np.float32)
_Box = tuple[float, float, float, float]


def _noise(rows: int, columns: int, rng: random.Random) -> Array:
    y, x = rng.randrange(len(_NOISE) - rows), rng.randrange(_NOISE.shape[1] - columns)
    return _NOISE[y : y + rows, x : x + columns]


def _clouds(shape: tuple[int, ...], grain: float, rng: random.Random) -> Array:
    coarse = _noise(int(shape[0] / grain) + 2, int(shape[1] / grain) + 2, rng)
    return cv2.resize(coarse, (shape[1], shape[0]))


def framed(
    source: Array, box: _Box, height: int, stretch: float, sway: float, rng: random.Random
) -> Array:
    """Returns the box (left, top, width, height) of a source as a strip of 4n columns.

    `sway`, from 0 to 1, scales the random slant, tilt and bend.
    """
    left, top, across, down = box
    width = min(4000, max(12, round(across * height / down * stretch / 4) * 4))
    rows = np.linspace(-0.5, 0.5, height, dtype=np.float32)[:, None]
    columns = np.linspace(-0.5, 0.5, width, dtype=np.float32)
    slant = rng.gauss(0, 0.04 + 0.14 * sway)
    tilt, bend, taper = (rng.gauss(0, spread) * (0.3 + sway) for spread in (0.07, 0.15, 0.15))
    x = left + across / 2 - 0.5 + columns * across + rows * (slant * down)
    middle = top + down / 2 - 0.5 + down * (tilt * columns + bend * (columns**2 - 0.12))
    y = middle + rows * (down * (1 + taper * columns))
    if rng.random() < 0.6:
        # Letters change shape a little, so that each font stands for many.
        x += _clouds(x.shape, 10, rng) * (down * 0.02)
        y += _clouds(x.shape, 10, rng) * (down * 0.018)
    return cv2.remap(source, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def widened(stretch: float, box: _Box, least_aspect: float) -> float:
    """Returns a stretch that gives a box this width over height, as far as letters bear it."""
    return max(stretch, min(1.8, least_aspect * box[3] / box[2]))


def laid_out(
    ink: Array, height: int, least_aspect: float, scene: bool, rng: random.Random
) -> Array:
    """Returns ink as a float32 strip from 0 to 1, with loose margins and parts of other lines."""
    left, top, across, down = cv2.boundingRect(ink)
    size = max(down, len(ink) / 6)
    if rng.random() < 0.3:
        own, ink = ink, ink.copy()
        for side in rng.choice([(-1,), (1,), (-1, 1)]):
            shift = side * int(size * rng.uniform(1.0, 1.35)), rng.randrange(ink.shape[1])
            np.maximum(ink, np.roll(own, shift, (0, 1)), out=ink)
    if rng.random() < 0.05:
        ink[min(len(ink) - 2, top + down + rng.randint(-3, 4)) :][: rng.randint(1, 2)] = 255
    loose = rng.choice([0.1, 0.18, 0.3])
    above, below = (size * rng.uniform(-0.03, loose) + (size - down) / 2 for _ in range(2))
    before, after = (size * rng.uniform(0.02, 0.4) for _ in range(2))
    box = left - before, top - above, across + before + after, down + above + below
    stretch = widened(log_uniform(rng, 0.7 if scene else 0.85, 1.25), box, least_aspect)
    strip = framed(cv2.blur(ink, (2, 2)), box, height, stretch, float(scene), rng)
    return strip * np.float32(1 / 255)


def printed(ink: Array, rng: random.Random) -> Array:
    """Returns ink as on paper or a screen: spread or starved, specked, perhaps binarised."""
    if rng.random() < 0.6:
        ink = cv2.GaussianBlur(ink, (5, 5), rng.uniform(0.3, 0.9))
        specks = _clouds(ink.shape, rng.uniform(1, 3), rng) * rng.uniform(0, 0.11)
        ink = ink / max(0.3, float(ink.max())) + specks
        ink = ((ink - rng.uniform(0.22, 0.52)) * rng.uniform(2, 7) + 0.5).clip(0, 1)
    if rng.random() < 0.15:
        ink *= (1 + 0.35 * _clouds(ink.shape, rng.uniform(1.5, 12), rng)).clip(0.15, 1)
    return _captured(40 + 170 * ink, 0.55, 8, rng)


def painted(ink: Array, photo: Array, rng: random.Random) -> Array:
    """Returns ink as on a sign, in front of a part of a grey photo."""
    if rng.random() < 0.2:
        ink = cv2.dilate(ink, np.ones((rng.randint(1, 2), 2), np.uint8))
    shade = ink
    if (chance := rng.random()) < 0.1:
        shade = ink - cv2.dilate(ink, np.ones((3, 3), np.uint8)) * rng.uniform(0.3, 0.8)
    elif chance < 0.2:
        shadow = np.roll(ink, (rng.randint(-2, 2), rng.randint(-2, 2)), (0, 1))
        shade = ink + shadow * (1 - ink) * rng.uniform(-0.8, 0.5)
    ground = (scenery(photo, ink.shape, rng) - np.float32(128)) * (rng.random() ** 2 * 0.7)
    light = 1 + 0.15 * _clouds(ink.shape, 40, rng)
    return _captured((80 + 100 * shade + ground * (1 - 0.8 * ink)) * light, 0.33, 9, rng)


def scenery(photo: Array, shape: tuple[int, ...], rng: random.Random) -> Array:
    """Returns a random part of a grey photo, resized to `shape`."""
    zoom = rng.uniform(0.5, 2)
    rows, columns = (min(int(a * zoom), b) for a, b in zip(shape, photo.shape, strict=True))
    y, x = rng.randint(0, len(photo) - rows), rng.randint(0, photo.shape[1] - columns)
    return cv2.resize(photo[y : y + rows, x : x + columns], (shape[1], shape[0]))


def rescanned(grey: Array, rng: random.Random) -> Array:
    """Returns a real strip with another tone curve, and now and then less detail."""
    return _captured(255 * (grey / np.float32(255)) ** log_uniform(rng, 0.6, 1.6), 0.55, 3, rng)


def _captured(levels: Array, least_scale: float, most_noise: float, rng: random.Random) -> Array:
    rows, columns = levels.shape
    if rng.random() < 0.1:
        levels = cv2.blur(levels, rng.choice([(3, 1), (1, 3), (4, 1), (2, 2)]))
    if rng.random() < 0.5:
        scale = rng.uniform(least_scale, 0.9)
        levels = cv2.resize(cv2.blur(levels, (2, 2)), None, fx=scale, fy=scale)
    levels = levels + _noise(len(levels), levels.shape[1], rng) * (rng.random() ** 2 * most_noise)
    grey = levels.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _, data = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(25, 80)])
        grey = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))
    return cv2.resize(grey, (columns, rows))
