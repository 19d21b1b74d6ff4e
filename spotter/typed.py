"""Query by string with the shipped letters: a word's odds against all else that a place may say."""

import functools

import numpy as np

from detector.common.arrays import Array
from spotter import ctc, patches
from spotter.alphabet import CHARACTERS
from spotter.corpus import Scope
from spotter.matching import Candidates

ROWS = 1_000_000
"""How many rows of lattices a query decodes, however many pages there are: about 200 pages'."""
_ASKED_FOR = 1e-3
"""The least prior of a word, once someone has asked for it."""
_DOUBT = 0.05
EDGES = np.array([-3, 0])
"""In frames, how far a word's ink tends to lie from its first letter's row and from the gap's."""


def classes_of(folded: str) -> Array | None:
    """Returns a folded word's classes, or None if most of it is in another alphabet."""
    found = np.array([CHARACTERS.find(character) for character in folded])
    return np.where(found < 0, ctc.ANY, found) if 2 * (found < 0).sum() < len(found) else None


def candidates(scope: Scope, folded: str, classes: Array, count: int) -> Candidates:
    """Returns the best places, with their log odds as scores."""
    ballots = functools.partial(patches.letter_ballots, classes.tolist())
    own = scope.patches(ballots, ROWS, letters=True)
    rows, masses = ctc.decode(own.values, classes)
    images, shifts = own.located(rows[:, 0])
    priors = np.array([scope.model.lexicon.prior(word) for word in folded.split()])
    # The lexicon's loop has the word among its paths, and the rest of its mass is against it.
    against = np.maximum(1 - masses * priors.prod(), 0) + _DOUBT
    odds = np.log(masses * priors.clip(_ASKED_FOR).prod() / against)
    return Candidates(images, rows + shifts[:, None], odds).best(count)
