"""Signs and print in the languages that have no real measuring set.

Neither the fonts, nor the word lists, nor the renderer are those that the recogniser learned from.
"""

import random
from pathlib import Path

import cv2
import numpy as np

from detector.training.synthetic.render import Style, degrade, log_uniform, render
from detector.training.synthetic.typeset import catalog_words, families_for, ink_of

_LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1ea0-\u1ef9"
LANGUAGES = {
    "Vietnamese": ("vi", "vi", _LATIN),
    "Polish": ("pl", "pl", _LATIN),
    "Turkish": ("tr", "tr", _LATIN),
    "Ukrainian": ("uk", "uk", "\u0404-\u0457\u0490\u0491"),
    "Greek": ("el", "el", "\u0386-\u03ce"),
    "Persian": ("fa", "fa", "\u0621-\u064a\u067e-\u06cc"),
    "Hebrew": ("he", "he", "\u05d0-\u05ea"),
    "Hindi": ("hi", "hi", "\u0901-\u094d"),
    "Thai": ("th", "th", "\u0e01-\u0e4c"),
    "Korean": ("ko", "ko", "\uac00-\ud7a3"),
    "Chinese": ("zh-cn", "zh_CN", "\u4e00-\u9fff"),
    "Japanese": ("ja", "ja", "\u3041-\u30fc\u4e00-\u9fff"),
}
"""Fontconfig's language, gettext's locale, and the letters."""
_SAMPLES = Path(__file__).parents[1] / "samples"
_GROUNDS = "bricks", "cat", "coffee", "grass", "gravel"


def whole_words(locale: str, letters: str) -> list[str]:
    longest = 5 if locale in ("ko", "zh_CN", "ja") else 11
    return [word for word in catalog_words(locale, letters, 999) if len(word) <= longest]


def rendered_set(folder: Path, name: str, kind: str, count: int) -> dict[Path, list[str]]:
    """Writes `count` images of a "sign" or a "page" into `folder`, and returns their lines."""
    language, locale, letters = LANGUAGES[name]
    rng, truth = random.Random(f"{name}/{kind}"), {}
    words = whole_words(locale, letters)
    families = families_for(language, True)
    for number in range(count):
        face = rng.choice(families[number % len(families)])
        case = rng.choice([str.upper, str, str]) if kind == "sign" else str
        texts = [case(" ".join(rng.choices(words, k=3))) for _ in range(2)]
        inks = [ink_of(text, face) for text in texts]
        height = log_uniform(rng, 24, 48) if kind == "sign" else log_uniform(rng, 22, 36)
        pixels = _painted(inks, kind, height, rng)
        cv2.imwrite(str(path := folder / f"{name}-{kind}-{number}.png"), degrade(pixels, rng))
        truth[path] = texts
    return truth


def _painted(inks: list[np.ndarray], kind: str, height: float, rng: random.Random) -> np.ndarray:
    """Returns all of the lines, whole, as one block of text."""
    gap, width = len(inks[0]) // 3, max(ink.shape[1] for ink in inks)
    block = np.vstack([np.pad(ink, ((gap, 0), (0, width - ink.shape[1]))) for ink in inks])[gap:]
    scale = height / max(map(len, inks))
    if kind == "page":
        ink = cv2.resize(block, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cv2.cvtColor((240 - 0.82 * np.pad(ink, 60)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    photo = cv2.imread(str(_SAMPLES / f"{rng.choice(_GROUNDS)}.jpg"))
    photo = cv2.resize(photo, (int(1.7 * scale * width) + 160, 400))
    style = Style("sign", scale * len(block), rng.gauss(0, 0.05), rng.uniform(90, 200))
    return render(photo, style, lambda: [block], rng)[0]
