"""The words by which pictures are compared: how their text looks, and their main colours."""

import cv2
import numpy as np

from detector.common.arrays import Array
from detector.decoding.picture import Picture
from detector.vocabulary import Vocabulary

_MOST_CELLS, _MOST_COLOURS = 1200, 16
_SIDE, _LIGHTNESS_STEP, _CHROMA_STEP, _CHROMA_REACH = 32, 16, 6, 7
_PALETTE = (2, 2, 256 // _LIGHTNESS_STEP, *[2 * _CHROMA_REACH + 1] * 2)
"""A palette word is a quarter of the picture and a CIELAB colour."""
PALETTE_WORDS = int(np.prod(_PALETTE))
PALETTE_WEIGHT = 2.0
"""Enough to find a copy whose text is a tiny mark. Beside a few lines of text it counts little."""


def palette_words(picture: Picture) -> Array:
    small = cv2.resize(picture.fitted(4 * _SIDE), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2LAB).astype(np.int32).transpose(2, 0, 1)
    chroma = (lab[1:] - 128 + _CHROMA_STEP // 2) // _CHROMA_STEP + _CHROMA_REACH
    quarters = np.indices((_SIDE, _SIDE)) // (_SIDE // 2)
    words = np.ravel_multi_index((*quarters, lab[0] // _LIGHTNESS_STEP, *chroma), _PALETTE, "clip")
    distinct, counts = np.unique(words, return_counts=True)
    return np.asarray(distinct[np.argsort(-counts, kind="stable")[:_MOST_COLOURS]])


def appearance_of(descriptors: Array) -> Array:
    """Learned descriptors without their last part, the confidence."""
    appearance = descriptors.copy()
    appearance[:, -1] = 0
    return appearance


def likeness_words(vocabulary: Vocabulary, descriptors: Array, palette: Array) -> Array:
    """The palette, then two words a cell, since a copy's often falls just across a border."""
    some = descriptors[:: len(descriptors) // _MOST_CELLS + 1]
    nearest = vocabulary.nearest(appearance_of(some), 2)
    return np.append(palette, nearest[nearest >= 0] + PALETTE_WORDS)
