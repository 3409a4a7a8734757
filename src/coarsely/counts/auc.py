"""The area under the ROC curve: the share of positive-negative pairs in the right order."""

from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Array, Floats


class Ranked(NamedTuple):
    """Rising values, with the weight of each."""

    values: Floats
    weights: Floats


def ranked(values: Floats, weights: Floats | None = None) -> Ranked:
    if weights is None:
        return Ranked(np.sort(values), np.ones(len(values)))
    order = np.argsort(values)
    return Ranked(values[order], weights[order])


def weight_below(rising: Floats, others: Ranked) -> Floats:
    """Return the weight of the `others` below each value. Those equal to it count half."""
    return _merge(rising, others.values, others.weights)


def wins(positives: Ranked, negatives: Ranked) -> float:
    """Return the Mann-Whitney U: the weight of the pairs whose positive is higher, ties halved."""
    return float((positives.weights * weight_below(positives.values, negatives)).sum())


def auc(scores: Array, labels: Array, weights: Floats | None = None) -> float:
    """Return the AUC of scores for labels of 0 and 1, or NaN if a class has no weight."""
    scores, positive = np.asarray(scores, np.float64), np.asarray(labels) > 0
    positives, negatives = (
        ranked(scores[rows], None if weights is None else weights[rows])
        for rows in (positive, ~positive)
    )
    pairs = float(positives.weights.sum() * negatives.weights.sum())
    return wins(positives, negatives) / pairs if pairs else np.nan


@kernel
def _merge(rising: Floats, values: Floats, weights: Floats) -> Floats:
    totals = np.empty(len(rising))
    k, below, tied = 0, 0.0, 0.0
    for i in range(len(rising)):
        if i == 0 or rising[i] != rising[i - 1]:
            below, tied = below + tied, 0.0
            while k < len(values) and values[k] < rising[i]:
                below += weights[k]
                k += 1
            while k < len(values) and values[k] == rising[i]:
                tied += weights[k]
                k += 1
        totals[i] = below + tied / 2
    return totals
