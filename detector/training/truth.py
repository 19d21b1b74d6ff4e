"""Text regions of labelled images, and their JSON Lines form."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.common.geometry import Rectangle, ribbon_quads


@dataclass(frozen=True)
class Region:
    polygon: Array
    """Four corners, clockwise from the text's top left; or a curved word's `Line.outline`."""
    ignore: bool = False
    text: str = ""
    confidence: float = 1.0

    def line(self) -> Rectangle:
        """The region as a text line. Tall boxes of several characters hold vertical text."""
        half = len(self.polygon) // 2
        box = Rectangle.of_quad(self.polygon[[0, half - 1, half, -1]])
        return box.turned() if box.height > 1.6 * box.length and len(self.text) != 1 else box

    def quads(self) -> Array:
        """Returns the region's straight pieces, (n, 4, 2), each running along its first edge."""
        if len(self.polygon) > 4:
            return ribbon_quads(self.polygon)
        turned = self.line().angle != Rectangle.of_quad(self.polygon).angle
        return np.roll(self.polygon, -turned, axis=0)[None]

    def pieces(self) -> list[Rectangle]:
        """Returns `quads` as rectangles."""
        return [Rectangle.of_quad(quad) for quad in self.quads()]


def format_row(image: str, regions: list[Region]) -> str:
    rows = [
        {
            "polygon": np.round(region.polygon.astype(float), 1).tolist(),
            "ignore": region.ignore,
            "text": region.text,
            "confidence": round(region.confidence, 3),
        }
        for region in regions
    ]
    return json.dumps({"image": image, "regions": rows}) + "\n"


def _polygon(points: object) -> Array:
    polygon = np.asarray_chkfinite(points, np.float32).reshape(-1, 2)
    if len(polygon) < 4 or len(polygon) % 2:
        raise ValueError(f"a polygon has {len(polygon)} corners")
    return polygon


def read_truth(path: Path) -> dict[str, list[Region]]:
    """Map each image name of a truth file to its regions."""
    truth: dict[str, list[Region]] = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            truth.setdefault(row["image"].replace("\\", "/").removeprefix("./"), []).extend(
                Region(
                    _polygon(region["polygon"]),
                    bool(region.get("ignore", False)),
                    region.get("text") or "",
                    float(region.get("confidence", 1.0)),
                )
                for region in row["regions"]
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise TextualityError(
                f'{path}, line {number}: expected {{"image": NAME, "regions": [{{"polygon": '
                f"four [x, y] corners}}]}} ({type(error).__name__}: {error})"
            ) from error
    return truth
