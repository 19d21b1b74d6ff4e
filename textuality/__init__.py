"""Find the images that show text, outline their lines, and read them.

The names are imported on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from detector.common.errors import (
    ImageError,
    NotFoundError,
    NotReadyError,
    TextualityError,
    TooLargeError,
)

if TYPE_CHECKING:
    from detector.results import Detection, Score, TextLine
    from indexer.search import Hit
    from spotter.rows import Spot
    from textuality.images import detect, detect_many, read, read_many, score, score_many
    from textuality.index import Index

__all__ = [
    "Detection",
    "Hit",
    "ImageError",
    "Index",
    "NotFoundError",
    "NotReadyError",
    "Score",
    "Spot",
    "TextLine",
    "TextualityError",
    "TooLargeError",
    "detect",
    "detect_many",
    "read",
    "read_many",
    "score",
    "score_many",
]
_HOMES = {"Index": "textuality.index", "Hit": "indexer.search", "Spot": "spotter.rows"}
_HOMES |= dict.fromkeys(("Detection", "Score", "TextLine"), "detector.results")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'textuality' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, "textuality.images")), name)
