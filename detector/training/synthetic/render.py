"""Scenes: typeset lines painted on photos, signs, paper and screens."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.geometry import Rectangle, shared_area, similarity, transform
from detector.decoding.pyramid import Pyramid
from detector.training.truth import Region

KINDS = ("sign", "overlay", "meme", "watermark", "screenshot", "page")
_MARGIN = 6


@dataclass(frozen=True)
class Style:
    kind: str
    height: float
    angle: float = 0.0
    contrast: float = 120.0


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def render(
    photo: Pixels,
    style: Style,
    next_lines: Callable[[], list[Array]],
    rng: random.Random,
    blocks: int = 1,
) -> tuple[Pixels, list[Region]]:
    """Paint up to `blocks` blocks of lines that do not overlap. With none, only the backdrop."""
    flat = style.kind in ("page", "screenshot")
    canvas = _BACKDROPS[style.kind](photo, rng) if flat else photo.copy()
    regions: list[Region] = []
    taken: list[Array] = []
    for _ in range(blocks):
        lines = next_lines()
        count = rng.randint(4, 14) if style.kind == "page" else rng.choice([1, 1, 1, 2, 2, 3, 4])
        rows = [_row(lines, style.kind == "page", rng) for _ in range(count)] if flat else lines
        mask, quads = _block(rows[:count], rng)
        scale = style.height * rng.uniform(0.8, 1.25) / max(len(line) for line in lines)
        matrix = _placement(mask, canvas, scale, style.angle, not flat, rng)
        outline = transform(_corners(0, 0, mask.shape[1], mask.shape[0]), matrix)
        if not any(shared_area(outline, other) for other in taken):
            taken.append(outline)
            _paint(canvas, mask, matrix, outline, style, rng)
            regions += [Region(transform(quad, matrix)) for quad in quads]
    return canvas, regions


def degrade(pixels: Pixels, rng: random.Random) -> Pixels:
    """What lenses, sensors and JPEG do, applied alike to rendered and real text."""
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.0))
    if rng.random() < 0.15:
        noise = np.random.default_rng(rng.getrandbits(32)).integers(0, 16, pixels.shape, np.uint8)
        pixels = cv2.addWeighted(pixels, 1, noise, rng.uniform(0.3, 1.5), -6)
    if rng.random() < 0.5:
        _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(35, 92)])
        pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return pixels


def _corners(x: float, y: float, width: float, height: float) -> Array:
    return Rectangle(x + width / 2, y + height / 2, width, height, 0).quad()


def _row(lines: list[Array], long: bool, rng: random.Random) -> Array:
    parts = rng.choices(lines, k=3 if long else 1)
    height = max(len(part) for part in parts)
    padded = [cv2.copyMakeBorder(p, height - len(p), 0, 0, 12, cv2.BORDER_CONSTANT) for p in parts]
    return np.hstack(padded)[:, :-12]


def _block(lines: list[Array], rng: random.Random) -> tuple[Array, list[Array]]:
    gap, alignment = rng.randint(3, 24), rng.choice([0, 0.5])
    margin = _MARGIN + rng.randint(0, 16)
    width = max(line.shape[1] for line in lines)
    height = sum(len(line) + gap for line in lines) - gap
    mask = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    quads, y = [], margin
    for line in lines:
        x = margin + int((width - line.shape[1]) * alignment)
        mask[y : y + len(line), x : x + line.shape[1]] = line
        quads.append(_corners(x, y, line.shape[1], len(line)))
        y += len(line) + gap
    return mask, quads


def _placement(
    mask: Array, canvas: Pixels, scale: float, angle: float, oblique: bool, rng: random.Random
) -> Array:
    matrix = similarity(np.zeros(2), np.zeros(2), scale, angle)
    if oblique:
        matrix[:, :2] = matrix[:, :2] @ [[log_uniform(rng, 0.6, 1.3), rng.gauss(0, 0.1)], [0, 1]]
    corners = transform(_corners(0, 0, mask.shape[1], mask.shape[0]), matrix)
    slack = np.array(canvas.shape[1::-1]) - np.ptp(corners, axis=0)
    matrix[:, 2] = slack * (rng.random(), rng.random()) - corners.min(axis=0)
    return matrix


def _colour(rng: random.Random, level: float) -> Array:
    tint = rng.choice([0, 12, 70])
    return np.clip([level + rng.gauss(0, tint) for _ in range(3)], 0, 255).astype(np.float32)


def _against(ground: Array, contrast: float, rng: random.Random) -> Array:
    level = float(ground.mean())
    lighter = rng.random() < 0.5 if contrast < level < 255 - contrast else level < 128
    return _colour(rng, level + (contrast if lighter else -contrast))


def _paint(
    canvas: Pixels, mask: Array, matrix: Array, outline: Array, style: Style, rng: random.Random
) -> None:
    left, top = np.maximum(outline.min(axis=0), 0).astype(int)
    right, bottom = np.ceil(outline.max(axis=0)).astype(int)
    patch = canvas[top:bottom, left:right]
    if not patch.size:
        return
    matrix = matrix - [[0, 0, left], [0, 0, top]]

    def cover(layer: Array, colour: Array, opacity: float = 1.0, grain: float = 0.0) -> None:
        view = Pyramid(layer).view(matrix, patch.shape[1], len(patch), cv2.BORDER_CONSTANT)
        alpha = view * np.float32(opacity / 255)
        patch[:] = cv2.blendLinear(_tinted(patch, colour, grain), patch, alpha, 1 - alpha)

    ground, spread = cv2.meanStdDev(patch)
    # Plain ink must stand out from a busy photo, or the label would mark text that nobody can see.
    ink = _against(ground, style.contrast + 1.5 * float(spread.mean()), rng)
    opacity = 1.0
    if style.kind == "sign":
        plate = _colour(rng, rng.uniform(0, 235))
        cover(np.full_like(mask, 255), plate, grain=rng.uniform(0, 0.15))
        ink = _against(plate + 8, style.contrast, rng)
    elif style.kind == "meme" or (spread.mean() > 50 and style.kind != "page"):
        ink = _colour(rng, rng.choice([255, 255, 240, 10]))
        halo = cv2.dilate(mask, np.ones((rng.choice([3, 5, 7]),) * 2, np.uint8))
        cover(halo, _against(ink, 220, rng))
    elif style.kind == "watermark":
        ink = _colour(rng, 255 if ground.mean() < 150 else 0)
        opacity = rng.uniform(0.45, 1)
    if style.height < 14 and rng.random() < 0.4:
        mask = cv2.dilate(mask, np.ones((2, 2), np.uint8))
    cover(mask, ink, opacity)


def _tinted(photo: Pixels, colour: Array, grain: float) -> Pixels:
    """A plain colour, through which a little of the photo's brightness shows."""
    return cv2.transform(photo, np.column_stack([np.full((3, 3), grain / 3), colour]))


def _paper(photo: Pixels, rng: random.Random) -> Pixels:
    tone = rng.uniform(190, 265) - np.array([0, 8, 30]) * rng.random()
    paper = _tinted(photo, tone, -rng.uniform(0, 0.12))
    if rng.random() < 0.25:
        paper[:: rng.randint(12, 48)] -= rng.randint(10, 90)
    return paper


def _screen(photo: Pixels, rng: random.Random) -> Pixels:
    screen = _tinted(photo, _colour(rng, rng.choice([255, 245, 235, 30])), 0)
    for _ in range(rng.randint(0, 6)):
        x, y = rng.randrange(photo.shape[1]), rng.randrange(len(photo))
        corner = (x + rng.randint(8, photo.shape[1]), y + rng.randint(8, 60))
        shade = (screen[0, 0] + rng.uniform(-40, 40)).tolist()
        cv2.rectangle(screen, (x, y), corner, shade, rng.choice([1, 2, cv2.FILLED]))
    return screen


_BACKDROPS = {"page": _paper, "screenshot": _screen}
