"""Training scenes that no collection has: rendered text, and cut-out street words on photos."""

import math
import random
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.geometry import upright_quad
from detector.training.network.corpus import Photo, read_pixels
from detector.training.network.crops import SCRIPT_SHARES
from detector.training.synthetic import render
from detector.training.synthetic.typeset import typeset
from detector.training.truth import Region

STREET_WORDS = "ICDAR2015/WordRecognition/TrainingSet"
_WIDTH, _HEIGHT = 640, 448
_KINDS = ("sign", "sign", "overlay", "overlay", "meme", "watermark", "screenshot", "page")


def _ground(photos: list[Photo], rng: random.Random) -> Pixels:
    return cv2.resize(rng.choice(photos).pixels, (_WIDTH, _HEIGHT))


def _columns(lines: list[Array], rng: random.Random) -> tuple[Pixels, list[Region]]:
    """Returns a page of set columns, with as little leading and gutter as a newspaper has."""
    size = max(len(line) for line in lines)
    ink, regions = np.zeros((2 * _HEIGHT, 2 * _WIDTH), np.uint8), []
    width, gutter = rng.randint(200, 700), int(size * rng.uniform(1.2, 3))
    pitch, space = int(size * rng.uniform(1.0, 1.5)), int(size * rng.uniform(0.2, 0.7))
    words = [np.pad(line, ((size - len(line), 0), (0, space))) for line in lines]
    for left in range(20, 2 * _WIDTH - width, width + gutter):
        for top in range(rng.randint(10, 40), 2 * _HEIGHT - size, pitch):
            row = np.hstack(rng.choices(words, k=5))[:, :width]
            x, y, length, height = cv2.boundingRect(row)
            ink[top : top + size, left : left + row.shape[1]] |= row
            x, y = left + x, top + y
            regions.append(Region(upright_quad(x, y, x + length, y + height) * 0.6))
    ink = np.asarray(cv2.resize(ink, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA))
    page = 245 - ink * np.float32(rng.uniform(0.4, 0.95))
    return np.repeat(page.astype(np.uint8)[..., None], 3, axis=2), regions


def _rule(pixels: Pixels, rng: random.Random) -> None:
    """Draws the roads, contours and rules that cross the labels of maps, plans and forms."""
    for _ in range(rng.randint(5, 40)):
        bend, angle = rng.choice([0, 0.3]), rng.choice([0, math.pi / 2, rng.uniform(0, 7)])
        steps = 20 * np.exp(1j * np.cumsum([angle, *(rng.gauss(0, bend) for _ in range(25))]))
        path = steps.cumsum() + complex(rng.uniform(-99, _WIDTH), rng.uniform(-99, _HEIGHT))
        points = np.column_stack([path.real, path.imag]).astype(np.int32)
        colour = [rng.randint(40, 220) for _ in range(3)]
        cv2.polylines(pixels, [points], False, colour, rng.choice([1, 1, 2, 3]), cv2.LINE_AA)


def rendered(text_free: list[Photo], count: int, rng: random.Random) -> Iterator[Photo]:
    """Yields scenes with text about 24 px high, in every script and on every surface."""

    def lines(count: int = 3) -> list[Array]:
        [script] = rng.choices(list(SCRIPT_SHARES), list(SCRIPT_SHARES.values()))
        return typeset(script, rng, lines=count)

    for _ in range(count):
        if rng.random() < 0.2:
            pixels, regions = _columns(lines(6), rng)
        else:
            look = render.Style(rng.choice(_KINDS), 24, 0, rng.uniform(50, 200))
            pixels, regions = render.render(_ground(text_free, rng), look, lines, rng, 5)
            if rng.random() < (0.6 if look.kind in ("page", "screenshot") else 0.1):
                _rule(pixels, rng)
        yield Photo(Path(), "rendered", pixels, regions, False)


def street_scenes(data: Path, text_free: list[Photo], rng: random.Random) -> Iterator[Photo]:
    """Yields photos with ICDAR 2015's cut-out training words blended in, each word once."""
    rows = (data / STREET_WORDS / "coords.txt").read_text("utf-8-sig").split()
    while rows:
        pixels = cv2.GaussianBlur(_ground(text_free, rng), (0, 0), rng.uniform(0.5, 1.5))
        taken, regions = np.zeros(pixels.shape[:2], bool), []
        for _ in range(60):
            name, *corners = rows[-1].split(",")
            word = read_pixels(data / STREET_WORDS / name)
            margin = rng.randint(4, 20)
            height, width = (side + 2 * margin for side in word.shape[:2])
            if width > _WIDTH or height > _HEIGHT:
                rows.pop()
            else:
                x, y = rng.randint(0, _WIDTH - width), rng.randint(0, _HEIGHT - height)
                if taken[place := np.s_[y : y + height, x : x + width]].any():
                    continue
                taken[place] = True
                _blend(pixels[place], word, margin)
                quad = np.array(corners, np.float32).reshape(4, 2)
                regions.append(Region(quad + np.add((x, y), margin)))
                rows.pop()
            if not rows:
                break
        yield Photo(Path(), "street", pixels, regions, False)


def _blend(patch: Pixels, word: Pixels, margin: int) -> None:
    """Puts the word on a plate of its rim's colour, which fades into the patch."""
    rim = np.median(np.vstack([word[0], word[-1], word[:, 0], word[:, -1]]), axis=0)
    plate = cv2.copyMakeBorder(
        word, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=rim.tolist()
    )
    plate = cv2.blur(plate, (5, 5))
    plate[margin:-margin, margin:-margin] = word
    ramps = [np.minimum(np.arange(n), np.arange(n)[::-1]) / (0.6 * margin) for n in plate.shape[:2]]
    alpha = np.minimum.outer(*ramps).clip(0, 1).astype(np.float32)
    patch[:] = cv2.blendLinear(plate, patch, alpha, 1 - alpha)
