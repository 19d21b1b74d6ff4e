"""Labelled text as chains of quads, and the maps that the segmenter and the scout should give."""

import math
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from detector.features.cells import STRIDE, UNIT_HEIGHT
from detector.lines.cores import CORE_SHARE, CORE_STRIDE, END_INSET, SUBCELLS
from detector.training.truth import Region

JOINED_GAP, DOUBTFUL_GAP = 0.9, 1.7
"""Words this many heights apart are one line; further, they may be one line or two."""
_JOINT = 0.1


class Ribbons(NamedTuple):
    quads: Array
    """(n, 4, 2) pixels, each running along its first edge."""
    overhangs: Array
    """(n, 2): how many heights the core runs past each quad's start and end."""
    ignored: Array

    @classmethod
    def of(cls, regions: list[Region], tightness: float, *, words: bool) -> "Ribbons":
        """Heights are multiplied by `tightness`. With `words`, neighbours are joined into lines."""
        rows = []
        ends = []
        for region in regions:
            quads = region.quads()
            if not region.ignore:
                quads = quads + (quads[:, ::-1] - quads) * (1 - tightness) / 2
                ends.append([*quads[0, [0, 3]], *quads[-1, [1, 2]]])
            overhangs = np.full((len(quads), 2), _JOINT)
            overhangs[0, 0] = overhangs[-1, 1] = -END_INSET
            rows += [(*row, region.ignore) for row in zip(quads, overhangs, strict=True)]
        if words and ends:
            rows += _bridges(np.array(ends))
        columns = [np.array([row[i] for row in rows], np.float32) for i in range(3)]
        return cls(columns[0].reshape(-1, 4, 2), columns[1].reshape(-1, 2), columns[2] > 0)


def _bridges(ends: Array) -> list[tuple[Array, Array, bool]]:
    """Returns a quad across each word gap. `ends`: each start's top and bottom, then each end's."""
    starts, stops = ends[:, :2].mean(axis=1) @ (1, 1j), ends[:, 2:].mean(axis=1) @ (1, 1j)
    first, last = ((ends[:, i + 1] - ends[:, i]) @ (1, 1j) + 1e-3 for i in (0, 2))
    runs = np.exp(1j * np.angle(stops - starts))
    heights = np.maximum(np.abs(last)[:, None], np.abs(first))
    gaps = (starts - stops[:, None]) / runs[:, None] / heights
    alike = np.abs(np.log(np.abs(last[:, None] / first))) < math.log(1.6)
    alike &= (runs[:, None] / runs).real > 0.75
    near = alike & (gaps.real > -0.4) & (gaps.real < DOUBTFUL_GAP)
    near &= np.abs(gaps.imag) < 0.25 + 0.1 * gaps.real
    np.fill_diagonal(near, False)
    bridges = []
    for a in np.flatnonzero(near.any(axis=1)):
        b = np.where(near[a], gaps[a].real, np.inf).argmin()
        reach = 0.3 * heights[a, b] * np.array([runs[a].real, runs[a].imag])
        quad = np.array([ends[a, 2], ends[b, 0], ends[b, 1], ends[a, 3]])
        quad += np.outer([-1, 1, 1, -1], reach)
        bridges.append((quad, np.zeros(2), bool(gaps[a, b].real > JOINED_GAP)))
    return bridges


@compiled
def draw(
    ribbons: Ribbons, heights: tuple[float, float], core: Array, weight: Array, geometry: Array
) -> None:
    """Draws the cores of the text within `heights`; other text is neither text nor background.

    `core` and `weight` are at stride 2. `geometry` is at stride 8: log height, double angle, and
    their weight.
    """
    for index in range(len(ribbons.quads)):
        quad = ribbons.quads[index]
        x0, y0 = (quad[0] + quad[3]) / 2
        x1, y1 = (quad[1] + quad[2]) / 2
        length = math.hypot(x1 - x0, y1 - y0) + 1e-3
        cos, sin = (x1 - x0) / length, (y1 - y0) / length
        first = abs((quad[3, 1] - quad[0, 1]) * cos - (quad[3, 0] - quad[0, 0]) * sin) + 1e-3
        last = abs((quad[2, 1] - quad[1, 1]) * cos - (quad[2, 0] - quad[1, 0]) * sin) + 1e-3
        unknown = ribbons.ignored[index] or not heights[0] <= (first + last) / 2 <= heights[1]
        before, after = ribbons.overhangs[index, 0] * first, ribbons.overhangs[index, 1] * last
        reach = 0.7 * max(first, last) + 4
        top, bottom = int(min(y0, y1) - reach), int(max(y0, y1) + reach)
        left, right = int(min(x0, x1) - reach), int(max(x0, x1) + reach)
        for row in range(max(0, top // CORE_STRIDE), min(len(core), bottom // CORE_STRIDE)):
            for column in range(
                max(0, left // CORE_STRIDE), min(core.shape[1], right // CORE_STRIDE)
            ):
                dx, dy = (column + 0.5) * CORE_STRIDE - x0, (row + 0.5) * CORE_STRIDE - y0
                along, across = dx * cos + dy * sin, abs(dy * cos - dx * sin)
                height = first + (last - first) * min(1, max(0, along / length))
                if unknown:
                    inside = across < height / 2 + 2 and -2 < along < length + 2
                    if inside and core[row, column] == 0:
                        weight[row, column] = 0
                    continue
                depth = min(
                    CORE_SHARE * height / 2 - across, along + before, length + after - along
                )
                if depth > -1:
                    core[row, column] = max(core[row, column], min(1, 0.5 + depth / 2))
                    weight[row, column] = min(2.5, max(0.8, 30 / height))
                if depth > -2 and row % SUBCELLS in (1, 2) and column % SUBCELLS in (1, 2):
                    cell = geometry[:, row // SUBCELLS, column // SUBCELLS]
                    cell[0] = math.log(height / UNIT_HEIGHT)
                    cell[1], cell[2], cell[3] = cos * cos - sin * sin, 2 * sin * cos, 20 / height


def targets(
    ribbons: Ribbons, heights: tuple[float, float], width: int, height: int
) -> tuple[Array, Array, Array]:
    """Returns the three maps of `draw` for a crop of this size."""
    core = np.zeros((height // CORE_STRIDE, width // CORE_STRIDE), np.float32)
    geometry = np.zeros((4, height // STRIDE, width // STRIDE), np.float32)
    draw(ribbons, heights, core, weight := np.ones_like(core), geometry)
    return core, weight, geometry
