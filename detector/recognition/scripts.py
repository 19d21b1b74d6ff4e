"""Which script a text is in, and letters that look the same in several."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable

from detector.recognition.bidi import reordered

_ALIASES = {"cjk": "han", "ideographic": "han", "hiragana": "kana", "katakana": "kana"}
_ALPHABETS = "latin", "cyrillic", "greek"
_CAPITALS = "AАΑ BВΒ CС- EЕΕ HНΗ IІΙ JЈ- KКΚ MМΜ N-Ν OОΟ PРΡ TТΤ XХΧ Y-Υ Z-Ζ -ГΓ -ПΠ -ФΦ"
_LOOK_ALIKES = f"{_CAPITALS} aа- cс- eе- iі- jј- oоο pр- xх- yу- -кκ".split()
"""One shape as a Latin, a Cyrillic and a Greek letter; a hyphen where a script lacks it."""
_TWINS = {letter: shapes for shapes in _LOOK_ALIKES for letter in shapes if letter != "-"}
_ARABIC_AND_PERSIAN = ["يیى", "كک", *(chr(0x660 + d) + chr(0x6F0 + d) for d in range(10))]
_SHAPES = {letter: shapes.strip("-")[0] for letter, shapes in _TWINS.items()}
_SHAPES |= {letter: shapes[0] for shapes in _ARABIC_AND_PERSIAN for letter in shapes}
_ARABIC, _PERSIAN = re.compile("[ةأإ٠-٩]"), re.compile("[پچژگ۰-۹]")
_ARABIC_WORD, _FOREIGN_COST = re.compile("[\u0621-\u064a\u067e-\u06cc]+"), 4.0
_CYRILLIC_WORD = re.compile("[\u0400-\u0491]+")
_JOINED_YEH = re.compile("(?<=[\u0622-\u06cc])ی")
_TO_PERSIAN = str.maketrans("كيى٠١٢٣٧٨٩", "کیی۰۱۲۳۷۸۹")
_TO_ARABIC = str.maketrans("کی۰۱۲۳۷۸۹", "كى٠١٢٣٧٨٩")
_TELLING_LENGTH = 5
"""A shorter word of look-alikes alone, such as TOP, is a word in several scripts."""
_ROMAN_NUMERAL = re.compile(r"\W*[IVXІХΙΧ]{2,}\W*")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")


@functools.cache
def script_of(character: str) -> str | None:
    """Returns a letter's script in lower case, and None for any other character."""
    if not character.isalpha():
        return None
    name = unicodedata.name(unicodedata.normalize("NFKD", character)[0], "modifier")
    first = re.split("[ -]", name)[0].lower()
    return None if first in ("modifier", "combining") else _ALIASES.get(first, first)


def script_counts(text: str, *, telling: bool = False) -> Counter[str]:
    """Counts letters by script. With `telling`, only those that no other script has."""
    counts: Counter[str] = Counter()
    for letter, count in Counter(text).items():
        if not (telling and letter in _TWINS) and (script := script_of(letter)):
            counts[script] += count
    return counts


def main_script(text: str) -> str | None:
    """Returns the script of most letters, or None if there are no letters."""
    return next((script for script, _ in script_counts(text).most_common(1)), None)


def one_spelling(shown: str, word_cost: Callable[[str], float]) -> str:
    """Returns a line in display order with its letters all as Arabic or all as Persian has them.

    Inside a word, their yeh and kaf look the same, and so do most of their digits. So the letters
    that only one has decide, with `word_cost`, the negative log probability of a word.
    """
    persian = shown.translate(_TO_PERSIAN)
    if persian == (arabic := _JOINED_YEH.sub("ي", shown).translate(_TO_ARABIC)):
        return arabic

    def cost(text: str, foreign: re.Pattern[str]) -> float:
        words = sum(map(word_cost, _ARABIC_WORD.findall(text)))
        return words + _FOREIGN_COST * len(foreign.findall(shown))

    return persian if cost(persian, _ARABIC) < cost(arabic, _PERSIAN) else arabic


def one_case(shown: str) -> str:
    """Returns a line without stray capitals inside Cyrillic words: most differ only by size."""

    def mended(word: re.Match[str]) -> str:
        first, rest = word[0][0], word[0][1:]
        return first + rest.lower() if 2 * sum(map(str.isupper, rest)) < len(rest) else word[0]

    return _CYRILLIC_WORD.sub(mended, shown)


def skeleton(text: str) -> str:
    """Returns a text's letters, marks and digits, without case and with look-alikes as one."""
    return "".join(map(_shape, text))


@functools.cache
def _shape(character: str) -> str:
    kept = unicodedata.category(character)[0] in "LMN"
    return _SHAPES.get(character, character).lower() if kept else ""


def normalised(text: str, *, shown: bool = False) -> str:
    """Returns a text in NFC, with ligatures and Arabic's joined forms as plain letters.

    With `shown`, the text is in display order, and so are the letters of each ligature.
    """

    def letters(form: re.Match[str]) -> str:
        typed = unicodedata.normalize("NFKC", form[0])
        return reordered(typed) if shown else typed

    return unicodedata.normalize("NFC", _PRESENTATION_FORMS.sub(letters, text))


def unified(word: str, context: str | None) -> str:
    """Returns a word with its look-alike letters in one script.

    That is the script of its other letters or, if it has none, the script of its `context`, or
    else Latin if it is short, or else the one that most of them were read as.
    A word that truly mixes scripts stays as it is.
    """
    if word.isascii() and context in (None, "latin"):
        return word
    letters = unicodedata.normalize("NFD", word)
    own = list(script_counts(letters, telling=True))
    if _ROMAN_NUMERAL.fullmatch(word):
        own = ["latin"]
    usual = "latin" if len(skeleton(word)) < _TELLING_LENGTH else None
    for script in own if len(own) == 1 else [] if own else [context, usual, main_script(letters)]:
        if script in _ALPHABETS:
            column = _ALPHABETS.index(script)
            twins = {letter: _TWINS[letter][column] for letter in letters if letter in _TWINS}
            if "-" not in twins.values():
                return unicodedata.normalize("NFC", letters.translate(str.maketrans(twins)))
    return word
