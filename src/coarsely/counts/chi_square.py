"""Pearson's chi-square, and its tail, from a table of counts."""

import math

import numpy as np
from scipy.special import chdtrc

from coarsely.core.types import Floats


def expected_counts(observed: Floats) -> Floats:
    """Return the counts that independence of rows and columns would give."""
    rows = observed.sum(axis=1)
    return np.outer(rows, observed.sum(axis=0) / rows.sum())


def pearson(observed: Floats, expected: Floats, *, yates: bool = False) -> float:
    gaps = np.abs(observed - expected)
    if yates:
        gaps = np.maximum(gaps - 0.5, 0)
    return float((gaps * gaps / expected).sum())


def log_tail(statistic: float, dof: int) -> float:
    """Return ln P(chi-square >= statistic), also where the probability itself underflows."""
    p = float(chdtrc(dof, statistic))
    if p > 1e-280:
        return math.log(p)
    # Legendre's continued fraction for the upper incomplete gamma function. This far out in the
    # tail it has converged within a few terms.
    a, x = dof / 2, statistic / 2
    fraction = 0.0
    for i in range(40, 0, -1):
        fraction = i * (a - i) / (x + 2 * i + 1 - a + fraction)
    return a * math.log(x) - x - math.lgamma(a) - math.log(x + 1 - a + fraction)
