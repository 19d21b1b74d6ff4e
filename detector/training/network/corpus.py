"""The public photo collections that the shipped network learns from, and their labels."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from rich.progress import track

from detector.common.arrays import Array, Pixels
from detector.common.errors import TextualityError
from detector.common.geometry import Rectangle, upright_quad
from detector.decoding.pyramid import Pyramid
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

    @property
    def is_text_free(self) -> bool:
        """Truth sets leave small text unmarked, so only a model's labels can say so."""
        return self.model_labelled and not self.regions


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


def _outline(numbers: list[str], text: str) -> Region:
    points = np.array(numbers, np.float32).reshape(-1, 2)
    if len(points) % 2 or len(points) < 4:
        return Region(cv2.boxPoints(cv2.minAreaRect(points)), ignore=True)
    return Region(points, text == "###", text)


def _total_text(image: Path) -> Iterator[Region]:
    for line in (image.parents[1] / "train_gts" / f"{image.name}.txt").read_text().splitlines():
        if found := re.match(r"((?:-?\d+,-?\d+,)+)(.*)", line):
            yield _outline(found[1].split(",")[:-1], found[2])


def _sroie(image: Path) -> Iterator[Region]:
    for line in (image.parents[1] / "box" / f"{image.stem}.csv").read_text("latin-1").splitlines():
        if len(fields := line.split(",", 8)) == 9:
            yield _outline(fields[:8], fields[8])


def _alto(image: Path) -> Iterator[Region]:
    """Yields a band along each baseline, as high as the line's polygon is on average."""

    def points(text: str | None) -> Array:
        return np.array(re.findall(r"-?[\d.]+", text or ""), np.float32).reshape(-1, 2)

    for line in ElementTree.parse(image.with_suffix(".xml")).iterfind(".//{*}TextLine"):
        for shape in line.iterfind("{*}Shape/{*}Polygon"):
            baseline, polygon = points(line.get("BASELINE")), points(shape.get("POINTS"))
            if len(baseline) > 1 and (length := cv2.arcLength(baseline, False)):
                dx, dy = baseline[-1] - baseline[0]
                up = np.array([dy, -dx]) * cv2.contourArea(polygon) / length**2
                yield Region(np.vstack([baseline + 0.76 * up, baseline[::-1] - 0.24 * up]))


class Collection(NamedTuple):
    pattern: str
    """Its images, below the data folder."""
    truth: Callable[[Path], Iterator[Region]] | None = None
    """Reads an image's regions. Without it, RapidOCR labels the collection."""
    measuring: range = range(0)
    """The numbers in the names of those of its images that belong to a measuring set."""

    def paths(self, data: Path) -> list[Path]:
        """Returns the images that may be trained on, in order."""
        found = sorted(data.glob(self.pattern))
        return [p for p in found if int(re.sub(r"\D", "", p.stem) or 0) not in self.measuring]


COLLECTIONS = {
    "imagen": Collection("imagen/imagen/*.jpg"),
    "voc": Collection("ImageClassification/JPEGImages/*.jpg"),
    "ecssd": Collection("U2Net-ECSSD-Evaluation/data/ECSSD/images/*.jpg"),
    "bsds": Collection("BSDS500/BSDS500/data/images/*/*.jpg"),
    "urban": Collection("SelfExSR/data/Urban100/image_SRF_4/*HR.png"),
    "houses": Collection("Houses-dataset/Houses Dataset/*.jpg"),
    "flickr": Collection("Image-Text-Matching/data/images/*.jpg"),
    "td500": Collection("comp_vision_project/MSRA-TD500/train/*.JPG", _td500),
    "mlt": Collection("Text-localization-using-CTPN/icdar_train_im/*.jpg", _mlt, range(601, 801)),
    "icdar2013": Collection("Text-localization-using-CTPN/icdar_test_im/*.jpg", _icdar2013),
    "funsd": Collection("layoutlm/data/training_data/images/*.png", _funsd),
    "total-text": Collection("test_db/datasets/total_text/train_images/*.jpg", _total_text),
    "sroie": Collection("ICDAR-2019-SROIE/data/img/*.jpg", _sroie, range(400, 1000)),
    "wills": Collection("CREMMA-AN-TestamentsDePoilus/data/batch-1/*.jpg", _alto),
    "manuscripts": Collection("CREMMA-MSS-1[78]/data/*/*.jpg", _alto),
}


def read_pixels(path: Path) -> Pixels:
    """Returns the stored pixels as RGB. These collections' boxes ignore EXIF orientation."""
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION))


def images_of(name: str, data: Path) -> list[Path]:
    """Returns the training images of the collection `name`, which must be there."""
    if not (paths := COLLECTIONS[name].paths(data)):
        pattern = data / COLLECTIONS[name].pattern
        raise TextualityError(f"No {name} images at {pattern}: see docs/model-card.md.")
    return paths


def label(data: Path, labels: Path) -> None:
    """Appends the missing labels to a truth file, one image at a time."""
    labels.touch()
    done, teacher = read_truth(labels), Teacher()
    for name, (_, truth, _) in COLLECTIONS.items():
        for path in track(images_of(name, data), f"Labelling {name}"):
            if (key := path.relative_to(data).as_posix()) not in done:
                regions = list(truth(path)) if truth else teacher.label(read_pixels(path))
                with labels.open("a") as file:
                    file.write(format_row(key, regions))


def _fingerprint(pixels: Pixels) -> Array:
    grey = cv2.resize(pixels, (128, 128)).mean(axis=2, dtype=np.float32)
    edges = cv2.Laplacian(cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA), -1).ravel()
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-6))


def without_copies(photos: Iterable[Photo], exclude: Path) -> list[Photo]:
    """Returns the photos, less the near-duplicates of the JPEG files below `exclude`."""
    known = np.reshape([_fingerprint(read_pixels(p)) for p in exclude.rglob("*.jpg")], (-1, 256))
    return [p for p in photos if (known @ _fingerprint(p.pixels)).max(initial=0) < 0.7]


def read_photo(path: Path, collection: str, regions: Iterable[Region]) -> Photo:
    """Returns the photo and its regions, both shrunk to `LONGEST_SIDE`."""
    pixels = read_pixels(path)
    height, width = pixels.shape[:2]
    if (scale := min(1, LONGEST_SIDE / max(width, height))) < 1:
        pixels = Pyramid(pixels).resized(round(width * scale), round(height * scale))
    regions = [replace(region, polygon=region.polygon * scale) for region in regions]
    return Photo(path, collection, pixels, regions, COLLECTIONS[collection].truth is None)


def load(data: Path, labels: Path, exclude: Path) -> list[Photo]:
    """Returns every labelled photo, less the near-duplicates of the JPEG files below `exclude`."""
    truth = read_truth(labels)
    photos = (
        read_photo(path, name, truth[key])
        for name, collection in COLLECTIONS.items()
        for path in collection.paths(data)
        if (key := path.relative_to(data).as_posix()) in truth
    )
    return without_copies(photos, exclude)
