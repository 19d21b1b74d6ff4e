"""Between the order in which letters are shown, left to right, and that in which they are typed.

Unicode's bidirectional algorithm goes from typed to shown only. These are its rules for lines
without control characters, which serve in both directions.
"""

import functools
import re
import unicodedata

_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9"}
_KINDS |= {"CS": ".", "ES": ".", "ET": "%", "NSM": "m"}
_NUMBER = r"%*9+(?:\.9+)*%*"
_FORWARDS = re.compile(rf"9*L(?:[^R]*[L9])?m*|{_NUMBER}")
_BACKWARDS = re.compile("m*R(?:[^L]*R)?m*")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


@functools.cache
def _kind(character: str) -> str:
    return _KINDS.get(unicodedata.bidirectional(character), " ")


def rearranged(text: str) -> tuple[str, list[int]]:
    """Returns a line in the other order, and where in `text` each of its characters was.

    The line is taken to run the way that most of its letters do.
    """
    kinds = "".join(map(_kind, text))
    order, letters = list(range(len(text))), list(text)
    if "R" not in kinds:
        return text, order
    whole = kinds.count("R") >= kinds.count("L")
    for start, end in [(0, len(text))] if whole else [m.span() for m in _BACKWARDS.finditer(kinds)]:
        letters[start:end] = text[start:end].translate(_MIRRORED)
        for run in _FORWARDS.finditer(kinds, start, end):
            inner = slice(*run.span())
            order[inner], letters[inner] = order[inner][::-1], text[inner]
        order[start:end] = order[start:end][::-1]
    return "".join(letters[index] for index in order), order


def reordered(text: str) -> str:
    """Returns a typed line as it is shown, or a shown line as it is typed."""
    return rearranged(text)[0]
