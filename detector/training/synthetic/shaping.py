"""Lines set from glyphs that are drawn once: fast enough to make each training line anew."""

import functools
import io
import re
from collections import defaultdict
from pathlib import Path

import freetype
import numpy as np
import uharfbuzz
from fontTools.ttLib import TTFont

from detector.common.arrays import Array
from detector.training.synthetic import typeset

EM = 36
_SUBSETS = {"latin": ("latin-ext", "vietnamese"), "cyrillic": ("cyrillic-ext",)}
_BACKWARDS = "\u0591-\u05f4\u0621-\u065f\u066e-\u06d3"
_RUNS = re.compile(f"([{_BACKWARDS}]+)|[\u0900-\u097f]+|[\u0e00-\u0e7f]+|[ -~\u00c0-\u052f]+|.")


class FontFile:
    """One face of one file, opened when first used."""

    def __init__(self, path: str, index: int = 0) -> None:
        self.path, self._index = path, index
        self._glyphs: dict[int, tuple[Array, int, int]] = {}

    @functools.cached_property
    def _opened(self) -> tuple[uharfbuzz.Font, freetype.Face]:
        if self.path.endswith(".woff"):
            unpacked, data = (
                TTFont(self.path, recalcBBoxes=False, recalcTimestamp=False),
                io.BytesIO(),
            )
            unpacked.flavor = None
            unpacked.save(data, reorderTables=None)
            blob = uharfbuzz.Blob(data.getvalue())
        else:
            blob = uharfbuzz.Blob.from_file_path(self.path)
        font = uharfbuzz.Font(uharfbuzz.Face(blob, self._index))
        font.scale = (64 * EM, 64 * EM)
        face = freetype.Face(self.path, self._index)
        face.set_pixel_sizes(EM, EM)
        return font, face

    def shaped(self, run: str) -> uharfbuzz.Buffer | None:
        """Returns a run's glyphs from left to right, or None if the face lacks one."""
        buffer = uharfbuzz.Buffer()
        buffer.add_str(run)
        buffer.guess_segment_properties()
        if not re.match(f"[{_BACKWARDS}]", run):
            buffer.direction = "ltr"
        uharfbuzz.shape(self._opened[0], buffer)
        return buffer if all(info.codepoint for info in buffer.glyph_infos) else None

    def glyph(self, number: int) -> tuple[Array, int, int]:
        """Returns a glyph's ink, and how far right of and above the pen its corner lies."""
        if number not in self._glyphs:
            face = self._opened[1]
            flags = freetype.FT_LOAD_RENDER | freetype.FT_LOAD_NO_HINTING
            face.load_glyph(number, flags | freetype.FT_LOAD_NO_BITMAP)
            bitmap = face.glyph.bitmap
            ink = np.array(bitmap.buffer, np.uint8).reshape(bitmap.rows, bitmap.pitch)
            self._glyphs[number] = ink, face.glyph.bitmap_left, face.glyph.bitmap_top
        return self._glyphs[number]


Typeface = list[FontFile]
"""Files to try in turn, since a web font keeps each script in a file of its own."""
_file = functools.cache(FontFile)


def typefaces(script: str, web_fonts: Path) -> list[list[Typeface]]:
    """Returns the typefaces of each training family: the machine's, and Fontsource's."""
    found = [[[_file(*face)] for face in faces] for faces in typeset.families(script, False)]
    families: dict[Path, list[Typeface]] = defaultdict(list)
    for path in sorted(web_fonts.rglob(f"*-{script}-[3479]00-*.woff")):
        before, _, after = str(path).rpartition(f"-{script}-")
        subsets = dict.fromkeys([script, *_SUBSETS.get(script, ()), "latin"])
        paths = [f"{before}-{subset}-{after}" for subset in subsets]
        families[path.parent].append([_file(one) for one in paths if Path(one).exists()])
    return found + list(families.values())


def _shaped(run: str, typeface: Typeface) -> list[tuple[FontFile, uharfbuzz.Buffer]] | None:
    for file in typeface:
        if buffer := file.shaped(run):
            return [(file, buffer)]
    if len(run) == 1 or max(run) > "\u052f":
        return None
    letters = [_shaped(letter, typeface) for letter in run]
    return [letter[0] for letter in letters if letter] if all(letters) else None


def set_line(shown: str, typeface: Typeface, tracking: float, space: float) -> Array | None:
    """Returns the ink of a text in display order, 3 ems high, or None if a glyph is missing.

    `tracking` is added after each glyph and `space` is the width of a space, both in ems.
    """
    placed, pen = [], float(EM)
    for word in shown.split():
        for run in _RUNS.finditer(word):
            if (parts := _shaped(run[0][::-1] if run[1] else run[0], typeface)) is None:
                return None
            for file, buffer in parts:
                for info, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
                    right, up, advance, _ = position.position
                    ink, left, top = file.glyph(info.codepoint)
                    placed.append((ink, round(pen + right / 64) + left, 2 * EM - up // 64 - top))
                    pen += advance / 64 + tracking * EM * (advance > 0)
        pen += space * EM
    canvas = np.zeros((3 * EM, int(pen) + EM), np.uint8)
    for ink, x, y in placed:
        area = canvas[y : y + len(ink), x : x + ink.shape[1]]
        if area.shape != ink.shape:
            return None
        np.maximum(area, ink, out=area)
    return canvas
