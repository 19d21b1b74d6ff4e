"""The characters that the shipped network tells apart, and any text as the nearest of them."""

import unicodedata

CHARACTERS = "_ abcdefghijklmnopqrstuvwxyz0123456789&"
BLANK, GAP = 0, 1
"""The classes of a frame between two letters, and of one between words or on punctuation."""
_NEAREST = str.maketrans(
    {
        "æ": "ae",
        "œ": "oe",
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "þ": "th",
        "\u0131": "i",
        "ħ": "h",
    }
)


def folded(text: str) -> str:
    """Returns `text` without case and accents, with one space for all that parts two words."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_NEAREST)
    kinds = ((c, unicodedata.category(c)) for c in plain)
    kept = (c if k[0] in "LN" or c == "&" else " " for c, k in kinds if k[0] != "M" and k != "Cf")
    return " ".join("".join(kept).split())


def classes(text: str) -> list[int] | None:
    """Returns the class of each character of `folded(text)`, or None if one has none."""
    found = [CHARACTERS.find(character) for character in folded(text)]
    return None if -1 in found else found
