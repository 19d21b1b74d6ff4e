"""The front ends, by the name that a model records."""

from pathlib import Path

from detector.features.base import FrontEnd
from detector.features.hessian_sift import HessianSift
from detector.features.learned import Learned
from detector.word_table import WordTable


def open_front_end(name: str, model: Path) -> FrontEnd:
    """Returns the front end `name`, with the settings and networks in the folder `model`."""
    settings = WordTable.load(model).preprocessing
    return Learned(model, settings) if name == "learned" else HessianSift(settings)
