"""Reads a PDF page's text layer with PDFium. The caller holds PDFium's lock."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
import pypdfium2.raw as pdfium
from pypdfium2 import PdfFont

from detector.common.arrays import Array
from detector.common.geometry import transform
from detector.decoding.layer import LayerLine, LayerWord, TextLayer

_HYPHEN = "\x02"  # PDFium's mark for a hyphen that ends a line.
_WORD = re.compile(rf"[^\s{_HYPHEN}]+{_HYPHEN}?|{_HYPHEN}")
_JUNK = re.compile("[\0-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
_COLUMN_GAP = 1.5  # In font sizes.
_MOST_OBJECTS = 50_000
_RULE_SEGMENTS, _RULE_LENGTH = 5, 0.03  # A plain box or line, over this share of the page.
_GRID = 256
_SAMPLED_CHARACTERS = 40
_UNPAINTED = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
_WORDLESS_ANNOTATIONS = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)


class _WordRun(NamedTuple):
    """A word's characters, and its box along and across its own direction, in pixels."""

    first: int
    last: int
    angle: float
    size: float
    left: float
    top: float
    right: float
    bottom: float

    def continues(self, before: "_WordRun") -> bool:
        size = max(self.size, before.size)
        # As a distance between intervals, the gap also suits scripts that run leftwards.
        gap = max(self.left - before.right, before.left - self.right)
        step = abs(self.top + self.bottom - before.top - before.bottom) / 2
        return self.angle == before.angle and gap < _COLUMN_GAP * size and step < 0.65 * size


def page_matrix(page: Any, width: int, height: int) -> Array:
    """Returns the 2 x 3 matrix from a page's own space to `width` x `height` displayed pixels."""
    x, y, corners = ctypes.c_double(), ctypes.c_double(), []
    for corner in ((0, 0), (width, 0), (0, height)):
        pdfium.FPDF_DeviceToPage(page, 0, 0, width, height, 0, *corner, x, y)
        corners.append((x.value, y.value, 1))
    return np.linalg.solve(corners, [(0, 0), (width, 0), (0, height)]).T


def characters(textpage: Any) -> str:
    """Returns a page's characters, one for each of PDFium's indices."""
    codes = (pdfium.FPDFText_GetUnicode(textpage, i) for i in range(_count(textpage)))
    return "".join([chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes])


def read_layer(page: Any, textpage: Any, width: int, height: int) -> TextLayer | None:
    """Returns the text layer in displayed pixels, or None if it is empty or mostly junk."""
    matrix, text = page_matrix(page, width, height), characters(textpage)
    lines, junk = [], []
    for runs in _lines(_runs(textpage, text, matrix)):
        line = _line(textpage, text, runs)
        low, high = line.quad.min(axis=0), line.quad.max(axis=0)
        if (high <= 0).any() or (low >= (width, height)).any():
            continue
        unmapped = sum(pdfium.FPDFText_HasUnicodeMapError(textpage, run.first) for run in runs)
        if unmapped or _JUNK.search(line.text):
            junk.append(line.quad)
        else:
            lines.append(line)
    if len(lines) <= len(junk):
        return None
    return TextLayer(lines, _regions([*junk, *_pictures(page, matrix)], width, height))


def undrawn_font(textpage: Any) -> str | None:
    """Returns a font's name if most of a page's characters have no glyphs on this machine."""
    count = _count(textpage)
    lacking, shown = [], 0
    for index in range(0, count, max(1, count // _SAMPLED_CHARACTERS)):
        code = pdfium.FPDFText_GetUnicode(textpage, index)
        owner = pdfium.FPDFText_GetTextObject(textpage, index)
        if code <= ord(" ") or pdfium.FPDFTextObj_GetTextRenderMode(owner) in _UNPAINTED:
            continue
        font = pdfium.FPDFTextObj_GetFont(owner)
        if pdfium.FPDFFont_GetIsEmbedded(font) or pdfium.FPDFFont_GetGlyphPath(font, code, 1):
            shown += 1
        else:
            lacking.append(font)
    return PdfFont(lacking[0]).get_base_name() if len(lacking) > shown else None


def _count(textpage: Any) -> int:
    return int(pdfium.FPDFText_CountChars(textpage))


def _runs(textpage: Any, text: str, matrix: Array) -> Iterator[_WordRun]:
    spans = [found.span() for found in _WORD.finditer(text)]
    if not spans:
        return
    (xx, xy, _), (yx, yy, _) = matrix.tolist()
    own, angles, sizes = pdfium.FS_MATRIX(), [], []
    for first, _ in spans:
        pdfium.FPDFText_GetMatrix(textpage, first, own)
        size = pdfium.FPDFText_GetFontSize(textpage, first)
        x, y = size * (xx * own.a + xy * own.b), size * (yx * own.a + yy * own.b)
        angles.append(round(math.atan2(y + 1e-6, x), 3))
        sizes.append(abs(size) * math.hypot(own.c, own.d) * math.hypot(xx, yx))
    counts = np.array([last - first for first, last in spans])
    corners = transform(_boxes(textpage, [i for span in spans for i in range(*span)]), matrix)
    turned = (corners @ (1, 1j)) * np.exp(-1j * np.repeat(angles, counts))[:, None]
    # The upright box of a slanted letter overshoots it, by about this much.
    slack = np.repeat(0.2 * np.abs(np.sin(2 * np.array(angles))) * sizes, counts)
    starts = np.cumsum(counts) - counts
    lows = [np.minimum.reduceat(v.min(axis=1) + slack, starts) for v in (turned.real, turned.imag)]
    highs = [np.maximum.reduceat(v.max(axis=1) - slack, starts) for v in (turned.real, turned.imag)]
    boxes = np.column_stack([*lows, *highs]).tolist()
    for span, angle, size, box in zip(spans, angles, sizes, boxes, strict=True):
        yield _WordRun(*span, angle, size, *box)


def _boxes(textpage: Any, indices: list[int]) -> Array:
    """Returns the corners of characters' ink in the page's space: characters x 4 x 2."""
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    loose, boxes = pdfium.FS_RECTF(), []
    for index in indices:
        pdfium.FPDFText_GetCharBox(textpage, index, left, right, bottom, top)
        if top.value - bottom.value > 0.01 < right.value - left.value:
            boxes.append((left.value, bottom.value, right.value, top.value))
        else:  # No font at hand has the glyph.
            pdfium.FPDFText_GetLooseCharBox(textpage, index, loose)
            boxes.append((loose.left, loose.bottom, loose.right, loose.top))
    return _corners(boxes)


def _corners(boxes: list[tuple[float, float, float, float]]) -> Array:
    return np.array(boxes).reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def _lines(runs: Iterator[_WordRun]) -> list[list[_WordRun]]:
    lines: list[list[_WordRun]] = []
    for run in runs:
        if lines and run.continues(lines[-1][-1]):
            lines[-1].append(run)
        else:
            lines.append([run])
    return lines


def _line(textpage: Any, text: str, runs: list[_WordRun]) -> LayerLine:
    top, bottom = min(run.top for run in runs), max(run.bottom for run in runs)
    boxes = [(run.left, top, run.right, bottom) for run in runs]
    boxes.append((min(run.left for run in runs), top, max(run.right for run in runs), bottom))
    cos, sin = math.cos(runs[0].angle), math.sin(runs[0].angle)
    *quads, whole = transform(_corners(boxes), np.array([[cos, -sin, 0], [sin, cos, 0]]))
    spellings, words, start = [], [], 0
    for run, quad in zip(runs, quads, strict=True):
        # Beyond the basic plane, PDFium gives the halves of a surrogate pair.
        units = text[run.first : run.last].replace(_HYPHEN, "-").encode("utf-16", "surrogatepass")
        spellings.append(spelling := units.decode("utf-16", "replace"))
        words.append(LayerWord(start, start + len(spelling), quad))
        start += len(spelling) + 1
    owner = pdfium.FPDFText_GetTextObject(textpage, runs[0].first)
    hidden = pdfium.FPDFTextObj_GetTextRenderMode(owner) in _UNPAINTED
    return LayerLine(" ".join(spellings), whole, words, hidden)


def _pictures(page: Any, matrix: Array) -> Iterator[Array]:
    """Yields the corners, in pixels, of everything but characters that may show text."""
    width, height = pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)
    rule = _RULE_LENGTH * min(width, height) * math.hypot(*matrix[:, 0])
    count = pdfium.FPDFPage_CountObjects(page)
    if count > _MOST_OBJECTS:
        yield np.array([(-math.inf,) * 2, (math.inf,) * 2])
        return
    yield from _drawn([pdfium.FPDFPage_GetObject(page, i) for i in range(count)], matrix, rule)
    box = pdfium.FS_RECTF()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        placed = pdfium.FPDFAnnot_GetRect(annotation, box)
        pdfium.FPDFPage_CloseAnnot(annotation)
        if placed and kind not in _WORDLESS_ANNOTATIONS:
            yield transform(_corners([(box.left, box.bottom, box.right, box.top)])[0], matrix)


def _drawn(objects: list[Any], matrix: Array, rule: float) -> Iterator[Array]:
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    own, boxes, scale = pdfium.FS_MATRIX(), [], math.hypot(*matrix[:, 0])
    for each in objects:
        kind = pdfium.FPDFPageObj_GetType(each)
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            pdfium.FPDFPageObj_GetMatrix(each, own)
            inner = matrix @ [(own.a, own.c, own.e), (own.b, own.d, own.f), (0, 0, 1)]
            count = pdfium.FPDFFormObj_CountObjects(each)
            members = [pdfium.FPDFFormObj_GetObject(each, i) for i in range(count)]
            yield from _drawn(members, inner, rule)
        elif kind in (pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_PATH):
            pdfium.FPDFPageObj_GetBounds(each, left, bottom, right, top)
            length = scale * max(right.value - left.value, top.value - bottom.value)
            if length < rule or not 0 <= pdfium.FPDFPath_CountSegments(each) <= _RULE_SEGMENTS:
                boxes.append((left.value, bottom.value, right.value, top.value))
    yield from transform(_corners(boxes), matrix)


def _regions(shapes: list[Array], width: int, height: int) -> list[tuple[int, int, int, int]]:
    """Returns the upright boxes, within the page, of the groups of shapes that nearly touch."""
    cell = math.ceil(max(width, height) / _GRID)
    grid = np.zeros((-(-height // cell), -(-width // cell)), np.uint8)
    for shape in shapes:
        low = np.nan_to_num(shape.min(axis=0) / cell - 1).clip(0, _GRID).astype(int)
        high = np.nan_to_num(shape.max(axis=0) / cell + 2).clip(0, _GRID).astype(int)
        grid[low[1] : high[1], low[0] : high[0]] = 1
    groups = cv2.connectedComponentsWithStats(grid)[2][1:, :4] * cell
    return [(x, y, min(x + w, width), min(y + h, height)) for x, y, w, h in groups.tolist()]
