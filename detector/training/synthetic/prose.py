"""Random phrases of real words, with the numbers and punctuation that signs and pages have."""

import functools
import itertools
import random
import re
import string
import unicodedata
from pathlib import Path

import wordfreq

from detector.recognition.alphabet import spelled

LANGUAGES: dict[str, dict[str, float]] = {
    "latin": {"en": 10, "vi": 4, "pl": 2, "tr": 2, "fr": 1.5, "de": 1.5, "es": 1.5, "cs": 1}
    | dict.fromkeys(["pt", "it", "ro", "hu", "sv", "da", "ms", "lt", "lv", "is"], 0.4),
    "cyrillic": {"ru": 10, "uk": 1.5, "bg": 0.7, "mk": 0.5},
    "greek": {"el": 1},
    "arabic": {"ar": 4, "fa": 1},
    "hebrew": {"he": 1},
    "devanagari": {"hi": 1},
    "thai": {"th": 1},
    "korean": {"ko": 1},
    "chinese": {"zh": 1},
    "japanese": {"ja": 1},
}
_LETTERS = {
    "latin": "a-z\u00df-\u024f\u1ea0-\u1eff'",
    "cyrillic": "\u0430-\u045f\u0491",
    "greek": "\u0390-\u03ce",
    "arabic": "\u0621-\u064a\u067e-\u06cc",
    "hebrew": "\u05d0-\u05ea",
    "devanagari": "\u0901-\u094d",
    "thai": "\u0e01-\u0e4c",
    "korean": "\uac00-\ud7a3",
    "chinese": "\u4e00-\u9fff",
    "japanese": "\u3041-\u30fc\u4e00-\u9fff",
}
_ZEROS = {"ar": 0x660, "fa": 0x6F0, "hi": 0x966, "th": 0xE50}
_THAI_WORDS = Path("/usr/share/hunspell/th_TH.dic")
_NUMBERS = "# ## ## ### #### 19## 20## #.## ##.## #,### ##:## ##/##/#### ###-#### ######## ##%"
_CODES = "$#.## €## £# ¥### №## §# ##° #A A# AA### A##A#A ##AA +## #x# a@a.com www.a.org ©#### a®"
_AROUND = "{}, {}. " * 5 + '{}: {}: {}; {}! {}? ({}) ({}) "{}" «{}» [{}] {}- {}/'


def words(script: str, language: str, most: int, wordlist: str = "small") -> list[str]:
    """Returns a language's words, commonest first. Of Thai there is only a dictionary."""
    if language == "th":
        found = sorted(re.findall("(?m)^[^/\n]{2,12}", _THAI_WORDS.read_text("utf-8")), key=len)
    else:
        found = list(itertools.islice(wordfreq.iter_wordlist(language, wordlist), most))
    if language == "el":
        found = [re.sub("σ$", "ς", word) for word in found]
    if language == "de":
        found = [re.sub("(?<=[aoöie])ss(?=e|$)", "ß", word) for word in found]
    fits = re.compile(f"[{_LETTERS[script]}]{{1,16}}").fullmatch
    return [word for word in (unicodedata.normalize("NFC", word) for word in found) if fits(word)]


@functools.cache
def _vocabulary(script: str, language: str) -> tuple[list[str], list[float]]:
    """Returns words and cumulative weights, which favour common words less than speech does."""
    found = words(script, language, 40_000)
    return found, list(itertools.accumulate((rank + 20) ** -0.65 for rank in range(len(found))))


@functools.cache
def _letters(script: str, language: str) -> list[str]:
    letters = set("".join(_vocabulary(script, language)[0][:6000]))
    return sorted(one for one in letters if one.isalpha() and spelled(one))


def _filled(pattern: str, zero: int, rng: random.Random) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[0] == "#":
            return chr(zero + (rng.randrange(10) if rng.random() < 0.85 else 0))
        if match[0] == "A":
            return rng.choice(string.ascii_uppercase)
        return _word("latin", "en", rng) if match[0] == "a" else chr(zero + int(match[0]))

    return re.sub("[#Aa0-9]", fill, pattern)


def _word(script: str, language: str, rng: random.Random) -> str:
    if rng.random() < 0.07 and (letters := _letters(script, language)):
        return "".join(rng.choices(letters, k=rng.randint(2, 5)))
    known, weights = _vocabulary(script, language)
    # These lists hold parts of what is written without a space.
    count = rng.choice([1, 2, 2]) if language in ("ko", "th") else 1
    return "".join(rng.choices(known, cum_weights=weights, k=count))


def _sprinkled(word: str, after: str, marks: list[str], chance: float, rng: random.Random) -> str:
    return re.sub(after, lambda m: m[0] + rng.choice(marks) * (rng.random() < chance), word)


def _adorned(word: str, language: str, rng: random.Random) -> str:
    """Returns the word with vowel points, stretched, or in its spelling before 1918."""
    if language == "ru":
        word = re.sub("и(?=[аеийоюя])", "і", re.sub("([бвгдзклмнпрстхшъ])$", "\\1ъ", word))
        word = re.sub("е", lambda _: rng.choice("еѣ"), word)
        return word.replace("ф", rng.choice("фѳ"))
    if language in ("ar", "fa") and rng.random() < 0.6:
        strokes = ["\u0640" * count for count in (1, 1, 2, 3, 6)]
        return _sprinkled(word, "[بت-خس-غف-كم-هي](?=[^ء])", strokes, 0.3, rng)
    if language == "ar":
        marks = list(map(chr, range(0x64B, 0x653)))
        return _sprinkled(word, ".", marks, rng.choice([0.15, 0.15, 0.7]), rng)
    if language == "he" and rng.random() < 0.4:
        return _sprinkled(word, ".", list(map(chr, range(0x5B4, 0x5BA))), 0.7, rng)
    return word


def phrase(script: str, length: int, rng: random.Random) -> str:
    """Returns at least `length` characters in one language of a script, in logical order."""
    (language,) = rng.choices(list(LANGUAGES[script]), list(LANGUAGES[script].values()))
    case = rng.choices([str.upper, str.capitalize, str.lower], [3, 2, 5])[0]
    adorned = rng.random() < (0.3 if script == "arabic" else 0.15)
    tokens: list[str] = []
    while sum(map(len, tokens)) + len(tokens) <= length:
        chance = rng.random()
        if chance < 0.06:
            native = rng.random() < (0.7 if script == "arabic" else 0.3)
            zero = _ZEROS.get(language, 48) if native else 48
            token = _filled(rng.choice(_NUMBERS.split()), zero, rng)
        elif chance < (0.11 if script == "latin" else 0.065):
            token = _filled(rng.choice(_CODES.split()), 48, rng)
        elif chance < 0.085:
            token = case(_word("latin", "en", rng))
        elif chance > 0.975:
            token = rng.choice("-—-—&/|·*+=<>#_\\" if script == "latin" else "-—-.:/")
        else:
            token = _word(script, language, rng)
            token = _adorned(token, language, rng) if adorned else token
            if language == "tr" and case is str.upper:
                token = token.replace("i", "İ")
            token = token.capitalize() if case is str.lower and rng.random() < 0.1 else case(token)
            if language == "el" and case is str.upper:
                token = unicodedata.normalize("NFD", token).replace("\u0301", "")
        if rng.random() < 0.13:
            token = rng.choice(_AROUND.split()).format(token)
        tokens.append(token)
    text = unicodedata.normalize("NFC", " ".join(tokens))
    if script == "arabic":
        return re.sub("(?<![0-9]),", "،", text).translate(str.maketrans(";?", "؛؟"))
    return re.sub("(?<=[\u0901-\u094d])\\.", "।", text)
