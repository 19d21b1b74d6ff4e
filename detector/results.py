"""What detection answers, as plain values that every interface writes out as they are."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

Point = tuple[float, float]
LEAST_READ_TEXTUALITY = 0.02
"""An image below this is not worth reading."""


class Method(StrEnum):
    BEST = "best"
    WORDS = "words"


@dataclass(frozen=True)
class Request:
    method: Method = Method.BEST
    read: bool = False
    explain: bool = False
    thorough: bool = False


@dataclass(frozen=True)
class Score:
    textuality: float
    """The probability of legible text."""
    score: float
    text_area: float
    width: int
    height: int


@dataclass(frozen=True)
class TextLine:
    polygon: list[Point]
    """Four corners, clockwise from the text's top left."""
    score: float
    text: str | None = None
    unread: bool | None = None
    """None unless reading was asked for."""


@dataclass(frozen=True)
class TextualWord:
    word: int
    prior: float
    role: str
    centre: Point
    scale: float
    top: Point
    bottom: Point
    """With `top`, the word's textline point estimates."""


@dataclass(frozen=True)
class Detection:
    uri: str
    page: int
    width: int
    height: int
    textuality: float
    lines: list[TextLine]
    words: list[TextualWord] | None = None

    def at(self, uri: str, page: int) -> "Detection":
        return replace(self, uri=uri, page=page)

    def row(self) -> dict[str, Any]:
        """Without the fields that were not asked for."""
        lines = [
            vars(line)
            if line.unread is not None
            else {"polygon": line.polygon, "score": line.score}
            for line in self.lines
        ]
        row = vars(self) | {"lines": lines, "words": [vars(word) for word in self.words or []]}
        return {
            name: value for name, value in row.items() if name != "words" or self.words is not None
        }
