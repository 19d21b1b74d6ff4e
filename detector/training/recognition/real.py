"""Real lines with their text, cut from public sets that lie side by side in one folder."""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import upright_quad
from detector.decoding.picture import Picture
from detector.recognition.strips import Band

BOX, MARGIN = 32, 8
"""Pixels: the height of a line's labelled box in its cutting, and the margin round that."""
_MEASURED = range(601, 801)
_Labels = Iterator[tuple[Path, list[tuple[Array | None, str]]]]
"""Each image with its outlines and their texts. No outline means the whole image."""


class Cutting(NamedTuple):
    grey: Array
    text: str
    held_out: bool
    """One image in twenty is kept out of training, for choosing thresholds."""


def _rows(path: Path, fields: int = -1) -> list[list[str]]:
    text = path.read_text("utf-8-sig", "replace")
    return [line.split(",", fields) for line in text.splitlines() if line.strip()]


def _points(numbers: list[str]) -> Array:
    return np.array(numbers, np.float32).reshape(-1, 2)


def _receipts(root: Path) -> _Labels:
    for image in sorted(root.glob("ICDAR-2019-SROIE/data/img/[0-3]*.jpg")):
        rows = _rows(image.parents[1] / "box" / f"{image.stem}.csv", 8)
        yield image, [(_points(row[:8]), row[8]) for row in rows if "***" not in row[8]]


def _signs(root: Path) -> _Labels:
    for image in sorted(root.glob("Text-localization-using-CTPN/icdar_train_im/*.[jp]*")):
        if int(image.stem.removeprefix("img_")) not in _MEASURED:
            (truth,) = image.parents[1].glob(f"icdar_train_txt/*{image.stem}.txt")
            yield image, [(_points(row[:8]), row[9]) for row in _rows(truth, 9)]


def _curved(root: Path) -> _Labels:
    for image in sorted(root.glob("test_db/datasets/total_text/train_images/*.jpg")):
        rows = _rows(image.parents[1] / "train_gts" / f"{image.name}.txt")
        paired = [row for row in rows if len(row) % 4 == 1 and len(row) > 8 and row[-2].isdigit()]
        yield image, [(_points(row[:-1]), row[-1]) for row in paired]


def _street(root: Path) -> _Labels:
    folder = root / "ICDAR2015/WordRecognition/TrainingSet"
    corners = {row[0]: _points(row[1:]) for row in _rows(folder / "coords.txt")}
    for name, text in _rows(folder / "gt.txt", 1):
        yield folder / name, [(corners[name], text.strip()[1:-1])]


def _forms(root: Path) -> _Labels:
    for image in sorted(root.glob("layoutlm/data/training_data/images/*.png")):
        form = json.loads((image.parents[1] / "annotations" / f"{image.stem}.json").read_bytes())
        words = [word for field in form["form"] for word in field["words"]]
        yield image, [(upright_quad(*word["box"]), word["text"]) for word in words]


def _pairs(pattern: str) -> Callable[[Path], _Labels]:
    return lambda root: (
        (image, [(None, image.with_suffix(".gt.txt").read_text("utf-8"))])
        for image in sorted(root.glob(pattern))
    )


SETS = {
    "receipts": _receipts,
    "signs": _signs,
    "curved": _curved,
    "street": _street,
    "forms": _forms,
    "persian": _pairs("TrainingData/PersianGulistan/*.png"),
    "greek": _pairs("GT-commentaries-OCR/data/*/GT-pairs/*.png"),
}
CASELESS = ("receipts", "curved", "street")
"""Sets whose labels do not keep the case of the letters."""


def _cut(labels: _Labels) -> Iterator[Cutting]:
    for path, regions in labels:
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)
        if grey is None:
            continue
        held_out = zlib.crc32(path.name.encode()) % 20 == 0
        picture = Picture.of_pixels(grey)
        for outline, text in regions:
            if outline is None:
                outline = upright_quad(1, 1, grey.shape[1] + 1, len(grey) + 1)
                picture = Picture.of_pixels(np.pad(grey, 1, constant_values=int(np.median(grey))))
            band = Band.of_outline(outline)
            level = band.length > 0.25 * band.height * max(1, len(text) * 0.6)
            if level and band.height >= 7 and re.search("[^#\\s]", text):
                padded = band.padded(MARGIN / BOX, MARGIN / BOX)
                strip = padded.strip(picture, BOX + 2 * MARGIN)
                yield Cutting(strip[..., 0].copy(), text.strip(), held_out)


def cuttings(root: Path, name: str, work: Path) -> list[Cutting]:
    """Returns one set's lines, which are cut once and kept in `work`."""
    kept = work / f"{name}.npz"
    if not kept.exists():
        if not (found := list(_cut(SETS[name](root)))):
            raise FileNotFoundError(f"{root} lacks the set of {name}.")
        greys, texts, held_out = zip(*found, strict=True)
        ends = np.cumsum([grey.shape[1] for grey in greys])
        ribbon = np.hstack(greys)
        np.savez(kept.with_suffix(".new"), ribbon=ribbon, ends=ends, texts=texts, held=held_out)
        kept.with_suffix(".new.npz").replace(kept)
    with np.load(kept) as saved:
        strips = map(np.ascontiguousarray, np.hsplit(saved["ribbon"], saved["ends"][:-1]))
        return list(map(Cutting, strips, saved["texts"].tolist(), saved["held"].tolist()))
