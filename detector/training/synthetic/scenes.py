"""Whole rendered images of one script and kind, with their lines."""

import math
import random

import cv2

from detector.arrays import Pixels
from detector.training.synthetic.render import KINDS, Style, degrade, log_uniform, render
from detector.training.synthetic.typeset import STACKABLE, typeset
from detector.training.truth import Region

CONDITIONS = ("small", "blurred", "faint", "rotated", "vertical")
SCENE_KINDS = (*KINDS, *CONDITIONS)


def scene(
    photo: Pixels, script: str, kind: str, rng: random.Random, *, held_out: bool = False
) -> tuple[Pixels, list[Region]]:
    """`kind` is a kind of surface, or a hard condition for text on a sign or over the photo."""
    surface = kind if kind in KINDS else rng.choice(["sign", "overlay"])
    flat = surface in ("page", "screenshot")
    height = rng.uniform(9, 12) if kind == "small" else log_uniform(rng, 13, 26 if flat else 48)
    angle = {"rotated": rng.uniform(-math.pi, math.pi), "vertical": math.pi / 2}.get(kind, 0.0)
    style = Style(surface, height, angle, 45 if kind == "faint" else rng.uniform(90, 200))
    stack = kind == "vertical" and script in STACKABLE
    pixels, regions = render(
        photo,
        style,
        lambda: typeset(script, rng, lines=3, held_out=held_out, stack=stack),
        rng,
        blocks=6 if flat else 1,
    )
    if kind == "blurred":
        pixels = cv2.GaussianBlur(pixels, (0, 0), height / 14)
    return degrade(pixels, rng), regions
