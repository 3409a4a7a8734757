"""ChiMerge (Kerber, 1992): merge neighbouring bins that the target cannot tell apart."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.special import chdtri

from coarsely.binning.base import Binner
from coarsely.binning.constraints import Direction, merged_to_fit, read_constraints
from coarsely.binning.cutting import Cells, Cuts, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.equal_width import equal_widths
from coarsely.binning.sharing import MergeMissing
from coarsely.core.checks import check_choice, check_int, check_real, refuse
from coarsely.core.kernels import kernel
from coarsely.core.limits import MAX_BINS
from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import quantile_cuts, short_decimals, without_noise
from coarsely.counts.dataset import Dataset
from coarsely.data.precision import at_both_widths
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption


class Chi2Binning(Binner):
    """Merge the neighbouring bins with the lowest chi-square until all neighbours differ.

    The statistic is Pearson's, the sum of (observed - expected)^2 / expected over the two bins'
    class counts. Merging goes on while there are more than `max_bins` bins, or while there are
    more than `min_bins` and the lowest statistic is not significant at `alpha`. See `Binner` for
    the shared options.

    Args:
        max_bins: The most bins that a column gets. Missing and special values are apart.
        min_bins: Merging stops here even if neighbours look alike.
        alpha: The significance level. Lower gives fewer bins.
        initial_bins: How many bins merging starts from.
        initial_strategy: "uniform" (equal widths), "quantile", "unique" (a bin for each distinct
            value), or "auto": uniform, unless that puts over half of the rows in one bin.
        monotonic: "increasing", "decreasing" or "auto" merges the bins that go against that
            direction. A dict gives it by column.
        min_events: The fewest events in a bin, and likewise the fewest rows of any other class.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> binner = Chi2Binning(initial_strategy="unique").fit(*load_iris(return_X_y=True))
        >>> binner.bin_edges_[3]
        array([0.1 , 0.8 , 1.75, 2.5 ])
    """

    def __init__(
        self,
        max_bins: int = 10,
        min_bins: int = 2,
        alpha: float = 0.05,
        initial_bins: int = 10,
        initial_strategy: Literal["auto", "uniform", "quantile", "unique"] = "auto",
        *,
        monotonic: Direction | dict[Name, Direction] = None,
        min_events: int | float = 0,
        guidance_columns: Name | list[Name] | None = None,
        preserve_dataframe: bool = False,
        special_values: SpecialValues = None,
        encode: Encoding = "ordinal",
        merge_missing: MergeMissing = None,
        cuts: dict[Name, Any] | None = None,
        weighting: WeightingOption = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.max_bins = max_bins
        self.min_bins = min_bins
        self.alpha = alpha
        self.initial_bins = initial_bins
        self.initial_strategy = initial_strategy
        self.monotonic = monotonic
        self.min_events = min_events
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
        max_bins = check_int("max_bins", self.max_bins, 1, MAX_BINS)
        min_bins = check_int("min_bins", self.min_bins, 1)
        if min_bins > max_bins:
            refuse("min_bins", f"at most max_bins ({max_bins})", min_bins)
        alpha = check_real("alpha", self.alpha, 0, 1, strict=True)
        n_cells = check_int("initial_bins", self.initial_bins, 1, MAX_BINS)
        start = self.initial_strategy
        check_choice("initial_strategy", start, ["auto", "uniform", "quantile", "unique"])

        def choose(cells: Cells) -> Ints:
            critical = chdtri(np.count_nonzero(cells.totals) - 1, alpha) * cells.design_effect
            return merged_to_fit(cells, chimerge(cells.table.copy(), min_bins, max_bins, critical))

        lay: Callable[[Dataset, Floats], Cuts] = partial(equal_widths, n_bins=n_cells)
        if start == "unique":
            lay = partial(_from_every_value, choose=choose)
        elif start == "quantile":
            lay = quantile_grid(n_cells)
        relay = partial(_quantiles_where_lopsided, n_cells=n_cells) if start == "auto" else None
        asked = read_constraints(self.monotonic, self.min_events)
        return Method("classes", lay, choose, relay, constraints=asked)


def _quantiles_where_lopsided(data: Dataset, tables: dict[int, Floats], n_cells: int) -> Cuts:
    sizes = {j: t[: -1 - len(data.specials[j])].sum(axis=1).tolist() for j, t in tables.items()}
    lopsided = [j for j, weights in sizes.items() if max(weights) > sum(weights) / 2]
    return data.map_sample(partial(quantile_cuts, n_bins=n_cells), lopsided)


def _from_every_value(data: Dataset, ranges: Floats, choose: Callable[[Cells], Ints]) -> Cuts:
    def midpoints(j: int) -> Floats:
        values, table, *_ = data.count_values(j)
        ordinary = ~np.isin(values, at_both_widths(data.specials[j])) & table[:-1].any(axis=1)
        if ranges[0, j] >= ranges[1, j]:
            return np.empty(0)
        # Infinities join the nearest finite value.
        values, starts = np.unique(values[ordinary].clip(*ranges[:, j]), return_index=True)
        cells = np.add.reduceat(table[:-1][ordinary], starts)
        opening = choose(
            Cells(cells, table.sum(axis=0), data.target, True, data.weighting.design_effect)
        )
        lows, highs = values[opening - 1], values[opening]
        if data.schema.kinds[j] != "number":
            return short_decimals(lows, highs)
        middles = without_noise(lows / 2 + highs / 2, float(np.abs(values).max()))
        return np.where((lows < middles) & (middles <= highs), middles, highs)

    found = map_threads(midpoints, data.numeric, data.n_jobs, 30 * data.n_rows * len(data.numeric))
    return dict(zip(data.numeric, found, strict=True))


@kernel
def chimerge(table: Floats, min_bins: int, max_bins: int, critical: float) -> Ints:
    """Merge the rows of `table` in place, and return the rows that open a bin after the first."""
    n = len(table)
    after, before = np.arange(1, n + 1), np.arange(-1, n - 1)
    # A tree of minima over each bin's statistic with the next finds the lowest in O(log n).
    leaves = 1
    while leaves < n:
        leaves *= 2
    tree = np.full(2 * leaves, np.inf)
    for left in range(n - 1):
        _set_leaf(tree, left, _pair_statistic(table, left, left + 1))

    n_bins = n
    while n_bins > max_bins or (n_bins > min_bins and tree[1] < critical):
        left = _leftmost_lowest(tree)
        right = after[left]
        for c in range(table.shape[1]):
            table[left, c] += table[right, c]
        after[left], n_bins = after[right], n_bins - 1
        _set_leaf(tree, right, np.inf)
        _set_leaf(tree, left, _pair_statistic(table, left, after[left]))
        if after[left] < n:
            before[after[left]] = left
        if left > 0:
            _set_leaf(tree, before[left], _pair_statistic(table, before[left], left))

    opening = np.empty(n_bins - 1, np.int64)
    for i in range(n_bins - 1):
        opening[i] = after[opening[i - 1] if i else 0]
    return opening


@kernel
def _pair_statistic(table: Floats, left: int, right: int) -> float:
    if right == len(table):
        return np.inf
    left_total, right_total, statistic = 0.0, 0.0, 0.0
    for c in range(table.shape[1]):
        left_total, right_total = left_total + table[left, c], right_total + table[right, c]
    for c in range(table.shape[1]):
        both = table[left, c] + table[right, c]
        if both > 0:
            statistic += (table[left, c] / left_total - table[right, c] / right_total) ** 2 / both
    return min(statistic * left_total * right_total, 1e300)


@kernel
def _set_leaf(tree: Floats, leaf: int, value: float) -> None:
    node = len(tree) // 2 + leaf
    while node and tree[node] != value:
        tree[node] = value
        value, node = min(value, tree[node ^ 1]), node // 2


@kernel
def _leftmost_lowest(tree: Floats) -> int:
    tied = tree[1] * (1 + 1e-10) + 1e-18  # rounding noise must not split a tie
    node = 1
    while node < len(tree) // 2:
        node = 2 * node + (tree[2 * node] > tied)
    return node - len(tree) // 2
