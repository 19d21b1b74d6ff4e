"""From a picture to its text lines: the one way in for every interface."""

import functools
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.decoding.layer import TextLayer
from detector.decoding.picture import Picture
from detector.lines.estimates import point_estimates, voters
from detector.lines.finder import LEAST_TEXTUALITY, SURE_SCORE, FoundLines, LineFinder
from detector.lines.line import Line
from detector.model import Model, VisualWords, load_model
from detector.recognition import own_text
from detector.recognition.direction import faced
from detector.recognition.order import reading_order
from detector.recognition.recogniser import Recogniser
from detector.recognition.scripts import main_script
from detector.recognition.transcription import Transcript, transcribed
from detector.results import Detection, Point, Request, TextLine, TextualWord, WordPlace
from detector.word_table import Role


class Detector:
    """Finds and reads lines. The stronger networks are loaded when an image first needs them."""

    def __init__(self, model: Model, recogniser: Path | None = None) -> None:
        self.model, self._recogniser_folder = model, recogniser
        self._finder = LineFinder(model)

    @functools.cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self._recogniser_folder)

    def detect(self, picture: Picture, request: Request) -> Detection:
        """Returns a picture's lines in reading order. `Detection.at` adds where it came from."""
        layer = own_text.trusted_layer(picture, self.recogniser.small) if request.read else None
        if layer:
            textuality, transcripts = 1.0, self._with_own_text(picture, layer, request)
        else:
            found = self._finder.find(picture, request)
            textuality, transcripts = found.textuality, self._transcripts(picture, found, request)
        words = None
        if request.explain:
            words = self._explanation(self.model.describe(picture) if layer else found.described)
        script = main_script("".join(transcript.text or "" for transcript in transcripts))
        boxes = [transcript.line.box for transcript in transcripts]
        order = reading_order(boxes, right_to_left=script in ("arabic", "hebrew"))
        lines = [_text_line(transcripts[index], picture, request.read) for index in order]
        return Detection("", 1, picture.width, picture.height, textuality, lines, words)

    def _transcripts(
        self, picture: Picture, found: FoundLines, request: Request
    ) -> list[Transcript]:
        lines = faced(picture, found.lines, self.recogniser) if found.lines else []
        if not request.read or not lines:
            return [Transcript(line) for line in lines]
        # A doubtful line was kept only for recognition to judge.
        sure = SURE_SCORE if found.textuality >= LEAST_TEXTUALITY else 1
        return [
            transcript
            for transcript in transcribed(picture, lines, self.recogniser)
            if transcript.line.score > sure or len(transcript.text or "") > 2
        ]

    def _with_own_text(
        self, picture: Picture, layer: TextLayer, request: Request
    ) -> list[Transcript]:
        """Returns a PDF page's own lines, and those that only its pictures show."""
        transcripts = [own_text.taken(line) for line in layer.lines]
        for part, (left, top) in own_text.pictures(picture, layer):
            found = self._finder.find(part, request)
            moved = [_moved(line, left, top) for line in found.lines]
            new = own_text.uncovered(moved, [transcript.line for transcript in transcripts])
            transcripts += self._transcripts(picture, found._replace(lines=new), request)
        return transcripts

    def _explanation(self, described: VisualWords) -> list[TextualWord]:
        word_table = self.model.word_table
        frames = described.frames.take(voters(described.words, word_table))
        found = point_estimates(*described, word_table)
        columns = (
            found.words.tolist(),
            found.priors.astype(float).round(3).tolist(),
            [Role(role).name.lower() for role in found.roles],
            _points(frames.centres),
            frames.scales.astype(float).round(1).tolist(),
            _points(found.tops),
            _points(found.bottoms),
        )
        return [TextualWord(*row) for row in zip(*columns, strict=True)]


def _points(points: Array) -> list[Point]:
    return [(x, y) for x, y in points.astype(float).round(1).tolist()]


def _moved(line: Line, left: int, top: int) -> Line:
    box = line.box._replace(x=line.box.x + left, y=line.box.y + top)
    outline = None if line.outline is None else line.outline + np.array([left, top])
    return line._replace(box=box, outline=outline)


def _text_line(transcript: Transcript, picture: Picture, read: bool) -> TextLine:
    line, text, confidence, words = transcript
    size = picture.width, picture.height
    corners = _points(np.vstack([line.box.quad(), *(quad for *_, quad in words)]).clip(0, size))
    outline = None if line.outline is None else _points(line.outline.clip(0, size))
    score = round(line.score, 3)
    if not text:
        return TextLine(corners[:4], score, unread=True if read else None, outline=outline)
    places = [
        WordPlace(start, end, corners[4 * number : 4 * number + 4])
        for number, (start, end, _) in enumerate(words, 1)
    ]
    script = main_script(text)
    return TextLine(corners[:4], score, text, False, script, round(confidence, 3), outline, places)


@functools.lru_cache(maxsize=2)
def load_detector(model: str, recogniser: str | None = None) -> Detector:
    return Detector(load_model(model), Path(recogniser) if recogniser else None)
