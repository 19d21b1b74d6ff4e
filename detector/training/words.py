"""From observed features to a model: vocabulary, priors, idf and geometry. No PyTorch."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.likeness import PALETTE_WEIGHT, PALETTE_WORDS, appearance_of, likeness_words
from detector.training.observation import BACKGROUND, TEXT, UNKNOWN, Observation
from detector.training.ranking import tuned
from detector.training.word_geometry import characteristic
from detector.vocabulary import Vocabulary, learn_centroids
from detector.word_table import (
    LATER_NETWORK_FILES,
    LIKENESS_VOCABULARY_FILE,
    MAX_TEXTUAL_WORDS,
    NETWORK_FILES,
    SHIPPED_MODEL,
    VOCABULARY_FILE,
    WORD,
    WordTable,
    network_path,
)

_SAMPLES_PER_WORD = 24
_NEIGHBOURS = 12


class WordSettings(NamedTuple):
    most_words: int
    borrowed_samples: float
    """How many samples' worth of its neighbours' prior a word's own t/n is mixed with."""
    textual_prior: float
    line_prior: float
    line_score: float
    line_peak: float
    likeness_words: int


SETTINGS = {
    "learned": WordSettings(2**12, 2000, 0.3, 0.6, 0.92, 0.99, 40_000),
    "hessian-sift": WordSettings(2**16, 10, 0.25, 0.35, 0.45, 0, 0),
}


class Trained(NamedTuple):
    word_table: WordTable
    vocabulary: Vocabulary
    likeness: Vocabulary | None
    validation_precision: float

    def save(self, folder: Path, networks: Path) -> None:
        """Writes the model, with the files in `networks`. A failure leaves an earlier one whole."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as name:
            self.word_table.save(draft := Path(name))
            self.vocabulary.save(draft / VOCABULARY_FILE)
            if self.likeness:
                self.likeness.save(draft / LIKENESS_VOCABULARY_FILE)
                for file in (*NETWORK_FILES, *LATER_NETWORK_FILES):
                    shutil.copyfile(network_path(networks, file), draft / file)
            for path in list(draft.iterdir()):
                path.replace(folder / path.name)


def _sample(observations: list[Observation], most_words: int, seed: int) -> Array:
    """Descriptors for k-means. Text is the rarer kind, and where the words must be fine."""
    rng = np.random.default_rng(seed)
    parts = []
    for mark, share in ((TEXT, 0.7), (BACKGROUND, 0.3)):
        rows = [o.descriptors[o.marks == mark] for o in observations]
        # The root keeps a few dense pages from taking most of the words.
        quotas = np.sqrt([len(row) for row in rows])
        quotas *= share * most_words * 2 * _SAMPLES_PER_WORD / max(1, quotas.sum())
        parts += [rng.permutation(row)[: int(n) + 1] for row, n in zip(rows, quotas, strict=True)]
    return np.concatenate(parts)


def _idf(images: list[Array], size: int) -> Array:
    holders = np.bincount(np.concatenate([np.unique(words) for words in images]), minlength=size)
    return np.asarray(np.log((len(images) + 1) / (holders + 0.5)), np.float32)


def _likeness(
    observations: list[Observation], most_words: int, seed: int
) -> tuple[Vocabulary | None, Array]:
    if not most_words:
        return None, np.zeros(0, np.float32)
    sample = appearance_of(_sample(observations, most_words // 2, seed))
    coarse, centroids = learn_centroids(sample, min(most_words, len(sample) // 8 + 1), seed)
    vocabulary = Vocabulary.of_centroids(coarse, centroids)
    images = [likeness_words(vocabulary, o.descriptors, o.palette) for o in observations]
    idf = _idf(images, PALETTE_WORDS + len(centroids))
    idf[:PALETTE_WORDS] *= PALETTE_WEIGHT
    return vocabulary, idf


def _statistics(
    observations: list[Observation],
    vocabulary: Vocabulary,
    centroids: Array,
    settings: WordSettings,
) -> Array:
    size = len(centroids)
    assigned = [vocabulary.assign(o.descriptors) for o in observations]
    words = np.concatenate(assigned)
    marks = np.concatenate([o.marks for o in observations])
    t = np.bincount(words[marks == TEXT], minlength=size)
    n = np.bincount(words[marks != UNKNOWN], minlength=size)
    neighbours = vocabulary.nearest(centroids, _NEIGHBOURS)
    found = neighbours >= 0
    borrowed = (t[neighbours] * found).sum(axis=1) / ((n[neighbours] * found).sum(axis=1) + 1)
    table = np.zeros(size, WORD)
    table["prior"] = (
        (t + settings.borrowed_samples * borrowed) / (n + settings.borrowed_samples) * (t > 0)
    )
    table["idf"] = _idf(assigned, size)
    geometry = np.concatenate([o.geometry for o in observations])
    geometry = geometry[np.argsort(words[marks == TEXT], kind="stable")]
    ends = np.cumsum(t)
    for word in np.flatnonzero(t):
        top, bottom, role = characteristic(geometry[ends[word] - t[word] : ends[word]])
        table["top"][word], table["bottom"][word], table["role"][word] = top, bottom, role
    return table


def learn_words(
    training: list[Observation], validation: list[Observation], features: str, seed: int = 0
) -> Trained:
    settings = SETTINGS[features]
    enough = sum(len(o.geometry) for o in training) >= 10 * _SAMPLES_PER_WORD
    if not (enough and any(o.shows_text for o in validation)):
        raise TextualityError("Too little text to learn from: give more images that show text.")
    sample = _sample(training, settings.most_words, seed)
    size = min(settings.most_words, len(sample) // _SAMPLES_PER_WORD + 1)
    coarse, centroids = learn_centroids(sample, size, seed)
    table = _statistics(training, Vocabulary.of_centroids(coarse, centroids), centroids, settings)
    order = np.argsort(-table["prior"], kind="stable")
    vocabulary = Vocabulary.of_centroids(coarse, centroids[order])
    textual = min(MAX_TEXTUAL_WORDS, int((table["prior"] >= settings.textual_prior).sum()))
    if not textual:
        raise TextualityError(
            "No visual word is typical of text: check that the labels fit the images."
        )
    likeness, likeness_idf = _likeness(training, settings.likeness_words, seed)
    word_table = WordTable(
        table[order],
        likeness_idf,
        features,
        textual,
        1,
        (1, 0),
        settings.line_prior,
        settings.line_score,
        WordTable.load(SHIPPED_MODEL).preprocessing,
        # A small collection's words may all fall short of the usual peak.
        min(settings.line_peak, float(np.quantile(table["prior"], 0.75))),
    )

    judged = [(o.descriptors, o.shows_text) for o in validation if o.shows_text is not None]
    if sum(not label for _, label in judged) < 10:
        # In a collection that is all text, each image's background stands in for one without.
        judged += [(o.descriptors[o.marks == BACKGROUND], False) for o in validation]
    images = [vocabulary.assign(descriptors) for descriptors, _ in judged]
    word_table, precision = tuned(word_table, images, np.array([label for _, label in judged]))
    return Trained(word_table, vocabulary, likeness, precision)
