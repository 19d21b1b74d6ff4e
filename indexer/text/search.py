"""Which lines hold a query's words, by the catalog's own full-text search."""

import itertools
import re
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from indexer.catalog.queries import numbers
from indexer.text.folding import fold, is_wide, trigrams
from indexer.text.schema import LINE_BITS, lines

MAX_QUERY_LENGTH = 200
WHOLE_WORD, PART_OF_WORD, MISREAD = 3, 2, 1
FEW = 20
"""A word that this many lines hold as it is typed is not also looked for with a misread letter."""
_SHORTEST_FORGIVEN, _SHORTEST_WITHOUT_ENDS = 4, 7
_CHECKED_SINGLY = 5000
_TRIPLES = sql.table("line_triples", sql.column("rowid"))


class Matches(NamedTuple):
    images: Array
    scores: Array
    """The mean, over the query's words, of how well each matched: 3, 2 or 1."""
    lines: list[Array]
    """For each word, the ids of its lines, ascending."""

    def places(self, image: int) -> list[int]:
        first, last = image << LINE_BITS, (image + 1) << LINE_BITS
        ids = (
            word[np.searchsorted(word, first) : np.searchsorted(word, last)] for word in self.lines
        )
        return sorted({int(line) - first for word in ids for line in word})


def find(connection: sql.Connection, query: str) -> Matches:
    """The images that hold every word, in any of their lines."""
    if len(query) > MAX_QUERY_LENGTH:
        raise TextualityError(f"A text query may have {MAX_QUERY_LENGTH} characters at most.")
    if not (words := list(dict.fromkeys(fold(query).split()))):
        raise TextualityError("The text query is empty.")
    images, scores, all_lines = None, np.zeros(0), []
    for word in words:
        tiers = _tiers(connection, word)
        ids = np.concatenate([np.zeros(0, np.int64), *tiers.values()])
        grades = np.repeat(list(tiers), list(map(len, tiers.values())))
        # The best tier comes first, and `unique` keeps an image's first place.
        holders, first = np.unique(ids >> LINE_BITS, return_index=True)
        all_lines.append(np.sort(ids))
        if images is None:
            images, scores = holders, grades[first]
        else:
            images, old, new = np.intersect1d(
                images, holders, assume_unique=True, return_indices=True
            )
            scores = scores[old] + grades[first][new]
        if not len(images):
            break
    assert images is not None
    return Matches(images, (scores / len(words)).astype(np.float32), all_lines)


def _tiers(connection: sql.Connection, word: str) -> dict[int, Array]:
    inside = _holding(connection, word)
    tiers = {
        WHOLE_WORD: _whole(connection, word, inside),
        PART_OF_WORD: inside,
    }
    if len(inside) < FEW and len(word) >= _SHORTEST_FORGIVEN and word.isalnum():
        tiers[MISREAD] = _misread(connection, word)
    return tiers


def _whole(connection: sql.Connection, word: str, holders: Array) -> Array:
    """The triples at a word's ends are common, so a few lines are quicker to look at."""
    if len(holders) > _CHECKED_SINGLY:
        return _holding(connection, f" {word} ")
    whole = lines.c.folded.contains(f" {word} ", autoescape=True)
    return numbers(
        connection, sql.select(lines.c.id).where(lines.c.id.in_(holders.tolist()), whole)
    )


def _holding(connection: sql.Connection, text: str) -> Array:
    if connection.dialect.name == "sqlite":
        return numbers(connection, _sqlite(_phrase(text)))
    # PostgreSQL forgets positions in a long line, so the index only finds the candidates.
    holds = sql.func.strpos(lines.c.folded, text) > 0
    return numbers(connection, sql.select(lines.c.id).where(_postgresql(_terms(text)), holds))


def _misread(connection: sql.Connection, word: str) -> Array:
    """Lines with the word but for one letter changed, dropped or added."""
    ends = "" if is_wide(word) or len(word) >= _SHORTEST_WITHOUT_ENDS else " "
    sides = [(ends + word[:place], word[place + 1 :] + ends) for place in range(len(word))]
    edits = [f"{re.escape(left)}.?{re.escape(right)}" for left, right in sides]
    edits += [f"{ends}{word[:place]}.{word[place:]}{ends}" for place in range(1, len(word))]
    if not ends and len(word) >= _SHORTEST_WITHOUT_ENDS:
        # The edit lies in one quarter of a long word, which takes fewer lookups than each letter.
        cuts = [len(word) * quarter // 4 for quarter in range(5)]
        sides = [(word[:first], word[last:]) for first, last in itertools.pairwise(cuts)]
    options = [[side for side in pair if len(side) > 1] for pair in sides]
    candidates: sql.ColumnElement[bool]
    if connection.dialect.name == "sqlite":
        nearby = (
            f"NEAR({' '.join(map(_phrase, option))}, {len(word) // 4 + 5})" for option in options
        )
        candidates = lines.c.id.in_(_sqlite(" OR ".join(nearby)))
    else:
        candidates = _postgresql(" | ".join(" & ".join(map(_terms, option)) for option in options))
    pattern = re.compile("|".join(edits))
    rows = connection.execute(sql.select(lines.c.id, lines.c.folded).where(candidates))
    return np.array([line for line, text in rows if pattern.search(text)], np.int64)


def _phrase(text: str) -> str:
    return f'"{" ".join(trigrams(text))}"' + "*" * (len(text) < 3)


def _terms(text: str) -> str:
    return " & ".join(trigrams(text)) + ":*" * (len(text) < 3)


def _sqlite(query: str) -> sql.Select[int]:
    return sql.select(_TRIPLES.c.rowid).where(sql.literal_column("line_triples").match(query))


def _postgresql(query: str) -> sql.ColumnElement[bool]:
    simple: sql.ColumnElement[str] = sql.literal_column("'simple'")
    return sql.func.to_tsvector(simple, lines.c.triples).bool_op("@@")(
        sql.func.to_tsquery(simple, query)
    )
