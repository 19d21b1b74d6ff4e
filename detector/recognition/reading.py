"""What a recogniser makes of a strip: glyphs with their places, and the words that they form."""

import itertools
from typing import NamedTuple

from detector.recognition import scripts
from detector.recognition.alphabet import composed
from detector.recognition.bidi import rearranged

_UNSPACED = "han", "kana"


class Spike(NamedTuple):
    """One symbol that was read."""

    symbol: str
    place: float
    """Its middle, as a share of the strip's width."""
    confidence: float
    certainty: float = 1.0
    """The chance that its word is spelled so, against the other spellings that were weighed."""


class Token(NamedTuple):
    """A word or, in a script without spaces, a character."""

    text: str
    first: float
    last: float
    """Its left and right ends, as shares of the strip's width."""
    certainty: float
    spaced: bool
    """Whether a space comes before it."""


class Reading(NamedTuple):
    spikes: list[Spike]
    """From left to right."""
    ideographs: float = 0.0
    foreign: float = 0.0
    upside_down: float = 0.0
    """The shares of the strip that the small recogniser takes for each, and does not read."""

    @property
    def symbols(self) -> str:
        return "".join(spike.symbol for spike in self.spikes)

    @property
    def letters(self) -> int:
        """How many letters and digits there are."""
        return sum(spike.symbol.isalnum() for spike in self.spikes)

    @property
    def confidence(self) -> float:
        """The mean over all symbols but spaces, or 0 without any."""
        inked = [spike.confidence for spike in self.spikes if spike.symbol != " "]
        return sum(inked) / max(1, len(inked))

    def tokens(self) -> list[Token]:
        """Returns the words from left to right, each still in display order."""
        inked = [spike for spike in self.spikes if spike.symbol != " "]
        if not inked:
            return []
        steps = sorted(b.place - a.place for a, b in itertools.pairwise(inked))
        reach = 0.7 * steps[len(steps) * 2 // 3] if steps else 0.5
        groups: list[tuple[bool, list[Spike]]] = []
        spaced, alone = False, True
        for spike in self.spikes:
            if spike.symbol == " ":
                spaced = bool(groups)
                continue
            after_one, alone = alone, scripts.script_of(spike.symbol[0]) in _UNSPACED
            if spaced or alone or after_one:
                groups.append((spaced, []))
            groups[-1][1].append(spike)
            spaced = False
        middles = [(a[-1].place + b[0].place) / 2 for (_, a), (_, b) in itertools.pairwise(groups)]
        return [
            Token(
                composed("".join(spike.symbol for spike in group)),
                max(low, group[0].place - reach),
                min(high, group[-1].place + reach),
                min(spike.certainty for spike in group),
                spaced,
            )
            for (spaced, group), low, high in zip(groups, [0, *middles], [*middles, 1], strict=True)
        ]


def written(tokens: list[Token], context: str | None) -> tuple[str, list[tuple[int, int, Token]]]:
    """Returns a line's text in logical order, and each token with its offsets in that text.

    `context` is the script of the page, which decides where a whole line is of look-alikes.
    """
    telling = scripts.script_counts("".join(token.text for token in tokens), telling=True)
    context = telling.most_common(1)[0][0] if telling else context
    words = [scripts.unified(scripts.normalised(t.text, shown=True), context) for t in tokens]
    parts = [" " * token.spaced + word for token, word in zip(tokens, words, strict=True)]
    ends = itertools.accumulate(map(len, parts))
    spans = [(end - len(word), end) for end, word in zip(ends, words, strict=True)]
    shown = "".join(parts)
    text, order = rearranged(shown)
    if text != shown:
        moved = sorted(range(len(order)), key=order.__getitem__)
        spans = [(min(moved[start:end]), max(moved[start:end]) + 1) for start, end in spans]
    return text, sorted((*span, token) for span, token in zip(spans, tokens, strict=True))
