"""Find the cycles and drifts of a series, which it may share with one that does not drive it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import Floats, Ints
from coarsely.flow.recording import Recording
from coarsely.flow.seasons import find_cycles, group_means
from coarsely.flow.significance import Significance

_CYCLE_ROWS = 4096
_SLIP = 0.1
_RUN = 8
_ALPHA = 0.02
_CLIP = 3.0


class Rhythm(NamedTuple):
    """What surrogates must leave in place: a cycle of `period` rows, and perhaps a drift."""

    period: int = 1
    drifts: bool = False

    def strictest(self, test: Callable[["Rhythm"], Significance]) -> Significance:
        """Run a test. Under a drift run it twice, and keep the result with the larger p-value.

        Short blocks keep the drift, and long ones the source's memory, so a link must beat both.
        """
        rhythms = [self, Rhythm(self.period)] if self.drifts else [self]
        return max(map(test, rhythms), key=lambda result: result.p_values.min())


class WithoutCycle(Recording):
    """A recording whose values are less the mean of their phase in a cycle."""

    def __init__(self, recording: Recording, period: int) -> None:
        vars(self).update(vars(recording))
        firsts = (np.cumsum(self.lengths) - self.lengths).repeat(self.lengths)
        self.phases = (np.arange(self.n_rows) - firsts) % period

    def values(self, column: int) -> Floats:
        values = super().values(column)
        return frozen(values - group_means(values, self.phases), np.float64)


def cycles_of(values: Floats, lengths: Ints) -> list[float]:
    """Return the lengths of a series' cycles, from the start of its mean over the trials."""
    if len(lengths) > 1 or np.isnan(values[0]):
        known = np.flatnonzero(~np.isnan(values))
        firsts = np.cumsum(lengths) - lengths
        times = known - firsts[firsts.searchsorted(known, "right") - 1]
        counts = np.bincount(times)
        values = np.bincount(times, values[known]) / np.where(counts, counts, np.nan)
        values = values[times.min(initial=len(values)) :]
    values = values[:_CYCLE_ROWS]
    return find_cycles(values[None], np.arange(len(values)), 3)


def common_period(cycles: Sequence[float], n_rows: int) -> int:
    """Return the fewest rows that hold each cycle whole, or as many of the first as can be.

    A cycle counts as whole if such steps slip by under a tenth of it over the length of the series.
    """
    period = 1
    if cycles:
        periods = np.arange(2, min(n_rows // 3, _CYCLE_ROWS) + 1)
        for cycle in cycles:
            slips = np.abs(periods / cycle - np.rint(periods / cycle)) * n_rows / periods
            if len(fitting := periods[slips < _SLIP]):
                periods, period = fitting, int(fitting[0])
    return period


def drifts(values: Floats, *, in_volatility: bool = True) -> bool:
    """Test whether the level or the volatility changes slowly, so that long stretches differ.

    What the previous value predicts is taken off first, so that plain memory is no drift. The
    errors, and their sizes, are summed over short runs. An analysis of variance then compares the
    runs between and within stretches, for stretches of 4, 16, 64... runs.
    """
    if len(values) <= 8 * _RUN:
        return False
    values = values / max(-values.min(), values.max(), 1e-300)  # the squares must not overflow
    values -= values.mean()
    squares = max(float(values @ values), 1e-300)
    slope = min(max(float(values[1:] @ values[:-1]) / squares, -1.0), 1.0)
    spread = np.sqrt(squares / len(values) * max(1 - slope**2, 1e-12))
    runs = _error_sums(frozen(values, np.float64), slope, 1 / spread)[: 1 + in_volatility]
    runs -= runs.mean(axis=1, keepdims=True)
    total, sums, size, p_values = np.einsum("ij,ij->i", runs, runs), runs, 1, []
    while (n_stretches := sums.shape[1] // 4) >= 2:
        sums, size = sums[:, : 4 * n_stretches].reshape(len(runs), -1, 4) @ np.ones(4), 4 * size
        between = np.einsum("ij,ij->i", sums, sums) / size
        freedom = n_stretches - 1, runs.shape[1] - n_stretches
        ratios = between / freedom[0] / np.maximum(total - between, 1e-9) * freedom[1]
        p_values.extend(fdtrc(*freedom, ratios))
    return bool(min(p_values) * len(p_values) < _ALPHA)


@kernel
def _error_sums(values: Floats, slope: float, scale: float) -> Floats:
    """Sum the scaled errors of an AR(1) fit, and their sizes, by runs. Outliers are clipped."""
    sums = np.empty((2, (len(values) - 1) // _RUN))
    for run in range(sums.shape[1]):
        level = size = 0.0
        for step in range(_RUN):
            i = np.uint64(run * _RUN + step)
            error = min(max(scale * (values[i + np.uint64(1)] - slope * values[i]), -_CLIP), _CLIP)
            level, size = level + error, size + abs(error)
        sums[0, run], sums[1, run] = level, size
    return sums
