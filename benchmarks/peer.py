"""RapidOCR on one thread, with the settings of the protocols."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rapidocr import RapidOCR

from detector.common.arrays import Array

_COMMON = {
    "Global.use_cls": False,
    "Global.log_level": "error",
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
}
_TUNED = {
    "Global.use_rec": False,
    "Det.use_dilation": False,
    "Det.unclip_ratio": 1.5,
    "Det.box_thresh": 0.6,
}


class Peer:
    """RapidOCR, by default with its own settings. `tuned` is its detector alone.

    Images are shrunk to `long_side`, or else enlarged to `short_side` (736 by default).
    """

    def __init__(
        self, long_side: int | None = None, *, tuned: bool = False, short_side: int = 736
    ) -> None:
        capped = {"Det.limit_side_len": 32 if long_side else short_side}
        self._ocr = RapidOCR(params=_COMMON | capped | (_TUNED if tuned else {}))
        self._long_side = long_side
        cv2.setNumThreads(1)

    def _run(self, path: Path) -> tuple[Any, float]:
        pixels = cv2.imread(str(path))
        if (scale := min(1, (self._long_side or np.inf) / max(pixels.shape))) < 1:
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return self._ocr(pixels), scale

    def lines(self, path: Path) -> list[Array]:
        result, scale = self._run(path)
        return [] if result.boxes is None else list(np.float32(result.boxes) / scale)

    def texts(self, path: Path) -> list[tuple[str, float]]:
        result, _ = self._run(path)
        return list(
            zip(
                getattr(result, "txts", None) or (),
                getattr(result, "scores", None) or (),
                strict=False,
            )
        )


def text_score(texts: list[tuple[str, float]]) -> float:
    """Its best confidence in three or more letters or digits, which is how the labels were made."""
    return max(
        (score * (1 if sum(map(str.isalnum, text)) >= 3 else 0.3) for text, score in texts),
        default=0,
    )
