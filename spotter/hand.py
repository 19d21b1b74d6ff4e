"""Query by string: what was learned of one hand, and the HMM of any word built from its letters."""

import functools
import io
from dataclasses import dataclass, fields
from pathlib import Path

import faiss
import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from indexer.disk import write_whole
from spotter import baum_welch, perceptron
from spotter.codebook import Codebook
from spotter.features import STEP
from spotter.matching import Found, best_paths, boxed, rescored, with_break
from spotter.patches import Page, Patches, candidates
from spotter.samples import Sample
from spotter.script import CORE
from spotter.spelling import SPACE, is_spaced, spelled

FORMAT = 1
LEAST_LETTERS, MOST_LETTERS = 200, 60
_FRAMES_PER_STATE, _MOST_STATES = 1.5, 8
RERANKED_FRAMES = 4000
_PRIOR_WEIGHT, _SKIP = 0.3, -3.0
_SPACE_WEIGHT = 2.5
"""So that the word by itself comes before a longer one that holds it."""


@dataclass(frozen=True)
class Hand:
    network: Array
    """The name of the one whose descriptors were learned."""
    alphabet: Array
    firsts: Array
    """Letter i has the states from `firsts[i]` to below `firsts[i + 1]`."""
    outputs: Array
    durations: Array
    shares: Array
    centroids: Array
    """The words that `outputs` is over, so that another index's can be matched to them."""
    margins: Array
    """The size model: each letter's part in a box's four margins, and a last row for every word."""
    first_layer: Array
    second_layer: Array
    last_layer: Array

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        np.savez(
            buffer,
            format=FORMAT,
            **{field.name: getattr(self, field.name) for field in fields(self)},
        )
        write_whole(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Hand":
        try:
            with np.load(path) as saved:
                if saved["format"] > FORMAT:
                    raise TextualityError(f"The spotter {path} needs a newer Textuality.")
                return cls(*(saved[field.name] for field in fields(cls)))
        except TextualityError:
            raise
        except Exception as error:
            raise TextualityError(
                f"{path} is not a file that `textuality train spotter` wrote."
            ) from error


def _states(letters: str, alphabet: list[str], firsts: Array) -> Array:
    return np.concatenate([np.arange(*firsts[alphabet.index(letter) :][:2]) for letter in letters])


def _presence(letters: str, alphabet: list[str]) -> Array:
    return np.array([*(letter in letters for letter in alphabet), True], float)


def _state_counts(samples: list[Sample], alphabet: list[str]) -> Array:
    """From each letter's width, by least squares drawn towards the mean width. A space has one."""
    counts = np.array([[*map(sample.letters.count, alphabet), 1] for sample in samples], float)
    lengths = np.array([len(sample.frames) for sample in samples])
    mean = 0.8 * lengths.sum() / counts[:, :-1].sum()
    gram = counts.T @ counts + 10 * np.eye(counts.shape[1])
    widths = mean + np.linalg.solve(gram, counts.T @ (lengths - mean * counts.sum(axis=1)))
    states: Array = np.clip(np.rint(widths[:-1] / _FRAMES_PER_STATE), 2, _MOST_STATES).astype(int)
    states[alphabet.index(SPACE)] = 1
    return states


def _margins(samples: list[Sample], places: list[Array], alphabet: list[str]) -> Array:
    """From single words. Lines tell only how high the script is."""
    rows, sides = [], []
    for sample, own in zip(samples, places, strict=True):
        xs, ys = sample.grid.places[sample.frames[(own > 0) & (own < own.max())]].T
        if len(xs):
            margins = sample.box - (xs[0], ys.mean(), xs[-1], ys.mean())
            is_word = SPACE not in sample.letters
            sides.append(
                margins
                if is_word
                else np.clip(margins * (0, 1, 0, 1) + (-CORE, 0, CORE, 0), -3.5 * CORE, 2.5 * CORE)
            )
            rows.append(_presence(sample.letters * is_word, alphabet))
    design = np.array(rows)
    stiffness = np.diag([*[10.0] * len(alphabet), 1e-6])
    return np.asarray(np.linalg.solve(design.T @ design + stiffness, design.T @ np.array(sides)))


def learn(samples: list[Sample], codebook: Codebook) -> Hand:
    alphabet = sorted({SPACE, *(letter for sample in samples for letter in sample.letters)})
    firsts = np.append(0, _state_counts(samples, alphabet).cumsum())
    sequences = [
        baum_welch.Sequence(
            s.grid.words[s.frames], _states(f"{SPACE}{s.letters}{SPACE}", alphabet, firsts)
        )
        for s in samples
    ]
    outputs, durations, places = baum_welch.train(sequences, firsts[-1], codebook.centroids)
    grids = {id(sample.grid): sample.grid for sample in samples}
    offsets = dict(
        zip(grids, np.cumsum([0, *(len(grid.words) for grid in grids.values())]), strict=False)
    )
    frames = np.concatenate([sample.frames + offsets[id(sample.grid)] for sample in samples])
    states = np.concatenate(
        [sequence.states[own] for sequence, own in zip(sequences, places, strict=True)]
    )
    descriptors = np.concatenate([grid.descriptors for grid in grids.values()])
    return Hand(
        np.array(codebook.network_name),
        np.array(alphabet),
        firsts,
        outputs.astype(np.float16),
        durations,
        (np.bincount(states, minlength=firsts[-1]) + 1) / len(states),
        codebook.centroids,
        _margins(samples, places, alphabet),
        *perceptron.train(descriptors, frames, states, firsts[-1]),
    )


class Speller:
    """A hand, fitted to the words of one index."""

    def __init__(self, hand: Hand, codebook: Codebook) -> None:
        if hand.network != codebook.network_name:
            raise TextualityError(
                "The spotter was trained on an index from another release of Textuality: "
                "run `textuality train spotter` on this one."
            )
        self._hand, self._alphabet = hand, hand.alphabet.tolist()
        nearest = faiss.knn(codebook.centroids, hand.centroids, 1)[1][:, 0]
        outputs = hand.outputs[nearest].astype(np.float32)
        self._outputs = outputs - np.log(np.exp(2 * outputs) @ hand.shares)[:, None] / 2

    def _letters(self, text: str) -> str:
        letters = spelled(text)
        if not 0 < len(letters) <= MOST_LETTERS:
            raise TextualityError(f"A word to spot has from 1 to {MOST_LETTERS} letters or digits.")
        if unknown := sorted(set(letters) - set(self._alphabet)):
            raise TextualityError(
                f"The spotter was never shown {', '.join(map(repr, unknown))}: annotate words with "
                "it and run `textuality train spotter` again, or spot by example."
            )
        return letters

    def spot(self, text: str, pages: list[Page], frequencies: Array, count: int) -> Found:
        hand, letters = self._hand, self._letters(text)
        edge = SPACE * is_spaced(letters)
        states = _states(f"{edge}{letters}{edge}", self._alphabet, hand.firsts)
        stays = baum_welch.stay_chances(hand.durations[states])
        moves = np.stack(
            [np.log(stays), np.zeros(len(states)), np.full(len(states), _SKIP)]
        ).astype(np.float32)
        table = with_break(self._outputs[:, states] * baum_welch.OUTPUT_WEIGHT)
        length = float(hand.durations[states].clip(1, 3).sum())
        patches = candidates(pages, table, length, frequencies)
        reranked = max(1, int(RERANKED_FRAMES / length))
        frames = best_paths(table, moves, patches.words, length, max(count, reranked)).frames
        outputs_of = functools.partial(self._perceived, patches, states)
        best = rescored(outputs_of, moves, patches, frames[:reranked], length)
        # Those that are not re-ranked follow all that are, in their own order.
        scores = np.append(best.scores, -1e3 - np.arange(len(frames[reranked:])))
        frames = np.vstack([best.frames, frames[reranked:]])
        margins = _presence(letters, self._alphabet) @ hand.margins
        if edge:
            frames, margins = frames[:, :-1], margins + np.array([STEP, 0, 0, 0])
        return boxed(patches, frames, margins, 1 / (1 - scores / length))

    def _perceived(self, patches: Patches, states: Array, frames: Array) -> Array:
        hand = self._hand
        layers = [hand.first_layer, hand.second_layer, hand.last_layer]
        outputs = perceptron.log_probabilities(layers, patches.descriptors, frames)
        outputs -= _PRIOR_WEIGHT * np.log(hand.shares).astype(np.float32)
        weights = np.where(states == hand.firsts[self._alphabet.index(SPACE)], _SPACE_WEIGHT, 1)
        return np.asarray((outputs[:, states] - outputs.max(axis=1, keepdims=True)) * weights)
