"""Training batches: real text, rendered text, and the text-free places that fool the network."""

import math
import random
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.geometry import Rectangle, scale_of, similarity, transform
from detector.decoding.pyramid import Pyramid
from detector.training.loop.places import Place
from detector.training.network.corpus import Photo
from detector.training.network.targets import LabelledBox, grid, targets
from detector.training.synthetic.render import KINDS, Style, degrade, log_uniform, render
from detector.training.synthetic.typeset import HANDWRITING, SCRIPTS, STACKABLE, typeset

SCRIPT_SHARES = dict.fromkeys(SCRIPTS, 1) | {
    "latin": 12,
    "chinese": 3,
    HANDWRITING: 4,
    "arabic": 2,
}
_TYPESET_BLOCKS = 15_000
_KIND_SHARES = (5, 4, 1, 4, 1.5, 1.5)
_TEXT_SHARES = {"td500": 2.0, "icdar2013": 1.0, "mlt": 0.7, "funsd": 0.5, "houses": 0.25}
_TEXT_SHARES |= {"sroie": 0.3, "total-text": 0.7, "wills": 0.3, "manuscripts": 0.3}


class Mix(NamedTuple):
    rendered_share: float
    pairs: int
    """A batch's last crops are second views of its first ones, to teach the appearance channels."""
    blurred_share: float


class TrainingCrop(NamedTuple):
    pixels: Pixels
    lines: list[LabelledBox]
    background_weight: float = 1.0
    source: Rectangle | None = None
    """Where the photo lies in the crop. Past it are smeared border pixels, which teach nothing."""

    def targets(self, size: int) -> Array:
        target = targets(self.lines, size, size, self.background_weight)
        if self.source:
            target[:, ~self.source.contains(grid(size, size))] = 0
        return target


class Batch(NamedTuple):
    pixels: Array
    targets: Array
    matrices: Array
    """From each paired crop to its second view."""


def _moved(lines: list[LabelledBox], matrix: Array, size: int) -> list[LabelledBox]:
    """The lines that `matrix` takes into or near a crop."""
    if not lines:
        return []
    scale = scale_of(matrix)
    boxes = np.array([line.box for line in lines])
    distances = np.linalg.norm(transform(boxes[:, :2], matrix) - size / 2, axis=1)
    near = distances < 0.75 * size + 0.6 * scale * np.hypot(boxes[:, 2], boxes[:, 3])
    return [
        LabelledBox(Rectangle.of_quad(transform(lines[i].box.quad(), matrix)), lines[i].ignore)
        for i in np.flatnonzero(near)
    ]


class CropSampler:
    def __init__(self, photos: list[Photo], seed: int) -> None:
        self.rng = random.Random(seed)
        self.photos = photos
        self.pyramids = [Pyramid(photo.pixels) for photo in photos]
        self.lines = [
            [LabelledBox(box, region.ignore) for region in photo.regions for box in region.pieces()]
            for photo in photos
        ]
        # Truth sets leave small text unmarked, so only the teacher's photos give sure negatives.
        self.searched = [i for i, photo in enumerate(photos) if photo.model_labelled]
        self._areas = np.cumsum([min(photos[i].pixels.size, 6e5) for i in self.searched]).tolist()
        self._with_text = {
            kind: [
                i
                for i, photo in enumerate(photos)
                if photo.model_labelled == kind and any(not line.ignore for line in self.lines[i])
            ]
            for kind in (True, False)
        }
        self._shares = {
            kind: np.cumsum([self._text_share(i) for i in chosen]).tolist()
            for kind, chosen in self._with_text.items()
        }
        self._typeset = [self._new_lines() for _ in range(_TYPESET_BLOCKS)]

    def _text_share(self, index: int) -> float:
        count = min(9, sum(not line.ignore for line in self.lines[index]))
        return math.sqrt(count) * _TEXT_SHARES.get(self.photos[index].collection, 1.0)

    def batch(self, count: int, size: int, mix: Mix, hard_negatives: list[Place]) -> Batch:
        rng, crops = self.rng, []
        for index in range(count - mix.pairs):
            draw = rng.uniform(0, 0.68 if index < mix.pairs else 1)
            if draw < mix.rendered_share:
                crop = self.rendered(size, mix.blurred_share)
            elif draw < 0.68:
                crop = self._real_text(size, model_labelled=rng.random() < 0.6)
            elif draw < 0.94 and hard_negatives:
                crop = self._around(rng.choice(hard_negatives), size, 0.1)
            else:
                crop = self._around(self.random_place(), size, 0.1)
            crops.append(crop._replace(pixels=recoloured(crop.pixels, rng)))
        middle = np.full(2, size / 2)
        matrices = [
            similarity(middle, middle + rng.uniform(-12, 12), log_uniform(rng, 0.7, 1.45))
            for _ in range(mix.pairs)
        ]
        for (pixels, lines, weight, _), matrix in zip(crops[: mix.pairs], matrices, strict=True):
            view = Pyramid(pixels).view(matrix, size, size)
            source = self._footprint(size, size, matrix)
            crops.append(
                TrainingCrop(degrade(view, rng), _moved(lines, matrix, size), weight, source)
            )
        return Batch(
            np.stack([crop.pixels for crop in crops]),
            np.stack([crop.targets(size) for crop in crops]),
            np.array(matrices, np.float32),
        )

    def random_place(self) -> Place:
        [index] = self.rng.choices(self.searched, cum_weights=self._areas)
        height, width = self.photos[index].pixels.shape[:2]
        # Mostly the base level's scale or a finer one; now and then that of the coarser levels.
        low, high = (0.3, 0.7) if self.rng.random() < 0.15 else (0.75, 2.0)
        scale = log_uniform(self.rng, low, high)
        return Place(index, self.rng.uniform(0, width), self.rng.uniform(0, height), scale)

    def _turn(self, chance: float) -> float:
        draw = self.rng.random()
        if draw < chance / 2:
            return self.rng.uniform(-math.pi, math.pi)
        return self.rng.choice([-1, 1, 2]) * math.pi / 2 if draw < chance else 0.0

    def _around(self, place: Place, size: int, turn_chance: float) -> TrainingCrop:
        rng, pyramid = self.rng, self.pyramids[place.photo]
        scale = place.scale * log_uniform(rng, 0.88, 1.14)
        angle = self._turn(turn_chance) + (rng.gauss(0, 0.1) if rng.random() < 0.5 else 0)
        extent = np.array([pyramid.width, pyramid.height])
        middle = place[1:3] + np.array([rng.uniform(-0.35, 0.35) for _ in "xy"]) * size / scale
        reach = np.minimum(size / 2 / scale, extent / 2)
        middle = np.clip(middle, reach, extent - reach)
        matrix = similarity(middle, np.zeros(2), scale, angle)
        lines = self.lines[place.photo]
        flip = all(line.ignore for line in lines) and rng.random() < 0.5
        matrix[0] *= log_uniform(rng, 0.85, 1.18) * (-1 if flip else 1)
        matrix[:, 2] += size / 2
        return TrainingCrop(
            pyramid.view(matrix, size, size),
            _moved(lines, matrix, size),
            1.0 if self.photos[place.photo].model_labelled else 0.4,
            self._footprint(pyramid.width, pyramid.height, matrix),
        )

    @staticmethod
    def _footprint(width: int, height: int, matrix: Array) -> Rectangle:
        source = Rectangle(width / 2, height / 2, width, height, 0)
        return Rectangle.of_quad(transform(source.quad(), matrix))

    def real_line(self, model_labelled: bool) -> tuple[int, Rectangle]:
        [index] = self.rng.choices(
            self._with_text[model_labelled], cum_weights=self._shares[model_labelled]
        )
        return index, self.rng.choice([line.box for line in self.lines[index] if not line.ignore])

    def _real_text(self, size: int, model_labelled: bool) -> TrainingCrop:
        rng, (index, box) = self.rng, self.real_line(model_labelled)
        height = log_uniform(rng, 6.5, 30 if model_labelled and rng.random() < 0.8 else 58)
        scale = height / max(box.height, 1)
        if scale > 2.1:
            scale = log_uniform(rng, 1, 2.1)
        x, y = box[:2] + box.axes()[0] * box.length * rng.uniform(-0.45, 0.45)
        return self._around(Place(index, x, y, scale), size, 0.16)

    def _new_lines(self) -> tuple[list[Array], bool]:
        [script] = self.rng.choices(list(SCRIPT_SHARES), list(SCRIPT_SHARES.values()))
        stack = script in STACKABLE and self.rng.random() < 0.2
        return typeset(script, self.rng, lines=3, stack=stack), stack

    def rendered(self, size: int, blurred_share: float, smaller: float = 26) -> TrainingCrop:
        rng = self.rng
        while (ground := self._around(self.random_place(), size, 0.1)).lines:
            pass
        [kind] = rng.choices(KINDS, _KIND_SHARES)
        blocks = [rng.choice(self._typeset)]
        stacked = blocks[0][1]
        blocks += [b for b in rng.choices(self._typeset, k=2) if b[1] == stacked and kind != "page"]
        angle = math.pi / 2 if stacked else self._turn(0.3 if kind in ("sign", "page") else 0.12)
        if kind in ("sign", "overlay") or (kind == "page" and rng.random() < 0.4):
            angle += rng.gauss(0, 0.12)
        height = log_uniform(rng, 7.5, smaller if rng.random() < 0.6 else 62)
        style = Style(kind, height, angle, rng.uniform(45, 220))
        count = 0 if rng.random() < 0.03 else len(blocks)
        pixels, regions = render(ground.pixels, style, lambda: blocks.pop()[0], rng, count)
        if height > 14 and rng.random() < blurred_share:
            pixels = cv2.GaussianBlur(pixels, (0, 0), height / rng.uniform(14, 26))
        return TrainingCrop(
            degrade(pixels, rng),
            [LabelledBox(Rectangle.of_quad(r.polygon), False) for r in regions],
        )


def recoloured(pixels: Pixels, rng: random.Random) -> Pixels:
    """Returns the crop in other colours and contrast, now and then inverted or degraded."""
    if rng.random() < 0.25:
        return pixels
    saturation = 0 if rng.random() < 0.1 else rng.uniform(0.6, 1.3)
    order = rng.sample(range(3), 3) if rng.random() < 0.3 else [0, 1, 2]
    gain = rng.uniform(0.65, 1.25) * (-1 if rng.random() < 0.08 else 1)
    mix = gain * (saturation * np.eye(3)[order] + (1 - saturation) / 3)
    bias = np.full(3, 128 * (1 - gain) + rng.uniform(-25, 25))
    pixels = cv2.transform(pixels, np.column_stack([mix, bias]))
    return degrade(pixels, rng) if rng.random() < 0.25 else pixels
