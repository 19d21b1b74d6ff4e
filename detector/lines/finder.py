"""From a picture to the outlines of its text lines, by either method."""

import functools
from typing import NamedTuple

from detector.decoding.picture import Picture
from detector.lines.estimates import point_estimates
from detector.lines.line import Line
from detector.lines.refiner import Refiner
from detector.lines.verification import verified
from detector.lines.voting import vote
from detector.model import Model, VisualWords
from detector.results import LEAST_READ_TEXTUALITY, Method, Request

LEAST_TEXTUALITY = 0.2
"""An image below this has no lines, and costs no more than ranking it."""
SURE_SCORE, DOUBTFUL_SCORE = 0.5, 0.12
"""The least score of a line by `best`, and of one that is left for recognition to judge."""
_LENIENCE = 0.5
"""The segmenter checks the words, so those of this share of the usual prior may vote."""
_STRICTNESS = 0.89
"""By voting alone, doubtful words blur a line's ends, so voters need this share of its peak."""


class FoundLines(NamedTuple):
    described: VisualWords
    textuality: float
    lines: list[Line]
    """In no order. A line may still run against its text."""


class LineFinder:
    def __init__(self, model: Model) -> None:
        self._model = model

    @functools.cached_property
    def _refiner(self) -> Refiner:
        return Refiner(self._model.folder)

    def find(self, picture: Picture, request: Request) -> FoundLines:
        """With `request.read`, doubtful lines are kept too, for recognition to judge."""
        table = self._model.word_table
        described = self._model.describe(picture, thorough=request.thorough)
        textuality = float(table.textuality(table.score(table.bag(described.words))))
        if textuality < (LEAST_READ_TEXTUALITY if request.read else LEAST_TEXTUALITY):
            lines = []
        elif request.method == Method.WORDS:
            least_prior = max(table.line_prior, _STRICTNESS * table.line_peak)
            estimates = point_estimates(*described, table, least_prior)
            least = table.line_score, table.line_peak
            lines = verified(vote(estimates), estimates, described.frames, *least)
        else:
            estimates = point_estimates(*described, table, _LENIENCE * table.line_prior)
            least_score = DOUBTFUL_SCORE if request.read else SURE_SCORE
            lines = self._refiner.lines(picture, estimates, table.line_score, least_score)
        return FoundLines(described, textuality, lines)
