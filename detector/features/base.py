"""The interface between a front end and everything after it."""

from typing import NamedTuple, Protocol

import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture


class LocalFrames(NamedTuple):
    """Where local features lie, in the picture's pixels."""

    centres: Array
    axes: Array
    """Each feature's extent along and across its own direction."""
    angles: Array

    @property
    def scales(self) -> Array:
        return np.asarray(np.sqrt(self.axes.prod(axis=1)))

    def take(self, chosen: Array) -> "LocalFrames":
        return LocalFrames(*(column[chosen] for column in self))


class Features(NamedTuple):
    frames: LocalFrames
    descriptors: Array


class FrontEnd(Protocol):
    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        """Returns the picture's local features. With `thorough`, every pixel is looked at."""
