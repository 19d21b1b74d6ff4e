"""Which images hold a query's words and phrases, how well, and where."""

import collections
import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from indexer.text.folding import letters_through, plain
from indexer.text.matching import Holders, Lookup
from indexer.text.patterns import Spelling, as_typed, misread
from indexer.text.reader import TextIndex
from indexer.text.spans import TextRange

FEW = 20
"""Near matches are looked for when fewer images than this match exactly."""
COMMON = 10_000
"""A word that more images hold is looked for loosely only if the others leave few images."""
_FEW_LEFT = 1000
_K1, _B = 0.6, 0.5
"""BM25's constants. A typical occurrence weighs about a half."""
_MOST_RELEVANCE = np.float32(0.999)

_QUOTES = '"“”„‟«»＂'
_TERM = re.compile(rf"(?<!\w)[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}](?![^\W_])|(\S+)")
_LIST_MARK = re.compile(r"(?<!\d)[,;](?!\d)|[，；、。]")


class Matches(NamedTuple):
    documents: Array
    scores: Array
    """float32: the grade of the term that matched worst, plus a relevance from 0 to below 1."""
    locate: Callable[[Mapping[int, str]], Mapping[int, list[TextRange]]]
    """From some of the documents, each with its `page_text`, to where they match."""


class _Evidence(NamedTuple):
    """The holders of one term, or of a phrase of several."""

    terms: range
    holders: Holders
    near: bool


def parse(query: str) -> list[Spelling]:
    """Returns a query's terms: its words, and its phrases in quotes. Lone punctuation is none."""
    texts = (
        text
        for phrase, word in _TERM.findall(query)
        for text in ([phrase] if phrase else _LIST_MARK.split(word))
    )
    return [term for term in map(Spelling.of, texts) if term.letters]


def find(
    index: TextIndex,
    query: str,
    *,
    exact: bool = False,
    allowed: Callable[[Array], Array] | None = None,
) -> Matches:
    """Returns the documents that hold every term of a query.

    `allowed` says which of some image ids may be listed.
    """
    if not (terms := parse(query)):
        from indexer.text import regex

        return regex.find(index, regex.literal(plain(query).strip()), allowed)
    finder = _TermMatcher(index, terms, allowed)
    documents, grades, evidence = finder.holding(near=False)
    if not exact and len(documents) < FEW:
        documents, grades, evidence = finder.holding(near=True)
    scores = grades + _relevance(index, evidence, documents)
    return Matches(documents, scores, lambda texts: _located(index, evidence, texts))


def _joined(terms: Sequence[Spelling]) -> Spelling:
    *_, whole = itertools.accumulate(terms, Spelling.followed_by)
    return whole


def _groups(terms: Sequence[Spelling]) -> list[range]:
    """Returns each term, each pair of neighbours, each number typed in groups, and all of them.

    A match of a group counts for all its terms, so a number is found however it is spaced, and
    words that stand together rank above the same words apart.
    """
    count = len(terms)
    groups = [range(at, at + size) for size in (1, 2) for at in range(count - size + 1)]
    for has_digit, members in itertools.groupby(range(count), lambda at: terms[at].has_digit):
        if has_digit:
            groups.append(range((run := list(members))[0], run[-1] + 1))
    return list(dict.fromkeys([*groups, range(count)]))


class _TermMatcher:
    """Takes the terms rarest first, and looks for each only where all before it were found."""

    def __init__(
        self, index: TextIndex, terms: list[Spelling], allowed: Callable[[Array], Array] | None
    ) -> None:
        self._index, self._terms, self._allowed = index, terms, allowed
        self._groups = _groups(terms)
        self._lookup = functools.cache(lambda spelling: Lookup(index, as_typed(spelling)))

    def holding(self, *, near: bool) -> tuple[Array, Array, list[_Evidence]]:
        """Returns the documents that hold all the terms, the worst grade of each, and why."""
        terms, evidence, left = self._terms, list[_Evidence](), self._groups
        documents, grades = None, np.zeros(0, np.uint8)
        for term in sorted(range(len(terms)), key=lambda at: self._lookup(terms[at]).candidates):
            for group in (group for group in left if term in group):
                lookup = self._lookup(_joined(terms[group.start : group.stop]))
                evidence.append(_Evidence(group, lookup.holders(documents), near=False))
            left, alone = [group for group in left if term not in group], range(term, term + 1)
            [typed] = (own.holders for own in evidence if own.terms == alone)
            affordable = typed.count_in_index <= COMMON or (
                documents is not None and len(documents) <= _FEW_LEFT
            )
            if near and affordable and (patterns := misread(terms[term])):
                holders = Lookup(self._index, patterns).holders(documents)
                evidence.append(_Evidence(alone, holders, near=True))
            own = [own.holders for own in evidence if term in own.terms]
            documents, grades = self._narrowed(documents, grades, own)
            if not len(documents):
                break
        assert documents is not None
        return documents, grades, evidence

    def _narrowed(
        self, documents: Array | None, grades: Array, found: list[Holders]
    ) -> tuple[Array, Array]:
        """Returns those of the documents, None for all, that are among any of some holders."""
        if len(self._terms) == len(found) == 1:
            own, grades = found[0].documents, found[0].grades
        else:
            best = np.zeros(self._index.size, np.uint8)
            for holders in found:
                best[holders.documents] = np.maximum(best[holders.documents], holders.grades)
            if documents is not None:
                kept = np.flatnonzero((grades := np.minimum(grades, best[documents])) > 0)
                return documents[kept], grades[kept]
            grades = best[own := np.flatnonzero(best > 0)]
        if self._allowed:
            kept = self._allowed(self._index.images[own])
            return own[kept], grades[kept]
        return own, grades


def _relevance(index: TextIndex, evidence: list[_Evidence], documents: Array) -> Array:
    """Returns BM25 over the terms and their groups, as a share of the most that it could be.

    A term's near matches count only where it has no exact one.
    """
    found: dict[range, tuple[Array, int]] = {}
    slots = np.zeros(index.size, np.int32)
    if len(evidence) > 1 or evidence[0].holders.documents is not documents:
        slots[documents] = np.arange(1, len(documents) + 1)
    for terms, holders, near in evidence:
        frequencies, count = holders.frequencies, holders.count_in_index
        if holders.documents is not documents or len(evidence) > 1:
            frequencies = np.zeros(len(documents) + 1, np.float32)
            frequencies[slots[holders.documents]] = holders.frequencies
            frequencies = frequencies[1:]
        if near:
            exact, exact_count = found[terms]
            frequencies, count = np.where(exact > 0, exact, frequencies), exact_count or count
        found[terms] = frequencies, count
    total, most = np.zeros(len(documents), np.float32), 0.0
    norms = _K1 * (1 - _B + _B * index.lengths[documents])
    for frequencies, count in found.values():
        if count:
            idf = float(np.log1p((index.size - count + 0.5) / (count + 0.5)))
            total += idf * frequencies / (frequencies + norms)
            most += idf
    return np.asarray(np.minimum(total / (most or 1), _MOST_RELEVANCE))


def _located(
    index: TextIndex, evidence: list[_Evidence], texts: Mapping[int, str]
) -> dict[int, list[TextRange]]:
    ranges = collections.defaultdict(list)
    for document, start, end, near in _shown(index, evidence, np.fromiter(texts, int)):
        ranges[document].append((start, end, near))
    located = {}
    for document, own in ranges.items():
        through = letters_through(text := texts[document])
        starts, ends, nears = zip(*own, strict=True)
        firsts = through.searchsorted(starts, "right").tolist()
        lasts = through.searchsorted(ends).tolist()
        located[document] = [
            TextRange(first, _after_marks(text, last + 1), near)
            for first, last, near in zip(firsts, lasts, nears, strict=True)
        ]
    return located


def _shown(
    index: TextIndex, evidence: list[_Evidence], documents: Array
) -> Iterator[tuple[int, int, int, bool]]:
    """Yields the occurrences in some documents, near ones only of terms with no exact one there."""
    exact: set[tuple[int, int]] = set()
    for terms, holders, near in evidence:
        for document, start, end in holders.ranges(index, documents):
            if not near:
                exact.update((document, term) for term in terms)
            if not near or (document, terms[0]) not in exact:
                yield document, start, end, near


def _after_marks(text: str, end: int) -> int:
    """Returns the end of a span, moved past the accents of its last letter."""
    while end < len(text) and unicodedata.combining(text[end]):
        end += 1
    return min(end, len(text))
