"""The text that a PDF page holds as characters. Coordinates are the page's displayed pixels."""

from typing import NamedTuple

from detector.common.arrays import Quad


class LayerWord(NamedTuple):
    start: int
    end: int
    """Offsets into the line's text."""
    quad: Quad


class LayerLine(NamedTuple):
    text: str
    quad: Quad
    words: list[LayerWord]
    hidden: bool
    """Not painted: as a rule, another program's OCR of a scan that lies in `pictures`."""


class TextLayer(NamedTuple):
    lines: list[LayerLine]
    """In the order in which the file has them."""
    pictures: list[tuple[int, int, int, int]]
    """Left, top, right and bottom of all that may show text which `lines` lack: images,
    drawings (letters may be outlines), annotations, form fields, and lines of junk."""
