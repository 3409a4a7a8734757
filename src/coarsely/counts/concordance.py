"""Harrell's C, and each row's part in it."""

from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import Array, Floats, Ints


class Concordance(NamedTuple):
    """For each row, the weight of the rows that it can be compared with, and of those in order."""

    weights: Floats
    comparable: Floats
    concordant: Floats

    @property
    def c_index(self) -> float:
        """Harrell's C, or NaN if no two rows can be compared."""
        pairs = self.weights @ self.comparable
        return float(self.weights @ self.concordant / pairs) if pairs else np.nan

    @property
    def influences(self) -> Floats:
        """How far the index moves with each row's weight."""
        pairs = self.weights @ self.comparable / 2
        moves: Floats = (self.concordant - self.c_index * self.comparable) / pairs
        return moves


def concordance(
    scores: Array, events: Array, times: Floats, weights: Floats | None = None
) -> Concordance:
    """Compare each event with every row that outlasts it. Equal scores count as half in order.

    A row that is censored at the time of an event outlasts it. Two events at one time are no pair.
    """
    weights = np.ones(len(times)) if weights is None else weights
    order = np.lexsort([events == 0, times])
    ranks, had_event = np.unique(scores, return_inverse=True)[1][order], events[order] > 0
    breaks = np.flatnonzero(np.diff(times[order]).astype(bool) | np.diff(had_event)) + 1
    bounds = np.concatenate([[0], breaks, [len(order)]])
    own, sums = weights[order], np.empty((2, len(order)))
    as_earlier = _count_before(
        bounds[-1] - bounds[::-1], frozen(ranks[::-1], np.int64), frozen(own[::-1], np.float64)
    )
    flipped = frozen(ranks.max(initial=0) - ranks, np.int64)
    as_later = _count_before(bounds, flipped, frozen(own * had_event, np.float64))
    sums[:, order] = as_earlier[:, ::-1] * had_event + as_later
    return Concordance(weights, *sums)


@kernel
def _count_before(bounds: Ints, ranks: Ints, weights: Floats) -> Floats:
    """Weigh the rows in earlier blocks than each row's: all, and those of a lower rank.

    Those of an equal rank count half. A Fenwick tree holds the running sums by rank.
    """
    n = ranks.max() + 1 if len(ranks) else 0
    sums, tree, equal, total = np.empty((2, len(ranks))), np.zeros(n + 1), np.zeros(n), 0.0
    for block in range(len(bounds) - 1):
        for i in range(bounds[block], bounds[block + 1]):
            lower, node = 0.0, ranks[i]
            while node:
                lower, node = lower + tree[node], node & (node - 1)
            sums[0, i], sums[1, i] = total, lower + equal[ranks[i]] / 2
        for i in range(bounds[block], bounds[block + 1]):
            node, total = ranks[i] + 1, total + weights[i]
            equal[ranks[i]] += weights[i]
            while node <= n:
                tree[node] += weights[i]
                node += node & -node
    return sums
