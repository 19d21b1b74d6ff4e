"""How words are weighted and scores calibrated, chosen on held-out images."""

from dataclasses import replace

import numpy as np

from detector.common.arrays import Array
from detector.word_table import WordTable

_POWERS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def average_precision(relevant: Array, total: int | None = None) -> float:
    """Of a ranking, given as whether each place is relevant."""
    ranks = np.flatnonzero(relevant) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / max(1, total or len(ranks)))


def score_precision(scores: Array, labels: Array) -> float:
    """Average precision of scores. Ties go against the text, so a constant score is not perfect."""
    return average_precision(labels[np.lexsort((labels, -scores))])


def _platt(scores: Array, labels: Array) -> tuple[float, float]:
    """Logistic regression on log scores, by Newton's method, with Platt's softened targets."""
    positives, negatives = labels.sum(), (~labels).sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    # Far below the text's scores the log only tells one nothing from another.
    floor = 1e-3 * np.median(scores[labels]) + 1e-30
    design = np.column_stack([np.log(np.maximum(scores, floor)), np.ones(len(scores))])
    weights = np.zeros(2)
    for _ in range(60):
        p = 1 / (1 + np.exp(-design @ weights))
        curvature = (design.T * p * (1 - p)) @ design + 1e-3 * np.eye(2)
        weights += 0.5 * np.linalg.solve(curvature, design.T @ (targets - p))
    return max(0.05, float(weights[0])), float(weights[1])


def tuned(word_table: WordTable, images: list[Array], labels: Array) -> tuple[WordTable, float]:
    """The word table whose textuality is most often right about these images, and its precision.

    By squared error. Average precision alone would pick a power that trusts one sure word over
    many likely ones, and calls much plain text improbable.
    """
    bags, options = [word_table.bag(words) for words in images], []
    for power in _POWERS:
        option = replace(word_table, prior_power=power)
        scores = np.array([option.score(bag) for bag in bags])
        option = replace(option, calibration=_platt(scores, labels))
        error = np.square(option.textuality(scores) - labels).mean()
        options.append((error, option, score_precision(scores, labels)))
    return min(options, key=lambda option: option[0])[1:]
