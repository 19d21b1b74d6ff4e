"""The documents that share a page's words."""

import numpy as np

from detector.common.arrays import Array
from indexer.text.folding import OPTIONAL
from indexer.text.patterns import Spelling
from indexer.text.reader import TextIndex
from indexer.text.search import find

_SHORTEST, _LONGEST, _MOST_WORDS, _MOST_FORGIVEN = 3, 30, 32, 16
_GRADE_SHARES = np.array([0, 0.7, 0.7, 1], np.float32)
_LENGTH_POWER = 0.25
"""How much it costs to hold far more text than the page does."""


def _words(text: str) -> list[str]:
    """Returns a page's distinct words, or a sample. Without spaces, a word is two letters."""
    found = []
    for letters, gaps in map(Spelling.of, text.split()[: 100 * _MOST_WORDS]):
        if chr(OPTIONAL) in gaps:
            found += [letters[at : at + 2] for at in range(len(letters) - 1)]
        elif len(letters) >= _SHORTEST:
            found.append(letters[:_LONGEST])
    distinct = list(dict.fromkeys(found))
    return distinct[:: (len(distinct) - 1) // _MOST_WORDS + 1 or 1]


def similar(index: TextIndex, text: str, document: int) -> tuple[Array, Array] | None:
    """Returns documents, and for each its share of a document's words, which count by their idf.

    Returns None for a `text` without words.
    """
    if not (words := _words(text)):
        return None
    held, most = np.zeros(index.size, np.float32), 0.0
    for word in words:
        documents, scores, _ = find(index, word, exact=len(words) > _MOST_FORGIVEN)
        weight = np.log((index.size + 1) / (len(documents) + 0.5))
        held[documents] += weight * _GRADE_SHARES[scores.astype(int)]
        most += weight
    documents = np.flatnonzero(held > 0)
    fit = np.minimum(1, index.lengths[document] / index.lengths[documents]) ** _LENGTH_POWER
    return documents, held[documents] * fit / most
