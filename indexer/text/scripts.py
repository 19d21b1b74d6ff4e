"""The scripts by which a search can be narrowed."""

import functools
import unicodedata
from collections.abc import Iterable
from typing import Literal, get_args

ScriptName = Literal[
    "latin", "cyrillic", "greek", "arabic", "hebrew", "devanagari", "thai", "hangul", "han", "kana"
]
SCRIPTS: tuple[str, ...] = get_args(ScriptName)
"""Text segments store a bit for each, so new names go at the end."""
UNREAD_BIT = 1 << 31
"""Stored beside them, for a page with a line that could not be read."""
_UNICODE_NAMES = {"cjk": "han", "hiragana": "kana", "katakana": "kana"}


@functools.lru_cache(64)
def script_bit(name: str | None) -> int:
    """Returns 0 for a name that is not among `SCRIPTS`."""
    return 1 << SCRIPTS.index(name) if name in SCRIPTS else 0


@functools.cache
def _bit_of(character: str) -> int:
    if not character.isalpha():
        return 0
    plain = unicodedata.normalize("NFKC", character)[0]
    name = unicodedata.name(plain, "").partition(" ")[0].lower()
    return script_bit(_UNICODE_NAMES.get(name, name))


def script_bits(text: str, names: Iterable[str | None]) -> int:
    """Returns the bits of the scripts of a text's letters, and of those named."""
    return sum({*map(_bit_of, set(text)), *map(script_bit, set(names))})
