"""The PP-OCR networks that come with RapidOCR: where they are, and what they take."""

import importlib.util
from pathlib import Path

import cv2

from detector.common.arrays import Array, Pixels


def rapidocr_model(name: str) -> Path:
    """Found without importing RapidOCR, which takes longer than detecting does."""
    package = importlib.util.find_spec("rapidocr")
    assert package is not None
    return Path(str(package.origin)).parent / "models" / name


def rapidocr_input(pixels: Pixels) -> Array:
    return cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
