"""What the small recogniser learns from: ribbons of rendered and real lines, and CTC."""

import random
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.common.arrays import Array
from detector.recognition import alphabet
from detector.recognition.bidi import reordered
from detector.recognition.strips import CELL, ROOMY, cells, standardised
from detector.training.loop.fit import Losses, Recipe
from detector.training.loop.places import Place
from detector.training.recognition import real
from detector.training.recognition.alignment import occupancy
from detector.training.recognition.architecture import GAP, HEIGHT
from detector.training.synthetic import prose, shaping, wear

RENDERED: dict[str, float] = {"latin": 12, "cyrillic": 10, "arabic": 18, "greek": 4, "hebrew": 4}
RENDERED |= {"devanagari": 10, "thai": 10, "korean": 10, "chinese": 1.3, "japanese": 1.2}
_REAL = {"receipts": 9, "signs": 7, "curved": 2, "street": 1.5, "forms": 1}
_REAL |= {"persian": 0.7, "greek": 0.2}
_SHARES = {("rendered", name): share for name, share in RENDERED.items()}
_SHARES |= {("real", name): share for name, share in _REAL.items()}
_SHARES |= {("foreign", ""): 2, ("scenery", ""): 1.5}
FOREIGN_BLOCKS = {"Armenian": 0x561, "Bengali": 0x995, "Gujarati": 0xA95, "Tamil": 0xB95}
FOREIGN_BLOCKS |= {"Telugu": 0xC15, "Kannada": 0xC95, "Malayalam": 0xD15, "Sinhala": 0xD9A}
FOREIGN_BLOCKS |= {"Myanmar": 0x1000, "Georgian": 0x10D0, "Ethiopic": 0x1260, "Khmer": 0x1780}
_RIBBON, _TURNED_SHARE = 8192, 0.03
_CLASSES = {symbol: number for number, symbol in enumerate(alphabet.SYMBOLS, 1)}
_IDEOGRAPHS = re.compile("[\u3041-\u30fc\u4e00-\u9fff]+")
_BOOK_FACES = re.compile(
    "Amiri|Scheherazade|Lateef|Naskh|nazli|Serif|OldStandard|cmun[rbt]|LinLibertine_R|Roman"
    "|playfair|prata|Frank|David|Batang",
    re.IGNORECASE,
)
_MARKS = alphabet.IDEOGRAPHS, alphabet.FOREIGN, alphabet.UPSIDE_DOWN


class LabelledStrip(NamedTuple):
    grey: Array
    symbols: str
    caseless: bool = False


def _losses(
    output: Tensor, spans: Tensor, classes: Tensor, other_case: Tensor, marks: Tensor
) -> list[Tensor]:
    """Returns the loss of the lines, and that of the columns that bear a mark, per symbol."""
    scores = output.permute(0, 2, 3, 1).flatten(0, 2).log_softmax(1)
    known = (tensor.numpy() for tensor in (scores.detach().exp(), spans, classes, other_case))
    read = -scores.flatten() @ torch.from_numpy(occupancy(*known)).flatten()
    marked = functional.nll_loss(scores, marks, ignore_index=0, reduction="sum")
    symbols = len(scores) / 4
    return [read / symbols, 0.15 * marked / symbols]


@dataclass
class LineRecipe(Recipe):
    typefaces: dict[str, list[list[shaping.Typeface]]]
    """The families of each script of RENDERED and FOREIGN_BLOCKS."""
    cuttings: dict[str, list[real.Cutting]]
    photos: list[Array]
    steps: int = 20_000
    rate: float = 1.0
    rng: random.Random = field(default_factory=random.Random)
    in_process = True

    def batch(self, step: int, hard_negatives: list[Place]) -> tuple[Array, ...]:
        ribbon = np.full((HEIGHT, _RIBBON), 128, np.uint8)
        marks = np.zeros(_RIBBON // CELL, np.int64)
        spans, lines, x, misfits = [], [], GAP, 0
        while misfits < 2:
            example = self.example()
            end = x + example.grey.shape[1]
            if end + GAP > _RIBBON:
                misfits += 1
                continue
            ribbon[:, x:end] = standardised(example.grey)
            if example.symbols in _MARKS:
                marks[x // CELL : end // CELL] = _CLASSES[example.symbols]
            else:
                spans.append((x // CELL - 1, (end - x) // CELL + 2, len(example.symbols)))
                lines.append(example)
            x = end + GAP
        classes = np.zeros((2, len(lines), max(span[2] for span in spans)), np.int64)
        for row, (_, symbols, caseless) in enumerate(lines):
            for case, text in enumerate((symbols, symbols.swapcase() if caseless else symbols)):
                classes[case, row, : len(text)] = [_CLASSES[symbol] for symbol in text]
        return cells(ribbon), np.array(spans), *classes, marks

    def losses(self) -> Losses:
        return _losses

    def example(self) -> LabelledStrip:
        ((kind, name),) = self.rng.choices(list(_SHARES), list(_SHARES.values()))
        if kind == "scenery":
            shape = HEIGHT, CELL * self.rng.randint(8, 40)
            return LabelledStrip(wear.scenery(self.rng.choice(self.photos), shape, self.rng), "")
        make = {"real": self._real, "rendered": self._rendered, "foreign": self._foreign}[kind]
        while (example := make(name)) is None:
            pass
        # Ideographs are rare here, and it takes many to learn which way up they are.
        share = 0.25 if alphabet.IDEOGRAPHS in example.symbols else _TURNED_SHARE
        if example.grey.shape[1] > 1.5 * HEIGHT and self.rng.random() < share:
            return LabelledStrip(cv2.flip(example.grey, -1), alphabet.UPSIDE_DOWN)
        return example

    def _least_aspect(self, symbols: str) -> float:
        """Crowded lines are mostly shown stretched, as they are when they are read again."""
        columns = ROOMY * self.rng.uniform(0.85, 1.15) * (self.rng.random() < 0.8)
        return (len(symbols) + 1) * columns * CELL / HEIGHT

    def _real(self, name: str) -> LabelledStrip | None:
        rng = self.rng
        grey, text, held_out = rng.choice(self.cuttings[name])
        symbols = alphabet.spelled(reordered(text))
        if held_out or not symbols or grey.shape[1] > 900:
            return None
        above, below = (rng.uniform(-2, 5) for _ in range(2))
        before, after = (rng.uniform(0, 7) for _ in range(2))
        across = grey.shape[1] - 2 * real.MARGIN + before + after
        box = real.MARGIN - before, real.MARGIN - above, across, real.BOX + above + below
        stretch = wear.widened(rng.uniform(0.85, 1.25), box, self._least_aspect(symbols))
        strip = wear.framed(grey, box, HEIGHT, stretch, 0.2, rng)
        return LabelledStrip(
            wear.rescanned(strip, rng), symbols, name in real.CASELESS and text.isascii()
        )

    def _rendered(self, script: str) -> LabelledStrip | None:
        rng = self.rng
        scene = rng.random() < 0.45
        length = rng.randint(2, 10 if scene else 18) // (2 if script == "korean" else 1)
        shown = reordered(prose.phrase(script, length, rng))
        if script in ("chinese", "japanese"):
            shown = shown.replace(" ", "")[:7]
        symbols = alphabet.spelled(_IDEOGRAPHS.sub(alphabet.IDEOGRAPHS, shown))
        # Books are set in a few kinds of face, which the many display faces would crowd out.
        for _ in range(1 if scene or rng.random() < 0.4 else 10):
            typeface = rng.choice(rng.choice(self.typefaces[script]))
            if _BOOK_FACES.search(typeface[0].path):
                break
        typeface = typeface + rng.choice(rng.choice(self.typefaces["latin"]))
        joined = script in ("arabic", "devanagari")
        tracking = 0 if joined else rng.choices([0, -0.03, 0.06, 0.25], [8, 2, 3, 1])[0]
        tracking *= rng.uniform(0.5, 1.5)
        space = rng.uniform(0.17, rng.choice([0.35, 0.35, 0.9])) + 1.5 * max(0, tracking)
        if "ono" in typeface[0].path or "ouri" in typeface[0].path:
            space += 0.3
        ink = shaping.set_line(shown, typeface, tracking, space)
        return self._worn(ink, symbols, scene)

    def _foreign(self, _: str) -> LabelledStrip | None:
        rng = self.rng
        script, first = rng.choice(list(FOREIGN_BLOCKS.items()))
        typeface = rng.choice(rng.choice(self.typefaces[script]))
        letters = [chr(first + offset) for offset in range(37)]
        letters = [letter for letter in letters if typeface[0].shaped(letter)]
        text = "".join(rng.choices([*letters, *"    "], k=rng.randint(3, 8)))
        ink = shaping.set_line(text, typeface, 0, 0.3)
        return self._worn(ink, alphabet.FOREIGN, rng.random() < 0.5)

    def _worn(self, ink: Array | None, symbols: str | None, scene: bool) -> LabelledStrip | None:
        if ink is None or not symbols or not ink.any():
            return None
        rng = self.rng
        strip = wear.laid_out(ink, HEIGHT, self._least_aspect(symbols), scene, rng)
        if scene:
            return LabelledStrip(wear.painted(strip, rng.choice(self.photos), rng), symbols)
        return LabelledStrip(wear.printed(strip, rng), symbols)
