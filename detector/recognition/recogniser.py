"""The text of a line, by RapidOCR's recogniser or another PP-OCR one that the user names."""

from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from detector.common.geometry import Rectangle, similarity
from detector.common.ppocr import rapidocr_input, rapidocr_model
from detector.common.runtime import Network
from detector.decoding.picture import Picture

HEIGHT = 48
MARGINS = (0.15, 0.05)
LEAST_CONFIDENCE = 0.75
MOST_BLANK = 2.2
"""A line read with more of its heights to each letter than this has had letters left out."""
_WIDEST = 4000


def recogniser_files(folder: Path) -> list[Path]:
    """The one recognition model in a folder, and its alphabet if that is a file of its own."""
    models = sorted(folder.glob("*.onnx"))
    models = [path for path in models if "rec" in path.name.lower()] or models
    if len(models) != 1:
        raise TextualityError(
            f"{folder} must hold one recognition model (*rec*.onnx), not {len(models)}."
        )
    return [*models, *sorted(folder.glob("*.txt"))[:1]]


def upright(picture: Picture, box: Rectangle, *, decode: bool = True) -> Array:
    padded = box.padded(MARGINS[0] * box.height, MARGINS[1] * box.height)
    zoom = min(HEIGHT / padded.height, _WIDEST / padded.length)
    width = max(16, round(padded.length * zoom / 8) * 8)
    matrix = similarity(np.array(box[:2]), np.array([width, HEIGHT]) / 2, zoom, -box.angle)
    return picture.view(matrix, width, HEIGHT, decode=decode)


class Recogniser:
    def __init__(self, folder: Path | None = None) -> None:
        model, *alphabet = (
            recogniser_files(folder) if folder else [rapidocr_model("PP-OCRv6_rec_small.onnx")]
        )
        try:
            self._network = Network(model)
            letters = self._network.metadata.get("character") or alphabet[0].read_text("utf-8-sig")
            self._letters = ["", *letters.removesuffix("\n").split("\n"), " "]
            fits = self._network(np.zeros((1, 3, HEIGHT, HEIGHT), np.float32)).shape[2:] == (
                len(self._letters),
            )
        except Exception as error:
            raise TextualityError(
                f"{model} is not a PP-OCR recognition model with an alphabet."
            ) from error
        if not fits:
            raise TextualityError(f"The alphabet does not fit the recognition model {model}.")

    def read(self, picture: Picture, box: Rectangle) -> str | None:
        """None where the text would be a guess."""
        text, confidence = self._decode(upright(picture, box))
        complete = box.length <= MOST_BLANK * box.height * len(text)
        return text if confidence >= LEAST_CONFIDENCE and complete else None

    def is_reversed(self, picture: Picture, box: Rectangle) -> bool:
        crop = upright(picture, box)
        turned, surety = self._decode(np.ascontiguousarray(crop[::-1, ::-1]))
        if surety < 0.9 or len(turned) < 3:
            return False
        text, confidence = self._decode(crop)
        return len(text) * confidence**4 < 0.9 * len(turned) * surety**4

    def _decode(self, crop: Array) -> tuple[str, float]:
        """CTC's best path: repeats merge, and class 0 parts them."""
        steps = self._network(rapidocr_input(crop))[0]
        best = steps.argmax(axis=1)
        kept = np.flatnonzero((best != 0) & (best != np.append(0, best[:-1])))
        text = "".join(self._letters[letter] for letter in best[kept]).strip()
        return text, float(steps[kept, best[kept]].mean()) if text else 0.0
