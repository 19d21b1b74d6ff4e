"""The `best` method: the textual words vote for where and how large, the segmenter says exactly.

In a picture with little text, where it is cheap, the large segmenter gives a second opinion.
"""

import functools
import math
from pathlib import Path

import numpy as np

from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.lines.ballots import Ballots, Block
from detector.lines.crops import Crop
from detector.lines.estimates import Estimates
from detector.lines.joining import joined
from detector.lines.large_segmenter import LargeSegmenter
from detector.lines.line import Line, forwards, without_overlaps
from detector.lines.segmenter import Segmenter
from detector.lines.sightings import Sighting, Survey
from detector.word_table import SEGMENTER_FILE, VERIFIER_FILE, network_path

LINE_SCORE = 0.92
"""The thresholds below are for priors on the scale where this is a line's least mean prior."""
_LEAST_VOTES, _LEAST_PEAK = 0.8, 0.5
"""For a block to be worth a crop."""
_SURE_VOTES, _SURE_PEAK = 2.5, 0.9
"""For a block to be worth the large segmenter, though ours saw nothing plain in it."""
_LEAST_SCORE = 0.05
"""For a line to be worth another look."""
_MOST_LINES, _MOST_PIXELS, _ENLARGEMENT = 40, 400_000, 1.3
"""The most that the large segmenter is asked to look at, and how much larger it sees it."""
_LEAST_HEIGHT = 24.0
"""On lower text, in the picture's pixels, ours does better."""
_PLAIN = np.array([0, 0.85, 0.9, 0, 3])
"""A line with this much of all evidence needs no second opinion."""
_LARGE_PREFERENCE, _OVERLAP = 1.6, 0.5
_MARGINS = (0.08, 0.04)
"""Added along and across a line's ink, in its heights."""

_ALONE = np.array([-11.2, 10.1, 2.8, 0.5, 0.38])
_OWN = np.array([-5.6, 3.2, -1.0, 1.3, 0.26, 3.7])
_LARGE = np.array([-9.6, 6.5, 0.3, 1.2, 0.29, 3.5])
"""From a sighting's evidence to the log odds of a line: by our segmenter alone, by ours where the
large one looked too, and by the large one. Each is a logistic regression on training photos."""


class Refiner:
    def __init__(self, model: Path) -> None:
        self._segmenter = Segmenter(network_path(model, SEGMENTER_FILE))
        self._verifier = Network(network_path(model, VERIFIER_FILE))

    @functools.cached_property
    def _large(self) -> LargeSegmenter:
        return LargeSegmenter()

    def lines(
        self, picture: Picture, estimates: Estimates, line_score: float, least_score: float
    ) -> list[Line]:
        """Returns the lines whose probability is at least `least_score`."""
        return chosen(*self.sightings(picture, estimates, line_score), least_score)

    def sightings(
        self, picture: Picture, estimates: Estimates, line_score: float
    ) -> tuple[list[Sighting], list[Sighting] | None]:
        """Returns what our segmenter sees and, if it was asked, what the large one does."""
        power = math.log(LINE_SCORE) / math.log(line_score)
        ballots = Ballots.of(estimates._replace(priors=estimates.priors**power))
        survey = Survey(picture, ballots, ballots.direction(), self._verifier)
        blocks = [b for b in ballots.blocks() if b.votes >= _LEAST_VOTES and b.peak >= _LEAST_PEAK]
        own = self._with_more([], survey, [_crop(block) for block in blocks])
        # The words may have marked only a part of a line, or mistaken its size.
        own = self._with_more(own, survey, [one.crop() for one in own if any(one.unseen)])
        crops = _doubtful_crops(own, blocks) if len(own) <= _MOST_LINES else []
        crops = survey.plan([crop.enlarged(_ENLARGEMENT) for crop in crops])
        if not 0 < sum(crop.cost for crop in crops) <= _MOST_PIXELS:
            return own, None
        large = survey.look(self._large, crops)
        return _with_agreement(own, large), _with_agreement(large, own)

    def _with_more(self, own: list[Sighting], survey: Survey, crops: list[Crop]) -> list[Sighting]:
        more = [one.scored(_ALONE) for one in survey.look(self._segmenter, survey.plan(crops))]
        return _best(own + more, _LEAST_SCORE) if more else own


def chosen(own: list[Sighting], large: list[Sighting] | None, least_score: float) -> list[Line]:
    """Returns the best sighting of each line, with parts joined and a margin round the ink."""
    if large is not None:
        own = [
            one.preferred(_LARGE_PREFERENCE**2) if _is_settled(one) else one.scored(_OWN)
            for one in own
        ]
        large = [one for one in large if one.text_height > 0.75 * _LEAST_HEIGHT]
        own += [one.scored(_LARGE).preferred(_LARGE_PREFERENCE) for one in large]
        own = _best(own, least_score)
    return [
        line._replace(box=line.box.padded(*(share * line.text_height for share in _MARGINS)))
        for line in joined([one.line for one in own if one.line.score >= least_score])
    ]


def _crop(block: Block) -> Crop:
    return Crop.around(forwards(block.box), block.text_height)


def _is_settled(one: Sighting) -> bool:
    """Whether our segmenter's word stands: on small text, on curves, and on what is plain."""
    plain = (one.evidence[: len(_PLAIN)] >= _PLAIN).all() and not any(one.unseen)
    return bool(plain) or one.text_height < _LEAST_HEIGHT or one.line.outline is not None


def _doubtful_crops(own: list[Sighting], blocks: list[Block]) -> list[Crop]:
    """Returns crops round the unsettled lines, and round sure blocks without a settled line."""
    settled = np.reshape([one.line.box[:2] for one in own if _is_settled(one)], (-1, 2))
    sure = (b for b in blocks if b.votes >= _SURE_VOTES and b.peak >= _SURE_PEAK)
    return [one.crop() for one in own if not _is_settled(one)] + [
        _crop(block)
        for block in sure
        if block.text_height >= _LEAST_HEIGHT
        and not block.box.padded(*[block.text_height / 2] * 2).contains(settled).any()
    ]


def _with_agreement(found: list[Sighting], others: list[Sighting]) -> list[Sighting]:
    """Returns the sightings, their evidence extended by their best IoU with one of the others."""

    def agreement(line: Line) -> float:
        shares = ((line.shared_area(other.line), other.line.area) for other in others)
        return max((shared / (line.area + area - shared) for shared, area in shares), default=0)

    return [one._replace(evidence=np.append(one.evidence, agreement(one.line))) for one in found]


def _merit(one: Sighting) -> float:
    return float(one.line.score * one.preference * one.line.box.length**0.1)


def _best(found: list[Sighting], least_score: float) -> list[Sighting]:
    """Returns the best of each set of sightings that overlap."""
    found = sorted((one for one in found if one.line.score >= least_score), key=_merit)[::-1]
    return [found[index] for index in without_overlaps([one.line for one in found], _OVERLAP)]
