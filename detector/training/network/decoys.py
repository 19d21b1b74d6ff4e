"""Decoys: the places in text-free pictures that the proposal network takes most for text."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.decoding.picture import Picture
from detector.decoding.pyramid import Pyramid
from detector.features.proposal import ProposalNetwork
from detector.features.verifier import TEXT_HEIGHT, places
from detector.preprocessing import Preprocessing
from detector.training.loop.places import Place
from detector.training.network.corpus import Photo

_LEAST_LOGIT, _PLACES_A_PHOTO = -4.0, 12


class Decoys(NamedTuple):
    places: list[Place]
    """Each at the scale and angle at which the verifier would see it."""
    shares: list[float]
    """Cumulative. A likelier place has a larger share."""

    @classmethod
    def of(cls, photos: list[Photo], proposal_network: Path) -> "Decoys":
        found, logits = zip(*_likeliest(photos, proposal_network), strict=True)
        return cls(list(found), np.cumsum(1 / (1 + np.exp(-1.0 - np.array(logits)))).tolist())

    def some(self, rng: random.Random, count: int) -> list[Place]:
        return rng.choices(self.places, cum_weights=self.shares, k=count)


def _likeliest(photos: list[Photo], network: Path) -> Iterator[tuple[Place, float]]:
    """Yields the likeliest proposals and their logits, at two sizes of each text-free photo.

    Not from the other photos: where the teacher found some text, it often missed more.
    """
    propose = ProposalNetwork(network, Preprocessing(least_proposal_logit=_LEAST_LOGIT))
    for (index, photo), zoom in itertools.product(enumerate(photos), (1.0, 1.5)):
        height, width = (round(side * zoom) for side in photo.pixels.shape[:2])
        if not photo.is_text_free or (zoom > 1 and not 400 <= min(width, height) <= 700):
            continue
        found = propose(Picture.of_pixels(Pyramid(photo.pixels).resized(width, height)))
        for peak, _ in itertools.islice(places(found, _LEAST_LOGIT), _PLACES_A_PHOTO):
            x, y = (found.centres[peak] / zoom).tolist()
            scale = float(zoom * TEXT_HEIGHT / found.heights[peak])
            yield Place(index, x, y, scale, float(found.angles[peak])), float(found.logits[peak])
