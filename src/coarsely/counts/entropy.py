"""Entropy and conditional mutual information from counts, in nats."""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints


def entropy(counts: Ints) -> float:
    """Return `-sum(p log p)` for counts that are all positive."""
    shares = counts / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def pointwise_information(given: Ints, first: Ints, second: Ints, counts: Ints) -> Floats:
    """Return `log p(a, b | z) / (p(a | z) p(b | z))` for each cell (z, a, b) of a sparse table.

    The cells are sorted by z, then a. The labels of b are small, since they index an array.
    Weighted by the counts, the mean of the result is I(a; b | z).
    """
    ratios = _ratios(given, first, second, counts, np.zeros(second.max() + 1))
    np.log(ratios, out=ratios)
    return ratios


@kernel
def _ratios(given: Ints, first: Ints, second: Ints, counts: Ints, of_second: Floats) -> Floats:
    ratios = np.empty(len(counts))
    start = 0
    while start < len(counts):
        stop, total = start, 0.0
        while stop < len(counts) and given[stop] == given[start]:
            of_second[second[stop]] += counts[stop]
            total, stop = total + counts[stop], stop + 1
        run_stop, of_first = start, 0.0
        for i in range(start, stop):
            if i == run_stop:
                of_first = 0.0
                while run_stop < stop and first[run_stop] == first[i]:
                    of_first, run_stop = of_first + counts[run_stop], run_stop + 1
            ratios[i] = counts[i] * total / (of_first * of_second[second[i]])
        for i in range(start, stop):
            of_second[second[i]] = 0.0
        start = stop
    return ratios
