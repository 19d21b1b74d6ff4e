"""Query by string in an annotated hand: the Bag-of-Features HMM of any word, from its letters'."""

import functools
import unicodedata
from functools import cached_property

import numpy as np

from detector.common.arrays import Array
from spotter import alphabet, baum_welch, example, matching, patches, perceptron, viterbi
from spotter.corpus import Scope
from spotter.features import STEP
from spotter.hand import TAPS, Hand, presence, states_of
from spotter.matching import MARGINS, Candidates, Excerpts, Spotted
from spotter.model import SpotterModel
from spotter.spelling import SPACE, is_spaced, spelled

_PRIOR_WEIGHT, _SKIP, _ANY_OUTPUT = 0.3, -3.0, -0.5
_SPACE_WEIGHT = 2.5
"""So that the word by itself comes before a longer one that holds it."""
_ANY, _ANY_STATES = "\0", 3
"""A letter that no annotation showed, nor one like it. Its states match any writing."""


class Speller:
    """A hand, fitted to the visual words of one model."""

    def __init__(self, hand: Hand, model: SpotterModel) -> None:
        self.hand, self._model, self._alphabet = hand, model, [*hand.alphabet.tolist(), _ANY]
        self._firsts = np.append(hand.firsts, hand.firsts[-1] + _ANY_STATES)
        self._durations = np.append(hand.durations, [2.0] * _ANY_STATES)

    @cached_property
    def _outputs(self) -> Array:
        own, theirs = self._model.centroids, self.hand.centroids
        nearest = (own @ theirs.T - np.square(theirs).sum(axis=1) / 2).argmax(axis=1)
        outputs = self.hand.outputs[nearest].astype(np.float32)
        outputs -= np.log(np.exp(2 * outputs) @ self.hand.shares)[:, None] / 2
        return np.pad(outputs, ((0, 0), (0, _ANY_STATES)), constant_values=_ANY_OUTPUT)

    def _nearest(self, letter: str) -> str:
        if letter in self._alphabet:
            return letter
        if unicodedata.combining(letter):
            return ""
        plain = alphabet.folded(letter)
        if plain and all(part in self._alphabet for part in plain):
            return plain
        return next((own for own in self._alphabet if alphabet.folded(own) == plain), _ANY)

    def letters(self, text: str) -> str | None:
        """Returns a word in the hand's own letters, or None if it has too few of them."""
        letters = "".join(map(self._nearest, spelled(text)))
        return letters if 2 * letters.count(_ANY) < len(letters) else None

    def _hmm(self, letters: str) -> tuple[Array, Array, float]:
        """Returns a word's states, their moves, and about how many frames it takes."""
        edge = SPACE * is_spaced(letters)
        states = states_of(f"{edge}{letters}{edge}", self._alphabet, self._firsts)
        stays = np.log(baum_welch.stay_chances(self._durations[states]))
        moves = np.stack(
            [stays, np.zeros_like(stays), np.full_like(stays, _SKIP)], dtype=np.float32
        )
        return states, moves, float(self._durations[states].clip(1, 3).sum())

    def candidates(self, scope: Scope, letters: str, count: int) -> Candidates:
        states, moves, length = self._hmm(letters)
        table = matching.with_break(self._outputs[:, states] * baum_welch.OUTPUT_WEIGHT)
        own = scope.patches(functools.partial(patches.visual_ballots, table, length), example.ROWS)
        return matching.best_paths(table, moves, own, length, count)

    def judged(self, excerpts: Excerpts, letters: str) -> Spotted:
        """Decodes the excerpts by the perceptron, which tells more than a visual word can."""
        hand, (states, moves, length) = self.hand, self._hmm(letters)
        layers, descriptors = (
            (hand.first_layer, hand.second_layer, hand.last_layer),
            excerpts.frames.descriptors,
        )
        outputs = perceptron.log_probabilities(
            layers, descriptors, np.arange(len(descriptors)), TAPS
        )
        outputs -= _PRIOR_WEIGHT * np.log(hand.shares).astype(np.float32)
        outputs = outputs.take(states, axis=1, mode="clip") - outputs.max(axis=1, keepdims=True)
        outputs[:, states >= hand.firsts[-1]] = 2 * _ANY_OUTPUT
        outputs[:, states == hand.firsts[self._alphabet.index(SPACE)]] *= _SPACE_WEIGHT
        scores, paths = viterbi.best_within(outputs, moves, excerpts.limits)
        spaced = is_spaced(letters)
        spans = paths[:, [0, -1 - spaced]]
        if hand.margins[:-1].any():
            xs, ys = excerpts.frames.positions.T
            middles = ys[paths].mean(axis=1)
            boxes = np.column_stack(
                [xs[spans[:, 0]] + STEP * spaced, middles, xs[spans[:, 1]], middles]
            )
            boxes += presence(letters, self._alphabet[:-1]) @ hand.margins
        else:
            boxes = excerpts.ink_boxes(spans + np.array([spaced, 0])) + MARGINS
        return excerpts.found(spans, boxes, odds_of(np.maximum(scores, -1e3), length))


def odds_of(scores: Array, length: float) -> Array:
    """Returns the log odds that paths of about `length` frames are right."""
    return np.asarray(6 + 1.2 * scores / length**0.5)
