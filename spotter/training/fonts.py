"""Fonts as sets of glyphs, sized and placed as a page's writing is before the network sees it."""

import string
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detector.common.arrays import Array
from detector.training.synthetic import typeset
from spotter import features, ribbon, ridges

ZOOM = 2
"""Lines are drawn this much larger than they are seen."""
HEIGHT = ZOOM * ribbon.HEIGHT
_INSTALLED_FAMILIES = 20


class Alphabet(NamedTuple):
    share: float
    letters: str
    initials: str = ""


def _run(first: int, last: int, step: int = 1) -> str:
    return "".join(map(chr, range(first, last + 1, step)))


ALPHABETS = {
    "latin": Alphabet(0.62, string.ascii_lowercase, string.ascii_uppercase + string.digits),
    "cyrillic": Alphabet(0.15, _run(0x430, 0x44F), _run(0x410, 0x42F)),
    "greek": Alphabet(0.06, _run(0x3B1, 0x3C9), _run(0x391, 0x3A1)),
    "arabic": Alphabet(0.04, _run(0xFE8D, 0xFEF4, 2)),
    "devanagari": Alphabet(0.03, _run(0x915, 0x938)),
    "thai": Alphabet(0.03, _run(0xE01, 0xE2E)),
    "japanese": Alphabet(0.04, _run(0x3042, 0x3092, 2)),
    "chinese": Alphabet(
        0.03, "的一是不了人我在有他中大来上国个到为子和你地出道也年得就那要下以生会自"
    ),
}


class Glyph(NamedTuple):
    ink: Array
    bearing: int
    advance: float

    def draw(self, canvas: Array, x: float) -> None:
        left = round(x + self.bearing)
        area = canvas[:, max(0, left) : max(0, left + self.ink.shape[1])]
        np.maximum(area, self.ink[:, max(0, -left) :][:, : area.shape[1]], out=area)


Font = list[Glyph]
"""An alphabet's letters, its initials, a full stop and a comma."""


def _glyphs(face: typeset.Face, letters: str, em: float, baseline: float) -> Font:
    font, glyphs = ImageFont.truetype(face[0], em, face[1], "", ImageFont.Layout.BASIC), []
    for letter in letters:
        left, _, right, _ = map(int, font.getbbox(letter, anchor="ls"))
        image = Image.new("L", (max(1, right - left), HEIGHT))
        ImageDraw.Draw(image).text((-left, baseline), letter, 255, font, anchor="ls")
        glyphs.append(Glyph(np.asarray(image), left, max(font.getlength(letter), 3)))
    return glyphs


def font_of(face: typeset.Face, alphabet: Alphabet) -> Font | None:
    """None if the face lacks the alphabet."""
    em, baseline, rng = 48.0, 0.56 * HEIGHT, np.random.default_rng(0)
    for _ in range(2):
        glyphs = _glyphs(face, alphabet.letters, em, baseline)
        if len({glyph.ink.tobytes() for glyph in glyphs}) < 0.9 * len(glyphs):
            return None
        page, x = np.zeros((3 * HEIGHT, 4000), np.uint8), 0.0
        while x < page.shape[1]:
            glyph = glyphs[rng.integers(len(glyphs))]
            glyph.draw(page[HEIGHT:-HEIGHT], x)
            x += glyph.advance + (rng.random() < 0.2) * em / 4
        ink = cv2.resize(page, None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA)
        if (core := ridges.core_height(ink := ink / np.float32(255))) is None:
            return None
        ridge = ZOOM * (int(ridges.density(ink, 4).sum(axis=1).argmax()) + 0.5) - HEIGHT
        em, baseline = (
            em * features.CORE / core,
            HEIGHT / 2 + (baseline - ridge) * features.CORE / core,
        )
    return _glyphs(face, f"{alphabet.letters}{alphabet.initials}.,", em, baseline)


def load(folder: Path, name: str) -> list[Font]:
    """For one alphabet: the Fontsource packages below `folder`, and some of the machine's fonts."""
    ends = f"-{name}-400-normal.woff", f"-{name}-simplified-400-normal.woff"
    faces = [(str(path), 0) for path in sorted(folder.rglob("*.woff")) if path.name.endswith(ends)]
    families = typeset.families(typeset.HANDWRITING if name == "latin" else name, held_out=False)
    for family in families[:: max(1, len(families) // _INSTALLED_FAMILIES)]:
        faces.append(max(family, key=lambda face: ("Italic" in face[0], "Bold" not in face[0])))
    return list(filter(None, (font_of(face, ALPHABETS[name]) for face in faces)))
