"""What a worker can do with a picture. Heavy imports wait, so that naming a task costs nothing."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from detector.results import Detection, Request, Score
from detector.summary import Summary

if TYPE_CHECKING:
    from detector.decoding.picture import Picture

Folder = os.PathLike[str]


@dataclass(frozen=True)
class Summarise:
    """Gives a summary by each model: there are two while a rebuild changes it."""

    models: tuple[Folder, ...]
    thorough: bool = False

    def __call__(self, picture: "Picture") -> tuple[Summary, ...]:
        from detector.model import load_model

        loaded = (load_model(os.fspath(model)) for model in self.models)
        return tuple(model.summarise(picture, thorough=self.thorough) for model in loaded)


@dataclass(frozen=True)
class Rate:
    model: Folder
    thorough: bool = False

    def __call__(self, picture: "Picture") -> Score:
        from detector.model import load_model

        model = load_model(os.fspath(self.model))
        width, height, score, text_area, *_ = model.summarise(picture, thorough=self.thorough)
        return Score(float(model.word_table.textuality(score)), score, text_area, width, height)


@dataclass(frozen=True)
class Detect:
    model: Folder
    request: Request
    recogniser: Folder | None = None

    def __call__(self, picture: "Picture") -> Detection:
        from detector.detection import load_detector

        recogniser = os.fspath(self.recogniser) if self.recogniser else None
        return load_detector(os.fspath(self.model), recogniser).detect(picture, self.request)


@dataclass(frozen=True)
class DetectAndDraw:
    detect: Detect
    draw: bool

    def __call__(self, picture: "Picture") -> tuple[Detection, bytes]:
        from detector.drawing import drawn, jpeg

        detection = self.detect(picture)
        return detection, jpeg(drawn(picture, detection), 92) if self.draw else b""


def warm_up(model: Folder) -> None:
    """Load the networks and the compiled voting, by detecting one word."""
    import cv2
    import numpy as np

    from detector.decoding.inputs import open_picture

    canvas = cv2.putText(np.zeros((64, 192, 3), np.uint8), "Ready", (9, 44), 0, 1.4, (255,) * 3, 3)
    with open_picture(canvas) as picture:
        Detect(model, Request())(picture)
