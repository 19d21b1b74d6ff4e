"""Lines of real words, set in the machine's fonts, as masks of their ink."""

import functools
import gettext
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detector.common.arrays import Array
from detector.common.errors import TextualityError

# Script: fontconfig language, gettext locale, its letters.
SCRIPTS = {
    "latin": ("en", "fr", "A-Za-z"),
    "cyrillic": ("ru", "ru", "\u0410-\u044f"),
    "greek": ("el", "el", "\u0391-\u03ce"),
    "chinese": ("zh-cn", "zh_CN", "\u4e00-\u9fff"),
    "japanese": ("ja", "ja", "\u3041-\u30fc\u4e00-\u9fff"),
    "korean": ("ko", "ko", "\uac00-\ud7a3"),
    "arabic": ("ar", "ar", "\u0621-\u064a"),
    "hebrew": ("he", "he", "\u05d0-\u05ea"),
    "devanagari": ("hi", "hi", "\u0901-\u094d"),
    "thai": ("th", "th", "\u0e01-\u0e4c"),
}
STACKABLE = ("chinese", "japanese", "korean")
HANDWRITING = "handwriting"
_HANDS = re.compile(
    "Dancing|DkgHand|Breip|Humor|Kristi|Ecolier|femkeklaver|Rufscript|Steve|Delphine|Joscelyn"
    "|Z003|Kaushan|Havana|Tomson|Domestic|Klee|Yusei|Purisa|Pilgi",
    re.IGNORECASE,
)
# Kept out of training, so that every script can be measured in faces that the network never saw.
_HELD_OUT = re.compile(
    "Lato|Vollkorn|^PT |^Play|GFS Didot|Cantarell|Kristi|Breip|Rufscript|SungtiL|Zen Hei"
    "|Klee|NanumMyeongjo|UnDotum|UnGungseo|KacstBook|KacstOffice|Granada|Sahadeva|Kalimati"
    "|Laksaman|Kinnari|Hadasim|Nachlieli|PakType",
    re.IGNORECASE,
)
# Seto and this Garamond claim scripts whose letters they draw blank.
_NOT_LETTERS = re.compile(
    "Seto|Garamond08|D050000L|Symbol|Math|Initials|Hairline|Thin|Keyboard|Colored", re.IGNORECASE
)
_CATALOGS = ("glib20", "iso_3166-1", "iso_639-3", "iso_4217")
_EM = 36

Face = tuple[str, int]


def families(script: str, held_out: bool) -> list[list[Face]]:
    """Returns the faces of each font family that has a script."""
    return families_for(SCRIPTS.get(script, SCRIPTS["latin"])[0], held_out, script == HANDWRITING)


@functools.cache
def families_for(language: str, held_out: bool, hands: bool = False) -> list[list[Face]]:
    """Returns the faces of each font family that covers one of fontconfig's languages."""
    listing = subprocess.check_output(
        ["fc-list", f":lang={language}", "--format", "%{family[0]}\t%{file}\t%{index}\n"], text=True
    )
    found: dict[str, list[Face]] = defaultdict(list)
    for family, file, index in sorted(line.split("\t") for line in listing.splitlines()):
        usable = file.endswith(("ttf", "otf", "ttc")) and not _NOT_LETTERS.search(family + file)
        if usable and (not hands or _HANDS.search(family)):
            found[family].append((file, int(index)))
    chosen = [faces for name, faces in found.items() if bool(_HELD_OUT.search(name)) == held_out]
    if not chosen:
        raise TextualityError(f"No font for {language}: install those in synthetic/fonts.txt.")
    return chosen


@functools.cache
def catalog_words(locale: str, letters: str, longest: int) -> list[str]:
    """Returns words from the message catalogs of Debian's glib and iso-codes packages."""
    text = ""
    for domain in _CATALOGS:
        if path := gettext.find(domain, "/usr/share/locale", [locale]):
            text += Path(path).read_bytes().decode(errors="replace")
    return sorted(set(re.findall(f"[{letters}]{{2,{longest}}}", text)))


def _phrase(script: str, count: int, rng: random.Random) -> str:
    _, locale, letters = SCRIPTS.get(script, SCRIPTS["latin"])
    words = rng.choices(catalog_words(locale, letters, 5 if script in STACKABLE else 11), k=count)
    if script == "latin":
        digits = str(rng.randrange(100, 10 ** rng.randint(3, 7)))
        words[0] = rng.choices(
            [
                words[0],
                digits,
                f"www.{words[0]}.com",
                f"\u00a9 {digits[:4]}",
                words[0][:3] + digits,
            ],
            [30, 4, 2, 1, 2],
        )[0]
    text = ("" if script in STACKABLE[:2] else " ").join(words)
    upper = 0.3 if script == HANDWRITING else 4
    return rng.choices([str.upper, str.title, str.lower], [upper, 3, 3])[0](text)


@functools.lru_cache(maxsize=512)
def _font(face: Face) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face[0], _EM, index=face[1])


def ink_of(text: str, face: Face) -> Array:
    """Returns a line as a mask, cropped to its ink."""
    canvas = Image.new("L", (_EM * (len(text) + 2), _EM * 3))
    ImageDraw.Draw(canvas).text((_EM, _EM // 2), text, 255, _font(face))
    return np.asarray(canvas.crop(canvas.getbbox()))


def _wobble(ink: Array, rng: random.Random) -> Array:
    """Slant and bend a line, so that no two letters of a handwriting font are the same."""
    ink = np.pad(ink, ((6, 6), (24, 24)))
    height, width = ink.shape
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, 1.4, (4, width // 14 + 2, 2))
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    grid += cv2.resize(noise.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    grid[..., 0] += (grid[..., 1] - height / 2) * rng.uniform(-0.15, 0.7)
    bent = Image.fromarray(cv2.remap(ink, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR))
    return np.asarray(bent.crop(bent.getbbox()))


def typeset(
    script: str, rng: random.Random, *, lines: int = 1, held_out: bool = False, stack: bool = False
) -> list[Array]:
    """Lines in one face, each cropped to its ink.

    A stacked line has its characters one below another, and is returned lying on its side.
    """
    face = rng.choice(rng.choice(families(script, held_out)))
    spaced = script in ("latin", *STACKABLE) and rng.random() < 0.1
    masks: list[Array] = []
    for _ in range(lines):
        text = _phrase(script, rng.choice([1, 1, 2, 2, 3, 5]), rng)
        if stack:
            glyphs = [np.rot90(ink_of(letter, face)) for letter in text.replace(" ", "")[:8]]
            height = max(len(glyph) for glyph in glyphs)
            margins = [((height - len(g)) // 2, (height - len(g) + 1) // 2) for g in glyphs]
            ink = np.hstack([np.pad(g, (m, (2, 2))) for g, m in zip(glyphs, margins, strict=True)])
        else:
            ink = ink_of(" ".join(text[:10]) if spaced else text, face)
        masks.append(_wobble(ink, rng) if script == HANDWRITING else ink)
    return masks
