"""The paper's front end: Hessian-affine regions described by SIFT."""

import math

import cv2
import numpy as np

from detector.common.errors import missing_extra
from detector.decoding.picture import Picture
from detector.features.base import Features, LocalFrames
from detector.preprocessing import Preprocessing

_LEAST_SIDE = 24


class HessianSift:
    def __init__(self, settings: Preprocessing) -> None:
        self._settings = settings
        try:
            import pyhesaff
        except ImportError as error:
            raise missing_extra("The hessian-sift front end", "sift") from error
        self._detect = pyhesaff.detect_feats_in_image

    def extract(self, picture: Picture, *, thorough: bool = False) -> Features:
        short, long = sorted((picture.width, picture.height))
        # A long image is not shrunk further for its length.
        scale = math.sqrt(self._settings.sift_area / (short * min(long, 2 * short)))
        scale = min(self._settings.max_enlargement, scale)
        width, height = (
            max(_LEAST_SIDE, round(side * scale)) for side in (picture.width, picture.height)
        )
        view = picture.view(np.eye(2, 3) * scale, width, height)
        keypoints, sift = self._detect(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY))
        # A keypoint is x, y and the lower triangle of the matrix that maps a circle to its ellipse.
        x, y, a, c, d = keypoints[:, :5].T.astype(np.float32)
        frames = LocalFrames(
            (np.column_stack([x, y]) + 0.5) / scale,
            np.column_stack([a, np.hypot(c, d)]) / scale,
            np.zeros(len(x), np.float32),
        )
        # RootSIFT: Euclidean distance then compares the histograms by the Hellinger kernel.
        totals = np.maximum(sift.sum(axis=1, keepdims=True, dtype=np.float32), 1)
        return Features(frames, np.sqrt(sift / totals))
