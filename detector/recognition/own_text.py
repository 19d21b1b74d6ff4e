"""A PDF page's own text, taken without recognition once a line of it proves true."""

import difflib
import itertools
import unicodedata

import numpy as np

from detector.common.arrays import Pixels
from detector.common.geometry import Rectangle, similarity
from detector.decoding.layer import LayerLine, TextLayer
from detector.decoding.picture import Picture
from detector.lines.line import Line
from detector.recognition import scripts
from detector.recognition.alphabet import spelled
from detector.recognition.bidi import reordered
from detector.recognition.reading import written
from detector.recognition.small import SmallRecogniser
from detector.recognition.strips import Band
from detector.recognition.transcription import Transcript

_CHECKED, _CHECKED_HEIGHTS = 2, 12
_FLUENT = 3.7
"""Nats a letter. Prose costs about 2, and prose with its letters exchanged about 5."""
_MARGIN, _SMALLEST, _MOST_PICTURES = 8, 12, 12
_Box = tuple[int, int, int, int]


def trusted_layer(picture: Picture, small: SmallRecogniser) -> TextLayer | None:
    """Returns the page's text, unless its longest lines plainly show something else.

    They do when a font maps its glyphs to the wrong letters, or the text is a bad OCR's.
    """
    if not (layer := picture.text_layer()) or not layer.lines:
        return None
    longest = sorted(layer.lines, key=lambda line: -len(line.text))[:_CHECKED]
    # Visible text that is spelled like words needs no check, and so no rendering.
    if not any(line.hidden for line in longest) and _is_fluent(longest, small):
        return layer
    return None if all(_is_belied(picture, line, small) for line in longest) else layer


def _is_fluent(lines: list[LayerLine], small: SmallRecogniser) -> bool:
    text = " ".join(reordered(line.text) for line in lines).lower()
    words = [symbols for word in text.split() if (symbols := spelled(word.strip(".,")))]
    words = [
        word for word in words if len(scripts.skeleton(word)) == len(word) and word[0].isalpha()
    ]
    letters = sum(len(word) + 1 for word in words)
    if letters < max(30, 0.7 * len(text)):
        return False
    return sum(map(small.letters.word_cost, words)) < _FLUENT * letters


def _is_belied(picture: Picture, line: LayerLine, small: SmallRecogniser) -> bool:
    band = Band.of_outline(line.quad)
    band = band.between(0, min(1, _CHECKED_HEIGHTS * band.height / band.length))
    reading = small.read(picture, band)
    if reading.letters < 6 or reading.confidence < small.settings.sure_line:
        return False
    stated = _bare(line.text)
    seen = _bare(written(reading.tokens(), scripts.main_script(line.text))[0])
    runs = difflib.SequenceMatcher(None, seen, stated, autojunk=False).get_matching_blocks()
    return sum(run.size for run in runs if run.size > 2) < 0.4 * len(seen)


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def taken(line: LayerLine) -> Transcript:
    """Returns a line of the page's own text, normalised as recognised text is."""
    text, words = scripts.normalised(line.text), tuple(line.words)
    if text != line.text:
        cuts = sorted({0, len(line.text), *(cut for word in words for cut in word[:2])})
        parts = [scripts.normalised(line.text[a:b]) for a, b in itertools.pairwise(cuts)]
        moved = dict(zip(cuts, itertools.accumulate(map(len, parts), initial=0), strict=True))
        text = "".join(parts)
        words = tuple(w._replace(start=moved[w.start], end=moved[w.end]) for w in words)
    return Transcript(Line(Rectangle.of_quad(line.quad), 1.0), text, 1.0, words)


def pictures(picture: Picture, layer: TextLayer) -> list[tuple[Picture, tuple[int, int]]]:
    """Returns the parts of a page that may show more text, each with its corner on the page."""
    boxes = [box for box in layer.pictures if min(box[2] - box[0], box[3] - box[1]) >= _SMALLEST]
    area = sum((right - left) * (bottom - top) for left, top, right, bottom in boxes)
    if len(boxes) > _MOST_PICTURES or area > picture.width * picture.height / 2:
        return [(picture, (0, 0))]
    return [_part(picture, box) for box in boxes]


def _part(picture: Picture, box: _Box) -> tuple[Picture, tuple[int, int]]:
    left, top = max(0, box[0] - _MARGIN), max(0, box[1] - _MARGIN)
    width = min(picture.width, box[2] + _MARGIN) - left
    height = min(picture.height, box[3] + _MARGIN) - top

    def decode(share: float) -> Pixels:
        size = [max(1, round(side * share)) for side in (width, height)]
        matrix = similarity(np.array([left, top]), np.zeros(2), 1)
        return picture.view(matrix * [[size[0] / width], [size[1] / height]], size[0], size[1])

    return Picture(width, height, decode), (left, top)


def uncovered(lines: list[Line], known: list[Line]) -> list[Line]:
    """Returns the lines of which the known ones cover less than most."""
    if not lines or not known:
        return lines
    along = np.linspace(-0.45, 0.45, 10)[:, None]
    points = np.array([box[:2] + along * box.length * box.axes()[0] for box, *_ in lines])
    covered = np.zeros(points.shape[:2], bool)
    for box, *_ in known:
        covered |= box.padded(box.height / 2, 0).contains(points)
    return list(itertools.compress(lines, covered.mean(axis=1) < 0.75))
