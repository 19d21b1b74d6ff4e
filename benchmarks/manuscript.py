"""Rendered manuscripts: other hands, alphabets and resolutions than the Washington pages'."""

import csv
import random
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detector.common.arrays import Array

CYRILLIC = "аеиноуртслвкмдпябгжы"
_EM = 48


def _written(
    word: str, font: ImageFont.FreeTypeFont, unsteadiness: float, rng: np.random.Generator
) -> Array:
    """No two are the same: each has its own width, slant, pen and tremor."""
    canvas = Image.new("L", (int(font.getlength(word)) + _EM, 2 * _EM))
    ImageDraw.Draw(canvas).text((_EM // 2, 1.3 * _EM), word, 255, font, anchor="ls")
    ink = cv2.resize(np.asarray(canvas), None, fx=np.exp(rng.normal(0, 0.05 * unsteadiness)), fy=1)
    height, width = ink.shape
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    tremor = rng.normal(0, unsteadiness, (8, width // 12 + 2, 2)).astype(np.float32)
    grid += cv2.resize(tremor, (width, height), interpolation=cv2.INTER_CUBIC)
    grid[..., 0] += (grid[..., 1] - _EM) * rng.normal(0.2, 0.05 * unsteadiness)
    ink = cv2.GaussianBlur(cv2.remap(ink, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR), (0, 0), 1)
    return np.clip((ink - rng.uniform(10, 70)) / 120, 0, 1) * rng.uniform(0.6, 1)


def write_manuscript(
    folder: Path,
    font_file: Path,
    alphabet: str,
    scales: list[float],
    lines: int = 24,
    unsteadiness: float = 2.2,
) -> Path:
    """A page for each scale, and the table of their words, whose path is returned."""
    rng = np.random.default_rng(0)
    choose = random.Random(0)
    font = ImageFont.truetype(font_file, _EM)
    weights = [1 / (rank + 3) for rank in range(len(alphabet))]
    words = [
        "".join(choose.choices(alphabet, weights, k=choose.randint(2, 5 + rank // 40)))
        for rank in range(240)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("image", "x1", "y1", "x2", "y2", "text")]
    for number, scale in enumerate(scales):
        page = np.zeros((int(_EM * (1.3 * lines + 3)), 28 * _EM))
        for line in range(lines):
            x, y = _EM, _EM * (1.3 * line + 0.7)
            while True:
                [word] = choose.choices(words, [1 / (rank + 5) for rank in range(len(words))])
                ink, top = _written(word, font, unsteadiness, rng), int(y := y + rng.normal(0, 1))
                if x + ink.shape[1] > page.shape[1]:
                    break
                area = page[top : top + len(ink), x : x + ink.shape[1]]
                np.maximum(area, ink, out=area)
                box = np.array([x + 12, top + 20, x + ink.shape[1] - 12, top + 82]) * scale
                rows.append((f"page{number}.jpg", *box.astype(int).tolist(), word))
                x += ink.shape[1] - choose.randint(16, 32)
        paper = (
            215
            + cv2.resize(rng.normal(0, 8, (9, 7)), page.shape[::-1])
            + rng.normal(0, 4, page.shape)
        )
        pixels = cv2.resize(
            (paper * (1 - 0.8 * page)).clip(0, 255).astype(np.uint8),
            None,
            fx=scale,
            fy=scale,
            interpolation=cv2.INTER_AREA,
        )
        cv2.imwrite(str(folder / f"page{number}.jpg"), pixels)
    with (table := folder / "words.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return table
