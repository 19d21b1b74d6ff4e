"""A trained model: from a picture to its visual words, and to what the index keeps of them."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture
from detector.features.base import LocalFrames
from detector.features.front_ends import open_front_end
from detector.likeness import likeness_words, palette_words
from detector.lines.estimates import covered_share, point_estimates
from detector.summary import Summary
from detector.vocabulary import Vocabulary
from detector.word_table import LIKENESS_VOCABULARY_FILE, SHIPPED_MODEL, VOCABULARY_FILE, WordTable


class VisualWords(NamedTuple):
    frames: LocalFrames
    words: Array


class Model:
    def __init__(self, folder: Path = SHIPPED_MODEL) -> None:
        self.folder, self.word_table = folder, WordTable.load(folder)
        self._front_end = open_front_end(self.word_table.features, folder)
        self._vocabulary = Vocabulary.load(folder / VOCABULARY_FILE)
        has_likeness = len(self.word_table.likeness_idf)
        self._likeness = (
            Vocabulary.load(folder / LIKENESS_VOCABULARY_FILE) if has_likeness else None
        )

    def describe(self, picture: Picture, *, thorough: bool = False) -> VisualWords:
        """Returns each local feature's place and visual word: the ones that `summarise` counts."""
        # A model without finer scales has always looked further for lines than for ranking.
        thorough |= not self.word_table.preprocessing.scouting
        frames, descriptors = self._front_end.extract(picture, thorough=thorough)
        return VisualWords(frames, self._vocabulary.assign(descriptors))

    def summarise(self, picture: Picture, *, thorough: bool = False) -> Summary:
        """Returns what the index keeps. With `thorough`, every pixel is looked at."""
        frames, descriptors = self._front_end.extract(picture, thorough=thorough)
        words = self._vocabulary.assign(descriptors)
        likened = None
        if self._likeness:
            likened = likeness_words(self._likeness, descriptors, palette_words(picture))
        bag = self.word_table.bag(words, likened)
        estimates = point_estimates(frames, words, self.word_table)
        gap = self.word_table.preprocessing.block_gap
        area = covered_share(estimates, picture.width, picture.height, gap)
        norm = float(np.linalg.norm(self.word_table.vector(bag)))
        return Summary(picture.width, picture.height, self.word_table.score(bag), area, norm, bag)


@functools.lru_cache(maxsize=2)
def load_model(folder: str) -> Model:
    """Returns the model in `folder`, loaded once in each process."""
    return Model(Path(folder))
