"""The AUC of candidates on dense columns."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from coarsely.core.threads import spans
from coarsely.core.types import Floats, Ints
from coarsely.models.calf.search.bounds import fine_wins, rough_wins
from coarsely.models.calf.search.objective import Auc, Bound

_SMALL_INTEGER = 512
_PROBES = 48
"""Rows of each class that are looked at to place the buckets."""


class DenseAuc(Auc):
    """Bounds from histograms of all rows, in O(n) for each candidate."""

    def bounds(self) -> list[Bound]:
        self._ranges[-1, :2] = _bulk(self.score[None, self._probes])[0, :2]
        return [self._rough, self._fine] if self.sample.weights is None else [self._fine]

    def add(self, column: int, weight: float, value: float) -> None:
        super().add(column, weight, value)
        self._ranges[-1, 2] += weight * self._ranges[column, 2]

    def exact(self, column: int, weight: float) -> float:
        return self.sample.auc(self.sample.plus(self.score, column, weight))

    def _rough(self, columns: Ints, weights: Floats) -> Floats:
        rows = self.sample.columns, self.score, self.sample.n_negative
        n_buckets = min(max(self.sample.n_rows // 4, 64), 2048)
        buckets = self._whole_buckets(weights) or (self._ranges, n_buckets, False)
        return self._upper_bounds(
            lambda run: rough_wins(*rows, (columns[run], weights[run]), *buckets), len(columns)
        )

    def _whole_buckets(self, weights: Floats) -> tuple[Floats, int, bool] | None:
        """Give each sum a bucket of its own, if all are small integers, as with 0/1 columns."""
        largest = self._largest_integer
        if largest is None:
            return None
        radius = np.abs(self.score).max() + np.abs(weights).max() * largest + 1
        if radius > _SMALL_INTEGER:
            return None
        ranges = np.zeros_like(self._ranges)
        ranges[-1, 1] = radius
        return ranges, 2 * int(radius), True

    def _fine(self, columns: Ints, weights: Floats) -> Floats:
        rows = self.sample.columns, self.score, self.sample.n_negative, self.sample.row_weights
        n_buckets = min(max(self.sample.n_rows, 64), 8192)
        wider = self._ranges * [1.0, 1.5, 1.0]
        return self._upper_bounds(
            lambda run: fine_wins(*rows, (columns[run], weights[run]), wider, n_buckets),
            len(columns),
        )

    def _upper_bounds(self, wins: Callable[[slice], Floats], count: int) -> Floats:
        return self.in_threads(wins, np.full(count, self.sample.n_rows)) / self.sample.pairs

    @cached_property
    def _largest_integer(self) -> float | None:
        """The size of the largest value, if all values are integers."""
        values = self.sample.columns.ravel()
        runs = (values[run] for run in spans(len(values), 16_384))
        is_whole = all(np.array_equal(run, np.rint(run)) for run in runs)
        return float(np.abs(self.sample.extremes).max()) if is_whole else None

    @cached_property
    def _probes(self) -> Ints:
        steps = np.arange(_PROBES)
        sides = self.sample.sides
        return np.concatenate([s.start + steps * (s.stop - s.start) // _PROBES for s in sides])

    @cached_property
    def _ranges(self) -> Floats:
        """The middle, radius and median of each column, then of the score."""
        ranges = _bulk(self.sample.columns[:, self._probes])
        # A column that seldom leaves one value shows its scale only in its extremes.
        flat = ranges[:, 1] == 0
        ranges[flat, 1] = np.ptp(self.sample.extremes, axis=0)[flat]
        return np.vstack([ranges, np.zeros(3)])


def _bulk(probes: Floats) -> Floats:
    """Return the middle and radius of most of each row, outliers aside, and its median."""
    # Of the 96 probes, these are the percentiles 3, 17, 50, 83 and 97.
    low, inner_low, median, inner_high, high = np.sort(probes, axis=1).T[[3, 16, _PROBES, -17, -4]]
    margin = np.where(inner_low < inner_high, 4 * (inner_high - inner_low), np.inf)
    low, high = np.maximum(low, inner_low - margin), np.minimum(high, inner_high + margin)
    return np.array([(low + high) / 2, 0.75 * (high - low), median]).T.copy()
