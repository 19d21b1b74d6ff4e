"""From a picture to its text lines: the one way in for every interface."""

import functools
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import Rectangle
from detector.decoding.picture import Picture
from detector.lines.estimates import point_estimates, voters
from detector.lines.finder import LEAST_TEXTUALITY, SURE_SCORE, LineFinder
from detector.lines.line import Line
from detector.model import Model, VisualWords, load_model
from detector.recognition.direction import Direction
from detector.recognition.order import reading_order
from detector.recognition.recogniser import Recogniser
from detector.results import (
    Detection,
    Point,
    Request,
    TextLine,
    TextualWord,
)
from detector.word_table import Role


class Detector:
    """The stronger networks are loaded when an image first needs them."""

    def __init__(self, model: Model, recogniser: Path | None = None) -> None:
        self.model, self._recogniser_folder = model, recogniser
        self._finder = LineFinder(model)

    @functools.cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self._recogniser_folder)

    @functools.cached_property
    def _direction(self) -> Direction:
        return Direction(lambda: self.recogniser)

    def detect(self, picture: Picture, request: Request) -> Detection:
        """A picture does not know where it came from: `Detection.at` adds that."""
        described, textuality, found = self._finder.find(picture, request)
        found = reading_order(self._direction.faced(picture, found)) if found else []
        lines = [self._result(picture, line, request.read) for line in found]
        if request.read:
            sure = SURE_SCORE if textuality >= LEAST_TEXTUALITY else 1
            lines = [line for line in lines if line.score > sure or len(line.text or "") > 2]
        words = self._explanation(described) if request.explain else None
        return Detection("", 1, picture.width, picture.height, textuality, lines, words)

    def _result(self, picture: Picture, line: Line, read: bool) -> TextLine:
        text = self.recogniser.read(picture, line.box) if read else None
        return TextLine(
            _polygon(line.box, picture), round(line.score, 3), text, text is None if read else None
        )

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


def _polygon(box: Rectangle, picture: Picture) -> list[Point]:
    return _points(np.clip(box.quad(), 0, (picture.width, picture.height)))


@functools.lru_cache(maxsize=2)
def load_detector(model: str, recogniser: str | None = None) -> Detector:
    return Detector(load_model(model), Path(recogniser) if recogniser else None)
