"""What a model knows about each visual word. Searching needs this, and nothing heavier."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.preprocessing import Preprocessing

FORMAT = 2
SHIPPED_MODEL = Path(__file__).parent / "shipped"
RELEASED_FINGERPRINTS = frozenset({"4ffa95fcf2e6d843"})
"""Of the models that earlier releases shipped. Add the old one whenever `shipped/` changes."""
SETTINGS_FILE, WORDS_FILE = "model.json", "words.npy"
VOCABULARY_FILE = "vocabulary.faiss"
NETWORK_FILES = PROPOSAL_FILE, VERIFIER_FILE = "network.onnx", "closer.onnx"
LATER_NETWORK_FILES = SCOUT_FILE, SEGMENTER_FILE = "scout.onnx", "segmenter.onnx"
"""A model of format 1 lacks these."""
LIKENESS_VOCABULARY_FILE, LIKENESS_IDF_FILE = "likeness.faiss", "likeness-idf.npy"

WORD = np.dtype(
    [("prior", "<f4"), ("idf", "<f4"), ("top", "<f4"), ("bottom", "<f4"), ("role", "u1")]
)
"""`top` and `bottom` are the distances down from a feature to its text's edges, in its scale."""
MAX_TEXTUAL_WORDS = 2**16
MAX_COUNT = 255
TERM_FREQUENCY: Array = np.sqrt(np.arange(MAX_COUNT + 1, dtype=np.float32))
"""By count. The root keeps a fence's one repeated word from outweighing a sign's many."""


class Role(IntEnum):
    """Which edges of its text line a word predicts reliably."""

    MIDDLE = 0
    TOP = 1
    BOTTOM = 2


class Bag(NamedTuple):
    """An image's distinct indexed words, ascending, and how often each occurs."""

    words: Array
    counts: Array


@dataclass(frozen=True)
class WordTable:
    """Words are numbered by falling prior, so the N most textual are those below N.

    A learned word mostly says how surely a cell is text, and little of which text. So that front
    end has likeness words too, which the index keeps after the textual ones.
    """

    words: Array
    likeness_idf: Array
    features: str
    textual_count: int
    prior_power: float
    calibration: tuple[float, float]
    """Slope and intercept from the log of a score to the log odds of legible text."""
    line_prior: float
    """The least prior of a word that votes for text lines."""
    line_score: float
    """The least mean prior of a line's words."""
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    line_peak: float = 0.0
    """The least prior of a voted line's best word."""

    @cached_property
    def query_weights(self) -> Array:
        return np.asarray(self.words["prior"][: self.textual_count] ** self.prior_power, np.float32)

    @property
    def indexed_count(self) -> int:
        return self.textual_count + len(self.likeness_idf)

    def bag(self, words: Array, likeness_words: Array | None = None) -> Bag:
        """Returns the bag of the textual ones among `words`, and of the likeness words."""
        words = words[words < self.textual_count]
        if likeness_words is not None:
            words = np.append(words, likeness_words + self.textual_count)
        distinct, counts = np.unique(words, return_counts=True)
        return Bag(distinct.astype(np.uint16), np.minimum(counts, MAX_COUNT).astype(np.uint8))

    def score(self, bag: Bag) -> float:
        """Returns the tf-idf score of an image against the query of all textual words."""
        words, counts = (column[bag.words < self.textual_count] for column in bag)
        return float(self.query_weights[words] * self.words["idf"][words] @ TERM_FREQUENCY[counts])

    @cached_property
    def likeness_weights(self) -> Array:
        textual = self.words["idf"][: self.textual_count] * (not len(self.likeness_idf))
        return np.append(textual, self.likeness_idf).astype(np.float32)

    def vector(self, bag: Bag) -> Array:
        """Returns the tf-idf weights by which images are compared with each other."""
        return np.asarray(self.likeness_weights[bag.words] * TERM_FREQUENCY[bag.counts])

    def textuality(self, scores: Array | float) -> Array:
        """Returns the probability of legible text for each score."""
        slope, intercept = self.calibration
        odds = np.exp(intercept) * np.asarray(scores, np.float64) ** slope
        return np.asarray(odds / (1 + odds))

    def save(self, folder: Path) -> None:
        np.save(folder / WORDS_FILE, self.words)
        np.save(folder / LIKENESS_IDF_FILE, self.likeness_idf)
        settings = {name: getattr(self, name) for name in list(self.__dataclass_fields__)[2:]}
        settings["preprocessing"] = asdict(self.preprocessing)
        (folder / SETTINGS_FILE).write_text(
            json.dumps({"format": FORMAT, **settings}, indent=2) + "\n"
        )

    @classmethod
    def load(cls, folder: Path) -> "WordTable":
        try:
            settings = json.loads((folder / SETTINGS_FILE).read_bytes())
            if settings.pop("format") > FORMAT:
                raise TextualityError(f"The model in {folder} needs a newer Textuality.")
            settings["preprocessing"] = Preprocessing.of_json(settings.get("preprocessing", {}))
            return cls(
                np.load(folder / WORDS_FILE), np.load(folder / LIKENESS_IDF_FILE), **settings
            )
        except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
            raise TextualityError(
                f"{folder} is not a model folder, such as `textuality train words` writes: {error}"
            ) from error


def model_files(folder: Path) -> list[Path]:
    """Returns the files that make up the model in `folder`."""
    table = WordTable.load(folder)
    names = [SETTINGS_FILE, WORDS_FILE, LIKENESS_IDF_FILE, VOCABULARY_FILE]
    if table.features == "learned":
        names += [*NETWORK_FILES, LIKENESS_VOCABULARY_FILE]
        names += LATER_NETWORK_FILES if table.preprocessing.scouting else ()
    return [folder / name for name in names]


def network_path(folder: Path, name: str) -> Path:
    """Returns the network `name` in the folder, or the shipped one if the folder has none."""
    return folder / name if (folder / name).exists() else SHIPPED_MODEL / name


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


def fingerprint(folder: Path) -> str:
    """Returns 16 hex digits that change with any of the model's weights or settings."""
    return digest(model_files(folder))


def is_shipped(folder: Path) -> bool:
    """Whether the model in `folder` came with this or an earlier release, not from a user."""
    return fingerprint(folder) in {*RELEASED_FINGERPRINTS, fingerprint(SHIPPED_MODEL)}
