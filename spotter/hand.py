"""What annotations teach of one hand: an HMM for each letter, a re-ranker, and its boxes."""

import difflib
import io
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from indexer.disk import write_whole
from spotter import alphabet as shipped
from spotter import baum_welch, ctc, perceptron
from spotter.features import CORE, DIMENSIONS
from spotter.model import SpotterModel
from spotter.samples import Sample
from spotter.spelling import SPACE
from spotter.styles import STYLE

FORMAT = 2
LEAST_LETTERS = 200
TAPS, _HIDDEN = np.array([-8, -5, -2, 0, 2, 5, 8]), (256, 160)
_STEPS_PER_FRAME, _LEAST_STEPS, _MOST_STEPS = 0.06, 800, 30_000
_FRAMES_PER_STATE, _MOST_STATES = 1.5, 8
_HALF_LEARNED = 4000
"""The letters of annotations at which a hand is worth half of what it can be."""
_UNREADABLE, _READABLE = 0.3, 0.8
"""Shares of a hand's letters that the shipped network reads."""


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
    # A hand of format 1 has none of the following.
    say: Array = field(default_factory=lambda: np.array(0.4))
    """Its share in a hit's odds. The shipped letters have the rest."""
    styles: Array = field(default_factory=lambda: np.zeros((0, STYLE), np.int8))
    contents: Array = field(default_factory=lambda: np.zeros(0, np.uint32))
    """The style and the hash of each page that it was learned from."""

    def save(self, path: Path) -> None:
        arrays = {own.name: getattr(self, own.name) for own in fields(self)}
        np.savez(buffer := io.BytesIO(), format=FORMAT, **arrays)
        write_whole(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Hand":
        try:
            with np.load(path) as saved:
                if saved["format"] > FORMAT:
                    raise TextualityError(f"The spotter {path} needs a newer Textuality.")
                return cls(**{name: saved[name] for name in saved if name != "format"})
        except TextualityError:
            raise
        except Exception as error:
            raise TextualityError(
                f"{path} is not a file that `textuality train spotter` wrote."
            ) from error


def states_of(letters: str, alphabet: list[str], firsts: Array) -> Array:
    return np.concatenate([np.arange(*firsts[alphabet.index(letter) :][:2]) for letter in letters])


def presence(letters: str, alphabet: list[str]) -> Array:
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
        xs, ys = sample.grid.frames.positions[sample.frames[(own > 0) & (own < own.max())]].T
        if len(xs):
            margins = sample.box - (xs[0], ys.mean(), xs[-1], ys.mean())
            is_word = SPACE not in sample.letters
            sides.append(
                margins
                if is_word
                else np.clip(margins * (0, 1, 0, 1) + (-CORE, 0, CORE, 0), -3.5 * CORE, 2.5 * CORE)
            )
            rows.append(presence(sample.letters * is_word, alphabet))
    design = np.array(rows)
    stiffness = np.diag([*[10.0] * len(alphabet), 1e-6])
    return np.asarray(np.linalg.solve(design.T @ design + stiffness, design.T @ np.array(sides)))


def _say(samples: list[Sample]) -> float:
    """Returns `Hand.say`: more for many annotations, and where the network reads badly."""
    right = total = 0
    for sample in samples[:: len(samples) // 300 + 1]:
        text = shipped.folded(sample.letters).replace(" ", "")
        total += len(text)
        if (logs := sample.grid.frames.taken(sample.frames).letters).size:
            read = "".join(shipped.CHARACTERS[c] for c in ctc.reading(logs))
            right += sum(
                run.size for run in difflib.SequenceMatcher(None, text, read).get_matching_blocks()
            )
    trust = np.interp(right / max(1, total), (_UNREADABLE, _READABLE), (0, 1))
    letters = sum(len(sample.letters) for sample in samples)
    learned = letters / (letters + _HALF_LEARNED)
    return float(learned / (learned + trust))


def _reranker(samples: list[Sample], states: Array, state_count: int) -> list[Array]:
    """Returns the perceptron that tells `states` from the frames of all samples."""
    grids = {id(sample.grid): sample.grid for sample in samples}
    offsets = np.cumsum([0, *(len(grid.words) for grid in grids.values())])
    offset_of = dict(zip(grids, offsets, strict=False))
    frames = np.concatenate([sample.frames + offset_of[id(sample.grid)] for sample in samples])
    descriptors = np.concatenate([grid.frames.descriptors for grid in grids.values()])
    layers = perceptron.untrained([len(TAPS) * DIMENSIONS, *_HIDDEN, state_count])
    steps = int(np.clip(_STEPS_PER_FRAME * len(frames), _LEAST_STEPS, _MOST_STEPS))
    each = np.eye(state_count, dtype=np.float32)
    perceptron.train(layers, descriptors, frames, TAPS, lambda some: (each[states[some]], 0), steps)
    return layers


def learn(samples: list[Sample], model: SpotterModel, pages: Array) -> Hand:
    """`pages` are the samples' own, as `volume.PAGE`."""
    alphabet = sorted({SPACE, *(letter for sample in samples for letter in sample.letters)})
    firsts = np.append(0, _state_counts(samples, alphabet).cumsum())
    sequences = [
        baum_welch.Sequence(
            s.grid.words[s.frames], states_of(f"{SPACE}{s.letters}{SPACE}", alphabet, firsts)
        )
        for s in samples
    ]
    outputs, durations, places = baum_welch.train(sequences, firsts[-1], model.centroids)
    states = np.concatenate([s.states[own] for s, own in zip(sequences, places, strict=True)])
    first_layer, second_layer, last_layer = _reranker(samples, states, firsts[-1])
    return Hand(
        network=np.array(model.network_name),
        alphabet=np.array(alphabet),
        firsts=firsts,
        outputs=outputs.astype(np.float16),
        durations=durations,
        shares=(np.bincount(states, minlength=firsts[-1]) + 1) / len(states),
        centroids=model.centroids,
        margins=_margins(samples, places, alphabet),
        first_layer=first_layer,
        second_layer=second_layer,
        last_layer=last_layer,
        say=np.array(_say(samples)),
        styles=pages["style"],
        contents=pages["content"],
    )
