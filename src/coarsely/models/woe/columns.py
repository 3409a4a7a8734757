"""A binned column of a WoE scorecard, and the evidence in its bins."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins, host_slots, pooled_counts
from coarsely.binning.tables import evidence
from coarsely.core.types import Flags, Floats, Ints
from coarsely.counts.chi_square import expected_counts, log_tail
from coarsely.data.outcome import Target
from coarsely.points.unknown import unknown_slots
from coarsely.screening.trend import rank_test


@dataclass(frozen=True, eq=False)
class WoeColumn:
    """One column's bins, with their training counts.

    Attributes:
        bins: The bins that earn points.
        fine: The finer bins that the rows are coded by.
        places: For each of their slots, its slot in `bins`.
        target: The classes, with the event second.
        design_effect: How many counted rows are worth one independent row.
        freedom: The degrees of freedom that were spent on the search for the bins.
    """

    bins: ColumnBins
    fine: ColumnBins
    places: Ints
    target: Target
    design_effect: float
    freedom: int

    @cached_property
    def known(self) -> Flags:
        """Mark the slots with enough rows to earn points of their own."""
        return ~unknown_slots(self.bins, self.design_effect)

    @cached_property
    def woe(self) -> Floats:
        """The WoE of each slot. One that is not `known` has the average of the others.

        Cuts made by hand can leave a range with no rows. It takes after the nearest that has some.
        """
        woe, sizes = self._evidence[0][:, 0].copy(), self.bins.counts.sum(axis=1) * self.known
        if isinstance(self.bins, NumberBins):
            filled = pooled_counts(self.bins)[: self.bins.n_bins].any(axis=1)
            if filled.any() and not filled.all():
                empty, others = np.flatnonzero(~filled), np.flatnonzero(filled)
                woe[empty] = woe[others[np.abs(empty[:, None] - others).argmin(axis=1)]]
        return np.where(self.known, woe, woe @ sizes / sizes.sum())

    @cached_property
    def iv(self) -> float:
        return float(self._evidence[1][self.known].sum())

    @cached_property
    def is_flat(self) -> bool:
        """Whether all rows have one WoE."""
        return len(self._table) < 2 or bool(np.ptp(self.woe[self.bins.counts.any(axis=1)]) < 1e-9)

    @property
    def has_one_value(self) -> bool:
        if len(self._table) > 1:
            return False
        if isinstance(self.bins, CategoryBins):
            return len(self.bins.slot_of) < 2
        return not self.bins.edges[0] < self.bins.edges[-1]

    @cached_property
    def log_p(self) -> float:
        """The logarithm of the p-value for no relation to the target.

        It is from the likelihood-ratio test of the bins. Numbers also get two tests that lose
        nothing to the search for cuts: for a trend, and of the special and missing values against
        the rest. The lowest p-value is multiplied by the number of tests.
        """
        table = self._table / self.design_effect
        tests = [_log_p(table, self.freedom)]
        if isinstance(self.bins, NumberBins) and (n := self.bins.n_bins) > 1:
            trend = rank_test(self.fine.counts[: self.fine.n_bins] / self.design_effect)[0]
            tests += [log_tail(trend, 1)] * (self.freedom > 0 or n > 2)
            counts = self.bins.counts * self.known[:, None] / self.design_effect
            apart = np.add.reduceat(counts, [0, *range(n, len(counts))])
            if len(apart := apart[apart.any(axis=1)]) > 1:
                tests.append(_log_p(apart, 0))
        return min(tests) + math.log(len(tests))

    @cached_property
    def _evidence(self) -> tuple[Floats, Floats]:
        return evidence(self.bins, self.target)

    @cached_property
    def _table(self) -> Floats:
        table = np.zeros(self.bins.counts.shape)
        np.add.at(table, host_slots(self.bins), self.bins.counts * self.known[:, None])
        return table[table.any(axis=1)]


def _log_p(table: Floats, spent: int) -> float:
    statistic = 2 * float(xlogy(table, table / (expected_counts(table) + 1e-300)).sum())
    return log_tail(max(statistic, 0), max(spent, 0) + len(table) - 1)
