"""A trained model: from a picture to its visual words, and to what the index keeps of them."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.arrays import Array
from detector.features.base import Frames, open_front_end
from detector.lexicon import LIKENESS_VOCABULARY_FILE, SHIPPED_MODEL, VOCABULARY_FILE, Lexicon
from detector.likeness import likeness_words, palette_words
from detector.lines.estimates import covered_share, point_estimates
from detector.reading.picture import Picture
from detector.summary import Summary
from detector.vocabulary import Vocabulary


class VisualWords(NamedTuple):
    frames: Frames
    words: Array


class Model:
    def __init__(self, folder: Path = SHIPPED_MODEL) -> None:
        self.lexicon = Lexicon.load(folder)
        self._front_end = open_front_end(self.lexicon.features, folder)
        self._vocabulary = Vocabulary.load(folder / VOCABULARY_FILE)
        has_likeness = len(self.lexicon.likeness_idf)
        self._likeness = (
            Vocabulary.load(folder / LIKENESS_VOCABULARY_FILE) if has_likeness else None
        )

    def describe(self, picture: Picture) -> VisualWords:
        """For detection, which may take longer over small text than ranking does."""
        frames, descriptors = self._front_end.extract(picture, thorough=True)
        return VisualWords(frames, self._vocabulary.assign(descriptors))

    def summarise(self, picture: Picture) -> Summary:
        frames, descriptors = self._front_end.extract(picture)
        words = self._vocabulary.assign(descriptors)
        likened = None
        if self._likeness:
            likened = likeness_words(self._likeness, descriptors, palette_words(picture))
        bag = self.lexicon.bag(words, likened)
        estimates = point_estimates(frames, words, self.lexicon)
        area = covered_share(estimates, picture.width, picture.height)
        norm = float(np.linalg.norm(self.lexicon.vector(bag)))
        return Summary(picture.width, picture.height, self.lexicon.score(bag), area, norm, bag)


@functools.lru_cache(maxsize=2)
def load_model(folder: str) -> Model:
    """Once for each worker, however many tasks name it."""
    return Model(Path(folder))
