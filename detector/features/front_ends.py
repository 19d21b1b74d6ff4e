"""The front ends, by the name that a model records."""

from pathlib import Path

from detector.features.base import FrontEnd
from detector.features.hessian_sift import HessianSift
from detector.features.learned import Learned


def open_front_end(name: str, model: Path) -> FrontEnd:
    """Returns the front end `name`, with the networks in the folder `model` if it has any."""
    return Learned(model) if name == "learned" else HessianSift()
