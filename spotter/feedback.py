"""Learning from the user: accepted hits are further examples, and rejected ones counterexamples."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import TooLargeError
from spotter import example, matching
from spotter.corpus import Scope
from spotter.example import Example
from spotter.matching import DEPTH, Excerpts, Spotted
from spotter.rows import Verdict
from spotter.verdicts import Mark

_COMPARED, _SOUGHT = 8, 2
"""How many of the latest verdicts of a kind the hits are compared with, and are sought anew."""
_NEW_FIND, _PULL, _NEUTRAL = -6.0, 0.8, -4.0


def _examples(scope: Scope, marks: Sequence[Mark], verdict: Verdict) -> list[Example]:
    own = [mark for mark in marks if mark.verdict == verdict and mark.image in scope.corpus.images]
    grids = dict(scope.grids({mark.image for mark in own[-_COMPARED:]}))
    found = []
    for mark in own[-_COMPARED:]:
        with suppress(TooLargeError):  # A whole printed line, say.
            found.append(example.example_in(grids[mark.image], mark.box))
    return list(filter(None, found))


def _odds(examples: Sequence[Example], excerpts: Excerpts) -> Array:
    """Returns each excerpt's log odds of being the same word as the likest of the examples."""
    own = [example.odds_of(example.matched(e.states, excerpts)[0], len(e.states)) for e in examples]
    return np.asarray(np.max([np.full(len(excerpts.images), -np.inf), *own], axis=0))


def reordered(scope: Scope, found: Spotted, marks: Sequence[Mark]) -> Spotted:
    accepted, rejected = _examples(scope, marks, "accepted"), _examples(scope, marks, "rejected")
    if not accepted and not rejected:
        return found
    finds = matching.joined([example.spot(scope, one, DEPTH // 3) for one in accepted[-_SOUGHT:]])
    found = matching.joined([found, finds._replace(odds=np.minimum(finds.odds, 0) + _NEW_FIND)])
    found = found.taken(matching.distinct(*found[:3]))
    if not len(found.images):
        return found
    excerpts = Excerpts(scope, found.images, found.rows)
    like, unlike = _odds(accepted, excerpts), _odds(rejected, excerpts)
    odds = found.odds + _PULL * np.maximum(like - _NEUTRAL, 0)
    # The rejected hits had good odds too, so those count for less here.
    own = np.minimum(found.odds, found.odds / 2)
    return found._replace(odds=odds - np.logaddexp(0, unlike - np.maximum(like, own)))
