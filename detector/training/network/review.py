"""Text that the teacher's detector missed, but that we propose and the recogniser reads.

Left as background, it would be the hardest of the hard negatives, and lower every word's prior.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from detector.common.geometry import Rectangle
from detector.decoding.picture import Picture
from detector.features.proposal import ProposalNetwork
from detector.features.verifier import places
from detector.preprocessing import Preprocessing
from detector.recognition.recogniser import Recogniser
from detector.recognition.strips import band_of
from detector.training.network.corpus import Photo
from detector.training.truth import Region

_SETTINGS, _LEAST_PEAK = Preprocessing(least_proposal_logit=-2.0), -1.0


def _missed(photo: Photo, propose: ProposalNetwork, recogniser: Recogniser) -> Iterator[Region]:
    found = propose(picture := Picture.of_pixels(photo.pixels))
    for region in photo.regions:
        line = region.line()
        found = found.take(~line.padded(line.height, line.height / 2).contains(found.centres))
    for peak, group in itertools.islice(places(found, _LEAST_PEAK), _SETTINGS.windows):
        (x, y), height = found.centres[peak].tolist(), float(found.heights[peak])
        box = Rectangle(x, y, height, 1.2 * height, float(found.angles[peak]))
        for x, y in found.centres[group].tolist():
            box = box.grown_over(Rectangle(x, y, 1.5 * height, 0, box.angle))
        box = box._replace(height=1.2 * height)
        if (reading := recogniser.read(picture, band_of(box))) and reading.letters >= 2:
            yield Region(box.quad(), ignore=True)


def reviewed(photos: list[Photo], proposal_network: Path) -> list[Photo]:
    """Returns the same photos, with what was missed marked as neither text nor background."""
    propose, recogniser = ProposalNetwork(proposal_network, _SETTINGS), Recogniser()
    return [
        replace(photo, regions=[*photo.regions, *_missed(photo, propose, recogniser)])
        if photo.model_labelled
        else photo
        for photo in photos
    ]
