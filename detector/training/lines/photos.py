"""The photos that the segmenter, the scout and the verifier's second phase learn from."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from detector.decoding.picture import Picture
from detector.model import Model
from detector.training.lines import made
from detector.training.network import corpus
from detector.training.network.corpus import Photo
from detector.training.teacher import Teacher

_EVERY = {"bsds": 1, "urban": 1, "imagen": 1, "voc": 2}
"""The collections without truth, and the step between the images that are taken."""
_MOST_TEXTUALITY, _TEACHER_SIDE = 0.15, 640
_RENDERED_SCENES = 600


def labelled(data: Path) -> Iterator[Photo]:
    """Yields the photos of every collection that has its own truth."""
    for name, (_, truth, _) in corpus.COLLECTIONS.items():
        if truth:
            for path in corpus.images_of(name, data):
                yield corpus.read_photo(path, name, truth(path))


def model_labelled(data: Path) -> Iterator[Photo]:
    """Yields text-free photos, and vehicles with the incidental text that RapidOCR finds.

    The shipped model vouches for the text-free ones, at a thirtieth of RapidOCR's cost.
    """
    model, teacher = Model(), Teacher()
    for name, step in _EVERY.items():
        for path in corpus.images_of(name, data)[::step]:
            photo = corpus.read_photo(path, name, [])
            score = model.summarise(Picture.of_pixels(photo.pixels)).score
            if model.word_table.textuality(score) < _MOST_TEXTUALITY:
                yield photo
            elif name == "voc":
                yield replace(photo, regions=teacher.label(photo.pixels, _TEACHER_SIDE))


def with_made_scenes(photos: list[Photo], data: Path, seed: int) -> list[Photo]:
    """Returns the photos that are not held out, and scenes that are made over them."""
    photos, rng = [photo for photo in photos if not photo.held_out], random.Random(seed)
    grounds = [photo for photo in photos if photo.is_text_free]
    photos += made.rendered(grounds, _RENDERED_SCENES, rng)
    return [*photos, *made.street_scenes(data, grounds, rng)]
