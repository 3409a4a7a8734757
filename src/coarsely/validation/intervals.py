"""95% intervals for figures that are smooth functions of the counts at each total.

A row's influence is how far one unit of its weight moves a figure. It depends only on the row's
total and class. The figure's variance is then the sum, over independent units, of the squared sum
of weight times influence (the sandwich estimate). A unit is a group, or else a row, and a frequency
weight of 2 is two rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from coarsely.core.types import Array, Floats, Ints

IS_EVENT = np.array([0.0, 1.0])
"""The outcome of each column of a table of counts."""

_Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    """A figure and its 95% interval. NaN stands for what the rows cannot tell."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, eq=False)
class Calibration:
    """Rows in up to ten groups of rising risk, with a 95% interval for each rate."""

    rows: Array
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


class Members(NamedTuple):
    """For each row, its group's number, its place in the flattened counts, and its weight."""

    groups: Ints
    cells: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Scored rows, as tables with a row for each distinct total and a column for each class.

    Attributes:
        totals: The distinct totals, by rising risk.
        rows: The number of rows.
        counts: The sum of their weights.
        squares: The sum of the units' squared weights, where rows are the units.
        fourths: The sum of their fourth powers.
        n_units: The number of independent units.
        members: The rows of the groups, if there are groups.
    """

    totals: Array
    rows: Floats
    counts: Floats
    squares: Floats
    fourths: Floats
    n_units: float
    members: Members | None = None

    def size(self, among: Any = 1.0) -> float:
        """Return how many units of equal weight are worth as much as these rows (Kish)."""
        if self.members is None:
            squares = (self.squares * among).sum()
        else:
            squares = np.square(self._by_group(np.broadcast_to(among, self.counts.shape))).sum()
        return float((self.counts * among).sum() ** 2 / squares) if squares else 0.0

    def error(self, influence: Floats, among: Any = None) -> tuple[float, float]:
        """Return a figure's standard error, and how many of those its interval reaches.

        A unit pulls the figure toward itself by its leverage, which is undone as in the jackknife.
        The reach is Student's t with Satterthwaite's degrees of freedom, which are few when a few
        units make up most of the variance. For a mean `among` some cells, only what weights and
        groups add to that counts: Wilson's form already allows for a rare outcome.
        """
        if (n := self.n_units) < 2:
            return np.nan, np.nan
        if np.vdot(self.counts, np.abs(influence)) < 1e-12:
            return 0.0, _Z
        if among is None:
            pulls, allowed = np.abs(influence), 1 / n
        else:
            pulls, squared = np.broadcast_to(among, influence.shape), np.square(influence)
            allowed = np.vdot(self.rows, squared * squared) / np.vdot(self.rows, squared) ** 2
        whole = np.vdot(self.counts, pulls)
        if self.members is None:
            squares, fourths, leverage = self.squares, self.fourths, self._weights * pulls / whole
            n_even = whole / np.vdot(self.counts * pulls, leverage)
        else:
            influence, leverage = self._by_group(influence), self._by_group(pulls) / whole
            squares = fourths = np.ones(len(leverage))
            n_even = 1 / (leverage @ leverage)
        squared = np.square(influence / (1 - np.minimum(leverage, 0.5)))
        variance = max(np.vdot(squares, squared), 1e-100)
        unevenness = np.vdot(fourths, squared * squared) / variance**2 - allowed
        freedom = 2 / max(unevenness, 2 / max(n_even - 1, 1))
        return float(np.sqrt(variance)), float(stdtrit(freedom, 0.975))

    def symmetric(self, value: float, influence: Floats) -> Estimate:
        """Give an interval to a figure that has no bounds."""
        error, reach = self.error(influence)
        return Estimate(value, value - reach * error, value + reach * error)

    def bounded(
        self, share: float, influence: Floats, trials: float, among: Any = None
    ) -> Estimate:
        """Give an interval to a figure from 0 to 1, as to a share of as many trials as vary alike.

        If the rows show no variance, as when none is an event, it is a share of `trials`.
        """
        share, (error, reach) = min(max(share, 0.0), 1.0), self.error(influence, among)
        if np.isnan(error):
            return Estimate(share)
        if error > 1e-12 and 0 < share < 1:
            low, high = wilson(share, share * (1 - share) / error**2, reach)
        else:
            low, high = wilson(share, trials, reach)
        return Estimate(share, float(low), float(high))

    def mean(self, values: Any, among: Any = 1.0) -> Estimate:
        """Estimate the mean of values from 0 to 1, perhaps `among` some totals or in one class."""
        weights = self.counts * among
        if not (total := weights.sum()):
            return Estimate()
        mean = float((weights * values).sum() / total)
        influence = np.broadcast_to((values - mean) * among / total, weights.shape)
        return self.bounded(mean, influence, self.size(among), among)

    def event_rate(self, band: slice) -> Estimate:
        """Estimate the share of events among a run of totals."""
        if self.members is not None:
            among = np.zeros((len(self.totals), 1))
            among[band] = 1
            return self.mean(IS_EVENT, among)
        tables = self.totals, self.rows, self.counts, self.squares, self.fourths
        totals, rows, counts, squares, fourths = (table[band] for table in tables)
        return Sample(totals, rows, counts, squares, fourths, self.n_units).mean(IS_EVENT)

    @cached_property
    def _weights(self) -> Floats:
        """The weight of a typical row in each cell."""
        return self.squares / np.where(self.counts > 0, self.counts, 1)

    def _by_group(self, values: Array) -> Array:
        """Sum weight times value in each group, given a value for each cell."""
        assert self.members is not None
        groups, cells, weights = self.members
        return np.bincount(groups, weights * values.ravel().take(cells))


def wilson(share: Any, trials: Any, reach: float = _Z) -> tuple[Array, Array]:
    """Return Wilson's interval for a share, by default at 95%."""
    pull = reach**2 / trials
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
    return np.clip(low, 0, share), np.clip(high, share, 1)
