"""A transcription as the letters that a pen wrote, from left to right."""

import re
import unicodedata

SPACE = " "
_INSIDE_WORDS = re.compile(r"(?<=\w)['\u2019.\-\u00ad](?=\w)")


def spelled(text: str) -> str:
    """Without case. Punctuation counts as the space round a word, so "end." is found as "end"."""
    text = _INSIDE_WORDS.sub("", unicodedata.normalize("NFC", text.casefold()))
    letters = "".join(
        c if unicodedata.category(c)[0] in "LMNS" or c == "&" else SPACE for c in text
    )
    letters = SPACE.join(letters.split())
    directions = [unicodedata.bidirectional(letter) for letter in letters]
    if directions.count("R") + directions.count("AL") > directions.count("L"):
        return re.sub(r"\d+", lambda digits: digits[0][::-1], letters[::-1])
    return letters


def is_spaced(letters: str) -> bool:
    """Chinese and Japanese put no space round a word."""
    return not all(
        unicodedata.east_asian_width(letter) == "W" for letter in letters[0] + letters[-1]
    )
