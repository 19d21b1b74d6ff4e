"""The segmenter: a network that marks the core of each text line in a crop."""

from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.runtime import Network
from detector.decoding.picture import Picture
from detector.features.cells import STRIDE
from detector.features.proposal import spans
from detector.lines import cores
from detector.lines.tracing import Traces, trace

_TILE, _TILE_MARGIN = 768, 32


class Segmenter:
    def __init__(self, network: Path) -> None:
        self._network = Network(network)

    def __call__(self, picture: Picture, matrix: Array, width: int, height: int) -> Traces:
        """Returns the lines in a view of the picture, whose sides are multiples of 32 pixels."""
        output = np.empty((height // STRIDE, width // STRIDE, cores.CHANNELS), np.float32)
        for down in spans(height, _TILE, _TILE_MARGIN):
            for across in spans(width, _TILE, _TILE_MARGIN):
                moved = matrix - [[0, 0, across.start], [0, 0, down.start]]
                tile = self._network(picture.view(moved, across.size, down.size)[None])[0]
                own = down.own_cells(STRIDE), across.own_cells(STRIDE)
                output[down.start // STRIDE :, across.start // STRIDE :][own] = tile[own]
        return trace(output)
