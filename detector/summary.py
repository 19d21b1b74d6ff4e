"""What the index keeps of a picture."""

from typing import NamedTuple

from detector.word_table import Bag


class Summary(NamedTuple):
    width: int
    height: int
    score: float
    text_area: float
    norm: float
    bag: Bag
