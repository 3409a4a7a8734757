"""One-dimensional k-means, solved exactly."""

from functools import partial
from typing import Any

import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.cutting import Cuts, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.equal_width import equal_widths
from coarsely.binning.sharing import MergeMissing
from coarsely.core.checks import check_int
from coarsely.core.kernels import kernel
from coarsely.core.limits import MAX_BINS, MAX_TABLE_CELLS, check_limit
from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import Distinct, short_decimals
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption

_CELLS = 512


class KMeansBinning(Binner):
    """Find the `n_bins` bins with the least sum of squared distances from their means.

    A dynamic program finds the optimum, so there is no seed. Past 131,072 rows it chooses among
    about 1,000 candidate cuts, using the exact sums of all rows between them. See `Binner` for
    the shared options.

    Examples:
        >>> KMeansBinning(n_bins=2).fit([[1], [2], [3], [40], [41]]).bin_edges_
        {0: array([ 1., 20., 41.])}
    """

    def __init__(
        self,
        n_bins: int = 10,
        *,
        guidance_columns: Name | list[Name] | None = None,
        preserve_dataframe: bool = False,
        special_values: SpecialValues = None,
        encode: Encoding = "ordinal",
        merge_missing: MergeMissing = None,
        cuts: dict[Name, Any] | None = None,
        weighting: WeightingOption = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_bins = n_bins
        super().__init__(
            guidance_columns,
            preserve_dataframe,
            special_values,
            encode,
            n_jobs,
            weighting,
            merge_missing,
            cuts,
        )

    def method(self) -> Method:
        n_bins = check_int("n_bins", self.n_bins, 1, MAX_BINS)
        return Method("optional", partial(_cluster, n_bins=n_bins), n_groups=n_bins)


def _cluster(data: Dataset, ranges: Floats, n_bins: int) -> Cuts:
    def from_values(column: Distinct) -> Floats:
        opening = least_squares_runs(column.values, column.weights, n_bins)
        return short_decimals(column.values[opening - 1], column.values[opening])

    if data.n_rows <= SAMPLE_ROWS:
        return data.map_sample(from_values, data.numeric)

    # Quantiles resolve where the rows are dense, and equal widths resolve the tails.
    n_cells = max(_CELLS, 4 * n_bins)
    dense, tails = quantile_grid(n_cells)(data, ranges), equal_widths(data, ranges, n_cells)
    grids = {j: np.union1d(dense[j], _round_cuts(tails[j], ranges[0, j])) for j in dense}
    sums = data.sum_values(grids)

    def from_cells(j: int) -> Floats:
        cuts = grids[j]
        if not len(cuts):
            return cuts
        filled = sums[j][: len(cuts) + 1, 0].nonzero()[0]
        weights, totals = sums[j][filled].T
        edges = np.concatenate([ranges[:1, j], cuts, ranges[1:, j]])
        means = (cuts[0] + totals / weights).clip(edges[filled], edges[filled + 1])
        opening = least_squares_runs(means, weights.copy(), n_bins)
        lows, highs = cuts[filled[opening - 1]], cuts[filled[opening] - 1]
        return short_decimals(np.nextafter(lows, -np.inf), highs)

    found = map_threads(from_cells, list(grids), data.n_jobs, len(grids) * n_cells * n_bins * 30)
    return dict(zip(grids, found, strict=True))


def _round_cuts(cuts: Floats, low: float) -> Floats:
    return short_decimals(np.append(low, cuts[:-1]), cuts) if len(cuts) else cuts


def least_squares_runs(values: Floats, weights: Floats, n_runs: int) -> Ints:
    """Split rising values into the runs of least squared error; return where later runs start."""
    n = len(values)
    if n <= n_runs:
        return np.arange(1, n)
    check_limit("Bins times distinct values", n * n_runs, MAX_TABLE_CELLS, "Use fewer bins.")
    return _least_squares_runs(values, weights, n_runs)


@kernel
def _least_squares_runs(values: Floats, weights: Floats, n_runs: int) -> Ints:
    n = len(values)
    mass, first, second = _running_sums(values, weights)
    errors, previous = np.full(n + 1, np.inf), np.empty(n + 1)
    errors[0] = 0.0
    starts = np.zeros((n_runs, n + 2), np.int32)  # of the last run, in the best split of a prefix
    for run in range(n_runs):
        errors, previous = previous, errors
        errors[0] = np.inf
        best_starts = starts[run]
        # The best start never falls as the prefix grows, so coarse strides bound the finer ones.
        stride = 1
        while 2 * stride <= n:
            stride *= 2
        while stride:
            for stop in range(stride, n + 1, 2 * stride):
                low = best_starts[stop - stride]
                high = best_starts[stop + stride] if stop + stride <= n else n
                least, best = np.inf, low
                for start in range(low, min(high + 1, stop) if run else 1):
                    i, j = np.uint64(start), np.uint64(stop)
                    error = second[j] - second[i] - (first[j] - first[i]) ** 2 / (mass[j] - mass[i])
                    error = previous[i] + (error if stop - start > 1 else 0.0)
                    if error < least:
                        least, best = error, start
                errors[stop], best_starts[stop] = least, best
            stride //= 2
    opening, stop = np.empty(n_runs - 1, np.int64), n
    for run in range(n_runs - 1, 0, -1):
        stop = opening[run - 1] = max(run, starts[run, stop])
    return opening


@kernel
def _running_sums(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Sum outward from the middle value, so that an outlier costs the others no precision."""
    n, middle = len(values), len(values) // 2
    mass, first, second = np.zeros(n + 1), np.zeros(n + 1), np.zeros(n + 1)
    scale = max(abs(values[0]), abs(values[-1]))
    for step in range(n):
        i = middle + step if middle + step < n else n - 1 - step
        source, goal, weight = (i, i + 1, weights[i]) if i >= middle else (i + 1, i, -weights[i])
        value = (values[i] / 2 - values[middle] / 2) / scale
        mass[goal] = mass[source] + weight
        first[goal] = first[source] + weight * value
        second[goal] = second[source] + weight * value * value
    return mass, first, second
