"""Whole rendered images of one script and kind, with their lines."""

import math
import random

import cv2
import numpy as np

from detector.common.arrays import Array, Pixels
from detector.training.synthetic.render import KINDS, Style, degrade, log_uniform, render
from detector.training.synthetic.typeset import STACKABLE, typeset
from detector.training.truth import Region

CONDITIONS = ("small", "blurred", "faint", "rotated", "vertical")
SCENE_KINDS = (*KINDS, *CONDITIONS)
_LEAST_LENGTH, _LEAST_CONTRAST, _LEAST_CLARITY = 3, 30, 2.5


def scene(
    photo: Pixels, script: str, kind: str, rng: random.Random, *, held_out: bool = False
) -> tuple[Pixels, list[Region]]:
    """`kind` is a kind of surface, or a hard condition for text on a sign or over the photo.

    Chance draws much that nobody could read, so a scene is drawn again until a line stands out.
    """
    for _ in range(30):
        seed = rng.getrandbits(32)
        pixels, regions = _drawn(photo, script, kind, seed, held_out, ink=1)
        bare, _ = _drawn(photo, script, kind, seed, held_out, ink=0)
        if any(_stands_out(pixels, bare, region) for region in regions):
            break
    return degrade(pixels, rng), regions


def _stands_out(pixels: Pixels, bare: Pixels, region: Region) -> bool:
    """Three letters' length, in ink that differs from its ground by more than the ground varies."""
    inside = (
        cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), [region.polygon.astype(np.int32)], (1,))
        > 0
    )
    if inside.sum() < _LEAST_LENGTH * region.line().height ** 2:
        return False
    inked, ground = (
        cv2.cvtColor(p, cv2.COLOR_RGB2GRAY)[inside].astype(float) for p in (pixels, bare)
    )
    return bool(
        np.quantile(np.abs(inked - ground), 0.9)
        >= max(_LEAST_CONTRAST, _LEAST_CLARITY * ground.std())
    )


def _drawn(
    photo: Pixels, script: str, kind: str, seed: int, held_out: bool, ink: int
) -> tuple[Pixels, list[Region]]:
    rng = random.Random(seed)
    surface = kind if kind in KINDS else rng.choice(["sign", "overlay"])
    flat = surface in ("page", "screenshot")
    height = rng.uniform(10, 13) if kind == "small" else log_uniform(rng, 15, 26 if flat else 48)
    angle = {"rotated": rng.uniform(-math.pi, math.pi), "vertical": math.pi / 2}.get(kind, 0.0)
    style = Style(surface, height, angle, 50 if kind == "faint" else rng.uniform(90, 200))
    stack = kind == "vertical" and script in STACKABLE

    def lines() -> list[Array]:
        return [
            mask * ink for mask in typeset(script, rng, lines=3, held_out=held_out, stack=stack)
        ]

    pixels, regions = render(photo, style, lines, rng, blocks=6 if flat else 1)
    return cv2.GaussianBlur(pixels, (0, 0), height / 18) if kind == "blurred" else pixels, regions
