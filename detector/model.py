"""A trained model: from a picture to its visual words, and to what the index keeps of them."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture
from detector.features.base import Frames
from detector.features.front_ends import open_front_end
from detector.likeness import likeness_words, palette_words
from detector.lines.estimates import covered_share, point_estimates
from detector.summary import Summary
from detector.vocabulary import Vocabulary
from detector.word_table import LIKENESS_VOCABULARY_FILE, SHIPPED_MODEL, VOCABULARY_FILE, WordTable


class VisualWords(NamedTuple):
    frames: Frames
    words: Array


class Model:
    def __init__(self, folder: Path = SHIPPED_MODEL) -> None:
        self.word_table = WordTable.load(folder)
        self._front_end = open_front_end(self.word_table.features, folder)
        self._vocabulary = Vocabulary.load(folder / VOCABULARY_FILE)
        has_likeness = len(self.word_table.likeness_idf)
        self._likeness = (
            Vocabulary.load(folder / LIKENESS_VOCABULARY_FILE) if has_likeness else None
        )

    def describe(self, picture: Picture) -> VisualWords:
        """For detection, which may take longer over small text than ranking does."""
        frames, descriptors = self._front_end.extract(picture, thorough=True)
        return VisualWords(frames, self._vocabulary.assign(descriptors))

    def summarise(self, picture: Picture, *, thorough: bool = False) -> Summary:
        frames, descriptors = self._front_end.extract(picture, thorough=thorough)
        words = self._vocabulary.assign(descriptors)
        likened = None
        if self._likeness:
            likened = likeness_words(self._likeness, descriptors, palette_words(picture))
        bag = self.word_table.bag(words, likened)
        estimates = point_estimates(frames, words, self.word_table)
        area = covered_share(estimates, picture.width, picture.height)
        norm = float(np.linalg.norm(self.word_table.vector(bag)))
        return Summary(picture.width, picture.height, self.word_table.score(bag), area, norm, bag)


@functools.lru_cache(maxsize=2)
def load_model(folder: str) -> Model:
    """Once for each worker, however many tasks name it."""
    return Model(Path(folder))
