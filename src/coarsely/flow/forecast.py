"""An additive forecast of a series: many past values summed up in one, to condition on.

Joint states multiply with each term, so only a few terms can be given at once, and coarsely. The
forecast keeps all of them, at full resolution, as far as their effects add up.
"""

from collections.abc import Mapping

import numpy as np

from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import Floats
from coarsely.flow.embedding import Term, Terms

_KNOTS = np.array([0.001, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999])
_FITTED_ROWS = 50_000
_RIDGE = 1e-9


class Forecaster:
    """Least squares on a broken line in each term. Any subset of the terms is then cheap."""

    def __init__(self, present: Floats, values: Mapping[Term, Floats]) -> None:
        rows = slice(None, None, -(-len(present) // _FITTED_ROWS))
        self.values = values
        self.knots = {term: _knots(series[rows]) for term, series in values.items()}
        ends = np.cumsum([len(knots) - 1 for knots in self.knots.values()])
        self.places = dict(zip(values, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        bases = [_ramps(values[term][rows], knots) for term, knots in self.knots.items()]
        response = _ramps(present[rows], np.unique(_knots(present[rows])[[0, -1]]))
        design = np.concatenate([*bases, response.sum(axis=0, keepdims=True)])
        products = _products(design - design.mean(axis=1, keepdims=True))
        self.gram = products[:-1, :-1] + _RIDGE * design.shape[1] * np.eye(ends[-1])
        self.moments = products[-1, :-1]

    def forecast(self, terms: Terms) -> Floats:
        used = np.concatenate([self.places[term] for term in terms])
        rises = np.zeros(len(self.moments))
        rises[used] = np.linalg.solve(self.gram[np.ix_(used, used)], self.moments[used])
        total = np.zeros(len(self.values[terms[0]]))
        for term in terms:
            _add_ramps(self.values[term], self.knots[term], rises[self.places[term]], total)
        return total


def _knots(values: Floats) -> Floats:
    """Return distinct quantiles. Beyond the outer ones a line is flat, which tames outliers."""
    finite = np.sort(values[np.isfinite(values)])
    return np.unique(finite[(_KNOTS * len(finite)).astype(int)]) if len(finite) else np.zeros(1)


def _ramps(values: Floats, knots: Floats) -> Floats:
    """Return a row for each stretch between knots, which rises from 0 to 1 along it."""
    ramps = np.zeros((len(knots) - 1, len(values)))
    for k, ramp in enumerate(ramps):
        _add_ramps(frozen(values, np.float64), knots[k : k + 2], np.ones(1), ramp)
    return ramps


@kernel
def _products(rows: Floats) -> Floats:
    """Return `rows @ rows.T`. BLAS would start threads of its own inside ours."""
    size = len(rows)
    products, few = np.zeros((size, size)), np.zeros((4, size))
    for first in range(0, rows.shape[1], 4):
        for k in range(4):
            for i in range(size):
                few[k, i] = rows[i, first + k] if first + k < rows.shape[1] else 0.0
        for i in range(size):
            a, b, c, d = few[0, i], few[1, i], few[2, i], few[3, i]
            for j in range(i + 1):
                products[i, j] += a * few[0, j] + b * few[1, j] + c * few[2, j] + d * few[3, j]
    for i in range(size):
        for j in range(i):
            products[j, i] = products[i, j]
    return products


@kernel
def _add_ramps(values: Floats, knots: Floats, rises: Floats, total: Floats) -> None:
    for k in range(len(rises)):
        low, high = knots[k], knots[k + 1]
        slope = rises[k] / (high - low)
        for i in range(len(values)):
            total[i] += slope * (min(max(values[i], low), high) - low)
