"""The AUC of candidates on dense columns."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from coarsely.core.types import Floats, Ints
from coarsely.models.calf_search.ceilings import fine_wins, rough_wins
from coarsely.models.calf_search.objective import Auc, Bound

_PROBES = 48
"""Rows of each class that are looked at to place the buckets."""


class DenseAuc(Auc):
    """Bounds from histograms of all rows, in O(n) for each candidate."""

    def bounds(self) -> list[Bound]:
        self._ranges[-1] = _bulk(self.score[None, self._probes])
        return [self._rough, self._fine] if self.sample.weights is None else [self._fine]

    def exact(self, column: int, weight: float) -> float:
        return self.sample.auc(self.sample.plus(self.score, column, weight))

    def _rough(self, columns: Ints, weights: Floats) -> Floats:
        rows = self.sample.columns, self.score, self.sample.n_negative
        n_buckets = min(max(self.sample.n_rows // 4, 64), 2048)
        return self._ceilings(
            lambda run: rough_wins(*rows, (columns[run], weights[run]), self._ranges, n_buckets),
            len(columns),
        )

    def _fine(self, columns: Ints, weights: Floats) -> Floats:
        rows = self.sample.columns, self.score, self.sample.n_negative, self.sample.row_weights
        n_buckets = min(max(self.sample.n_rows, 64), 8192)
        wider = self._ranges * [1.0, 1.5]
        return self._ceilings(
            lambda run: fine_wins(*rows, (columns[run], weights[run]), wider, n_buckets),
            len(columns),
        )

    def _ceilings(self, wins: Callable[[slice], Floats], count: int) -> Floats:
        return self.in_threads(wins, np.full(count, self.sample.n_rows)) / self.sample.pairs

    @cached_property
    def _probes(self) -> Ints:
        steps = np.arange(_PROBES)
        sides = self.sample.sides
        return np.concatenate([s.start + steps * (s.stop - s.start) // _PROBES for s in sides])

    @cached_property
    def _ranges(self) -> Floats:
        """The middle and radius of each column, then of the score."""
        ranges = _bulk(self.sample.columns[:, self._probes])
        # A column that seldom leaves one value shows its scale only in its extremes.
        flat = ranges[:, 1] == 0
        ranges[flat, 1] = np.ptp(self.sample.extremes, axis=0)[flat]
        return np.vstack([ranges, [0.0, 0.0]])


def _bulk(probes: Floats) -> Floats:
    """Return the middle and radius of a range that holds most of each row, outliers aside."""
    ordered = np.sort(probes, axis=1)
    low, high = ordered[:, 3], ordered[:, -4]
    return np.array([(low + high) / 2, 0.75 * (high - low)]).T.copy()
