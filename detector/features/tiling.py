"""The levels finer than the base level, which are run only in the tiles that hold small text."""

import math

import numpy as np

from detector.common.arrays import Array
from detector.common.geometry import covered_cells
from detector.decoding.picture import Picture
from detector.features.proposal import Cells, ProposalNetwork, spans, whole_blocks
from detector.preprocessing import Scouting

_TILE, _TILE_MARGIN = 224, 16
_MASK_STRIDE = 16
_TEXT_LOGIT = 1.0
_LEAST_SMALL_CELLS = 4
_REACH = 1.5
"""Text this many heights from a tile's edge may go on in the next tile."""
_BASE_HEIGHTS = (14.0, 17.0)
_TILE_HEIGHTS = (40.0, 48.0)
"""A tile gives the text below the second heights, at the base level and its own, and replaces
coarser cells below the first. The overlap keeps a line whose cells differ in height whole."""
_TileKey = tuple[int, int, int]
"""Level, column and row."""


class Tiling:
    """One picture's finer levels. Tiles spread from the text that is added, along its lines."""

    def __init__(
        self, picture: Picture, propose: ProposalNetwork, settings: Scouting, base: Cells
    ) -> None:
        self._picture, self._propose, self._settings = picture, propose, settings
        self._base, self._base_scale = base, propose.base_scale(picture)
        count = max(1, math.ceil(math.log2(settings.finest / self._base_scale / 1.3)))
        self.scales = settings.finest / 2.0 ** np.arange(count)
        """Finest first."""
        self._spans = [
            [
                spans(whole_blocks(side * scale), _TILE, _TILE_MARGIN)
                for side in (picture.width, picture.height)
            ]
            for scale in self.scales
        ]
        self._tiles: dict[_TileKey, Cells] = {}
        shape = picture.height // _MASK_STRIDE + 1, picture.width // _MASK_STRIDE + 1
        self._explained = np.zeros(shape, bool)
        self._explain(base, self._base_scale)

    def __len__(self) -> int:
        return len(self._tiles)

    def explains(self, points: Array) -> Array:
        """Returns whether text is known at each point, from a level that is fine enough for it."""
        last = np.array(self._explained.shape[::-1]) - 1
        columns, rows = (points // _MASK_STRIDE).astype(int).clip(0, last).T
        return np.asarray(self._explained[rows, columns])

    def add(self, centres: Array, heights: Array) -> None:
        """Runs the tiles that hold this text, and those that it leads to."""
        levels = (heights[:, None] * self.scales[1:] >= self._settings.good_height).sum(axis=1)
        waiting: set[_TileKey] = set()
        for level in set(levels.tolist()):
            waiting |= self._keys(level, centres[levels == level], heights[levels == level] / 2)
        while waiting := waiting - self._tiles.keys():
            waiting = {further for key in sorted(waiting) for further in self._run(key)}

    def cells(self) -> Cells:
        """Returns the cells of the base level and the tiles, each text from its finest level."""
        levels: list[list[Cells]] = [[] for _ in self.scales]
        run = [np.zeros((len(across), len(down)), bool) for across, down in self._spans]
        for (level, column, row), found in sorted(self._tiles.items()):
            run[level][column, row] = True
            fits = found.heights * self.scales[level] < _TILE_HEIGHTS[1]
            levels[level].append(
                found.take(fits & (found.heights * self._base_scale < _BASE_HEIGHTS[1]))
            )
        kept = []
        for level, parts in enumerate([*levels, [self._base]]):
            if parts:
                found = Cells.joined(parts)
                replaced = np.zeros(len(found.heights), bool)
                for finer in range(level):
                    inside = run[finer][*self._tile_of(finer, found.centres).T]
                    replaced |= inside & (found.heights * self.scales[finer] < _TILE_HEIGHTS[0])
                replaced &= found.heights * self._base_scale < _BASE_HEIGHTS[0]
                kept.append(found.take(~replaced))
        return Cells.joined(kept)

    def _run(self, key: _TileKey) -> set[_TileKey]:
        """Runs a tile. Returns the tiles in which its text goes on, or is seen better."""
        level, column, row = key
        scale, (across, down) = float(self.scales[level]), self._spans[level]
        found = self._propose.tile(self._picture, (scale,) * 3, (across[column], down[row]))
        self._tiles[key] = found
        self._explain(found, scale if level else math.inf)
        missed = found.heights * self._base_scale < self._settings.good_height
        text = found.take(missed & (found.logits > _TEXT_LOGIT))
        small = (text.heights * scale < self._settings.small_height) & (level > 0)
        further = self._keys(level, text.centres[~small], _REACH * text.heights[~small])
        if small.sum() >= _LEAST_SMALL_CELLS:
            further |= self._keys(level - 1, text.centres[small], text.heights[small] / 2)
        return further

    def _tile_of(self, level: int, points: Array) -> Array:
        last = [len(axis) - 1 for axis in self._spans[level]]
        return np.asarray((points * (self.scales[level] / _TILE)).astype(int).clip(0, last))

    def _keys(self, level: int, centres: Array, reaches: Array) -> set[_TileKey]:
        """Returns the tiles under the corners of a square round each centre."""
        corners = centres[:, None] + reaches[:, None, None] * [(-1, -1), (-1, 1), (1, -1), (1, 1)]
        tiles = self._tile_of(level, corners.reshape(-1, 2))
        codes = np.unique(tiles @ (2**20, 1)).tolist()
        return {(level, code // 2**20, code % 2**20) for code in codes}

    def _explain(self, found: Cells, scale: float) -> None:
        large = found.heights * scale >= self._settings.small_height
        centres, heights, _ = found.take(large & (found.logits > _TEXT_LOGIT))
        if len(heights):
            reaches = 0.6 * heights[:, None] + _MASK_STRIDE / 2
            size = self._explained.shape[::-1]
            lows, highs = (
                np.rint((centres + side * reaches) / _MASK_STRIDE).astype(int).clip(0, size)
                for side in (-1, 1)
            )
            (left, top), (right, bottom) = first, last = lows.min(axis=0), highs.max(axis=0)
            covered = covered_cells(lows - first, highs - first, last - first)
            self._explained[top:bottom, left:right] |= covered
