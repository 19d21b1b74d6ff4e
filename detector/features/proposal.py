"""The proposal network, which describes every 8 px cell of an image at a given scale."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array, Pixels
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features import cells
from detector.preprocessing import Preprocessing

_TILE, _TILE_MARGIN = 1280, 64
Gate = Callable[[Pixels], tuple[slice, slice] | None]
"""Gives the rows and columns of a tile that are worth the network's time, in whole blocks."""


class Cells(NamedTuple):
    """Cells that may be text, each moved to the middle of its line, in the picture's pixels."""

    centres: Array
    heights: Array
    outputs: Array
    """(cells, `cells.CHANNELS`), as the network gave them."""

    @classmethod
    def of_outputs(cls, outputs: Array, rows: Array, columns: Array) -> "Cells":
        """Returns the cells at these places of the network's grid, in the pixels of its input."""
        heights = cells.UNIT_HEIGHT * np.exp(outputs[:, cells.LOG_HEIGHT])
        offsets = outputs[:, cells.OFFSET] * heights[:, None]
        return cls(cells.centres(rows, columns) + offsets, heights, outputs)

    @property
    def logits(self) -> Array:
        return self.outputs[:, cells.LOGIT]

    @property
    def angles(self) -> Array:
        cos, sin = self.outputs[:, cells.DOUBLE_ANGLE].T
        return np.asarray(np.arctan2(sin, cos) / 2)

    def take(self, chosen: Array) -> "Cells":
        return Cells(self.centres[chosen], self.heights[chosen], self.outputs[chosen])

    @classmethod
    def joined(cls, parts: list["Cells"]) -> "Cells":
        parts = [part for part in parts if len(part.heights)] or parts[:1]
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


_NO_CELLS = Cells(*(np.zeros((0, *shape), np.float32) for shape in ([2], [], [cells.CHANNELS])))


class Span(NamedTuple):
    """A tile along one axis, in pixels: what the network sees, and what it answers for."""

    start: int
    size: int
    own: slice
    """From `start`."""

    def own_cells(self, stride: int) -> slice:
        return slice(self.own.start // stride, self.own.stop // stride)

    def part(self, seen: slice) -> "Span":
        """Returns the tile that sees only these of this one's pixels."""
        own = (max(0, edge - seen.start) for edge in (self.own.start, self.own.stop))
        return Span(self.start + seen.start, seen.stop - seen.start, slice(*own))


def spans(size: int, tile: int, margin: int) -> list[Span]:
    """Returns tiles that share out `size` pixels, each seeing `margin` into its neighbours."""
    bounds = ((at, max(0, at - margin)) for at in range(0, size, tile))
    return [
        Span(first, min(size, at + tile + margin) - first, slice(at - first, at - first + tile))
        for at, first in bounds
    ]


def whole_blocks(size: float) -> int:
    """Returns the least size of a network's input that holds this many pixels."""
    return math.ceil(size / cells.COARSEST_STRIDE) * cells.COARSEST_STRIDE


def _fit(side: int, scale: float) -> tuple[float, int]:
    """Returns a scale close to the given one, and the network's input size along this side."""
    blocks = side * scale / cells.COARSEST_STRIDE
    # Stretching a little is cheaper than padding.
    if blocks > 8:
        return scale * round(blocks) / blocks, round(blocks) * cells.COARSEST_STRIDE
    return scale, whole_blocks(side * scale)


class ProposalNetwork:
    def __init__(self, network: Path, settings: Preprocessing) -> None:
        self.network, self._settings = Network(network), settings

    def base_scale(self, picture: Picture) -> float:
        """Returns the scale of the base level, which covers the whole of every image.

        Small images are enlarged; large ones are shrunk by their short side, so long ones last.
        """
        settings, width, height = self._settings, picture.width, picture.height
        enlarged = max(1.0, math.sqrt(settings.least_area / (width * height)))
        return min(settings.max_enlargement, enlarged, settings.short_side / min(width, height))

    def __call__(self, picture: Picture) -> Cells:
        """Returns the cells of the base level and the two coarser ones."""
        return self.with_coarser(picture, self.level(picture, self.base_scale(picture)))

    def with_coarser(self, picture: Picture, base: Cells) -> Cells:
        """Returns the cells `base`, their large text replaced by that of two coarser levels."""
        settings, scale = self._settings, self.base_scale(picture)
        least, most = settings.level_heights
        levels = [base.take(base.heights * scale < most)]
        for last in (False, True):
            scale /= settings.level_step
            if min(picture.width, picture.height) * scale < least:
                break
            found = self.level(picture, scale)
            found.logits[:] -= settings.coarse_doubt * (1 + last)
            heights = found.heights * scale
            levels.append(found.take((heights >= least) & (last | (heights < most))))
        return Cells.joined(levels)

    def level(self, picture: Picture, scale: float, gate: Gate | None = None) -> Cells:
        """Returns the cells of the whole picture at about this scale."""
        return Cells.joined(list(self.tiles(picture, scale, gate)))

    def tiles(self, picture: Picture, scale: float, gate: Gate | None = None) -> Iterator[Cells]:
        """Yields `level` in parts of bounded size."""
        scale_x, width = _fit(picture.width, scale)
        scale_y, height = _fit(picture.height, scale)
        for down in spans(height, _TILE, _TILE_MARGIN):
            for across in spans(width, _TILE, _TILE_MARGIN):
                yield self.tile(picture, (scale_x, scale_y, scale), (across, down), gate)

    def tile(
        self,
        picture: Picture,
        scales: tuple[float, float, float],
        place: tuple[Span, Span],
        gate: Gate | None = None,
    ) -> Cells:
        """Returns one tile's own cells. `scales` are those of x, of y and of heights."""
        (scale_x, scale_y, scale), (across, down) = scales, place
        matrix = np.array([[scale_x, 0, -across.start], [0, scale_y, -down.start]])
        pixels = picture.view(matrix, whole_blocks(across.size), whole_blocks(down.size))
        if gate:
            if not (part := gate(pixels)):
                return _NO_CELLS
            pixels, down, across = pixels[part], down.part(part[0]), across.part(part[1])
        rows, columns = down.own_cells(cells.STRIDE), across.own_cells(cells.STRIDE)
        own = self.network(pixels[None])[0, rows, columns]
        r, c = np.nonzero(own[..., cells.LOGIT] > self._settings.least_proposal_logit)
        if not len(r):
            return _NO_CELLS
        centres, heights, outputs = Cells.of_outputs(
            own[r, c],
            r + (rows.start + down.start // cells.STRIDE),
            c + (columns.start + across.start // cells.STRIDE),
        )
        centres /= np.array([scale_x, scale_y], np.float32)
        inside = (centres[:, 0] < picture.width) & (centres[:, 1] < picture.height)
        return Cells(centres, heights / scale, outputs).take(inside)
