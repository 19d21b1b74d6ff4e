"""Text as it is searched: its letters and digits, without case or accents, and the gaps between.

Queries and pages go through the same analysis. A change to it needs a new `segment.FORMAT`.
"""

import functools
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array

BOUND, INSIDE, SEAM, OPTIONAL, TIED, BREAK = range(6)
"""What lies before a letter.

BOUND: the rest of its own syllable, so no match begins or ends here. INSIDE: another letter of
its word. SEAM: a change between letters and digits, or a hyphen at a line's end. OPTIONAL: a
letter of a script that is written without spaces. TIED: one mark of punctuation, as in 12:30.
BREAK: a space, a line's end, or more punctuation.
"""

_SPACE, _NEWLINE, _HYPHEN, _PUNCTUATION, _LETTER, _DIGIT, _UNSPACED, _MARK, _TRAILING = range(9)
# Latin, Greek and Cyrillic accents, Hebrew points, Arabic vowels and tatweel, the Devanagari
# nukta, and variation selectors. Other scripts' vowel signs are letters.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
    "\u093c\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
# Thai and Lao, Myanmar, Khmer, kana and Han.
_WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua4cf\uf900-\ufaff\U00020000-\U0003ffff]"
)
# A Hangul syllable's vowel and final, and the voicing marks of kana.
_ENDS_SYLLABLE = re.compile("[\u1160-\u11ff\u3099\u309a]")
_FORMS = {
    **dict(zip("øłđðħıŧ", "olddhit", strict=True)),
    **{"æ": "ae", "œ": "oe", "þ": "th"},
    **dict(zip("ךםןףץ", "כמנפצ", strict=True)),
    **{"װ": "וו", "ױ": "וי", "ײ": "יי"},
    **dict(zip("ٱىیېےکڪةۃەہھ", "اييييككههههه", strict=True)),
    **dict.fromkeys("\u02b9\u02bb\u02bc\u02be\u02bf\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2010\u2013\u2014\u2212\u2e17¬", "-"),
}
# Controls, surrogates, other spaces, full-width letters, and the digits of other scripts.
_NOT_PLAIN = re.compile(
    "[\x00-\x08\ud800-\udfff\xa0\u2000-\u200a\u202f\u3000\uff21-\uff3a\uff41-\uff5a"
    "\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u09e6-\u09ef\u0e50-\u0e59\uff10-\uff19]"
)
_KEPT_AS_SYMBOLS = "™℠"
_LETTER_COUNTS = np.zeros(0x110000, np.int8)
"""For each code point, one more than the letters that it folds to; 0 until it is first met."""


class Letters(NamedTuple):
    """A text's letters and digits, as arrays of one length."""

    points: Array
    """Folded code points, uint32."""
    gaps: Array
    """What lies before each, uint8. The first has a BREAK."""
    sources: Array
    """Each one's offset in the text."""


@functools.cache
def _folded(character: str) -> str:
    if character in _KEPT_AS_SYMBOLS:
        return character
    if unicodedata.category(character) == "Cf":
        return ""
    split = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(
        str(int(part)) if part.isdecimal() else _FORMS.get(part, part)
        for part in _IGNORED.sub("", split)
    )


def fold(text: str) -> str:
    """Returns the text without case, accents and variant forms, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", "".join(map(_folded, text))).split())


def plain(text: str) -> str:
    """Returns a text of the same length for regular expressions, with ASCII digits and spaces."""
    return _NOT_PLAIN.sub(lambda found: _plain(found[0]), text)


@functools.cache
def _plain(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    return unicodedata.normalize("NFKC", character) if character.isalpha() else " "


@functools.cache
def _kind(folded: str) -> int:
    category = unicodedata.category(folded)[0]
    if category not in "LMN":
        separator = _SPACE if folded.isspace() else _PUNCTUATION
        return {"\n": _NEWLINE, "-": _HYPHEN}.get(folded, separator)
    if _ENDS_SYLLABLE.match(folded):
        return _TRAILING
    if category == "M":
        return _MARK
    if _WITHOUT_SPACES.match(folded):
        return _UNSPACED
    return _DIGIT if "0" <= folded <= "9" else _LETTER


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def analyse(text: str) -> Letters:
    """Returns the letters of a text whose lines are parted by line feeds."""
    points = code_points(text)
    table = np.bincount(points)
    distinct = np.flatnonzero(table)
    forms = [_folded(chr(point)) for point in distinct.tolist()]
    table[distinct] = np.arange(len(distinct))
    form_of = table[points]
    lengths = np.array(list(map(len, forms)), int)
    counts = lengths[form_of]
    sources = np.repeat(np.arange(len(points)), counts)
    shifts = (lengths.cumsum() - lengths)[form_of] - (counts.cumsum() - counts)
    symbols = shifts[sources] + np.arange(len(sources))
    alphabet = "".join(forms)
    kinds = np.array(list(map(_kind, alphabet)), np.uint8)[symbols]
    letters = np.flatnonzero(kinds >= _LETTER)
    return Letters(code_points(alphabet)[symbols[letters]], _gaps(kinds, letters), sources[letters])


def _gaps(kinds: Array, letters: Array) -> Array:
    """Returns what lies before each of the symbols at `letters`."""
    gaps = np.full(len(letters), BREAK, np.uint8)
    later, between, after = letters[1:], np.diff(letters) - 1, gaps[1:]
    own, previous, last = kinds[later], kinds[letters[:-1]], kinds[later - 1]
    touching = between == 0
    unspaced = (own == _UNSPACED) | (previous == _UNSPACED)
    after[touching] = INSIDE
    after[(between == 1) & (last >= _HYPHEN)] = TIED
    after[touching & ((own == _DIGIT) != (previous == _DIGIT))] = SEAM
    after[(between == 2) & (last == _NEWLINE) & (kinds[later - 2] == _HYPHEN)] = SEAM
    after[unspaced & (touching | ((between == 1) & (last <= _NEWLINE)))] = OPTIONAL
    after[touching & (own == _MARK)] = INSIDE
    after[touching & (own == _TRAILING)] = BOUND
    return gaps


def letters_through(text: str) -> Array:
    """Returns, for each character, how many letters the text has up to and including it."""
    points = code_points(text)
    if not (counts := _LETTER_COUNTS[points]).all():
        for point in set(points[counts == 0].tolist()):
            _LETTER_COUNTS[point] = 1 + sum(_kind(c) >= _LETTER for c in _folded(chr(point)))
        counts = _LETTER_COUNTS[points]
    return np.asarray((counts - 1).cumsum())
