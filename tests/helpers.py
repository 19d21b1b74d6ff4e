"""Images with known text, and the product's own processes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from detector.geometry import Rectangle, shared_area

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples"
TEXT_FREE = {"bricks", "cat", "coffee", "galaxies", "grass", "gravel", "motion-blur", "photographer"}
COMMAND = [sys.executable, "-m", "textuality"]


def need(found, what):
    """A laptop may lack a server or a browser. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("TEXTUALITY_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")
    return found


def write(image, text, at, size=32, fill="black"):
    """Draws a line, and gives the corners of its ink."""
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    draw.text(at, text, fill, font)
    left, top, right, bottom = draw.textbbox(at, text, font)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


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


def cli(*arguments, check=True, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, errors="surrogateescape", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def rows(*arguments):
    return [json.loads(line) for line in cli(*arguments, "--format", "jsonl").stdout.splitlines()]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(log, *arguments, environment=None):
    """A client of a real server, with the server's process as `client.process`."""
    with log.open("w") as file:
        command = [*COMMAND, "serve", "--port", "0", "--workers", "1", *map(str, arguments)]
        process = subprocess.Popen(command, stderr=file, env=os.environ | (environment or {}))
    try:
        eventually(lambda: "\n" in log.read_text())
        address = log.read_text().split("\n")[0].removeprefix("Serving at ")
        with httpx.Client(base_url=address, timeout=90, trust_env=False) as client:
            client.process = process
            assert client.get("/healthz").is_success
            yield client
    finally:
        process.terminate()
        process.wait(60)
