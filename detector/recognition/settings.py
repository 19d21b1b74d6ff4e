"""A recogniser's folder: ours, with its settings, or a PP-OCR model that the user names."""

import json
from dataclasses import dataclass
from pathlib import Path

from detector.common.errors import TextualityError

SHIPPED = Path(__file__).with_name("shipped")
SETTINGS, NETWORK, LETTERS = "recogniser.json", "recogniser.onnx", "letters.npy"


@dataclass(frozen=True)
class RecogniserSettings:
    """All that decides what a line is read as, so that the files' digest covers it."""

    symbols: str
    height: int
    gap: int
    """Pixels: the small network's strips, and the plain grey at their ends."""
    margins: list[float]
    """Along and across a line, in its heights."""
    stretch: float
    blank_weight: float
    """Multiplies the odds of CTC's blank, which would swallow a wide letter's spread-out ones."""
    language_weight: float
    """The exponent of the letter model."""
    large: str
    """The file of the large recogniser among RapidOCR's models."""
    sure_word: float
    """A Latin word of this certainty is not shown to the large recogniser."""
    sure_line: float
    """Nor is a line of this confidence in a script that the large recogniser lacks."""
    least_line: float
    """Below this confidence, such a line is unread."""

    @classmethod
    def load(cls, folder: Path) -> "RecogniserSettings":
        try:
            return cls(**json.loads((folder / SETTINGS).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise TextualityError(f"Cannot use {folder / SETTINGS}: {error}") from error

    def save(self, folder: Path) -> None:
        (folder / SETTINGS).write_text(json.dumps(vars(self), indent=2) + "\n", "utf-8")


def is_ours(folder: Path) -> bool:
    return (folder / SETTINGS).exists()


def recogniser_files(folder: Path) -> list[Path]:
    """Returns a folder's one recognition model, then the files that go with it."""
    if is_ours(folder):
        return [folder / NETWORK, folder / LETTERS, folder / SETTINGS]
    models = sorted(folder.glob("*.onnx"))
    models = [path for path in models if "rec" in path.name.lower()] or models
    if len(models) != 1:
        raise TextualityError(
            f"{folder} must hold one recognition model (*rec*.onnx), not {len(models)}."
        )
    return [*models, *sorted(folder.glob("*.txt"))[:1]]
