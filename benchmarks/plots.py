"""The figures in docs/."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_FOLDER = Path(__file__).parents[1] / "docs" / "images"
_OURS, _PEER = "#0b6b43", "#666"


def _save(figure: Figure, name: str) -> None:
    figure.axes[0].spines[["top", "right"]].set_visible(False)
    figure.savefig(_FOLDER / name, dpi=110, bbox_inches="tight")


def quality_against_time(ours: tuple[float, float], peer: dict[str, tuple[float, float]]) -> None:
    axes = (figure := Figure((6.4, 3.6))).subplots()
    axes.plot(
        *zip(*sorted(peer.values()), strict=True), "o-", color=_PEER, label="RapidOCR, by setting"
    )
    axes.plot(*ours, "o", color=_OURS, markersize=9, label="Textuality")
    for setting, point in peer.items():
        label = setting.replace(" side", "")
        axes.annotate(label, point, (4, -10), textcoords="offset points", fontsize=7)
    axes.set(
        xscale="log",
        xlabel="milliseconds a photo, one core",
        ylabel="average precision",
        ylim=(0.5, 1.01),
    )
    axes.legend(frameon=False, loc="lower left")
    _save(figure, "quality-against-time.png")


def lines_against_rank(counts: list[int], width: int = 26) -> None:
    axes = (figure := Figure((6.4, 3.2))).subplots()
    starts = np.arange(0, len(counts), width)
    axes.bar(
        starts + 1,
        [np.mean(counts[start : start + width]) for start in starts],
        width - 2,
        align="edge",
        color=_OURS,
    )
    axes.set(xlabel="rank", ylabel="mean number of detected lines")
    _save(figure, "lines-against-rank.png")
