"""The public photo collections that the shipped network learns from, and their labels."""

import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from detector.common.arrays import Array, Pixels
from detector.common.errors import TextualityError
from detector.common.geometry import Rectangle, upright_quad
from detector.training.teacher import Teacher
from detector.training.truth import Region, format_row, read_truth

LONGEST_SIDE = 1024


@dataclass(frozen=True)
class Photo:
    path: Path
    collection: str
    pixels: Pixels
    regions: list[Region]
    model_labelled: bool

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.path.name.encode()) % 6 == 0


def _td500(image: Path) -> Iterator[Region]:
    for line in image.with_suffix(".gt").read_text().splitlines():
        _, hard, x, y, w, h, angle = map(float, line.split())
        yield Region(Rectangle(x + w / 2, y + h / 2, w, h, angle).quad(), bool(hard))


def _mlt(image: Path) -> Iterator[Region]:
    truth = image.parents[1] / "icdar_train_txt" / f"gt_{image.stem}.txt"
    for line in truth.read_text("utf-8-sig").splitlines():
        *corners, _, text = line.split(",", 9)
        yield Region(np.array(corners, np.float32).reshape(4, 2), text == "###", text)


def _icdar2013(image: Path) -> Iterator[Region]:
    folder = image.parents[2] / "ICDAR2PASCAL_VOC/ICDAR2013/Challenge2_Training_Task1_GT"
    for line in (folder / f"gt_{image.stem}.txt").read_text("latin-1").splitlines():
        *sides, text = line.split(" ", 4)
        yield Region(upright_quad(*map(float, sides)), False, text[1:-1])


def _funsd(image: Path) -> Iterator[Region]:
    form = json.loads((image.parents[1] / "annotations" / f"{image.stem}.json").read_bytes())
    for word in (word for field in form["form"] for word in field["words"]):
        yield Region(
            upright_quad(*word["box"]), not any(map(str.isalnum, word["text"])), word["text"]
        )


# Name: its images below the data folder, and the reader of its truth. RapidOCR labels the rest.
COLLECTIONS: dict[str, tuple[str, Callable[[Path], Iterator[Region]] | None]] = {
    "imagen": ("imagen/imagen/*.jpg", None),
    "voc": ("ImageClassification/JPEGImages/*.jpg", None),
    "ecssd": ("U2Net-ECSSD-Evaluation/data/ECSSD/images/*.jpg", None),
    "bsds": ("BSDS500/BSDS500/data/images/*/*.jpg", None),
    "urban": ("SelfExSR/data/Urban100/image_SRF_4/*HR.png", None),
    "houses": ("Houses-dataset/Houses Dataset/*.jpg", None),
    "flickr": ("Image-Text-Matching/data/images/*.jpg", None),
    "td500": ("comp_vision_project/MSRA-TD500/train/*.JPG", _td500),
    "mlt": ("Text-localization-using-CTPN/icdar_train_im/*.jpg", _mlt),
    "icdar2013": ("Text-localization-using-CTPN/icdar_test_im/*.jpg", _icdar2013),
    "funsd": ("layoutlm/data/training_data/images/*.png", _funsd),
}


def _read(path: Path) -> Pixels:
    # These collections' boxes fit the stored pixels.
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION))


def label(data: Path, labels: Path) -> None:
    """Append the missing labels to a truth file, one image at a time."""
    labels.touch()
    done, teacher = read_truth(labels), Teacher()
    for name, (pattern, read_regions) in COLLECTIONS.items():
        paths = sorted(data.glob(pattern))
        if not paths:
            raise TextualityError(f"No {name} images at {data / pattern}: see docs/model-card.md.")
        for path in track(paths, f"Labelling {name}"):
            if (key := path.relative_to(data).as_posix()) not in done:
                regions = list(read_regions(path)) if read_regions else teacher.label(_read(path))
                with labels.open("a") as file:
                    file.write(format_row(key, regions))


def _fingerprint(pixels: Pixels) -> Array:
    grey = cv2.resize(pixels, (128, 128)).mean(axis=2, dtype=np.float32)
    edges = cv2.Laplacian(cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA), -1).ravel()
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-6))


def load(data: Path, labels: Path, exclude: Path) -> list[Photo]:
    """Every labelled photo, less the near-duplicates of the JPEG files below `exclude`."""
    excluded = np.array([_fingerprint(_read(path)) for path in exclude.rglob("*.jpg")])
    truth, photos = read_truth(labels), []
    for name, (pattern, read_regions) in COLLECTIONS.items():
        for path in sorted(data.glob(pattern)):
            if (regions := truth.get(path.relative_to(data).as_posix())) is None:
                continue
            pixels = _read(path)
            if (scale := LONGEST_SIDE / max(pixels.shape)) < 1:
                pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                regions = [
                    Region(r.polygon * scale, r.ignore, r.text, r.confidence) for r in regions
                ]
            if (excluded.reshape(-1, 256) @ _fingerprint(pixels)).max(initial=0) < 0.7:
                photos.append(Photo(path, name, pixels, regions, read_regions is None))
    return photos
