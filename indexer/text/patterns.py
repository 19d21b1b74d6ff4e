"""The spellings under which a term is looked for: as typed, and as it may have been misread."""

import itertools
import string
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from indexer.text.folding import INSIDE, SEAM, analyse, code_points
from indexer.text.scan import ANY
from indexer.text.segment import GAP_SHIFT, LETTER_SHIFT, WEIGHT_MASK

WHOLE, PART, NEAR = 3, 2, 1
"""The grades of a match: whole words; parts of words, or other spacing; a misreading."""
LONG = 7
"""From this many letters on, a match that is not as typed may end inside a word."""
SHORTEST_NEAR = 4
_LONGEST_SPELLED_OUT, _LONGEST_TWICE_CONFUSED = 5, 16

# What a folded letter is read as. A digit that was typed is never replaced.
_LOOK_ALIKES = {
    **{"o": "0", "i": "l1", "l": "i1", "s": "5", "b": "86", "z": "2", "g": "69"},
    **{"a": "4", "e": "3", "t": "7", "d": "0", "q": "09"},
}
_SPLIT_OR_JOINED = [("m", "rn"), ("m", "nn"), ("w", "vv"), ("d", "cl"), ("h", "li"), ("u", "ii")]
_TWINS = [("abekmhopctyx", "авекмнорстух"), ("abezhikmnoptyx", "αβεζηικμνορτυχ")]
"""Letters whose capitals look the same in two alphabets."""

# By whether the page has its spaces elsewhere; then for ends inside words, at seams, at breaks.
_AS_TYPED = (PART, PART, WHOLE), (0, PART, PART)
_LONG_NUMBER = (PART, PART, WHOLE), (PART, PART, PART)
_RUN_TOGETHER = (0, 0, 0), (NEAR, 0, 0)
_SHORT_MISREAD = (0, NEAR, NEAR), (0, 0, 0)
_LONG_MISREAD = (NEAR, NEAR, NEAR), (0, NEAR, NEAR)
_STRENGTHS = np.array([(0.25, 0.5, 1), (0.25, 0.5, 0.75)], np.float32) / WEIGHT_MASK
_CONFUSED, _EDITED = 1.0, 0.4


class Spelling(NamedTuple):
    """Folded letters, and as many characters whose code points are the gaps before them."""

    letters: str
    gaps: str

    @classmethod
    def of(cls, text: str) -> "Spelling":
        points, gaps, _ = analyse(text)
        return cls(points.tobytes().decode("utf-32-le"), gaps.tobytes().decode())

    @property
    def has_digit(self) -> bool:
        return any(letter in string.digits for letter in self.letters)

    def followed_by(self, other: "Spelling") -> "Spelling":
        """Returns the phrase of both. Where a script has no spaces, the page needs none."""
        joint = Spelling.of(f"{self.letters[-1]} {other.letters[0]}").gaps[-1]
        return Spelling(self.letters + other.letters, self.gaps + joint + other.gaps[1:])

    def replaced(self, first: int, last: int, new: str) -> "Spelling":
        """Returns it with `new` for `letters[first:last]`, and the gaps where they were."""
        old, rest = self.gaps[first:last], self.gaps[last:]
        if not new and rest:
            rest = max(old[0], rest[0]) + rest[1:]
        filler = chr(INSIDE if rest[:1] < chr(SEAM) or old else SEAM)
        gaps = self.gaps[:first] + old[: len(new)].ljust(len(new), filler) + rest
        return Spelling(self.letters[:first] + new + self.letters[last:], gaps)


class Patterns(NamedTuple):
    """What `scan` looks for."""

    cells: Array
    """uint32 of shape (patterns, longest), padded with zeros."""
    lengths: Array
    grades: Array
    strengths: Array
    """Both of shape (patterns, 2, 3)."""


def _patterns(spellings: list[Spelling], grades: list[object], strengths: list[float]) -> Patterns:
    lengths = np.array([len(spelling.letters) for spelling in spellings])
    width = int(lengths.max())
    letters, gaps = (
        code_points("".join([text.ljust(width, "\0") for text in column])).reshape(-1, width)
        for column in zip(*spellings, strict=True)
    )
    return Patterns(
        letters << LETTER_SHIFT | gaps << GAP_SHIFT,
        lengths,
        np.array(grades, np.uint8),
        np.array(strengths, np.float32)[:, None, None] * _STRENGTHS,
    )


def as_typed(term: Spelling) -> Patterns:
    long_number = len(term.letters) >= LONG and term.has_digit
    return _patterns([term], [_LONG_NUMBER if long_number else _AS_TYPED], [1])


def misread(term: Spelling) -> Patterns | None:
    """Returns the near spellings of a term, or None for a number or a very short word."""
    found = dict.fromkeys(_edits(term), _EDITED) | dict.fromkeys(_confusions(term), _CONFUSED)
    found.pop(term, None)
    if len(term.letters) < SHORTEST_NEAR or not found:
        return None
    if len(term.letters) < LONG:
        return _patterns(list(found), [_SHORT_MISREAD] * len(found), list(found.values()))
    grades: list[object] = [_LONG_MISREAD] * len(found)
    return _patterns([*found, term], [*grades, _RUN_TOGETHER], [*found.values(), _CONFUSED])


def _confusions(term: Spelling) -> Iterator[Spelling]:
    """Yields the term with one or two look-alikes, a letter split or joined, or in twin letters."""
    letters = term.letters
    swaps = [(at, new) for at, old in enumerate(letters) for new in _LOOK_ALIKES.get(old, "")]
    for at, new in swaps:
        yield Spelling(letters[:at] + new + letters[at + 1 :], term.gaps)
        yield Spelling(letters.replace(letters[at], new), term.gaps)
    if len(letters) <= _LONGEST_TWICE_CONFUSED:
        common = [(at, new) for at, new in swaps if letters[at] in "oilsb"]
        for (one, first), (two, second) in itertools.combinations(common, 2):
            if one < two:
                parts = letters[:one], first, letters[one + 1 : two], second, letters[two + 1 :]
                yield Spelling("".join(parts), term.gaps)
    for pair in _SPLIT_OR_JOINED:
        for old, new in (pair, pair[::-1]):
            for at in range(len(letters)):
                if letters.startswith(old, at):
                    yield term.replaced(at, at + len(old), new)
    for pair in _TWINS:
        for old, new in (pair, pair[::-1]):
            if set(letters) <= set(old + string.digits):
                yield Spelling(letters.translate(str.maketrans(old, new)), term.gaps)


def _edits(term: Spelling) -> Iterator[Spelling]:
    """Yields the term with a letter changed, dropped, added, or swapped with the next."""
    letters = term.letters
    free = [letter not in string.digits for letter in letters]
    # Korean is matched by the parts of its syllables, and two syllables make a short word.
    if (
        sum(f and gap >= chr(INSIDE) for f, gap in zip(free, term.gaps, strict=True))
        < SHORTEST_NEAR
    ):
        return
    # Beside a wildcard, a short word has too few letters left to be looked up by.
    spelled_out = len(letters) <= _LONGEST_SPELLED_OUT and letters.isascii()
    others = string.ascii_lowercase if spelled_out else chr(ANY)
    for at in itertools.compress(range(len(letters)), free):
        yield term.replaced(at, at + 1, "")
        holes = [term.replaced(at, at + 1, chr(ANY))]
        if at and free[at - 1]:
            yield term.replaced(at - 1, at + 1, letters[at] + letters[at - 1])
            holes.append(term.replaced(at, at, chr(ANY)))
        for hole in holes:
            yield from (Spelling(hole.letters.replace(chr(ANY), new), hole.gaps) for new in others)
