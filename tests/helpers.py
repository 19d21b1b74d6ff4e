"""Images with known text, and the product's own processes."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.common import COMMAND
from detector.common.geometry import Rectangle, shared_area, upright_quad

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples"
DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
TEXT_FREE = {
    "bricks",
    "cat",
    "coffee",
    "galaxies",
    "grass",
    "gravel",
    "motion-blur",
    "photographer",
}


def need(found, what):
    """A laptop may lack a server or a browser. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("TEXTUALITY_TEST_EVERYTHING") else pytest.skip)(
            f"needs {what}"
        )
    return found


def write(image, text, at, size=32, fill="black"):
    """Draws a line, and gives the corners of its ink."""
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    draw.text(at, text, fill, font)
    return upright_quad(*draw.textbbox(at, text, font))


def sign(text="Harbour Street", size=(400, 240)):
    image = Image.new("RGB", size, "white")
    write(image, text, (30, 50))
    return image


def iou(first, second):
    first, second = np.float32(first), np.float32(second)
    shared = shared_area(first, second)
    return shared / (Rectangle.of_quad(first).area + Rectangle.of_quad(second).area - shared)


def stems(hits):
    return [Path(hit["uri"].partition("::")[0]).stem for hit in hits]


def copy_samples(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copy(SAMPLES / f"{name}.jpg", folder)
    return folder


def many_photos(folder, count):
    """Copies of two samples that differ after their last pixel, so that each needs its own work."""
    folder.mkdir()
    photos = [(SAMPLES / name).read_bytes() for name in ("meme.jpg", "cat.jpg")]
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(photos[number % 2] + b"%d" % number)
    return folder


def cli(*arguments, check=True, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def rows(*arguments):
    return [json.loads(line) for line in cli(*arguments, "--format", "jsonl").stdout.splitlines()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
