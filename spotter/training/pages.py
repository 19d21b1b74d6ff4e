"""Transcribed pages to train on: public repositories of handwriting, and pages set in fonts."""

import io
import itertools
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detector.common.arrays import Array
from detector.training.synthetic import typeset

IAM, RENDERED, PRINTED = "DS4002Project2", "rendered", "printed"
_LEAST_SIDE = 1500
_NOT_HANDWRITING = re.compile(r"^(imp_|oldbatch_)?wikitexte_\d+$")


class TranscribedSet(NamedTuple):
    share: float
    """Of the lines that training sees."""
    commit: str = ""
    paths: str = ""
    """A pattern for its ALTO or PAGE files. It leaves out the sets that we measure on."""


COLLECTIONS = {
    "CREMMA-AN-TestamentsDePoilus": TranscribedSet(0.12, "8ffa4a8cd4", "data/batch-1/"),
    "CREMMA-MSS-19": TranscribedSet(0.07, "d8f466de72", "data/(?!poemes-louise-trudelle)"),
    "CREMMA-MSS-20": TranscribedSet(0.01, "f737d0cb53", "data/"),
    "CREMMA-MSS-18": TranscribedSet(0.09, "e4a8914180", "data/"),
    "CREMMA-MSS-17": TranscribedSet(0.05, "172906fdb7", "data/"),
    "Copiste-d-un-jour": TranscribedSet(0.12, "a3636d2e15", "alto/"),
    "modern-roman-languages": TranscribedSet(0.07, "4d14c1c6ac", "data/(?!.*chocomufin)"),
    "timeuscorpus": TranscribedSet(0.08, "df8ee63837", "data/.*/alto/"),
    "lectaurep-repertoires": TranscribedSet(0.07, "3d1c86cf53", "data/"),
    IAM: TranscribedSet(0.22, "a1de352fb9"),
    RENDERED: TranscribedSet(0.07),
    PRINTED: TranscribedSet(0.06),
}


class Transcribed(NamedTuple):
    grey: Array
    lines: list[tuple[Array, str]]
    """Each baseline, as points x 2 in the pixels of `grey`, and its text."""


class Repository:
    """The files of one commit, read without a work tree."""

    def __init__(self, folder: Path, commit: str) -> None:
        self._git = ["git", "-C", str(folder)]
        listing = subprocess.check_output([*self._git, "ls-tree", "-rz", commit], text=True)
        rows = (row.split("\t") for row in listing.split("\0")[:-1])
        self.blobs = {path: head.split()[2] for head, path in rows}

    def read(self, *paths: str) -> list[bytes]:
        """Returns each file's content, which is empty if the clone lacks it."""
        names = "".join(f"{self.blobs.get(path, 'none')}\n" for path in paths).encode()
        stream = io.BytesIO(
            subprocess.check_output([*self._git, "cat-file", "--batch"], input=names)
        )
        heads = (stream.readline().split() for _ in paths)
        return [stream.read(int(head[2]) + 1)[:-1] if len(head) == 3 else b"" for head in heads]


def _baselines(root: ElementTree.Element) -> Iterator[tuple[Array, str]]:
    for line in root.iterfind(".//{*}TextLine"):
        if (baseline := line.find("{*}Baseline")) is not None:
            points, text = baseline.get("points", ""), line.findtext("{*}TextEquiv/{*}Unicode", "")
        else:
            points = line.get("BASELINE", "")
            text = " ".join(string.get("CONTENT", "") for string in line.iterfind("{*}String"))
        if len(numbers := points.replace(",", " ").split()) >= 4:
            yield np.array(numbers, float).reshape(-1, 2), _NOT_HANDWRITING.sub("", text)


def scanned(repository: Repository, pattern: str) -> Iterator[Transcribed]:
    """Yields the pages whose ALTO or PAGE file matches `pattern` and whose image is at hand."""
    paths = list(map(PurePosixPath, repository.blobs))
    pictures = {path.stem: str(path) for path in paths if path.suffix in (".png", ".jpg", ".jpeg")}
    for path in paths:
        if path.suffix != ".xml" or not re.match(pattern, str(path)):
            continue
        layout, data = repository.read(str(path), pictures.get(path.stem, ""))
        if not data or (page := ElementTree.fromstring(layout).find(".//{*}Page")) is None:
            continue
        size = np.array([page.get(a) or page.get(f"image{a.title()}") for a in ("WIDTH", "HEIGHT")])
        reduced = size.astype(float).max() >= 2 * _LEAST_SIDE
        mode = cv2.IMREAD_REDUCED_GRAYSCALE_2 if reduced else cv2.IMREAD_GRAYSCALE
        if (grey := cv2.imdecode(np.frombuffer(data, np.uint8), mode)) is not None:
            zoom = grey.shape[::-1] / size.astype(float)
            if abs(zoom[0] / zoom[1] - 1) < 0.02:
                yield Transcribed(grey, [(at * zoom, text) for at, text in _baselines(page)])


def iam_forms(repository: Repository) -> Iterator[Transcribed]:
    """Yields IAM's forms, put together again from their words."""
    listing = repository.read("dataset/words_new.txt")[0].decode().splitlines()
    words = [row.split(maxsplit=8) for row in listing if not row.startswith("#")]
    for form, own in itertools.groupby(words, lambda word: word[0].rsplit("-", 2)[0]):
        rows = list(own)
        folder = f"dataset/IAM Dataset/iam_words/words/{form[:3]}/{form}"
        files = repository.read(*(f"{folder}/{row[0]}.png" for row in rows))
        grey, lines = np.full((3600, 2600), 245, np.uint8), []
        for _, line in itertools.groupby(zip(rows, files, strict=True), lambda w: w[0][0][:-3]):
            boxes, texts = [], []
            for row, data in line:
                x, y = int(row[3]), int(row[4])
                if data and x >= 0:
                    word = np.asarray(Image.open(io.BytesIO(data)).convert("L"))
                    area = grey[y : y + len(word), x : x + word.shape[1]]
                    np.minimum(area, word[: len(area), : area.shape[1]], out=area)
                    boxes.append((x, y + 0.7 * len(word), x + word.shape[1]))
                    texts.append(row[8])
            if len(boxes) > 1:
                lefts, feet, rights = np.array(boxes).T
                fit = np.polyfit((lefts + rights) / 2, feet, 1, w=rights - lefts)
                ends = np.array([lefts.min(), rights.max()])
                lines.append((np.column_stack([ends, np.polyval(fit, ends)]), " ".join(texts)))
        if lines:
            top, bottom = max(0, int(lines[0][0][0, 1]) - 200), int(lines[-1][0][0, 1]) + 200
            half = cv2.resize(grey[top:bottom], None, fx=0.5, fy=0.5)
            yield Transcribed(half, [((at - (0, top)) / 2, text) for at, text in lines])


def script_faces(packages: Path) -> list[typeset.Face]:
    return [(str(path), 0) for path in sorted(packages.rglob("*-latin-400-normal.woff"))]


def print_faces() -> list[typeset.Face]:
    """Returns one of each of fifty of the machine's families."""
    rng, families = random.Random(0), typeset.families("latin", held_out=False)
    return [rng.choice(family) for family in rng.sample(families, min(50, len(families)))]


def rendered(
    faces: list[typeset.Face], english: list[str], other: list[str]
) -> Iterator[Transcribed]:
    """Yields a page of these words in each face."""
    rng = random.Random(0)
    for file, index in faces:
        font = ImageFont.truetype(file, 40, index, "", ImageFont.Layout.BASIC)
        pitch, lines = rng.randint(40, 60), []
        draw = ImageDraw.Draw(image := Image.new("L", (1100, 32 * pitch), 240))
        for y in range(2 * pitch, 31 * pitch, pitch):
            words = rng.choices(english if rng.random() < 0.8 else other, k=5)
            text = " ".join(
                rng.choices((word, word.title(), word.upper()), (75, 21, 4))[0] for word in words
            )
            if (width := font.getlength(text)) < 1040:
                draw.text((30, y), text, 40, font, anchor="ls")
                lines.append((np.array([(30, y), (30 + width, y)]), text))
        yield Transcribed(np.asarray(image), lines)
