"""What else a stretch of writing could say: a loop over known words and over any letters.

A typed word is judged against these rivals, and the words that beat them are the labels that an
index adapts itself to.
"""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.compiled import compiled
from spotter.alphabet import BLANK, CHARACTERS, GAP

TEMPERING = 0.7
"""The network knows the commonest words already, so their counts are flattened by this power."""
UNKNOWN, PER_LETTER = 0.1, 0.12
"""The chance of a word outside the lexicon, and that of each of its letters."""
_BEAM, _LEAST_CHANCE = 1e-4, 3e-3
_JOINED, _BROKEN = 0.004, 0.02
"""The odds of a word with no gap beside it, and of a gap within it."""
SOFTENING = 0.85


class Trie(NamedTuple):
    """Node n's children are those from `children[n]` to below `children[n + 1]`. The root is 0."""

    children: Array
    letters: Array
    entering: Array
    ending: Array
    """The chances of a node given its parent, and of a word ending in it."""


class Decoded(NamedTuple):
    """For each row. Chances are given the rows up to it."""

    outputs: Array
    """Rows x characters: the outputs, scaled so that all paths up to a row sum to 1."""
    between: Array
    """The chance of being between two words."""
    words: Array
    """Rows x 3: the trie node, first row and end row of the likeliest known word just ended."""
    chances: Array
    """That word's chance."""


@compiled
def _forward(outputs: Array, ends: Array, trie: Trie) -> Decoded:
    rows, size = len(outputs), len(trie.letters)
    found = Decoded(outputs, np.zeros(rows), np.zeros((rows, 3), np.int32), np.zeros(rows))
    # Each active node's mass on its letter and on the blank after it, and where its word began.
    nodes, masses, firsts = np.zeros(size, np.int32), np.zeros((size, 2)), np.zeros(size, np.int32)
    # The same by node, for the row being made, with the largest mass that led there.
    made, origins, reached = np.zeros((size, 3)), np.zeros(size, np.int32), np.zeros(size, np.int32)
    strange, active, chance = np.zeros(outputs.shape[1]), 1, 0.0
    masses[0, 1] = 1
    for row in range(rows):
        output, count = outputs[row], 1
        ended, best, best_node, best_first = strange.sum(), 0.0, 0, 0
        firsts[0] = row
        for index in range(active):
            node, on_letter, on_blank = nodes[index], masses[index, 0], masses[index, 1]
            ending = (on_letter + on_blank) * trie.ending[node]
            ended += ending
            if ending > best:
                best, best_node, best_first = ending, node, firsts[index]
            for step in range(trie.children[node] - (node > 0), trie.children[node + 1]):
                to = node if step < trie.children[node] else step
                own, blank = output[trie.letters[to]], 0.0
                if to == node:
                    letter, blank = on_letter * own, (on_letter + on_blank) * output[BLANK]
                elif own > _LEAST_CHANCE:
                    repeats = trie.letters[to] == trie.letters[node]
                    letter = (on_blank + on_letter * (not repeats)) * own * trie.entering[to]
                else:
                    continue
                if letter + blank > _BEAM:
                    if not made[to, 2]:
                        reached[count] = to
                        count += 1
                    if letter + blank > made[to, 2]:
                        made[to, 2], origins[to] = letter + blank, firsts[index]
                    made[to, 0] += letter
                    made[to, 1] += blank
        staying, inside = min(1.0, output[GAP] + output[BLANK]), strange.sum()
        between = masses[0, 1] * staying + ended * output[GAP]
        for c in range(GAP + 1, len(strange)):
            entering = (masses[0, 1] * UNKNOWN + inside - strange[c]) * PER_LETTER
            strange[c] = (strange[c] + entering) * output[c]
        strange[BLANK] = inside * output[BLANK]
        chance *= staying
        found.words[row] = found.words[row - 1]
        if best_node == found.words[row, 0] and chance > best * output[GAP]:
            chance += best * output[GAP]
        elif best * output[GAP] > chance:
            chance = best * output[GAP] + chance * (best_node == found.words[row, 0])
            found.words[row] = best_node, best_first, row
        total = between + strange.sum()
        for index in range(1, count):
            total += made[reached[index], 0] + made[reached[index], 1]
        for index in range(1, count):
            node = reached[index]
            nodes[index], firsts[index] = node, origins[node]
            masses[index, 0], masses[index, 1] = made[node, 0] / total, made[node, 1] / total
            made[node] = 0
        output /= total
        strange /= total
        active, masses[0, 1], chance = count, between / total, chance / total
        found.chances[row] = chance
        if ends[row]:
            active, masses[0, 1], chance, strange[:], output[:] = 1, 1, 0, 0, 0
        found.between[row] = masses[0, 1]
    return found


class Lexicon:
    """A file with a count and then the folded words that have it, on each line."""

    def __init__(self, path: Path) -> None:
        lines = [line.split() for line in path.read_text("ascii").splitlines()]
        weights = [float(line[0]) ** TEMPERING for line in lines]
        total = sum(weight * (len(line) - 1) for weight, line in zip(weights, lines, strict=True))
        self._priors: dict[str, float] = {}
        for weight, line in zip(weights, lines, strict=True):
            self._priors |= dict.fromkeys(line[1:], weight / total)

    def prior(self, word: str) -> float:
        """Returns the chance that the loop gives to a folded word."""
        return self._priors.get(word, 0) + UNKNOWN * PER_LETTER ** len(word)

    @cached_property
    def prefixes(self) -> list[str]:
        """What each node of the trie spells."""
        every = {word[:end] for word in self._priors for end in range(len(word) + 1)}
        return sorted(sorted(every), key=len)

    @cached_property
    def _trie(self) -> Trie:
        nodes = {prefix: node for node, prefix in enumerate(self.prefixes)}
        parents = np.array([nodes[prefix[:-1]] for prefix in self.prefixes])
        letters = np.array([CHARACTERS.index(prefix[-1:]) for prefix in self.prefixes], np.int8)
        own = np.array([self._priors.get(prefix, 0) for prefix in self.prefixes])
        below, depths = own.copy(), np.array(list(map(len, self.prefixes)))
        for depth in range(depths[-1], 0, -1):
            np.add.at(below, parents[depths == depth], below[depths == depth])
        children = np.searchsorted(parents[1:], np.arange(len(parents) + 1)).astype(np.int32) + 1
        return Trie(children, letters, below / below[parents], own / below)

    def decode(self, logs: Array, ends: Array) -> Decoded:
        """Runs the loop over rows x characters of log probabilities, anew after each of `ends`."""
        outputs = np.exp(SOFTENING * logs, dtype=np.float32)
        outputs /= outputs.sum(axis=1, keepdims=True)
        outputs[:, BLANK] += _BROKEN * outputs[:, GAP]
        outputs[:, GAP] += _JOINED
        return self.run(outputs, ends)

    def run(self, outputs: Array, ends: Array) -> Decoded:
        """Returns `decode` for outputs as they are, which it scales in place."""
        return _forward(outputs, ends, self._trie)

    def sure_words(self, decoded: Decoded, least: float) -> list[tuple[str, int, int]]:
        """Returns the known words that are likelier than `least`, with their first and end rows."""
        rows = np.flatnonzero(decoded.chances > least)
        rows = rows[np.argsort(-decoded.chances[rows], kind="stable")]
        best = decoded.words[rows[np.unique(decoded.words[rows, 1], return_index=True)[1]]]
        return [(self.prefixes[node], first, end) for node, first, end in best.tolist()]
