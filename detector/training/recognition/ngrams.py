"""Counts the letter model from word lists."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from detector.common.arrays import Array
from detector.recognition.alphabet import spelled
from detector.recognition.bidi import reordered
from detector.recognition.language import COST_BITS, NATS_PER_COST, ORDER, key
from detector.recognition.scripts import script_of
from detector.training.synthetic import prose

_ENTRIES, _SMOOTHING = 500_000, 6.0
_LONG_LISTS = {"en": 60_000, "ru": 120_000, "ar": 120_000, "he": 50_000, "vi": 8_000}
"""Words to count. Languages that inflect much need more than the usual number."""
_USUAL_WORDS, _MINOR_WORDS = 30_000, 6_000


def weighted_words() -> Iterator[tuple[str, float]]:
    """Yields the words of all languages. The rarest of each weighs about 1, the others more."""
    for script, languages in prose.LANGUAGES.items():
        for language, share in languages.items():
            size = _LONG_LISTS.get(language, _USUAL_WORDS if share >= 1 else _MINOR_WORDS)
            if script not in ("chinese", "japanese"):
                for rank, word in enumerate(prose.words(script, language, size, "best")):
                    yield word, (size / (rank + 20)) ** 0.65


def counted(words: Iterable[tuple[str, float]]) -> Array:
    """Returns the sorted entries of an interpolated n-gram model, as `LetterModel` reads them."""
    counts: defaultdict[str, float] = defaultdict(float)
    for word, weight in words:
        if symbols := spelled(reordered(word)):
            bounded = f" {symbols.lower()} "
            for end in range(2, len(bounded) + 1):
                counts[bounded[max(0, end - ORDER) : end]] += weight
    for length in range(ORDER, 1, -1):
        for ngram in [ngram for ngram in counts if len(ngram) == length]:
            counts[ngram[1:]] += counts[ngram]
    # A word's script is not held against it: first letters are counted within their script.
    contexts: defaultdict[str, float] = defaultdict(float)
    for ngram, count in counts.items():
        contexts[_context(ngram)] += count
    chances: dict[str, float] = {}
    for ngram in sorted((ngram for ngram, _ in Counter(counts).most_common(_ENTRIES)), key=len):
        shorter = _SMOOTHING * chances.get(ngram[1:], 0)
        chances[ngram] = (counts[ngram] + shorter) / (contexts[_context(ngram)] + _SMOOTHING)
    dearest = (1 << COST_BITS) - 1
    entries = [
        key(ngram) + min(dearest, round(-math.log(chance) / NATS_PER_COST))
        for ngram, chance in chances.items()
    ]
    return np.sort(np.array(entries, np.uint32))


def _context(ngram: str) -> str:
    return f" {script_of(ngram[1])} " if len(ngram) == 2 and ngram[0] == " " else ngram[:-1]
