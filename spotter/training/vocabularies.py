"""The shipped visual words and lexicon, from the lines that the networks learn from."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.vocabulary import learn_centroids
from spotter import alphabet, features, files, ribbon
from spotter.grid import WORDS
from spotter.training import writing
from spotter.training.fonts import ALPHABETS, Font
from spotter.training.letter_recipe import distorted
from spotter.training.pages import IAM, PRINTED, RENDERED
from spotter.training.ribbons import Ribbon

_FRAMES_OF_A_SOURCE = 12_000
_LISTED = 1
"""The count of a word that is only in the word list, where one that was seen once has 4."""


def _real(ribbons: list[Ribbon], rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield distorted(ribbons[rng.integers(len(ribbons))], 0, rng, ribbon.HEIGHT)[None]


def _rendered(name: str, fonts: list[Font], rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield writing.twice(ALPHABETS[name], fonts, 1, rng)[0]


def write_visual_words(
    ribbons: dict[str, list[Ribbon]], fonts: dict[str, list[Font]], model: Path
) -> None:
    """Clusters the descriptors of every collection and alphabet, each with the same share."""
    rng, network = np.random.default_rng(0), Network(model / files.FRAME_NETWORK)
    sources = [_real(own, rng) for own in ribbons.values()]
    sources += [_rendered(name, own, rng) for name, own in fonts.items() if own]
    descriptors: list[Array] = []
    for source in sources:
        outputs = (network(ribbon.packed(ink.clip(0, 1.2))) for ink in source)
        frames = itertools.chain.from_iterable(o.reshape(-1, o.shape[-1]) for o in outputs)
        descriptors += itertools.islice(frames, _FRAMES_OF_A_SOURCE)
    # Each coarse cell gets a word, so there may be a few more than were asked for.
    size = min(WORDS - 128, len(descriptors) // 8)
    learned = learn_centroids(features.unit(np.array(descriptors)), size, seed=0)
    for name, array in zip((files.COARSE, files.CENTROIDS), learned, strict=True):
        np.save(model / name, array.astype(np.float16))


def _counts(texts: Iterable[str]) -> Counter[str]:
    words = (word for text in texts for word in alphabet.folded(text).split())
    return Counter(word for word in words if re.fullmatch("[a-z]+|&", word))


def write_lexicon(ribbons: dict[str, list[Ribbon]], word_list: list[str], model: Path) -> None:
    """Counts the transcriptions' words, English as much as the rest, and adds a list's."""
    english, other = (
        _counts(
            line.text
            for name, lines in ribbons.items()
            if name not in (RENDERED, PRINTED) and (name == IAM) == is_english
            for line in lines
            if not line.held_out
        )
        for is_english in (True, False)
    )
    weight = other.total() / max(1, english.total())
    counts = dict.fromkeys(_counts(word_list), float(_LISTED))
    for word in english | other:
        counts[word] = 4 * (other[word] + weight * english[word])
    # Two digits are precise enough, and keep the lines few.
    ranked = sorted((-float(f"{count:.2g}"), word) for word, count in counts.items())
    lines = (
        f"{-count:g} {' '.join(word for _, word in own)}\n"
        for count, own in itertools.groupby(ranked, lambda entry: entry[0])
    )
    (model / files.LEXICON).write_text("".join(lines), "ascii")
