"""Small text in large images: python -m benchmarks.sizes [--signs N] [--maps MEGAPIXELS...]"""

import argparse
import math
import random
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import textuality
from benchmarks.common import DATA, PHOTOS, measured, milliseconds, one_core, photo_labels, report
from benchmarks.protocols import td500
from detector.common.geometry import upright_quad
from detector.training.synthetic.typeset import families
from detector.training.truth import Region

LARGE_CASES = {
    "broadsheet-8pt.png": 1107,
    "a0-plan-with-10pt-notes.pdf": 18,
    "a1-18-lines-10pt.pdf": 18,
}
_NAMES = ["Harbour", "Mill", "Station", "Orchard", "Bridge", "Quarry", "Chapel", "Ferry", "418"]
_MAP_LABELS, _MAP_FONT_SIZES = 300, (14, 28)


def text_free_photos() -> list[Path]:
    return [PHOTOS / name for name, text in photo_labels().items() if not text]


def mosaic(photos: list[Path], rng: random.Random) -> np.ndarray:
    """Returns 4,000 x 3,000 pixels, tiled with photos at their own resolution."""
    tiles = (cv2.imread(str(path)) for path in rng.sample(photos, len(photos)))
    fitting = (tile[:375, :500] for tile in tiles if tile.shape[0] >= 375 and tile.shape[1] >= 500)
    return np.vstack([np.hstack([next(fitting) for _ in range(8)]) for _ in range(8)])


def _lettering(font_size: int, rng: random.Random) -> np.ndarray:
    """Returns the ink of two words, in a font that training left out."""
    path, index = rng.choice(rng.choice(families("latin", True)))
    text = rng.choice([str, str, str.upper])(" ".join(rng.sample(_NAMES, 2)))
    canvas = Image.new("L", (20 * font_size, 3 * font_size))
    ImageDraw.Draw(canvas).text((9, 9), text, 255, ImageFont.truetype(path, font_size, index))
    return np.asarray(canvas.crop(canvas.getbbox()))


def _print(pixels: np.ndarray, ink: np.ndarray, x: int, y: int, colour: object) -> Region:
    height, width = ink.shape
    patch, alpha = pixels[y : y + height, x : x + width], ink[..., None] / 255
    patch[:] = patch * (1 - alpha) + alpha * colour
    return Region(upright_quad(x, y, x + width, y + height))


def with_sign(ground: np.ndarray, font_size: int, rng: random.Random) -> tuple[bytes, Region]:
    """Returns a JPEG of the ground with one sign on it, and where its line is."""
    pixels, ink, rim = ground.copy(), _lettering(font_size, rng), font_size // 2
    x, y = rng.randrange(50, 3400), rng.randrange(50, 2900)
    colours = [[rng.randint(*shades) for _ in "rgb"] for shades in ((0, 90), (180, 255))]
    plate, colour = rng.sample(colours, 2)
    pixels[y - rim : y + len(ink) + rim, x - rim : x + ink.shape[1] + rim] = plate
    region = _print(pixels, ink, x, y, colour)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes(), region


def signs_found(grounds: list[np.ndarray], font_size: int, count: int, thorough: bool) -> float:
    """Returns the share of single signs that rank as text and are outlined."""
    found = []
    for number in range(count):
        file, sign = with_sign(grounds[number % len(grounds)], font_size, random.Random(number))
        answer = textuality.detect(file, thorough=thorough)
        outlined = td500([line.polygon for line in answer.lines], [sign]).recalled
        found.append(answer.textuality >= 0.5 and outlined)
    return float(np.mean(found))


def write_map(path: Path, megapixels: float) -> list[Region]:
    """Writes a made-up map of roads, lakes and labels. Returns the labels."""
    rng, width = random.Random(0), round(1000 * math.sqrt(megapixels * 4 / 3))
    pixels = np.full((width * 3 // 4, width, 3), (214, 236, 240), np.uint8)
    for _ in range(round(4 * megapixels)):
        start = complex(rng.uniform(0, width), rng.uniform(0, len(pixels)))
        turns = np.cumsum([rng.uniform(0, 7), *(rng.gauss(0, 0.25) for _ in range(60))])
        road = start + np.cumsum(60 * np.exp(1j * turns))
        points = np.column_stack([road.real, road.imag]).astype(np.int32)
        colour = [rng.randint(90, 220) for _ in "rgb"]
        cv2.polylines(pixels, [points], False, colour, rng.choice([1, 2, 3, 6]), cv2.LINE_AA)
        cv2.circle(pixels, points[0].tolist(), rng.randint(10, 120), (235, 205, 170), cv2.FILLED)
    places = [(x, y) for x in range(50, width - 500, 500) for y in range(50, len(pixels) - 99, 99)]
    labels = [
        _print(pixels, _lettering(rng.randint(*_MAP_FONT_SIZES), rng), x, y, 30)
        for x, y in rng.sample(places, _MAP_LABELS)
    ]
    cv2.imwrite(str(path), pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return labels


def _maps(folder: Path, sizes: list[float]) -> None:
    for megapixels in sizes:
        labels = write_map(path := folder / "map.jpg", megapixels)
        lines = [line.polygon for line in textuality.detect(path).lines]
        seconds, peak = measured("detect", path)
        name = f"map of {megapixels:.0f} megapixels"
        report(f"{name}: labels found ({len(lines)} lines)", td500(lines, labels).recall)
        report(
            f"{name}, {seconds:.1f} s: peak beyond its pixels", peak / 1e6 - 3 * megapixels, "MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signs", type=int, default=100, help="for each font size")
    parser.add_argument("--maps", type=float, nargs="*", default=[100, 290])
    arguments = parser.parse_args()
    with one_core(), tempfile.TemporaryDirectory() as folder:
        for name, count in LARGE_CASES.items():
            began = time.perf_counter()
            lines = textuality.detect(DATA.parent / "cases" / "large" / name).lines
            report(f"{name}, {time.perf_counter() - began:.1f} s: lines of {count}", len(lines))
        _maps(Path(folder), arguments.maps)
        grounds = [mosaic(text_free_photos(), random.Random(seed)) for seed in range(4)]
        files = [cv2.imencode(".jpg", ground)[1].tobytes() for ground in grounds]
        each = milliseconds(lambda: [textuality.score(file) for file in files]) / len(files)
        report("ranking a text-free 12-megapixel mosaic", each, "ms")
        for thorough, font_sizes in {False: (24, 18, 14, 12), True: (11, 8)}.items():
            for size in font_sizes if arguments.signs else ():
                share = signs_found(grounds, size, arguments.signs, thorough)
                report(f"signs of {size} px found{', thorough' * thorough}", share)


if __name__ == "__main__":
    main()
