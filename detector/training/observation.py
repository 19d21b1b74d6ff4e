"""The local features of a labelled picture, each marked as text, background or unknown."""

from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture
from detector.features.base import FrontEnd
from detector.likeness import palette_words
from detector.training.teacher import shows_text
from detector.training.truth import Region

BACKGROUND, TEXT, UNKNOWN = 0, 1, 2


class Observation(NamedTuple):
    descriptors: Array
    marks: Array
    geometry: Array
    """For features on text: log axes in text heights, then top and bottom in feature scales."""
    shows_text: bool | None
    palette: Array


def observe(
    front_end: FrontEnd, picture: Picture, regions: list[Region], exhaustive: bool = True
) -> Observation:
    """Unless the labels are `exhaustive`, what they leave out may be text too."""
    frames, descriptors = front_end.extract(picture)
    marks = np.full(len(descriptors), BACKGROUND if exhaustive else UNKNOWN, np.uint8)
    geometry = np.zeros((len(descriptors), 4), np.float32)
    nearest, scales = np.full(len(descriptors), 0.65), frames.scales
    for ignore, line in ((region.ignore, line) for region in regions for line in region.pieces()):
        height = max(line.height, 1.0)
        fringe = line.padded(0.5 * height, 0.25 * height).contains(frames.centres)
        marks[fringe & (marks == BACKGROUND)] = UNKNOWN
        if ignore:
            continue
        along, across = line.local(frames.centres).T
        inside = (np.abs(along) <= line.length / 2) & (np.abs(across) / height < nearest)
        nearest[inside], marks[inside] = np.abs(across[inside]) / height, TEXT
        # Down for the feature is up for the line where the two run opposite ways.
        down = (across * np.sign(np.cos(frames.angles - line.angle)))[inside, None]
        geometry[inside, :2] = np.log(frames.axes[inside] / height)
        geometry[inside, 2:] = (np.array([-height, height]) / 2 - down) / scales[inside, None]
    return Observation(
        descriptors.astype(np.float16),
        marks,
        geometry[marks == TEXT],
        shows_text(regions),
        palette_words(picture),
    )
