"""A hit of word spotting, as every interface gives it."""

from typing import NotRequired

from typing_extensions import TypedDict

from detector.common.errors import TextualityError

Box = tuple[int, int, int, int]
MAX_LIMIT = 5000


class Spot(TypedDict):
    id: int
    uri: str
    page: int
    box: Box
    score: float
    text: NotRequired[str]


def parse_box(text: str) -> Box:
    try:
        x1, y1, x2, y2 = map(int, text.split(","))
    except ValueError as error:
        raise TextualityError("A box is four whole numbers: x1,y1,x2,y2.") from error
    return x1, y1, x2, y2
