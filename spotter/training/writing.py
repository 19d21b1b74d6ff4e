"""Rendered handwriting: the same made-up words twice, with the place of every frame in them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from detector.common.arrays import Array
from spotter.features import STEP
from spotter.training.fonts import HEIGHT, ZOOM, Alphabet, Font

FRAMES = 96
SPACE = -1.0
"""The position of a frame between words. Any other counts letters, with gaps between words."""
_WIDTH = ZOOM * STEP * FRAMES
_SEEN = HEIGHT // ZOOM, _WIDTH // ZOOM
_WORD_LENGTHS = (1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 9)
_WORD_POSITIONS, _LINE_POSITIONS = 16, 2000
_OTHER_FONTS, _OTHER_LETTER_FORM = 0.75, 0.12
"""No font varies as a hand does, so other fonts stand in for a writer's other letter forms."""


class Penmanship(NamedTuple):
    """What one writer keeps to. Lengths are in drawn pixels."""

    size: float
    width: float
    slant: float
    word_gap: float
    letter_gap: float
    joined: float
    """The share of letters that a stroke leads on from."""
    hairline: float
    """The darkness of strokes that are not drawn downwards."""
    pen: int
    tremor: float

    @classmethod
    def random(cls, rng: Generator, may_join: bool) -> "Penmanship":
        joins = may_join and rng.random() < 0.4
        letter_gap = rng.uniform(0, 7) if joins else rng.uniform(-1, 2.5)
        return cls(
            size=rng.lognormal(0, 0.13),
            width=rng.lognormal(0.2, 0.24),
            slant=rng.normal(0.28, 0.35),
            word_gap=rng.uniform(8, 26) + joins * letter_gap,
            letter_gap=letter_gap,
            joined=joins * rng.uniform(0.5, 1),
            hairline=min(1, rng.uniform(0.3, 1.5)),
            pen=int(rng.integers(0, 4)),
            tremor=rng.uniform(0.4, 1.6),
        )


def smooth_noise(rng: Generator, shape: tuple[int, ...], cell: int, spread: float) -> Array:
    """Smooth noise."""
    knots = round(shape[0] / cell) + 1, round(shape[1] / cell) + 1, *shape[2:]
    noise = rng.normal(0, spread, knots).astype(np.float32)
    return cv2.resize(noise, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _set(
    words: list[tuple[int, Array]], fonts: list[Font], style: Penmanship, width: int, rng: Generator
) -> tuple[Array, Array]:
    """An upright line, and the position of each column."""
    ink, positions = np.zeros((HEIGHT, width), np.uint8), np.full(width, SPACE, np.float32)
    x = rng.uniform(0, 30)
    for first, letters in words:
        for position, letter in enumerate(letters, first):
            glyph = fonts[int(rng.random() < _OTHER_LETTER_FORM)][letter]
            glyph.draw(ink, x)
            lift = (rng.random() < 0.04) * rng.uniform(2, 10)
            advance = max(3, glyph.advance + style.letter_gap + rng.normal() + lift)
            if rng.random() < style.joined:
                foot = int(x + 0.8 * glyph.advance), HEIGHT // 2 + int(rng.normal(8, 1.5))
                head = int(x + advance + rng.uniform(1, 5)), HEIGHT // 2 + int(rng.normal(-1, 3.5))
                cv2.line(ink, foot, head, (255,), 1, cv2.LINE_AA)
            columns = positions[round(x) : round(x + advance)]
            columns[:] = position + (np.arange(len(columns)) + 0.5) / advance
            x += advance
        if rng.random() < 0.12:
            mark = fonts[0][-rng.integers(1, 3)]
            mark.draw(ink, x)
            x += 0.7 * mark.advance
        x += style.word_gap * rng.lognormal(0, 0.45) + (rng.random() < 0.08) * 60
    downstrokes = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((5, 1), np.uint8))
    return np.maximum(cv2.convertScaleAbs(ink, alpha=style.hairline), downstrokes), positions


def _written(
    words: list[tuple[int, Array]], fonts: list[Font], style: Penmanship, rng: Generator
) -> tuple[Array, Array]:
    """The line as an unsteady hand writes it, and the position of each frame."""
    size = style.size * rng.lognormal(0, 0.06)
    stretch = style.width * size * rng.lognormal(0, 0.08)
    ink, positions = _set(words, fonts, style, int(_WIDTH / stretch) + 2, rng)
    fine, broad = (smooth_noise(rng, (*_SEEN, 2), *way) for way in ((9, 0.7), (22, 1.3)))
    tremor = cv2.resize((fine + broad) * style.tremor, (_WIDTH, HEIGHT))
    haste, drift, swell, lean = (
        smooth_noise(rng, (1, _WIDTH), *way)
        for way in ((45, 2.5), (120, 2.2), (60, 0.08), (70, 0.07))
    )
    xs, ys = np.arange(_WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32)[:, None]
    ys -= HEIGHT / 2
    xs = (xs + haste + (lean + rng.normal(style.slant, 0.08)) * ys + tremor[..., 0]) / stretch
    ys = (ys + drift + tremor[..., 1]) * (np.exp(swell) / size) + HEIGHT / 2
    columns = xs[HEIGHT // 2, ZOOM * STEP // 2 :: ZOOM * STEP].clip(0, len(positions) - 1)
    ink = cv2.remap(ink, xs, ys, cv2.INTER_LINEAR)
    return _inked(ink, style, rng), positions[columns.astype(int)]


def _inked(ink: Array, style: Penmanship, rng: Generator) -> Array:
    """At the size that is seen, with a typical stroke at 1."""
    pen = max(1, style.pen + int(rng.integers(-1, 2)))
    ink = cv2.dilate(ink, np.ones((rng.integers(1, pen + 1), pen), np.uint8))
    ink = cv2.resize(ink, _SEEN[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.3, 0.9)) ** rng.uniform(0.7, 1.8)
    ink *= np.exp(smooth_noise(rng, _SEEN, 20, 0.25))
    return np.asarray(ink / (np.median(ink[ink >= 0.3 * ink.max()]) + 1e-6))


def _on_a_page(lines: Array, pitch: float, rng: Generator) -> Array:
    """With the lines above and below, rules, the back of the sheet, and a crop's edges."""
    page, (height, width) = lines.copy(), _SEEN
    for ink in page:
        for way in (1, -1):
            if rng.random() < 0.7:
                shift = round(pitch * rng.uniform(0.85, 1.15))
                other = np.roll(lines[rng.integers(len(lines))], rng.integers(width), 1)
                area = ink[::way][shift:]
                np.maximum(area, other[::way][:-shift], out=area)
        if rng.random() < 0.1:
            y, tilt, left, right = rng.integers((35, -3, -200, 150), (56, 4, 150, 500)).tolist()
            cv2.line(ink, (left, y), (right, y + tilt), (rng.uniform(0.3, 1.2),), 1 + y % 2)
        if rng.random() < 0.1:
            x, tilt = rng.integers((0, -2), (width, 3)).tolist()
            cv2.line(ink, (x, 0), (x + tilt, height), (rng.uniform(0.2, 1.2),), 1 + x % 2)
        if rng.random() < 0.25:
            back = lines[rng.integers(len(lines)), :, ::-1]
            ink += rng.uniform(0.1, 0.35) * np.roll(back, rng.integers(-20, 20), 0)
        if rng.random() < 0.15:
            ink[: rng.integers(0, 20)] = ink[rng.integers(43, height) :] = 0
    page += rng.standard_normal(page.shape, np.float32) * rng.uniform(0, 0.12)
    return np.asarray(np.clip(page - 0.1, 0, 1.2))


def twice(alphabet: Alphabet, fonts: list[Font], count: int, rng: Generator) -> tuple[Array, Array]:
    """Ink and positions of `count` lines, then of the same with their words in another order."""
    style = Penmanship.random(rng, bool(alphabet.initials))
    first, other = ([fonts[i] for i in rng.integers(len(fonts), size=2)] for _ in range(2))
    second = other if rng.random() < _OTHER_FONTS else first
    shares = rng.permutation(1 / (np.arange(len(alphabet.letters)) + 4))
    texts = []
    for line in range(count):
        words: list[tuple[int, Array]] = []
        room = _WIDTH / (style.size * style.width)
        while room > 0:
            letters = rng.choice(len(shares), rng.choice(_WORD_LENGTHS), p=shares / shares.sum())
            if alphabet.initials and rng.random() < 0.2:
                letters[0] = len(shares) + rng.integers(len(alphabet.initials))
            words.append((line * _LINE_POSITIONS + len(words) * _WORD_POSITIONS, letters))
            room -= style.word_gap + sum(first[0][i].advance + style.letter_gap for i in letters)
        texts.append(words)
    lines = [_written(words, first, style, rng) for words in texts] + [
        _written([words[i] for i in rng.permutation(len(words))], second, style, rng)
        for words in texts
    ]
    ink, positions = map(np.stack, zip(*lines, strict=True))
    return _on_a_page(ink, rng.uniform(24, 52) * style.size, rng), positions
