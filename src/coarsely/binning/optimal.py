"""The bins of highest information value, by exact dynamic programming."""

from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import chdtri

from coarsely.binning.base import Binner
from coarsely.binning.constraints import (
    BinSize,
    Direction,
    check_size,
    least_weight,
    read_constraints,
)
from coarsely.binning.cutting import Cells, Cuts, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.sharing import MergeMissing
from coarsely.binning.tree import FINE_CELLS, tree_splits
from coarsely.core.checks import check_choice, check_int, check_real, refuse
from coarsely.core.errors import ParameterError
from coarsely.core.kernels import kernel
from coarsely.core.limits import MAX_BINS
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import Distinct, quantile_boundaries, round_cuts
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset
from coarsely.counts.evidence import run_deviances, run_values
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption

_QUANTILES, _MOST_LEAVES, _CELLS_OF_LONG_TABLES = 100, 50, 256
_TURN_STATISTIC = 16.0
"""The chi-square that a turn must add to the best bins without one."""

Shape: TypeAlias = Direction | Literal["mostly", "peak", "valley"]
_Rates: TypeAlias = tuple[Floats, Floats, float]

# The directions that the rate takes, in turn. Where there are several shapes the best is kept.
_SHAPES: dict[str | None, list[tuple[float, ...]]] = {
    "auto": [(1.0,), (-1.0,)],
    "mostly": [(1.0,), (-1.0,), (1.0, -1.0), (-1.0, 1.0)],
    "increasing": [(1.0,)],
    "decreasing": [(-1.0,)],
    "peak": [(1.0, -1.0)],
    "valley": [(-1.0, 1.0)],
    None: [(0.0,)],
}


class OptimalBinning(Binner):
    """Find the bins of highest information value that meet the constraints.

    The search is exact over a grid: the percentiles, and the splits of a decision tree. For many
    classes it maximises the sum of each class's information value against the rest, and for a
    continuous target the variance explained. See `Binner` for the shared options.

    Args:
        max_bins: The most bins that a column gets.
        min_bin_size: The least size of a bin: a share of all rows if below 1, or else a number.
            "auto" is 5%, or less in a column that is nearly all missing or one value.
        monotonic: The shape of the event rate: "increasing", "decreasing", "auto" for the better
            of those (or no shape, with many classes), "peak", "valley" or None. "mostly" is as
            "auto", but takes a peak or a valley on strong evidence. A dict gives the shape by
            column, and "auto" to the rest.
        target_type: With "auto", a target of fractions or of over 20 numbers is continuous.
        min_events: The fewest events in a bin, and likewise the fewest rows of any other class.
        alpha: For fewer and steadier bins of two classes. Cuts are then round numbers near the
            percentiles, and maximise the likelihood. Each must add what a likelihood-ratio test at
            this level asks of a cut that was fixed beforehand.

    Examples:
        >>> x = np.arange(100).reshape(-1, 1)
        >>> OptimalBinning().fit(x, x.ravel() >= 50).bin_edges_
        {0: array([ 0., 50., 99.])}
    """

    def __init__(
        self,
        max_bins: int = 10,
        min_bin_size: BinSize = "auto",
        monotonic: Shape | dict[Name, Shape] = "auto",
        target_type: Literal["auto", "classes", "continuous"] = "auto",
        *,
        min_events: int | float = 0,
        alpha: float | None = None,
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
        self.min_bin_size = min_bin_size
        self.monotonic = monotonic
        self.target_type = target_type
        self.min_events = min_events
        self.alpha = alpha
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
        size = check_size("min_bin_size", self.min_bin_size)
        asked = read_constraints(self.monotonic, self.min_events, "auto", _SHAPES)
        check_choice("target_type", self.target_type, ["auto", "classes", "continuous"])
        alpha = None if self.alpha is None else check_real("alpha", self.alpha, 0, 1, strict=True)
        critical = 0.0 if alpha is None else float(chdtri(1, alpha))

        def choose(cells: Cells) -> Ints:
            if cells.target.n_columns > 2 and cells.shape not in ("auto", None):
                refuse("monotonic", '"auto" or None with more than two classes', cells.shape)
            if (critical or cells.shape == "mostly") and len(cells.target.classes) != 2:
                raise ParameterError('alpha and monotonic="mostly" need a target of two classes.')
            return _optimal_bins(cells, max_bins, least_weight(cells, size), critical)

        cost = _QUANTILES**2 * 10
        lay = _fine_grid if alpha is None else _round_grid
        return Method(self.target_type, lay, choose, cost=cost, constraints=asked)


def _fine_grid(data: Dataset, ranges: Floats) -> Cuts:
    # In a long table the rates are smooth, so finer cuts would cost time and gain nothing.
    n_cells = FINE_CELLS if data.n_rows <= SAMPLE_ROWS else _CELLS_OF_LONG_TABLES
    return quantile_grid(n_cells)(data, ranges)


def _round_grid(data: Dataset, ranges: Floats) -> Cuts:
    def cut(column: Distinct) -> Floats:
        return round_cuts(column.values, quantile_boundaries(column.weights, _QUANTILES))

    return data.map_sample(cut, data.numeric)


def _optimal_bins(cells: Cells, max_bins: int, least: float, critical: float) -> Ints:
    sizes = cells.weights
    opens = np.zeros(len(sizes), bool)
    opens[tree_splits(cells, len(sizes), max(least, sizes.sum() / _MOST_LEAVES))] = True
    opens[0] = opens[quantile_boundaries(sizes, _QUANTILES)] = True
    starts = opens.nonzero()[0]
    table = np.add.reduceat(cells.table, starts)
    mass, sums = np.zeros((2, len(starts) + 1))
    np.add.reduceat(sizes, starts).cumsum(out=mass[1:])
    table[:, 1].cumsum(out=sums[1:])
    turn = _TURN_STATISTIC * (cells.shape == "mostly")
    if critical or turn:
        deviances = run_deviances(table, cells.totals, least, cells.min_events)
        values, noise = deviances / cells.design_effect, max(critical, 1e-9)
    elif cells.target.task == "classes":
        values, noise = run_values(table, cells.totals, least, cells.min_events), 1e-15
    else:
        noise = (1e-11 * sums[-1]) ** 2 / mass[-1]  # what rounding can explain of a constant
        sums -= mass * (sums[-1] / mass[-1])
        weights, gaps = mass - mass[:, None], sums - sums[:, None]
        values = np.full(weights.shape, -np.inf)
        np.divide(gaps**2, weights, out=values, where=(weights >= least) & (weights > 0))
    toll = max(1e-12 * values.max(), noise)  # a bin must truly add
    has_shape = cells.ordered and cells.target.n_columns == 2
    best = 0.0, starts[:0]
    for shape in map(np.array, _SHAPES[cells.shape if has_shape else None]):
        bar = best[0] + turn * (len(shape) > 1)
        # Not counting the bins is many times faster, and most often gives few enough.
        found = _best_partition(values, mass, sums, shape, toll, 0)
        if len(found[1]) >= max_bins and found[0] > bar:
            found = _best_partition(values, mass, sums, shape, toll, max_bins)
        if found[0] > bar:
            best, turn = found, turn * (len(shape) == 1)
    return starts[best[1]]


@kernel
def _best_partition(
    values: Floats, mass: Floats, sums: Floats, directions: Floats, toll: float, max_bins: int
) -> tuple[float, Ints]:
    """Return the highest total of `values[i, j]` over bins `i:j`, and where later bins open.

    `mass` and `sums` are running totals, which give each bin's rate. From bin to bin the rate
    moves in the first of `directions` (0 is free), and after some point in the next. Each bin
    after the first costs `toll`. With `max_bins` 0 there may be any number of bins.
    """
    n, step = len(mass) - 1, int(max_bins > 0)
    # best[phase, k, j, i]: the highest total of k + 1 bins over cells :j, the last being i:j.
    best = np.full((len(directions), max(max_bins, 1), n + 1, n), -np.inf)
    for phase in range(len(directions)):
        here, earlier = best[phase], best[max(phase - 1, 0)]
        rates, upper_bounds = (mass, sums, directions[phase]), np.full(n + 1, np.inf)
        for j in range(1, n + 1):
            here[0, j, 0] = values[0, j]
            if j < n and phase == len(directions) - 1:
                # The bins after cell j cannot all have a higher rate than they have together.
                rest = _key(rates, j, n)
                upper_bounds[j] = rest + 1e-9 * abs(rest) if values[j, n] > -np.inf else -np.inf
        for i in range(1, n):
            if upper_bounds[i] > -np.inf:
                _extend(here, earlier, values[i], (rates, upper_bounds), i, step, toll)

    phase, stop, start, k = len(directions) - 1, n, 0, 0
    for count in range(best.shape[1]):
        for i in range(n):
            if best[phase, count, n, i] > best[phase, k, n, start]:
                start, k = i, count
    total, opens = best[phase, k, n, start], np.zeros(n, np.bool_)
    while start:
        while phase and best[phase - 1, k, stop, start] == best[phase, k, stop, start]:
            phase -= 1
        opens[start], k, rates = True, k - step, (mass, sums, directions[phase])
        limit = _key(rates, start, stop)
        stop, start, highest = start, 0, -np.inf
        for i in range(stop):
            if _key(rates, i, stop) <= limit and best[phase, k, stop, i] > highest:
                start, highest = i, best[phase, k, stop, i]
    return total, np.nonzero(opens)[0]


@kernel
def _key(rates: _Rates, start: int, stop: int) -> float:
    mass, sums, direction = rates
    return float(direction * (sums[stop] - sums[start]) / (mass[stop] - mass[start]))


@kernel
def _extend(
    here: Floats,
    earlier: Floats,
    values: Floats,
    shape: tuple[_Rates, Floats],
    i: int,
    step: int,
    toll: float,
) -> None:
    """Fill in every bin that opens at cell i, from the bins that close there."""
    (rates, upper_bounds), keys, totals = shape, np.empty(i), np.empty(i)
    for k in range(step, len(here)):
        # A bin before this one matters only if none has both a lower rate and a higher total.
        # Those that do form a short staircase, rising in both.
        n_stairs = 0
        for h in range(i):
            total = here[k - step, i, h]
            if total == -np.inf:
                continue
            key, above = _key(rates, h, i), n_stairs
            if key > upper_bounds[i]:
                continue
            while above and keys[above - 1] > key:
                above -= 1
            if above and totals[above - 1] >= total:
                continue
            kept = above
            while kept < n_stairs and totals[kept] <= total:
                kept += 1
            if kept == above:
                for stair in range(n_stairs, above, -1):
                    keys[stair], totals[stair] = keys[stair - 1], totals[stair - 1]
            else:
                for stair in range(above + 1, n_stairs + above + 1 - kept):
                    source = stair + kept - above - 1
                    keys[stair], totals[stair] = keys[source], totals[source]
            keys[above], totals[above], n_stairs = key, total, n_stairs + above + 1 - kept
        place = 0
        for j in range(i + 1, len(values)):
            here[k, j, i] = earlier[k, j, i]
            if not n_stairs or values[j] == -np.inf:
                continue
            key = _key(rates, i, j)
            if key <= upper_bounds[j]:
                while place < n_stairs and keys[place] <= key:
                    place += 1
                while place and keys[place - 1] > key:
                    place -= 1
                before = totals[place - 1] if place else -np.inf
                here[k, j, i] = max(earlier[k, j, i], before + values[j] - toll)
