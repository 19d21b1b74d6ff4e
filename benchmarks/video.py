"""How fast is 1080p video indexed on one core, and are its two-second captions found?

python -m benchmarks.video [FOLDER]

The video is H.264 at 30 frames a second. It is made in FOLDER, and kept there for the next run.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.common import PHOTOS, one_core, photo_labels, report, run
from detector.common.arrays import Array
from textuality import Index

WIDTH, HEIGHT, RATE, SECONDS, SHOT_SECONDS, REPEATS = 1920, 1080, 30, 60, 6, 3
_ROWS = 120, 940
_WORDS = """harbour lantern meadow copper village thunder orchard granite whistle compass
    blanket journey kitchen morning station feather balcony cricket dolphin evening""".split()  # noqa: SIM905


class Caption(NamedTuple):
    text: str
    first: int
    """The frame at which it appears. It stays for two seconds."""
    row: int


def captions() -> list[Caption]:
    """Returns titles and subtitles, which begin at any moment and are all different."""
    random, found = np.random.default_rng(0), []
    pairs = iter(random.permutation([f"{a} {b}" for a in _WORDS for b in _WORDS if a != b]))
    for row in _ROWS:
        first = int(random.integers(RATE))
        while first + 2 * RATE <= SECONDS * RATE:
            found.append(Caption(str(next(pairs)), first, row))
            first += 2 * RATE + int(random.integers(1, RATE // 2))
    return found


def _lettering(text: str) -> tuple[Array, Array]:
    """Returns the brightness of white letters with a dark edge, and where they are."""
    image, font = Image.new("LA", (WIDTH, 80)), ImageFont.load_default(48)
    ImageDraw.Draw(image).text(
        (WIDTH // 2, 40), text, (235, 255), font, "mm", stroke_width=3, stroke_fill=(16, 255)
    )
    return np.asarray(image)[..., 0], np.asarray(image)[..., 1] > 128


def frames() -> Iterator[Array]:
    """Yields I420 frames of text-free photos, panned across so that no frame is like the last."""
    names = sorted(name for name, has_text in photo_labels().items() if not has_text)
    shown = [(caption, *_lettering(caption.text)) for caption in captions()]
    for number in range(SECONDS * RATE):
        shot, step = divmod(number, SHOT_SECONDS * RATE)
        if not step:
            photo = cv2.resize(cv2.imread(str(PHOTOS / names[shot])), (WIDTH + 400, HEIGHT + 200))
        x, y = 2 * step, step
        frame = cv2.cvtColor(photo[y : y + HEIGHT, x : x + WIDTH], cv2.COLOR_BGR2YUV_I420)
        for caption, letters, where in shown:
            if 0 <= number - caption.first < 2 * RATE:
                np.copyto(frame[caption.row : caption.row + len(letters)], letters, where=where)
        yield frame


def write(path: Path, pictures: Iterable[Array]) -> None:
    """Encodes a minute at a streaming site's bit rate, and repeats its packets."""
    settings = {"preset": "superfast", "b": "6M", "g": "150"}
    with av.open(str(draft := path.with_suffix(".draft")), "w", "mp4") as output:
        stream = output.add_stream("libx264", RATE, settings)
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        packets = []
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "yuv420p")
            frame.pts = number
            packets += stream.encode(frame)
        packets += stream.encode()
        for repeat in range(REPEATS):
            for packet in packets:
                copy, shift = av.Packet(bytes(packet)), repeat * SECONDS * RATE
                copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
                copy.stream, copy.is_keyframe = stream, packet.is_keyframe
                copy.time_base = Fraction(1, RATE)
                output.mux(copy)
    draft.rename(path)


def found_share(folder: Path) -> float:
    """Returns the share of the captions that have a hit whose time is within theirs."""
    with Index(folder) as index:
        return np.mean(
            [
                any(
                    0 <= round(hit["time"] * RATE) - caption.first < 2 * RATE
                    for hit in index.search(f'"{caption.text}"', limit=0)
                )
                for caption in captions()
            ]
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        if not (video := folder / "panning.mp4").exists():
            write(video, frames())
        report("bit rate", video.stat().st_size * 8 / (SECONDS * REPEATS) / 1e6, "Mbit/s")
        for options in ([], ["--read"]):
            index = Path(scratch, f"index{len(options)}")
            with one_core():
                seconds = run("index", video, "--index", index, "--workers", 1, *options)
            report(" ".join(["index", *options]), SECONDS * REPEATS / seconds, "x real time")
        report(f"captions found, of {len(captions())}", 100 * found_share(index), "%")


if __name__ == "__main__":
    main()
