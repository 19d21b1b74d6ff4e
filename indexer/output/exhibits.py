"""What a worker makes of a hit for a report: its file's checksum, and pictures of its lines."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from detector.common.errors import ImageError, cause
from indexer.sources import parts
from indexer.sources.parts import Part
from indexer.text.stored import StoredLine

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

_THUMBNAIL_SIDE, _LINE_HEIGHT, _LONGEST_CROP = 200, 40, 720
_MARGIN, _MARK_COLOUR = 0.5, (230, 0, 120)


class Exhibit(NamedTuple):
    checksum: str
    """SHA-256 of the file or archive member as it is now, or empty."""
    pictures: list[bytes]
    """JPEGs: the page, then each line."""
    error: str = ""


def exhibit(hit: tuple[Part, list[StoredLine]]) -> Exhibit:
    from detector.decoding.inputs import open_picture
    from detector.drawing import jpeg

    (part, lines), checksum = hit, ""
    try:
        content = parts.content(part)
        if not (checksum := _checksum(content)).startswith(part.digest.hex()):
            return Exhibit(checksum, [], "the file has changed since it was indexed")
        with open_picture(content, part.page) as picture:
            crops = [_crop(picture, line) for line in lines]
            return Exhibit(checksum, [jpeg(picture.fitted(_THUMBNAIL_SIDE)), *crops])
    except (OSError, ImageError) as error:
        return Exhibit(checksum, [], cause(error))


def _checksum(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _crop(picture: "Picture", line: StoredLine) -> bytes:
    """Returns a line turned level, with some of its surroundings and its matches outlined."""
    import cv2

    from detector.drawing import jpeg

    corners = np.array(line["polygon"])
    x, y = corners[1] - corners[0]
    angle = np.arctan2(y, x)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    level = corners @ turn.T
    margin = _MARGIN * (height := max(1, np.ptp(level[:, 1])))
    origin, size = level.min(axis=0) - margin, np.ptp(level, axis=0) + 2 * margin
    scale = min(_LINE_HEIGHT / height, _LONGEST_CROP / size[0])
    matrix = np.column_stack([turn, -origin]) * scale
    pixels = picture.view(matrix, *(max(1, round(side)) for side in size * scale)).copy()
    for match in line.get("matches", ()):
        outline = np.array(match["polygon"]) @ matrix[:, :2].T + matrix[:, 2]
        cv2.polylines(pixels, [outline.round().astype(np.int32)], True, _MARK_COLOUR, 2)
    return jpeg(pixels)
