"""The small recogniser's symbols, and how a text is spelled in them from left to right."""

import re
import string
import unicodedata

IDEOGRAPHS, FOREIGN, UPSIDE_DOWN = "\ue000", "\ue001", "\ue002"
"""Symbols that say why there is no text: Chinese or Japanese, an unknown script, a turned line."""


def _run(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u0309\u030a\u030b\u030c"
_ACCENTS += "\u0313\u0314\u031b\u0323\u0326\u0327\u0328\u0342\u0345"
_LATIN, _CYRILLIC = "æøœłđðþ", "ёєіїјљњћђџґўѣѳ"
SYMBOLS = "".join(
    [
        f"{IDEOGRAPHS}{FOREIGN}{UPSIDE_DOWN} {string.digits}{string.ascii_letters}",
        "!\"#$%&'()*+,-./:;<=>?@[\\]_|«»°©®€£¥§№·—",
        f"{_LATIN}{_LATIN.upper()}ßı{_ACCENTS}",
        f"{_run(0x410, 0x44F)}{_CYRILLIC}{_CYRILLIC.upper()}",
        _run(0x391, 0x3A1) + _run(0x3A3, 0x3A9) + _run(0x3B1, 0x3C9),
        _run(0x621, 0x63A) + _run(0x641, 0x64A) + "پچژکگی،؛؟",
        _run(0x660, 0x669) + _run(0x6F0, 0x6F9),
        _run(0x5D0, 0x5EA),
        _run(0x901, 0x903) + "अआइईउऊऋएऐऑओऔ" + _run(0x915, 0x928) + "पफबभमयरलळवशषसह",
        "\u093c\u093e\u093f\u0940\u0941\u0942\u0943\u0945\u0947\u0948\u0949\u094b\u094c\u094d।",
        _run(0x966, 0x96F),
        _run(0xE01, 0xE39) + _run(0xE40, 0xE4C) + _run(0xE50, 0xE59),
        _run(0x1100, 0x1112) + _run(0x1161, 0x1175) + _run(0x11A8, 0x11C2),
    ]
)
"""Class 0 is CTC's blank, and class i + 1 is symbol i."""

_KNOWN = frozenset(SYMBOLS)
# Vowel points and the stroke that stretches an Arabic word are not written down.
_UNWRITTEN = re.compile("[\u0591-\u05c7\u0640\u064b-\u0652\u0670\u200b-\u200f]")
_PLAIN = str.maketrans("‘’`´“”„–‐−׳״", "''''\"\"\"---'\"")
_CONSONANTS = "(?:[\u0915-\u0939]\u093c?\u094d)*[\u0915-\u0939]\u093c?"
# Devanagari's short i is drawn before the consonants that it follows in speech.
_SPOKEN_I, _DRAWN_I = re.compile(f"({_CONSONANTS})\u093f"), re.compile(f"\u093f({_CONSONANTS})")


def spelled(shown: str) -> str | None:
    """Returns the symbols of a text in display order, or None if the alphabet lacks one."""
    plain = unicodedata.normalize("NFC", _UNWRITTEN.sub("", shown)).translate(_PLAIN)
    parts = (one if one in _KNOWN else unicodedata.normalize("NFKD", one) for one in plain)
    symbols = _SPOKEN_I.sub("\u093f\\1", " ".join("".join(parts).split()))
    return symbols if _KNOWN.issuperset(symbols) else None


def composed(symbols: str) -> str:
    """Returns the text, still in display order, that symbols spell."""
    return unicodedata.normalize("NFC", _DRAWN_I.sub("\\1\u093f", symbols))
