"""The search for text that is too small for the base level.

The scout marks likely places at the image's own resolution. The proposal network probes the
likeliest, the verifier confirms them, and finer levels are run in tiles from there.
"""

from pathlib import Path

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture
from detector.features import cells, scout
from detector.features.proposal import Cells, ProposalNetwork
from detector.features.scout import Peaks, Scout
from detector.features.tiling import Tiling
from detector.features.verifier import Verifier
from detector.preprocessing import Scouting

_PROBE, _PROBE_ZOOM = np.array([96, 64]), 1.5
_PROBES_AT_ONCE, _PEAKS_AT_ONCE = 16, 256
_SCOUT_STEP = 4
_THOROUGH_GAIN = 1.2
_KNOWN_TEXT_LOGIT, _KNOWN_TEXT_CELLS = 5.0, 6
_THUMBNAIL, _PLAIN_LEVELS = 160, 13


class SmallTextSearch:
    def __init__(
        self, scout_file: Path, propose: ProposalNetwork, verifier: Verifier, settings: Scouting
    ) -> None:
        self._scout = Scout(scout_file, settings)
        self._propose, self._verifier, self._settings = propose, verifier, settings

    def __call__(self, picture: Picture, *, thorough: bool) -> tuple[Cells, bool]:
        """Returns the cells of the base level and finer ones, and whether any finer one was run.

        With `thorough`, the proposal network sees every pixel, and every peak is probed.
        """
        settings, base_scale = self._settings, self._propose.base_scale(picture)
        gate = None if thorough else self._scout.gate
        if settings.finest < base_scale * (_THOROUGH_GAIN if thorough else settings.least_gain):
            return self._propose.level(picture, base_scale, gate), False
        halved = picture.width * picture.height > settings.most_scouted_pixels and not thorough
        # The scout goes first, so that the file is decoded once for it and the base level.
        peaks = self._scouted(picture, 0.5 if halved else 1.0, base_scale)
        if halved and self._is_plain(picture):
            halved, peaks = False, self._scouted(picture, 1.0, base_scale)
        base = self._propose.level(picture, base_scale, gate)
        tiling = Tiling(picture, self._propose, settings, base)
        peaks.append(_peaks_of(base, base_scale, settings.small_height))
        for scale in tiling.scales[::2].tolist() if thorough else ():
            tiles = self._propose.tiles(picture, scale)
            peaks += [_peaks_of(found, scale / _PROBE_ZOOM, np.inf) for found in tiles]
        known = int((base.logits > _KNOWN_TEXT_LOGIT).sum()) >= _KNOWN_TEXT_CELLS
        least = self._probe_peaks(picture, peaks, tiling, known, thorough)
        if halved and least < scout.HEIGHTS[1]:
            self._probe_peaks(picture, [self._scout(picture, 1.0)], tiling, known, thorough)
        return tiling.cells(), bool(tiling)

    def _scouted(self, picture: Picture, scale: float, base_scale: float) -> list[Peaks]:
        """Returns the scout's peaks from `scale` down, for all text that the base level lacks."""
        peaks = [self._scout(picture, scale)]
        while scout.HEIGHTS[1] / scale < self._settings.small_height / base_scale:
            peaks.append(self._scout(picture, scale := scale / _SCOUT_STEP))
        return peaks

    def _is_plain(self, picture: Picture) -> bool:
        grey = cv2.cvtColor(picture.fitted(_THUMBNAIL), cv2.COLOR_RGB2GRAY)
        counts = np.convolve(np.bincount(grey.ravel()), np.ones(_PLAIN_LEVELS))
        return bool(counts.max() > self._settings.plain_share * grey.size)

    def _probe_peaks(
        self, picture: Picture, parts: list[Peaks], tiling: Tiling, known: bool, thorough: bool
    ) -> float:
        """Adds the text at the likeliest peaks to `tiling`. Returns its least height in pixels."""
        settings, peaks = self._settings, Peaks.likeliest_first(parts)
        at_least, per_megapixel, per_find = settings.probes
        allowed = at_least + per_megapixel * picture.width * picture.height / 1e6
        least, position = np.inf, 0
        while position < len(peaks.logits) and (thorough or allowed >= 1):
            ahead = np.arange(position, min(position + _PEAKS_AT_ONCE, len(peaks.logits)))
            count = _PROBES_AT_ONCE if thorough else min(_PROBES_AT_ONCE, int(allowed))
            chosen = ahead[~tiling.explains(peaks.centres[ahead])][:count]
            position = int((chosen if len(chosen) == count else ahead)[-1]) + 1
            if len(chosen):
                found = self._probe(picture, peaks.take(chosen))
                found = found.take(found.logits > settings.confirming_logits[known or bool(tiling)])
                tiling.add(found.centres, found.heights)
                allowed += per_find * len(found.heights) - len(chosen)
                least = min(least, found.heights.min(initial=np.inf))
        return float(least)

    def _probe(self, picture: Picture, peaks: Peaks) -> Cells:
        """Returns the likeliest cell near each peak, if it is likely enough, verified."""
        zooms = _PROBE_ZOOM * peaks.scales[:, None]
        corners = peaks.centres * zooms - _PROBE / 2
        # A photo that was scouted at half its resolution is not decoded again for a mere probe.
        decode = bool((peaks.scales >= 1).any())
        windows = [
            picture.view(np.array([[zoom, 0, -x], [0, zoom, -y]]), *_PROBE.tolist(), decode=decode)
            for zoom, x, y in np.hstack([zooms, corners]).tolist()
        ]
        # The cells at a window's rim see too little.
        outputs = self._propose.network(np.stack(windows))[:, 1:-1, 2:-2]
        best = outputs[..., cells.LOGIT].reshape(len(outputs), -1).argmax(axis=1)
        rows, columns = np.divmod(best, outputs.shape[2])
        found = Cells.of_outputs(
            outputs[np.arange(len(best)), rows, columns], rows + 1, columns + 2
        )
        found = Cells((found.centres + corners) / zooms, found.heights / zooms[:, 0], found.outputs)
        found = found.take(found.logits > self._settings.least_probe_logit)
        found.logits[:] += self._verifier.shifts(picture, found, decode=decode)
        return found


def _peaks_of(found: Cells, scale: float, most_height: float) -> Peaks:
    """Returns the likeliest text cell in each part of a grid like the scout's at `scale`."""
    found = found.take((found.logits > 0) & (found.heights * scale < most_height))
    found = found.take(np.argsort(-found.logits, kind="stable"))
    squares: Array = (found.centres * scale // (2 * scout.STRIDE)).astype(np.int64) @ (2**20, 1)
    first = np.unique(squares, return_index=True)[1]
    return Peaks(found.centres[first], found.logits[first], np.full(len(first), scale))
