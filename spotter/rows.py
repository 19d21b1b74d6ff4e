"""A query of word spotting and its hits, as every interface has them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from detector.common.errors import TextualityError

Box = tuple[int, int, int, int]
Verdict = Literal["accepted", "rejected"]
MAX_LIMIT, MAX_WORDS, MAX_LETTERS = 5000, 20, 60
LIKELY = 0.5
"""A hit with a lower score is more likely wrong than right."""
SPOT_COLUMNS = {
    **{"id": int, "uri": str, "page": int, "box": [int], "score": float},
    **{"text": str, "source": str, "verdict": str},
}
VERDICT_COLUMNS = {
    **{"id": int, "image": str, "page": int, "x1": int, "y1": int, "x2": int, "y2": int},
    **{"text": str, "query": str, "verdict": str},
}


class Spot(TypedDict):
    id: int
    uri: str
    page: int
    box: Box
    score: float
    """About the chance that it is right."""
    line: Box
    """The word with some of its line."""
    width: int
    height: int
    """Of the image."""
    source: Literal["spotted", "read"]
    query: str
    """The name that verdicts on it are kept under."""
    text: NotRequired[str]
    verdict: NotRequired[Verdict]
    canvas: NotRequired[str]
    canvas_box: NotRequired[list[int]]


class Judgement(TypedDict):
    """A verdict as it is exported. An accepted typed word has `text`, and so is an annotation."""

    id: int
    image: str
    page: int
    x1: int
    y1: int
    x2: int
    y2: int
    text: str
    query: str
    verdict: Verdict


@dataclass(frozen=True)
class SpotOptions:
    limit: int = 20
    offset: int = 0
    folder: str | None = None
    together: bool = False
    """Of several words, list only the pages that have them all."""
    printed: bool = False
    """List what `--read` has read too."""
    accepted: bool = False
    """List only the hits that were accepted."""

    def __post_init__(self) -> None:
        if self.limit < 1 or self.offset < 0 or self.offset + self.limit > MAX_LIMIT:
            raise TextualityError(f"Spotting gives from 1 to {MAX_LIMIT:,} hits, offset included.")


class SpotList(list[Spot]):
    """One page of hits, best first."""

    def __init__(self, spots: Iterable[Spot], pending: int, query: str) -> None:
        super().__init__(spots)
        self.pending = pending
        """The images that the query could not look into yet: 0 when the answer is complete."""
        self.query = query


def parse_box(text: str) -> Box:
    try:
        x1, y1, x2, y2 = map(int, text.split(","))
    except ValueError as error:
        raise TextualityError("A box is four whole numbers: x1,y1,x2,y2.") from error
    return x1, y1, x2, y2
