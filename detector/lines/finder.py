"""From a picture to the outlines of its text lines, by either method."""

import functools
from typing import NamedTuple

from detector.decoding.picture import Picture
from detector.lines.estimates import point_estimates
from detector.lines.line import Line
from detector.lines.refiner import LENIENT, STRICT, Refiner
from detector.lines.verification import verified
from detector.lines.voting import vote
from detector.model import Model, VisualWords
from detector.results import LEAST_READ_TEXTUALITY, Method, Request

LEAST_TEXTUALITY = 0.2
"""An image below this has no lines, and costs no more than ranking it."""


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
        return Refiner()

    def find(self, picture: Picture, request: Request) -> FoundLines:
        """With `request.read`, doubtful lines are kept too, for recognition to judge."""
        table = self._model.word_table
        described = self._model.describe(picture)
        textuality = float(table.textuality(table.score(table.bag(described.words))))
        if textuality < (LEAST_READ_TEXTUALITY if request.read else LEAST_TEXTUALITY):
            lines = []
        elif request.method == Method.WORDS:
            estimates = point_estimates(*described, table)
            lines = verified(vote(estimates), estimates, described.frames, table.line_score)
        else:
            estimates = point_estimates(*described, table, table.line_prior / 2)
            demands = LENIENT if request.read else STRICT
            lines = self._refiner.lines(picture, estimates, table.line_score, demands)
        return FoundLines(described, textuality, lines)
