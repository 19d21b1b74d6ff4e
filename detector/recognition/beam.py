"""CTC prefix beam search (Hannun et al. 2014): the likeliest words, given how words are spelled."""

import functools
import itertools
import math
import unicodedata

import numpy as np

from detector.common.arrays import Array
from detector.recognition.language import ORDER, LetterModel
from detector.recognition.reading import Spike
from detector.recognition.scripts import script_of, skeleton

_WIDTH, _LEAST_ODDS = 5, 4e-3
"""The most spellings kept, and how far behind the best they may be."""
_CANDIDATE, _SURE_SPACE = 0.008, 0.9
_SWITCH_COST = 10.0
_USUAL_COST = 2.4
"""Nats. A letter of this cost neither helps nor harms a spelling, and nor does a digit."""
_Step = tuple[int, list[tuple[str, float]]]
"""A column, and its likely symbols with their probabilities. The blank is the empty symbol."""
_Spelling = tuple[float, float, str, tuple[int, ...]]
"""Its odds, those of ending in its last symbol and not a blank, its text, its symbols' columns."""


class BeamSearch:
    def __init__(self, symbols: list[str], letters: LetterModel, weight: float) -> None:
        """`symbols` names each class. `weight` is the exponent of the letter model."""
        self._symbols, self._letters, self._weight = symbols, letters, weight
        self._space = symbols.index(" ")
        self._plain = str.maketrans(
            {s: s.lower() if unicodedata.category(s)[0] in "LM" else " " for s in symbols[1:]}
        )
        self._odds = functools.lru_cache(maxsize=1 << 16)(self._odds_of)
        shapes = [skeleton(symbol) or symbol for symbol in symbols]
        self._alike = {
            symbol: {other for other, its in zip(symbols, shapes, strict=True) if its == shape}
            for symbol, shape in zip(symbols, shapes, strict=True)
        }

    def spikes(self, steps: Array) -> list[Spike]:
        """Returns the symbols of (columns, classes) probabilities. Places are in columns."""
        columns, classes = np.nonzero(steps > _CANDIDATE)
        likely: list[list[tuple[str, float]]] = [[] for _ in steps]
        found = columns.tolist(), classes.tolist(), steps[columns, classes].tolist()
        for column, number, chance in zip(*found, strict=True):
            likely[column].append((self._symbols[number], chance))
        spaces = steps[:, self._space].tolist()
        spikes = []
        for spaced, run in itertools.groupby(
            enumerate(likely), lambda s: spaces[s[0]] > _SURE_SPACE
        ):
            word = list(run)
            spikes += [Spike(" ", word[0][0], spaces[word[0][0]])] if spaced else self._word(word)
        return spikes

    def _odds_of(self, tail: str) -> float:
        """Returns what the letter model makes of the last of up to ORDER symbols."""
        plain = tail.translate(self._plain)
        if plain[-2:] == "  ":
            return 1.0
        # The end of a word is no further letter, so that a word is not split to earn it.
        usual = _USUAL_COST / 2 if plain[-1] == " " else _USUAL_COST
        cost = self._letters.cost(plain[max(0, plain.rfind(" ", 0, -1)) :])
        return math.exp(self._weight * (usual - cost - _SWITCH_COST * _is_switch(tail)))

    def _word(self, steps: list[_Step]) -> list[Spike]:
        beam: list[_Spelling] = [(1.0, 0.0, " ", ())]
        resting = True
        for column, candidates in steps:
            was_resting, resting = resting, not (candidates and candidates[-1][0])
            if not resting or (candidates and not was_resting):
                beam = self._grown(beam, column, candidates)
        finals = {text: odds * self._odds(text[1 - ORDER :] + " ") for odds, _, text, _ in beam}
        best = max(finals, key=finals.__getitem__)
        columns = next(columns for _, _, text, columns in beam if text == best)
        shape = skeleton(best)
        agreeing = sum(odds for text, odds in finals.items() if skeleton(text) == shape)
        certainty = agreeing / sum(finals.values())
        return [
            self._spike(symbol, steps[column - steps[0][0] :][:2], certainty)
            for symbol, column in zip(best[1:], columns, strict=True)
        ]

    def _grown(
        self, beam: list[_Spelling], column: int, candidates: list[tuple[str, float]]
    ) -> list[_Spelling]:
        """Returns the best spellings after one more column, scaled so that the first has odds 1."""
        grown: dict[str, _Spelling] = {}
        for odds, held, text, columns in beam:
            for symbol, chance in candidates:
                if odds * chance < _LEAST_ODDS / 4:
                    continue
                ways: list[_Spelling] = []
                if not symbol:
                    ways.append((odds * chance, 0, text, columns))
                elif (repeated := symbol == text[-1]) and held:
                    ways.append((held * chance, held * chance, text, columns))
                if symbol and (new := (odds - held if repeated else odds) * chance) > 0:
                    new *= self._odds(text[1 - ORDER :] + symbol)
                    ways.append((new, new, text + symbol, (*columns, column)))
                for way in ways:
                    if other := grown.get(way[2]):
                        way = way[0] + other[0], way[1] + other[1], way[2], max(way, other)[3]
                    grown[way[2]] = way
        ranked = sorted(grown.values(), reverse=True)[:_WIDTH]
        top = ranked[0][0]
        return [(a / top, b / top, text, at) for a, b, text, at in ranked if a > _LEAST_ODDS * top]

    def _spike(self, symbol: str, steps: list[_Step], certainty: float) -> Spike:
        """A symbol's probability is often shared between its first column and the next."""
        alike = self._alike[symbol]
        chances = [sum(chance for one, chance in step if one in alike) for _, step in steps]
        place = steps[0][0] + sum(chances[1:]) / sum(chances)
        return Spike(symbol, place, min(1.0, sum(chances)), certainty)


def _is_switch(tail: str) -> bool:
    """Whether the last letter breaks with its word's script or case."""
    if not tail[-2:].isalpha():
        return False
    before, last = tail[-2], tail[-1]
    if script_of(before) != script_of(last):
        return True
    return before.islower() if last.isupper() else before.isupper() and tail[-3:-2].isupper()
