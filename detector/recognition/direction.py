"""Which way lines run. A line is turned round only if it then reads better."""

import math

import numpy as np

from detector.decoding.picture import Picture
from detector.lines.line import Line, forwards
from detector.recognition.reading import Reading
from detector.recognition.recogniser import Recogniser
from detector.recognition.strips import Band, band_of

SUSPICION = 0.15
"""The share of a level line that must look upside down before it is read the other way too."""
_WITNESSES, _READ_HEIGHTS = 3, 8


def turned(line: Line) -> Line:
    """Returns the same line, running the other way."""
    outline = None if line.outline is None else np.roll(line.outline, len(line.outline) // 2, 0)
    return Line(line.box._replace(angle=line.box.angle + math.pi), line.score, outline)


def is_level(line: Line) -> bool:
    return abs(math.cos(line.box.angle)) > 0.5


def evidence(reading: Reading) -> float:
    """Returns about how many letters a reading has that chance would not give."""
    return sum(spike.confidence**4 for spike in reading.spikes if spike.symbol.isalnum())


def faced(picture: Picture, lines: list[Line], recogniser: Recogniser) -> list[Line]:
    """Returns the lines running as their text does.

    Parallel lines are taken to run the same way, since a short word reads both ways.
    """
    left = [
        line if math.cos(forwards(line.box).angle - line.box.angle) > 0 else turned(line)
        for line in sorted(lines, key=lambda line: -line.box.length / line.box.height)
    ]
    done: list[Line] = []
    while left:
        parallel = [math.cos(line.box.angle - left[0].box.angle) > 0.85 for line in left]
        group = [line for line, inside in zip(left, parallel, strict=True) if inside]
        left = [line for line, inside in zip(left, parallel, strict=True) if not inside]
        done += map(turned, group) if _is_reversed(picture, group, recogniser) else group
    return done


def _is_reversed(picture: Picture, group: list[Line], recogniser: Recogniser) -> bool:
    bands = [_middle(band_of(line.box, line.outline)) for line in group[:_WITNESSES]]
    glances = (recogniser.small.upside_down(picture, band) for band in bands)
    if is_level(group[0]) and sum(glances) < SUSPICION * len(bands):
        return False
    ahead, back = (
        [recogniser.small.read(picture, band) for band in way]
        for way in (bands, [band.reversed() for band in bands])
    )
    forward, backward = (sum(map(evidence, way)) for way in (ahead, back))
    doubt_ahead, doubt_back = (np.mean([r.upside_down for r in way]) for way in (ahead, back))
    if backward > 2 * forward + 3 and doubt_ahead > doubt_back + 0.3:
        return True
    if forward > 2 * backward + 3 or doubt_back > doubt_ahead + 0.5:
        return False
    other = recogniser.large.read(picture, bands[0].reversed())
    if other.confidence < 0.9 or other.letters < 3:
        return False
    return evidence(recogniser.large.read(picture, bands[0])) < 0.9 * evidence(other)


def _middle(band: Band) -> Band:
    share = min(1, _READ_HEIGHTS * band.height / band.length)
    return band.between(0.5 - share / 2, 0.5 + share / 2)
