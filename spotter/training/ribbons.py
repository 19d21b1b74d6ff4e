"""Lines cut from transcribed pages as the spotter sees them: ink, straightened along its ridge."""

import json
import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array
from spotter import ridges
from spotter.features import CORE
from spotter.training import pages
from spotter.training.pages import COLLECTIONS, IAM, PRINTED, RENDERED, Transcribed

ROWS, ZOOM, MARGIN, INK = 80, 1.25, 5, 200
"""A ribbon's height, its size against the common one, its pixels past each end, and a stroke."""
_HELD_OUT_EVERY = 30
_log = logging.getLogger(__name__)


class Ribbon(NamedTuple):
    jpeg: bytes
    text: str
    """Empty for a scan's border or the like."""
    stretch: float
    page: int

    @property
    def held_out(self) -> bool:
        return self.page % _HELD_OUT_EVERY == 7

    def pixels(self) -> Array:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))


def _resized(image: Array, scale: float) -> Array:
    while scale < 0.6:
        image, scale = cv2.resize(image, None, fx=0.5, fy=0.5), 2 * scale
    return cv2.resize(image, None, fx=scale, fy=scale)


def _scale(page: Transcribed) -> float | None:
    """Measures the writing's size within the transcribed part, as indexing does on a page."""
    points = np.vstack([baseline for baseline, _ in page.lines])
    (left, top), (right, bottom) = (points.min(0) - 40).clip(0), points.max(0) + 20
    grey = page.grey[int(top) : int(bottom), int(left) : int(right)]
    scale = min(1.0, (7e5 / max(1, grey.size)) ** 0.5)
    for _ in range(2):
        if not grey.size or not (
            height := ridges.core_height(ridges.ink_of(_resized(grey, scale), 15))
        ):
            return None
        scale = min(scale * CORE / height, (6e6 / page.grey.size) ** 0.5)
    return scale


def _ridge(density: Array, baseline: Array) -> tuple[Array, Array]:
    """Returns the x and y of the density's crest just above a baseline."""
    columns = np.arange(baseline[0, 0] // 4, baseline[-1, 0] // 4 + 1).astype(int)
    rows = np.interp(columns * 4 + 2, *baseline.T).astype(int) + np.arange(-18, 10)[:, None]
    band = density[rows.clip(0, len(density) - 1), columns.clip(0, density.shape[1] - 1)]
    first = int(band[4:-4].sum(axis=1).argmax())
    ys = rows[first] + band[first : first + 9].argmax(axis=0) + 0.5
    return columns * 4 + 2, cv2.GaussianBlur(ys[None], (0, 1), 3, borderType=cv2.BORDER_REPLICATE)[
        0
    ]


def _straightened(ink: Array, ridge: tuple[Array, Array], first: float, last: float) -> Array:
    xs = np.arange(first * ZOOM - MARGIN, last * ZOOM + MARGIN, dtype=np.float32)
    ys = np.interp(xs / ZOOM, *ridge) * ZOOM + np.arange(ROWS)[:, None] - ROWS / 2
    return cv2.remap(ink, np.tile(xs, (ROWS, 1)), ys.astype(np.float32), cv2.INTER_LINEAR)


def cut(page: Transcribed, number: int) -> Iterator[Ribbon]:
    """Yields a page's level lines, and the ridges along its edges that are no lines."""
    if not page.lines or not (scale := _scale(page)):
        return
    fine = ridges.ink_of(_resized(page.grey, scale * ZOOM), 19)
    ink = cv2.resize(fine, None, fx=1 / ZOOM, fy=1 / ZOOM)
    density, found, taken = ridges.density(ink, 4), [], np.zeros(ink.shape, np.uint8)
    for points, text in page.lines:
        baseline = points * scale
        cv2.polylines(taken, [baseline.astype(np.int32)], False, (1,), round(8 * CORE))
        across, down = baseline[-1] - baseline[0]
        if text.strip() and across > max(CORE, 3 * abs(down)):
            found.append(
                (_straightened(fine, _ridge(density, baseline), *baseline[[0, -1], 0]), text)
            )
    steps = [np.diff(np.flatnonzero(np.diff((r[ROWS // 2] > 0.5) * 1) > 0)) for r, _ in found]
    stretch = ridges.stretch_of(np.concatenate([[], *steps]) / ZOOM)
    taken[len(ink) // 14 : -len(ink) // 14, ink.shape[1] // 14 : -ink.shape[1] // 14] = 1
    for xs, ys in ridges.ridges(ink)[::2]:
        if not taken[ys.astype(int), xs.astype(int)].any() and len(xs) > 12:
            found.append((_straightened(fine, (xs, ys), xs[0], xs[:80][-1]), ""))
    for ribbon, text in found:
        pixels = cv2.convertScaleAbs(ribbon, alpha=INK)
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
        yield Ribbon(jpeg.tobytes(), text, stretch, number)


def _read(path: Path) -> list[Ribbon]:
    with zipfile.ZipFile(path) as archive:
        labels = json.loads(archive.read("labels.json"))
        return [Ribbon(archive.read(f"{i}.jpg"), *label) for i, label in enumerate(labels)]


def _write(path: Path, source: Iterator[Transcribed]) -> None:
    labels: list[tuple[str, float, int]] = []
    with zipfile.ZipFile(path.with_suffix(".new"), "w") as archive:
        for number, page in enumerate(source):
            for ribbon in cut(page, number):
                archive.writestr(f"{len(labels)}.jpg", ribbon.jpeg)
                labels.append(ribbon[1:])
        archive.writestr("labels.json", json.dumps(labels))
    path.with_suffix(".new").replace(path)
    _log.info("%s: %d ribbons", path.stem, len(labels))


def _distinct_words(*collections: list[Ribbon]) -> list[str]:
    texts = (ribbon.text.lower() for ribbons in collections for ribbon in ribbons)
    return sorted({word for text in texts for word in text.split() if re.fullmatch("[a-z]+", word)})


def load(repositories: Path, packages: Path, work: Path) -> dict[str, list[Ribbon]]:
    """Returns each collection's ribbons, which are cut once and then kept in `work`."""
    found: dict[str, list[Ribbon]] = {}
    for name, (_, commit, pattern) in COLLECTIONS.items():
        if not (path := work / f"{name}.zip").exists():
            if name in (RENDERED, PRINTED):
                words = _distinct_words(found[IAM]), _distinct_words(*found.values())
                faces = pages.script_faces(packages) if name == RENDERED else pages.print_faces()
                _write(path, pages.rendered(faces, *words))
            else:
                clone = pages.Repository(repositories / name, commit)
                _write(
                    path, pages.iam_forms(clone) if name == IAM else pages.scanned(clone, pattern)
                )
        found[name] = _read(path)
    return found
