"""Text-free pictures that photos of everyday things lack: clip art, and drawn patterns."""

import math
import random
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from detector.common.arrays import Array, Pixels
from detector.training.network.corpus import Photo
from detector.training.synthetic.render import degrade, log_uniform

CLIP_ART = "openclipart/png"
_CLIP_ART_KINDS = ("animals", "decorations", "food", "people", "plants", "shapes")
_MOST_BYTES, _MOST_PIXELS = 100_000, 1_000_000
_WIDTH, _HEIGHT = 320, 256
_CANVAS = 2 * _HEIGHT, 2 * _WIDTH


def clip_art(data: Path, count: int, rng: random.Random) -> Iterator[Photo]:
    """Yields drawings of kinds that seldom have lettering, mostly on white."""
    paths = sorted(p for kind in _CLIP_ART_KINDS for p in (data / CLIP_ART / kind).rglob("*.png"))
    paths = [path for path in paths if path.stat().st_size < _MOST_BYTES]
    for path in rng.sample(paths, count):
        with Image.open(path) as image:
            if image.width * image.height < _MOST_PIXELS:
                ground = Image.new("RGBA", image.size, rng.choice([(255,) * 3, _colour(rng)]))
                drawing = Image.alpha_composite(ground, image.convert("RGBA")).convert("RGB")
                drawing.thumbnail((_WIDTH, _WIDTH))
                yield Photo(path, "clip-art", np.asarray(drawing), [], True)


def patterns(grounds: list[Photo], count: int, rng: random.Random) -> Iterator[Photo]:
    """Yields specks, rings, weaves, veins and tilings, shaded by a photo and seen at a slant."""
    for _ in range(count):
        photo = cv2.resize(rng.choice(grounds).pixels, _CANVAS[::-1])
        pixels = rng.choices([_motifs, _veins, _stripes, _tiling], [6, 2, 1, 2])[0](photo, rng)
        shading = rng.choice([0, 0.1, 0.3])
        pixels = cv2.addWeighted(pixels, 1 - shading, photo, shading, 0)
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
        slant = rng.choice([0, 0.1, 0.3]) * np.array(
            [[rng.random() for _ in "xy"] for _ in corners]
        )
        seen = (np.abs(corners - slant) * _CANVAS[::-1]).astype(np.float32)
        matrix = cv2.getPerspectiveTransform(
            seen, corners * np.array([_WIDTH, _HEIGHT], np.float32)
        )
        pixels = cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 0.7, 2.5))
        pixels = degrade(cv2.warpPerspective(pixels, matrix, (_WIDTH, _HEIGHT)), rng)
        yield Photo(Path(), "patterns", pixels, [], True)


def _colour(rng: random.Random) -> tuple[int, ...]:
    level, tint = rng.uniform(10, 250), rng.choice([5, 25, 70])
    return tuple(int(min(255, max(0, rng.gauss(level, tint)))) for _ in "rgb")


def _motifs(_: Pixels, rng: random.Random) -> Pixels:
    """Returns like shapes in rows, in clumps or strewn about."""
    pixels = np.full((*_CANVAS, 3), _colour(rng), np.uint8)
    radius, disorder = log_uniform(rng, 9, 40), rng.choice([0, 0.1, 0.5, 1.0])
    step, fill = radius * rng.uniform(1.8, 3.6), rng.choice([1, rng.uniform(0.2, 1)])
    turn = np.linspace(0, 2 * math.pi, rng.choice([3, 4, 6, 10, 24, 24, 24, 24]), endpoint=False)
    wave = rng.choice([0, 0, 0.3]) * np.cos(rng.randint(3, 6) * turn)
    shape = (1 + wave) * (np.cos(turn) + 1j * rng.choice([1, rng.uniform(0.3, 1)]) * np.sin(turn))
    sizes = [1.0, *(rng.uniform(0.25, 0.9) for _ in range(rng.randint(0, 2)))]
    colours = [_colour(rng) for _ in sizes]
    colours[-1] = (
        rng.choice([colours[-1], tuple(pixels[0, 0].tolist())]) if sizes[1:] else colours[0]
    )
    angle, stagger = rng.uniform(0, 7), rng.choice([0, 0.5])
    for row, column in np.ndindex(*(int(side / step) + 2 for side in _CANVAS)):
        if rng.random() < fill:
            noise = complex(rng.gauss(0, 0.3), rng.gauss(0, 0.3)) * disorder
            centre = step * (complex(column + stagger * (row % 2), row) + noise)
            own = shape * radius * np.exp(0.5 * noise.real + 1j * (angle + 9 * noise.imag))
            for size, colour in zip(sizes, colours, strict=True):
                points = (centre + (own + 0.3 * noise * radius * (1 - size)) * size)[:, None]
                cv2.fillPoly(pixels, [points.view(float).astype(np.int32)], colour)
    return pixels


def _two_tones(share: Array, rng: random.Random) -> Pixels:
    first, second = np.array(_colour(rng)), np.array(_colour(rng))
    tones = (share.clip(0, 1) * 255).astype(np.uint8)
    return np.asarray(np.linspace(first, second, 256).astype(np.uint8)[tones])


def _noise(grain: float, rng: random.Random) -> Array:
    cells = [int(side / grain / rng.uniform(1, 1.6)) + 2 for side in _CANVAS]
    values = np.random.default_rng(rng.getrandbits(32)).standard_normal(cells, np.float32)
    return cv2.resize(values, _CANVAS[::-1], interpolation=cv2.INTER_CUBIC)


def _veins(_: Pixels, rng: random.Random) -> Pixels:
    noise = _noise(log_uniform(rng, 5, 30), rng) - rng.uniform(0, 1)
    return _two_tones(rng.uniform(1, 6) * rng.choice([noise, np.abs(noise)]), rng)


def _stripes(_: Pixels, rng: random.Random) -> Pixels:
    rows, columns = np.indices(_CANVAS, np.float32) + rng.choice([0, 2, 8]) * _noise(30, rng)
    period = log_uniform(rng, 1.5, 8)
    zigzag = rng.choice([0, 1]) * np.abs(columns % (8 * period) - 4 * period)
    waves = np.sin((rows + zigzag) / period) * np.cos(rng.choice([0, 0.5, 1]) * columns / period)
    return _two_tones(rng.uniform(1, 4) * waves + rng.random(), rng)


def _tiling(photo: Pixels, rng: random.Random) -> Pixels:
    """Returns a scrap of the photo, mirrored over and over as in wallpaper or lace."""
    side = rng.randint(40, 200)
    x, y = rng.randint(0, _CANVAS[1] - side), rng.randint(0, _CANVAS[0] - side)
    tile = cv2.resize(photo[y : y + side, x : x + side], (rng.randint(10, 40), rng.randint(10, 40)))
    tile = cv2.normalize(tile, tile, 0, 255, cv2.NORM_MINMAX)
    below, right = _CANVAS[0] - len(tile), _CANVAS[1] - tile.shape[1]
    return cv2.copyMakeBorder(tile, 0, below, 0, right, cv2.BORDER_REFLECT)
