"""The constants that lie between pixels and visual words. Each model keeps its own."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scouting:
    """Where the scout lets the proposal network run. Heights are in a level's own pixels."""

    gate_logits: tuple[float, float]
    """The base level is run round the scout's logits above the first; above the second, whole."""
    finest: float
    """The scale of the finest level. Each further one has half the scale of the last."""
    least_gain: float
    """An image has finer levels if the finest is this much larger than the base level."""
    small_height: float
    """Lower text asks for a finer level."""
    good_height: float
    """Text gets the coarsest level that shows it this high."""
    most_scouted_pixels: int
    """A larger photo is scouted at half its resolution, until it shows small text."""
    plain_share: float
    """A picture with this share of one brightness is a page, plan or screen, and no photo."""
    least_scout_logit: float
    probes: tuple[float, float, float]
    """How many of the scout's peaks are probed: at least, for each megapixel, and for each find."""
    least_probe_logit: float
    """For a probe to be worth the verifier."""
    confirming_logits: tuple[float, float]
    """For a verified probe to count as text: in an image without known text, and with it."""


@dataclass(frozen=True)
class Preprocessing:
    """The defaults are those of format 1, whose models record none."""

    least_area: int = 512 * 384
    max_enlargement: float = 2.0
    short_side: int = 640
    """The base level enlarges an image towards `least_area`, or shrinks it to this short side."""
    level_step: int = 3
    """Each coarser level is this much smaller than the last, and takes the larger text."""
    level_heights: tuple[float, float] = (13.0, 48.0)
    coarse_doubt: float = 0.4
    """Taken from the logits of each coarser level, where a row of animals looks like a word."""
    least_proposal_logit: float = -3.5
    """For a cell to be kept for the verifier."""
    least_peak_logit: float = -3.5
    """For a place to be worth one of the verifier's windows."""
    windows: int = 4
    verifier_weight: float = 0.7
    """How far the verifier moves a place's logits towards its own."""
    confirmed_logit: float | None = None
    """Unless a verified place reaches it, the places without a window fall as far as those with
    one: in a pattern they are all alike, and their many faint cells would add up to text."""
    sure_logit: float = 6.0
    sure_cells: int = 6
    """An image with this many cells above `sure_logit` needs no verifier."""
    least_logit: float = -2.0
    """For a cell to be described."""
    logit_weight: float = 6.0
    """High, so that a word's cells are about equally sure and quantising costs ranking little."""
    block_gap: float = 0.0
    """Gaps of up to this many text heights between lines count towards the text area."""
    sift_area: int = 640 * 480
    """The pixels that `hessian-sift` scales an image to."""
    scouting: Scouting | None = None

    @classmethod
    def of_json(cls, values: dict[str, Any]) -> "Preprocessing":
        scouting = values.get("scouting")
        values = {**values, "scouting": scouting and Scouting(**scouting)}
        return cls(**values)
