"""From a picture to its text lines: the one way in for every interface."""

import functools
from pathlib import Path

import numpy as np

from detector.arrays import Array
from detector.geometry import Rectangle
from detector.lexicon import Role
from detector.lines.direction import Direction
from detector.lines.estimates import point_estimates, voters
from detector.lines.line import Line, reading_order
from detector.lines.refiner import LENIENT, STRICT, Refiner
from detector.lines.verification import verified
from detector.lines.voting import vote
from detector.model import Model, VisualWords, load_model
from detector.reading.picture import Picture
from detector.recognition import Recogniser
from detector.results import (
    LEAST_READ_TEXTUALITY,
    Detection,
    Method,
    Point,
    Request,
    TextLine,
    TextualWord,
)

LEAST_TEXTUALITY = 0.2
"""An image below this has no lines, and costs no more than ranking it."""


class Detector:
    """The stronger networks are loaded when an image first needs them."""

    def __init__(self, model: Model, recogniser: Path | None = None) -> None:
        self.model, self._recogniser_folder = model, recogniser

    @functools.cached_property
    def _refiner(self) -> Refiner:
        return Refiner()

    @functools.cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self._recogniser_folder)

    @functools.cached_property
    def _direction(self) -> Direction:
        return Direction(lambda: self.recogniser)

    def detect(self, picture: Picture, request: Request) -> Detection:
        """A picture does not know where it came from: `Detection.at` adds that."""
        lexicon = self.model.lexicon
        described = self.model.describe(picture)
        textuality = float(lexicon.textuality(lexicon.score(lexicon.bag(described.words))))
        least = LEAST_READ_TEXTUALITY if request.read else LEAST_TEXTUALITY
        found = self._lines(picture, described, request) if textuality >= least else []
        lines = [self._result(picture, line, request.read) for line in found]
        if request.read:
            sure = STRICT.score * STRICT.support if textuality >= LEAST_TEXTUALITY else 1
            lines = [line for line in lines if line.score > sure or len(line.text or "") > 2]
        words = self._explanation(described) if request.explain else None
        return Detection("", 1, picture.width, picture.height, textuality, lines, words)

    def _lines(self, picture: Picture, described: VisualWords, request: Request) -> list[Line]:
        lexicon = self.model.lexicon
        if request.method == Method.WORDS:
            estimates = point_estimates(*described, lexicon)
            lines = verified(vote(estimates), estimates, described.frames, lexicon.line_score)
        else:
            estimates = point_estimates(*described, lexicon, lexicon.line_prior / 2)
            demands = LENIENT if request.read else STRICT
            lines = self._refiner.lines(picture, estimates, lexicon.line_score, demands)
        return reading_order(self._direction.faced(picture, lines)) if lines else []

    def _result(self, picture: Picture, line: Line, read: bool) -> TextLine:
        text = self.recogniser.read(picture, line.box) if read else None
        return TextLine(
            _polygon(line.box, picture), round(line.score, 3), text, text is None if read else None
        )

    def _explanation(self, described: VisualWords) -> list[TextualWord]:
        lexicon = self.model.lexicon
        frames = described.frames.take(voters(described.words, lexicon))
        found = point_estimates(*described, lexicon)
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
