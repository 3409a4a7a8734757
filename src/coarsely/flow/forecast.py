"""An additive forecast of a series: many past values summed up in one, to condition on.

Joint states multiply with each term, so only a few terms can be given at once, and coarsely. The
forecast keeps all of them, at full resolution, as far as their effects add up.
"""

from collections.abc import Mapping

import numpy as np

from coarsely.core.kernels import kernel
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
        bases = [_ramps(values[term][rows], knots) for term, knots in self.knots.items()]
        ends = np.cumsum([len(basis) for basis in bases])
        self.places = dict(zip(values, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        design = np.concatenate(bases)
        design -= design.mean(axis=1, keepdims=True)
        low, high = _knots(present[rows])[[0, -1]]
        response = np.clip(present[rows], low, high) / (max(abs(low), abs(high)) or 1.0)
        self.gram = design @ design.T + _RIDGE * design.shape[1] * np.eye(len(design))
        self.moments = design @ (response - response.mean())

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
        _add_ramps(values, knots[k : k + 2], np.ones(1), ramp)
    return ramps


@kernel
def _add_ramps(values: Floats, knots: Floats, rises: Floats, total: Floats) -> None:
    for k in range(len(rises)):
        low, high = knots[k], knots[k + 1]
        slope = rises[k] / (high - low)
        for i in range(len(values)):
            total[i] += slope * (min(max(values[i], low), high) - low)
