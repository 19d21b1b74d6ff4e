"""Text as it is searched: without case or accents, and as overlapping triples of letters.

Unlike SQLite's own trigrams, their prefixes find words of one or two Chinese characters too.
"""

import functools
import re
import unicodedata

_WIDE = "\u2e80-\ua4cf\uf900-\ufaff\U00020000-\U0003ffff"
_SPACE_BY_WIDE = re.compile(f"(?<=[{_WIDE}]) (?=[{_WIDE}])")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0652\u00ad\u200b-\u200f\ufeff]")
# Letters whose accents Unicode does not split off, and the quotes that phones type.
_PLAIN = str.maketrans("øłđħı\u2018\u2019\u201c\u201d\u2013\u2014", "oldhi''\"\"--") | {
    230: "ae",
    339: "oe",
}


def fold(text: str) -> str:
    split = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", split)).translate(_PLAIN)
    return " ".join(plain.split())


def searchable(text: str) -> str:
    """A line between spaces. Where it has punctuation, a copy without shows where words end."""
    line = _SPACE_BY_WIDE.sub("", fold(text))
    bare = " ".join("".join(" " if unicodedata.category(c)[0] in "PS" else c for c in line).split())
    return f" {line} " if bare == line else f" {line}  {bare} "


def is_wide(text: str) -> bool:
    return bool(re.match(f"[{_WIDE}]", text))


@functools.cache
def _letter(letter: str) -> str:
    """In ASCII letters alone, so that no tokeniser or query language reads anything into it."""
    if "a" <= letter < "q" or "q" < letter < "z":
        return letter
    return (
        "z"
        if letter == " "
        else "q" + "".join(chr(97 + int(d, 16)) for d in f"{ord(letter):x}") + "q"
    )


def trigrams(text: str) -> list[str]:
    """Fewer than three letters give the start of every triple that they open."""
    letters = list(map(_letter, text))
    return ["".join(letters[first : first + 3]) for first in range(max(1, len(letters) - 2))]
