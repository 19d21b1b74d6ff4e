"""RapidOCR as the teacher that labels photos."""

from dataclasses import replace

import cv2
import numpy as np

from detector.common.arrays import Pixels
from detector.decoding.picture import Picture
from detector.preprocessing import Preprocessing
from detector.training.truth import Region

LONG_SIDE = 800
MAX_ENLARGEMENT = 1.6
CONFIDENT = 0.8
_LONGEST_SIDE = 1984


class Teacher:
    """Marks what it reads as text, and what it finds but cannot read as to be ignored.

    Unread regions may be handwriting or a script that the recogniser lacks, so they are never
    negatives.
    """

    def __init__(self) -> None:
        from rapidocr import RapidOCR

        self._ocr = RapidOCR(
            params={
                "Global.use_cls": False,
                "Global.log_level": "error",
                "Det.limit_side_len": 32,
                "Det.use_dilation": False,
                "Det.unclip_ratio": 1.5,
                # Narrow crops read three times faster without the default padding to 320 px.
                "Rec.rec_img_shape": [3, 48, 64],
                "Rec.rec_batch_num": 1,
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            }
        )

    def label_picture(self, picture: Picture) -> list[Region]:
        """Returns the picture's regions, found with as much detail as the base level has."""
        short, long = sorted((picture.width, picture.height))
        side = max(LONG_SIDE, min(_LONGEST_SIDE, long * Preprocessing.short_side // short))
        pixels = picture.fitted(side)
        scale = picture.width / pixels.shape[1]
        return [replace(r, polygon=r.polygon * scale) for r in self.label(pixels, side)]

    def label(self, pixels: Pixels, long_side: int = LONG_SIDE) -> list[Region]:
        scale = min(MAX_ENLARGEMENT, long_side / max(pixels.shape[:2]))
        if min(pixels.shape[:2]) * scale < 32:
            return []
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        resized = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=interpolation)
        image, steps = self._ocr.preprocess_img(cv2.cvtColor(resized, cv2.COLOR_RGB2BGR))
        # The steps are run singly because the whole call drops the regions that it cannot read.
        found, _, read, _ = self._ocr.run_ocr_steps(image, steps)
        if found.boxes is None or read.txts is None:
            return []
        padding = steps["padding_1"]
        boxes = (np.asarray(found.boxes, np.float32) - (padding["left"], padding["top"])) / scale
        return [
            _tightened(Region(box, not is_legible(text, confidence, 2), text, float(confidence)))
            for box, text, confidence in zip(boxes, read.txts, read.scores, strict=True)
        ]


def is_legible(text: str, confidence: float, characters: int) -> bool:
    return confidence >= CONFIDENT and sum(map(str.isalnum, text)) >= characters


def shows_text(regions: list[Region]) -> bool | None:
    """Whether a labelled image shows legible text, or None where the labels leave doubt."""
    if any(
        is_legible(region.text, region.confidence, 3) or not (region.ignore or region.text)
        for region in regions
    ):
        return True
    return None if regions else False


def _tightened(region: Region) -> Region:
    """The teacher's boxes have a margin; this is the box of the ink, as truth sets draw it.

    The factors are medians against the word boxes of ICDAR 2013's training photos.
    """
    if region.ignore:
        return region
    line = region.line()
    tight = line._replace(length=line.length - 0.3 * line.height, height=line.height / 1.35)
    return replace(region, polygon=tight.quad())
