"""A place in a training image, such as a hard negative."""

from typing import NamedTuple


class Place(NamedTuple):
    """A point of a photo, seen at a scale and along a direction."""

    photo: int
    x: float
    y: float
    scale: float
    angle: float = 0.0
