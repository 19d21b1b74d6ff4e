"""Where a match lies: in its lines' text, and in the image."""

import bisect
import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from indexer.text.stored import MatchedSpan, Polygon, StoredLine


class TextRange(NamedTuple):
    """Offsets into an image's `page_text`."""

    start: int
    end: int
    near: bool


def mark(lines: Sequence[StoredLine], ranges: Iterable[TextRange]) -> None:
    """Gives `matches` to each line that a range touches. Ranges that overlap become one."""
    merged: list[TextRange] = []
    for own in sorted(ranges):
        if merged and own.start < (last := merged[-1]).end:
            merged[-1] = TextRange(last.start, max(last.end, own.end), last.near and own.near)
        else:
            merged.append(own)
    texts = [line.get("text") or "" for line in lines]
    starts = list(itertools.accumulate([len(text) + 1 for text in texts], initial=0))
    for start, end, near in merged:
        for number in range(bisect.bisect(starts, start) - 1, bisect.bisect_left(starts, end)):
            line, origin = lines[number], starts[number]
            first, after = max(0, start - origin), min(len(texts[number]), end - origin)
            if first < after:
                polygon = _outline(line, texts[number], first, after)
                span = MatchedSpan(start=first, end=after, near=near, polygon=polygon)
                line.setdefault("matches", []).append(span)


def _outline(line: StoredLine, text: str, start: int, end: int) -> Polygon:
    """Returns the corners of `text[start:end]`: from its words' own, or as a share of the line."""
    words = [
        word for word in line.get("words") or [] if word["start"] < end and start < word["end"]
    ]
    if not words:
        return _share(line["polygon"], text, start, end)
    parts = [
        _share(word["polygon"], text[word["start"] : word["end"]], start - at, end - at)
        for word in words
        for at in [word["start"]]
    ]
    if len(parts) == 1 or any(len(quad) != 4 for quad in (*parts, line["polygon"])):
        return parts[0]
    (x0, y0), (x1, y1) = line["polygon"][:2]
    parts.sort(key=lambda quad: quad[0][0] * (x1 - x0) + quad[0][1] * (y1 - y0))
    return [parts[0][0], parts[-1][1], parts[-1][2], parts[0][3]]


def _share(quad: Polygon, text: str, start: int, end: int) -> Polygon:
    """Returns the part of a quad that some of its text takes, were all letters equally wide."""
    low, high = max(0, start / len(text)), min(1, end / len(text))
    if len(quad) != 4 or (low, high) == (0, 1):
        return quad
    if not text.isascii() and _runs_leftward(text):
        low, high = 1 - high, 1 - low
    top, bottom = (quad[0], quad[1]), (quad[3], quad[2])
    return [
        [round(x0 + (x1 - x0) * share, 1), round(y0 + (y1 - y0) * share, 1)]
        for ((x0, y0), (x1, y1)), share in ((top, low), (top, high), (bottom, high), (bottom, low))
    ]


def _runs_leftward(text: str) -> bool:
    directions = map(unicodedata.bidirectional, text)
    return next((own != "L" for own in directions if own in ("L", "R", "AL")), False)
