"""Crops round labelled lines and of text-free places, with their targets."""

import math
import random
from typing import NamedTuple

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.geometry import Rectangle, similarity, transform
from detector.decoding.pyramid import Pyramid
from detector.training.lines.ribbons import Ribbons, targets
from detector.training.loop.places import Place
from detector.training.network.corpus import Photo
from detector.training.network.crops import recoloured
from detector.training.synthetic.render import log_uniform


class Labelling(NamedTuple):
    """How a collection is labelled, and its share of the crops that show text."""

    share: float
    tightness: float
    """The height of the ink, against that of its boxes."""
    words: bool


LABELLINGS = {
    "td500": Labelling(0.15, 0.95, False),
    "icdar2013": Labelling(0.09, 1.0, True),
    "mlt": Labelling(0.11, 0.97, True),
    "total-text": Labelling(0.17, 0.95, True),
    "sroie": Labelling(0.07, 0.9, False),
    "funsd": Labelling(0.03, 0.88, True),
    "wills": Labelling(0.03, 0.95, False),
    "manuscripts": Labelling(0.02, 0.95, False),
    "voc": Labelling(0.07, 1.0, False),
    "street": Labelling(0.14, 1.0, True),
    "rendered": Labelling(0.12, 1.0, False),
}
_TEXT_FREE = Labelling(0, 1, False)


class LineCrop(NamedTuple):
    pixels: Pixels
    core: Array
    weight: Array
    geometry: Array


class LineSampler:
    """Only text within `heights`, in a crop's pixels, counts as text."""

    def __init__(self, photos: list[Photo], heights: tuple[float, float]) -> None:
        self.rng = random.Random(0)
        self._heights = heights
        self.pyramids = [Pyramid(photo.pixels) for photo in photos]
        labellings = [LABELLINGS.get(photo.collection, _TEXT_FREE) for photo in photos]
        self._ribbons = [
            Ribbons.of(photo.regions, labelling.tightness, words=labelling.words)
            for photo, labelling in zip(photos, labellings, strict=True)
        ]
        self._text_free = [index for index, photo in enumerate(photos) if photo.is_text_free]
        shares = np.sqrt([min(25, (~ribbons.ignored).sum()) for ribbons in self._ribbons])
        for name, labelling in LABELLINGS.items():
            own = np.array([photo.collection == name for photo in photos])
            shares[own] *= labelling.share / max(1, shares[own].sum())
        self._shares = shares.cumsum().tolist()

    def text_free_place(self) -> Place:
        index = self.rng.choice(self._text_free)
        pyramid = self.pyramids[index]
        x, y = self.rng.uniform(0, pyramid.width), self.rng.uniform(0, pyramid.height)
        return Place(index, x, y, log_uniform(self.rng, 0.45, 1.7))

    def text_place(self, height: float, level_chance: float) -> Place:
        """Returns a place on a line, at a scale that shows it about `height` pixels high."""
        rng = self.rng
        [index] = rng.choices(range(len(self._shares)), cum_weights=self._shares)
        ribbons = self._ribbons[index]
        box = Rectangle.of_quad(ribbons.quads[rng.choice(np.flatnonzero(~ribbons.ignored))])
        x, y = box[:2] + box.axes()[0] * box.length * rng.uniform(-0.5, 0.5)
        angle = box.angle * (rng.random() < level_chance)
        if rng.random() < 0.15:
            angle += rng.choice([math.pi, rng.uniform(-math.pi, math.pi)])
        return Place(index, x, y, min(2.2, height / max(box.height, 1)), angle)

    def example(self, place: Place, size: tuple[int, int], blur_chance: float) -> LineCrop:
        """Returns a distorted crop round the place, `size` pixels wide and high."""
        rng, pyramid, (width, height) = self.rng, self.pyramids[place.photo], size
        angle = place.angle + rng.gauss(0, 0.14) * (rng.random() < 0.5)
        matrix = similarity(np.array(place[1:3]), np.zeros(2), place.scale, -angle)
        if rng.random() < 0.5:
            slant = rng.gauss(0, rng.choice([0.1, 0.3]))
            matrix = np.array([[log_uniform(rng, 0.55, 1.25), slant], [0, 1]]) @ matrix
        matrix[:, 2] += width * rng.uniform(0.25, 0.75), height * rng.uniform(0.25, 0.75)
        pixels = pyramid.view(matrix, width, height)
        if rng.random() < blur_chance:
            pixels = cv2.blur(pixels, (rng.choice([3, 3, 5]), rng.choice([1, 3, 3])))
            pixels = cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.4, 1), beta=rng.uniform(0, 50))
        ribbons = self._ribbons[place.photo]
        moved = ribbons._replace(quads=transform(ribbons.quads, matrix))
        return LineCrop(recoloured(pixels, rng), *targets(moved, self._heights, width, height))
