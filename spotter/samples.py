"""Annotations as training samples: the frames of an indexed page that run through each."""

import posixpath
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import NotFoundError, TextualityError
from indexer.catalog.queries import RECORDS
from indexer.catalog.schema import images
from spotter.annotations import Annotation
from spotter.features import SPACE, STEP, UNIT
from spotter.grid import BREAK, Grid
from spotter.spelling import spelled


class Sample(NamedTuple):
    letters: str
    grid: Grid
    frames: Array
    box: Array
    """Left, top, right and bottom, in the grid's pixels."""


def _pieces(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold().strip("/").split("/")


class PageFinder:
    """By file name, with or without its suffix; folders in the name only settle a tie."""

    def __init__(self, connection: sql.Connection) -> None:
        self._by_stem = defaultdict(list)
        for row in connection.execute(RECORDS.where(images.c.error.is_(None))):
            pieces = _pieces(posixpath.join(row.location, row.member))
            self._by_stem[posixpath.splitext(pieces[-1])[0]].append((pieces, row))

    def __call__(self, name: str, page: int) -> sql.Row[tuple[object, ...]]:
        wanted = _pieces(name)
        options = self._by_stem.get(posixpath.splitext(wanted[-1])[0]) or self._by_stem.get(
            wanted[-1], []
        )
        options = [(pieces, row) for pieces, row in options if row.pages == 1 or row.page == page]
        if not options:
            raise NotFoundError(
                f"The annotations name {name}, which is not in the index: "
                "add it with `textuality index --spot`."
            )
        shared = [
            len(posixpath.commonprefix([pieces[::-1], wanted[::-1]])) for pieces, _ in options
        ]
        if shared.count(max(shared)) > 1:
            raise TextualityError(
                f"Several indexed pages are named {name}: add its folder in the annotations."
            )
        return options[shared.index(max(shared))][1]


def frames_within(outline: Array, grid: Grid) -> Array:
    """Returns the frames that run through an outline at the common size, from left to right."""
    low, high = outline.min(axis=0).astype(int), outline.max(axis=0).astype(int) + 1
    positions, descriptors, *_ = grid.frames
    near = np.flatnonzero(((positions >= low) & (positions < high)).all(1) & (grid.words != BREAK))
    mask = np.zeros((high - low + 2)[::-1], np.uint8)
    cv2.fillPoly(mask, [(outline - low + 1).astype(np.int32)], (1,))
    depth = cv2.distanceTransform(mask, cv2.DIST_L1, 3)[tuple((positions[near] - low + 1).T[::-1])]
    near, depth = near[depth > 0], depth[depth > 0]
    ridges = np.cumsum(grid.words == BREAK)[near]
    strengths = np.bincount(ridges, depth * (UNIT - descriptors[near, SPACE]))
    # A line may be several ridges, end to end. The strongest have their columns first.
    chosen = near[:0]
    for ridge in np.argsort(strengths)[np.sort(strengths) > 0.05 * strengths.max(initial=0)]:
        own, xs = near[ridges == ridge], positions[chosen, 0]
        beside = (xs <= positions[own[0], 0] - STEP) | (xs >= positions[own[-1], 0] + STEP)
        chosen = np.append(chosen[beside], own)
    return np.asarray(chosen[np.argsort(positions[chosen, 0], kind="stable")])


def sample(annotation: Annotation, grid: Grid, size: tuple[int, int]) -> Sample | None:
    """Returns None if no writing runs through the annotation's outline on a page of this size."""
    rescaled = np.divide(size, annotation.size) if annotation.size and all(annotation.size) else 1
    outline = (annotation.outline * grid.zoom * rescaled).clip(0, size * grid.zoom)
    if len(outline) < 3 or not (letters := spelled(annotation.text)):
        return None
    frames, box = frames_within(outline, grid), np.append(outline.min(axis=0), outline.max(axis=0))
    return Sample(letters, grid, frames, box) if len(frames) > len(letters) else None
