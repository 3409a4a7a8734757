"""Slow, plain versions of the cut-finding methods. They share no code with the library."""

import math
from fractions import Fraction
from itertools import combinations, pairwise


def chimerge(rows, min_bins, max_bins, critical):
    """Return the index that opens each later bin, in exact arithmetic."""
    bins = [(i, list(row)) for i, row in enumerate(rows)]

    def statistic(first, second):
        total = sum(first) + sum(second)
        return sum(
            (row[c] - expected) ** 2 / expected
            for row in (first, second)
            for c in range(len(row))
            if (expected := Fraction(sum(row) * (first[c] + second[c]), total))
        )

    while len(bins) > 1:
        scores = [statistic(a[1], b[1]) for a, b in pairwise(bins)]
        if len(bins) <= max_bins and (len(bins) <= min_bins or min(scores) >= critical):
            break
        i = scores.index(min(scores))
        merged = [a + b for a, b in zip(bins[i][1], bins[i + 1][1], strict=True)]
        bins[i : i + 2] = [(bins[i][0], merged)]
    return [start for start, _ in bins[1:]]


def partitions(n, most):
    """Yield every way to cut range(n) into at most `most` runs, as (start, stop) pairs."""
    for count in range(min(most, n)):
        for cuts in combinations(range(1, n), count):
            yield list(pairwise([0, *cuts, n]))


def information_value(bins):
    """Take (non-events, events) of each bin. A bin that lacks a class gets half a row of it."""
    others, events = (sum(row[c] for row in bins) for c in (0, 1))
    total = 0
    for other, event in bins:
        pad = 0.5 / events if not event else 0.5 / others if not other else 0
        gap = event / events - other / others
        total += gap * math.log((event / events + pad) / (other / others + pad))
    return total


def has_shape(rates, shape):
    def rises(values):
        return all(a <= b for a, b in pairwise(values))

    def peaks(values):
        return any(rises(values[: i + 1]) and rises(values[i:][::-1]) for i in range(len(values)))

    return {
        None: True,
        "increasing": rises(rates),
        "decreasing": rises(rates[::-1]),
        "auto": rises(rates) or rises(rates[::-1]),
        "peak": peaks(rates),
        "valley": peaks([-rate for rate in rates]),
    }[shape]


def squared_error(groups):
    return sum((value - sum(group) / len(group)) ** 2 for group in groups for value in group)
