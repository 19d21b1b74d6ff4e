"""The HMMs and the lexicon's loop, against trying every path."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spotter import alphabet, ctc, lattice, lexicon, viterbi
from spotter.alphabet import BLANK, CHARACTERS, GAP
from spotter.spelling import spelled

SEEDS = st.integers(0, 10**6)
USED = [BLANK, GAP, *alphabet.classes("ab")]


def random_outputs(seed, rows):
    outputs = np.zeros((rows, len(CHARACTERS)), np.float32)
    outputs[:, USED] = np.random.default_rng(seed).dirichlet([2] * len(USED), rows)
    return outputs


def paths(outputs):
    """Yields every path, what it spells, and its chance."""
    for path in itertools.product(USED, repeat=len(outputs)):
        text = "".join(CHARACTERS[c] for c, _ in itertools.groupby(path) if c != BLANK)
        yield path, text, outputs[range(len(path)), path].astype(float).prod()


@settings(deadline=None)
@given(SEEDS)
def test_viterbi_equals_trying_every_path(seed):
    rng = np.random.default_rng(seed)
    table, moves = -rng.random((5, 4), np.float32), -rng.random((3, 4), np.float32)
    frames = rng.integers(0, 5, 6).astype(np.uint16)
    outputs, best = table[frames], np.full(6, -np.inf)
    for length in range(2, 7):
        for jumps in (
            j for j in itertools.product(range(3), repeat=length) if j[0] and sum(j) == 4
        ):
            for start in range(7 - length):
                steps = zip(range(start, 6), jumps, np.cumsum(jumps) - 1, strict=False)
                score = sum(
                    moves[jump, s] + outputs[t, s] + (jump == 2) * outputs[t, s - 1]
                    for t, jump, s in steps
                )
                best[start + length - 1] = max(best[start + length - 1], score)
    assert viterbi.decode(table, moves, frames)[1:] == pytest.approx(best[1:], abs=1e-4)
    score, path = viterbi.trace(np.pad(outputs, ((0, 0), (2, 0))), moves)
    assert (score, path[-1]) == (pytest.approx(best.max(), abs=1e-4), best.argmax())


@settings(deadline=None, max_examples=30)
@given(st.lists(st.integers(-9, 0), max_size=40), st.integers(1, 6))
def test_crests_are_the_best_within_reach(values, reach):
    scores = np.array(values, np.float32) + np.arange(len(values), dtype=np.float32) % 7.3 / 100
    best = [i for i, s in enumerate(scores) if s == scores[max(0, i - reach) : i + reach + 1].max()]
    assert viterbi.crests(scores, reach, -100.0).tolist() == best


@pytest.mark.parametrize(("seed", "word"), list(enumerate(["ab", "aa", "b", "aba"])))
def test_occupancy_equals_trying_every_path(seed, word):
    outputs, expected = random_outputs(seed, 5), np.zeros((5, len(CHARACTERS)))
    for path, text, chance in paths(outputs):
        expected[range(5), path] += chance * (text == word)
    found = ctc.occupancy(outputs, np.array(alphabet.classes(word)))
    assert found == pytest.approx(expected / expected[0].sum(), abs=1e-5)


@pytest.mark.parametrize(("seed", "word"), list(enumerate(["ab", "aa", "b", "aba"])))
def test_a_words_chance_against_the_lexicon_equals_trying_every_path(seed, word, tmp_path):
    (tmp_path / "words").write_text("9 ab\n2 aa b\n")
    known, outputs = lexicon.Lexicon(tmp_path / "words"), random_outputs(seed, 7)
    # One word between bare paper, so that the last row's gap follows it alone.
    outputs[:, GAP] = 0
    outputs[[0, -1]] = np.eye(len(CHARACTERS))[GAP]
    chances = defaultdict(float)
    for _, text, chance in paths(outputs[1:-1]):
        chances[text] += chance * (known.prior(text) if text else 1)
    decoded = known.run(outputs, np.zeros(7, bool))
    expected = chances[word] / sum(chances.values())
    _, [mass] = ctc.decode(lattice.lattice_of(decoded), np.array(alphabet.classes(word)))
    assert mass * known.prior(word) == pytest.approx(expected, rel=0.25)
    assert decoded.between[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "letters"),
    [("Don't, Sir!", "dont sir"), ("E\u0301TE\u0301", "été"), ("אב 12", "12 בא")],
)
def test_spelling(text, letters):
    assert spelled(text) == letters


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Été,", "ete"),
        ("l\u2019Œuvre", "l oeuvre"),
        ("Straße ſo", "strasse so"),
        ("Łód\u00adź", "lodz"),
    ],
)
def test_a_letter_that_the_network_lacks_becomes_its_nearest(text, plain):
    assert alphabet.folded(text) == plain
