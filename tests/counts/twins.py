"""Slow, plain versions of the counting kernels. They share no code with the library."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np


def as_printed(value):
    """Read a value that float32 can hold as the decimal that float32 prints for it."""
    with np.errstate(over="ignore"):
        return float(str(np.float32(value))) if float(np.float32(value)) == value else value


def slot(value, cuts, specials=()):
    """The bins come first, then the special values, then missing."""
    if math.isnan(value):
        return len(cuts) + len(specials) + 1
    for spelling in value, as_printed(value):
        if spelling in specials:
            return len(cuts) + 1 + specials.index(spelling)
    return sum(cut <= value for cut in cuts)


def code(value, cuts):
    return -1 if math.isnan(value) else slot(value, cuts)


def tally(slots, n_slots, additions):
    """Add each row's list of numbers to its slot."""
    table = [[0.0] * len(additions[0]) for _ in range(n_slots)]
    for place, added in zip(slots, additions, strict=True):
        table[place] = [old + new for old, new in zip(table[place], added, strict=True)]
    return table


def ordinary(values, weights, specials):
    pairs = zip(values, weights, strict=True)
    return [(v, w) for v, w in pairs if w > 0 and slot(v, [], list(specials)) == 0]


def extremes(values, weights, specials):
    finite = [value for value, _ in ordinary(values, weights, specials) if math.isfinite(value)]
    return [min(finite, default=math.inf), max(finite, default=-math.inf)]


def distinct(values, weights, specials):
    low, high = extremes(values, weights, specials)
    totals = Counter()
    if low <= high:
        for value, weight in ordinary(values, weights, specials):
            totals[min(max(value, low), high)] += weight
    return sorted(totals.items())


def even_boundaries(weights, n_bins):
    """Return, for each quantile, the boundaries whose running weight is nearest to it."""
    found, before = [], [sum(weights[:i]) for i in range(len(weights))]
    for part in range(1, n_bins):
        misses = [abs(weight * n_bins - sum(weights) * part) for weight in before]
        least = min(misses)
        found.append({i for i, miss in enumerate(misses) if miss == least})
    return found


def shortest_decimals(low, high):
    """Return the floats in (low, high] that can be written with the fewest digits."""
    for exponent in range(30, -30, -1):
        step = Fraction(10) ** exponent
        multiples = range(math.floor(Fraction(low) / step), math.ceil(Fraction(high) / step) + 1)
        if found := [cut for m in multiples if low < (cut := float(m * step)) <= high]:
            return found
    raise ValueError("The gap is too narrow.")
