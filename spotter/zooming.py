"""The zoom of a crop. One word tells its own size badly, so its matches in the index decide."""

from collections.abc import Callable, Sequence

import numpy as np

from detector.common.arrays import Array
from spotter import example, matching
from spotter.corpus import Scope
from spotter.example import Example
from spotter.matching import Excerpts

_MATCHES = 40
_STEPS = (1.0, 0.87, 1.15)
_LONGER, _PAGES_OWN, _FARTHEST = 0.04, 0.025, np.log(3)
"""Likeness is added for more frames, since few match by chance, and for a zoom that a page has."""


def _fit(one: Example, excerpts: Excerpts) -> tuple[float, Array, Array]:
    """Returns how well an example matches, the zoom that its matches suggest, and their page's."""
    likeness, paths = example.matched(one.states, excerpts)
    best = np.argsort(-likeness)[:2]
    shares = np.exp(20 * likeness[best])
    wider = np.average((paths[best, -1] - paths[best, 0] + 1) / len(one.states), weights=shares)
    page = excerpts.zooms[best[0]]
    fit = (likeness[best[0]] + 2 * likeness[best].mean()) / 3 + _LONGER * np.log(len(one.states))
    return float(fit), page * one.zoom[0] * wider / page[0], page


def best_zoomed(
    scope: Scope, guesses: Sequence[Example], examples_at: Callable[[Array], list[Example]]
) -> Example:
    """Returns a crop's example at the zoom that fits best, from the first guesses at it."""

    def excerpts_of(lists: Sequence[matching.Candidates]) -> Excerpts:
        return Excerpts(scope, *matching.pooled(lists, 0.0)[0][:2])

    found = [example.by_words(scope, guess.states, _MATCHES) for guess in guesses]
    if not len((excerpts := excerpts_of(found)).images):
        return guesses[0]
    _, zoom, page = max((_fit(guess, excerpts) for guess in guesses), key=lambda fit: fit[0])
    is_near = abs(np.log(page[0] / zoom[0])) < _FARTHEST
    others = examples_at(np.vstack([np.outer(_STEPS, zoom), *[page] * int(is_near)]))
    if others and abs(np.log(others[-1].zoom[0] / zoom[0])) > np.log(_STEPS[-1]):
        excerpts = excerpts_of([*found, example.by_words(scope, others[-1].states, _MATCHES)])
    return max(
        [*guesses, *others],
        key=lambda one: _fit(one, excerpts)[0] + _PAGES_OWN * np.allclose(one.zoom, page),
    )
