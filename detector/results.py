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
class WordPlace:
    start: int
    end: int
    """Offsets into the line's text."""
    polygon: list[Point]


@dataclass(frozen=True)
class TextLine:
    polygon: list[Point]
    """Four corners, clockwise from the text's top left."""
    score: float
    text: str | None = None
    unread: bool | None = None
    """None unless reading was asked for."""
    script: str | None = None
    """That of most of the letters, in lower case."""
    confidence: float | None = None
    outline: list[Point] | None = None
    """Of a curved line: points along its top, then as many back along its bottom."""
    words: list[WordPlace] | None = None

    def row(self) -> dict[str, Any]:
        """Returns the fields that are known, as they are stored and written out."""
        row = vars(self) | {"words": None if self.words is None else list(map(vars, self.words))}
        always = () if self.unread is None else ("text",)
        return {name: value for name, value in row.items() if value is not None or name in always}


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
        """Returns the fields as plain values, without those that were not asked for."""
        lines = [line.row() for line in self.lines]
        row = vars(self) | {"lines": lines, "words": [vars(word) for word in self.words or []]}
        return {
            name: value for name, value in row.items() if name != "words" or self.words is not None
        }
