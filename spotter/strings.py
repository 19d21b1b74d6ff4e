"""Query by string: the shipped letters on every page, with an annotated hand on those it suits."""

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import NotReadyError
from indexer.filters import among
from spotter import alphabet, matching, typed
from spotter.corpus import Scope
from spotter.hands import Hands
from spotter.matching import MARGINS, Excerpts, Spotted
from spotter.speller import Speller

_UNREAD = -20.0
"""The log odds of a place that only an annotated hand finds, as far as the shipped letters go."""


class UnspellableError(NotReadyError):
    """No model of these pages has the letters of a word."""


def _by_letters(scope: Scope, word: str, classes: Array, count: int) -> Spotted:
    images, rows, odds = typed.candidates(scope, word, classes, count)
    excerpts = Excerpts(scope, images, rows)
    spans = excerpts.spans + typed.EDGES
    return excerpts.found(excerpts.spans, excerpts.ink_boxes(spans) + MARGINS, odds)


def _by_hand(
    scope: Scope, speller: Speller, letters: str, word: str, classes: Array | None, count: int
) -> Spotted:
    lists = [speller.candidates(scope, letters, count if classes is None else count // 2)]
    if classes is not None:
        lists.append(typed.candidates(scope, word, classes, count))
    pool, odds = matching.pooled(lists, _UNREAD)
    found = speller.judged(Excerpts(scope, pool.images, pool.rows), letters)
    say = 1 if classes is None else speller.hand.say
    return found._replace(odds=say * found.odds + (1 - say) * np.maximum(odds[-1], _UNREAD))


def spot(scope: Scope, hands: Hands, text: str, count: int) -> Spotted:
    word = alphabet.folded(text)
    classes = typed.classes_of(word) if scope.model.reads else None
    shares = hands.shared_out(text, every=classes is None)
    if classes is None and not shares:
        remedy = "" if scope.model.reads else "run `textuality index --rebuild` for Latin letters, "
        raise UnspellableError(
            f"This index does not know the letters of {text!r}: {remedy}"
            "annotate some pages and run `textuality train spotter`, or spot by example."
        )
    found = []
    for speller, letters, images in shares:
        inside = among(images)
        if len(own := scope.narrowed(inside)):
            found.append(_by_hand(own, speller, letters, word, classes, count))
        scope = scope.narrowed(lambda ids, inside=inside: ~inside(ids))  # type: ignore[misc]
    if classes is not None and len(scope):
        found.append(_by_letters(scope, word, classes, count))
    return matching.joined(found)
