"""From the lines that were found in a picture to their text and the places of their words."""

from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array, Quad
from detector.common.geometry import upright_quad
from detector.decoding.picture import Picture
from detector.lines.line import Line
from detector.recognition import direction, scripts
from detector.recognition.reading import Reading, written
from detector.recognition.recogniser import Recogniser
from detector.recognition.stacks import unstacked
from detector.recognition.strips import Band, band_of

_PREVAILING = 0.8
"""The share of a page's letters that makes their script the page's."""


class Transcript(NamedTuple):
    line: Line
    text: str | None = None
    """In logical order. None if the line is unread."""
    confidence: float = 0.0
    words: tuple[tuple[int, int, Quad], ...] = ()
    """Each word's offsets in `text`, and its corners in the picture."""


def transcribed(picture: Picture, lines: list[Line], recogniser: Recogniser) -> list[Transcript]:
    """Returns a transcript of each line. The lines must have been `direction.faced`."""
    read = [_read(picture, line, recogniser) for line in lines]
    symbols = "".join(reading.symbols for _, reading in read if reading)
    counts = scripts.script_counts(symbols, telling=True)
    context = next((name for name, n in counts.items() if n > _PREVAILING * counts.total()), None)
    return [
        _transcript(line, reading, context) if reading else Transcript(line)
        for line, reading in read
    ]


def _read(picture: Picture, line: Line, recogniser: Recogniser) -> tuple[Line, Reading | None]:
    band = band_of(line.box, line.outline)
    first = recogniser.small.read(picture, band)
    if first.upside_down > 2 * direction.SUSPICION:
        other = recogniser.small.read(picture, band.reversed())
        if other.upside_down < 0.1 and direction.evidence(other) > direction.evidence(first) + 2.5:
            line, band, first = direction.turned(line), band.reversed(), other
    reading = recogniser.read(picture, band, first)
    if direction.is_level(line) or (reading and recogniser.is_sure(first, band)):
        return line, reading
    downwards = line if np.sin(line.box.angle) > 0 else direction.turned(line)
    if row := unstacked(picture, band_of(downwards.box, downwards.outline)):
        stacked = recogniser.read(row, Band.of_outline(upright_quad(0, 0, row.width, row.height)))
        least = max(1.5, direction.evidence(reading) + 0.3 if reading else 0)
        if stacked and stacked.confidence > 0.85 and direction.evidence(stacked) > least:
            return downwards, stacked
    return line, reading


def _transcript(line: Line, reading: Reading, context: str | None) -> Transcript:
    text, words = written(reading.tokens(), context)
    shares: Array = np.array([(token.first, token.last) for *_, token in words]).ravel()
    top, bottom = (side.reshape(-1, 2, 2) for side in band_of(line.box, line.outline).at(shares))
    quads = np.concatenate([top, bottom[:, ::-1]], axis=1)
    placed = tuple((start, end, quad) for (start, end, _), quad in zip(words, quads, strict=True))
    return Transcript(line, text, reading.confidence, placed)
