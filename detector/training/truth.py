"""Text regions of labelled images, and their JSON Lines form."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.common.arrays import Quad
from detector.common.errors import TextualityError
from detector.common.geometry import Rectangle


@dataclass(frozen=True)
class Region:
    polygon: Quad
    ignore: bool = False
    text: str = ""
    confidence: float = 1.0

    def line(self) -> Rectangle:
        """The region as a text line. Tall boxes of several characters hold vertical text."""
        box = Rectangle.of_quad(self.polygon)
        return box.turned() if box.height > 1.6 * box.length and len(self.text) != 1 else box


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
                    np.asarray_chkfinite(region["polygon"], np.float32).reshape(4, 2),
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
