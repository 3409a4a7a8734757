"""The bins of highest information value, by exact dynamic programming."""

from typing import Any, Literal

import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.cutting import Cells, Cuts, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.tree import FINE_CELLS, tree_splits
from coarsely.core.checks import check_choice, check_int, check_real, refuse
from coarsely.core.kernels import kernel
from coarsely.core.limits import MAX_BINS
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import quantile_boundaries
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset
from coarsely.counts.evidence import run_values
from coarsely.counts.specials import SpecialValues

_QUANTILES, _MOST_LEAVES, _CELLS_OF_LONG_TABLES = 100, 50, 256

# The directions that the rate takes, in turn. Where there are several shapes the best is kept.
_SHAPES: dict[str | None, list[tuple[float, ...]]] = {
    "auto": [(1.0,), (-1.0,)],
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
        monotonic: The shape of the event rate: "increasing", "decreasing", "auto" for the better
            of those (or no shape, with many classes), "peak", "valley" or None.
        target_type: With "auto", a target of fractions or of over 20 numbers is continuous.

    Examples:
        >>> x = np.arange(100).reshape(-1, 1)
        >>> OptimalBinning().fit(x, x.ravel() >= 50).bin_edges_
        {0: array([ 0., 50., 99.])}
    """

    def __init__(
        self,
        max_bins: int = 10,
        min_bin_size: int | float = 0.05,
        monotonic: Literal["auto", "increasing", "decreasing", "peak", "valley"] | None = "auto",
        target_type: Literal["auto", "classes", "continuous"] = "auto",
        *,
        guidance_columns: Name | list[Name] | None = None,
        preserve_dataframe: bool = False,
        special_values: SpecialValues = None,
        encode: Encoding = "ordinal",
        n_jobs: int | None = None,
    ) -> None:
        self.max_bins = max_bins
        self.min_bin_size = min_bin_size
        self.monotonic = monotonic
        self.target_type = target_type
        super().__init__(guidance_columns, preserve_dataframe, special_values, encode, n_jobs)

    def method(self) -> Method:
        max_bins = check_int("max_bins", self.max_bins, 1, MAX_BINS)
        size = check_real("min_bin_size", self.min_bin_size, 0)
        check_choice("monotonic", self.monotonic, _SHAPES)
        check_choice("target_type", self.target_type, ["auto", "classes", "continuous"])

        def choose(cells: Cells) -> Ints:
            if cells.target.n_columns > 2 and self.monotonic not in ("auto", None):
                refuse("monotonic", '"auto" or None with more than two classes', self.monotonic)
            has_shape = cells.ordered and cells.target.n_columns == 2
            shapes = _SHAPES[self.monotonic if has_shape else None]
            return _optimal_bins(cells, max_bins, cells.least_weight(size), shapes)

        return Method(self.target_type, _fine_grid, choose, cost=_QUANTILES**2 * 10)


def _fine_grid(data: Dataset, ranges: Floats) -> Cuts:
    # In a long table the rates are smooth, so finer cuts would cost time and gain nothing.
    n_cells = FINE_CELLS if data.n_rows <= SAMPLE_ROWS else _CELLS_OF_LONG_TABLES
    return quantile_grid(n_cells)(data, ranges)


def _optimal_bins(cells: Cells, max_bins: int, least: float, shapes: list[Any]) -> Ints:
    sizes = np.array(cells.weights)
    splits = tree_splits(cells, len(sizes), max(least, sizes.sum() / _MOST_LEAVES))
    starts = np.unique(np.concatenate([[0], quantile_boundaries(sizes, _QUANTILES), splits]))
    table = np.add.reduceat(cells.table, starts)
    mass = np.append(0, cells.target.weights(table).cumsum())
    sums = np.append(0, table[:, 1].cumsum())
    if cells.target.task == "classes":
        values = run_values(table, cells.totals, least)
    else:
        sums -= mass * (sums[-1] / mass[-1])
        weights, gaps = mass - mass[:, None], sums - sums[:, None]
        values = np.full(weights.shape, -np.inf)
        np.divide(gaps**2, weights, out=values, where=(weights >= least) & (weights > 0))
    most = min(max_bins, len(table), max(1, int(mass[-1] / least)) if least else max_bins)
    found = [best_partition(values, mass, sums, most, np.array(shape)) for shape in shapes]
    opening: Ints = max(found, key=lambda pair: pair[0])[1]
    return starts[opening]


@kernel
def best_partition(
    values: Floats, mass: Floats, sums: Floats, max_bins: int, directions: Floats
) -> tuple[float, Ints]:
    """Return the highest total of `values[i, j]` over bins `i:j`, and where later bins open.

    `mass` and `sums` are running totals, which give each bin's rate. From bin to bin the rate
    moves in the first of `directions` (0 is free), and after some point in the next.
    """
    n = len(mass) - 1
    # best[phase, j, i, k]: the highest total of k + 1 bins over cells :j, the last being i:j.
    best = np.full((len(directions), n + 1, n, max_bins), -np.inf)
    for phase in range(len(directions)):
        here, direction = best[phase], directions[phase]
        for j in range(1, n + 1):
            here[j, 0, 0] = values[0, j]
        for i in range(1, n):
            _extend(here, best[max(phase - 1, 0)], values, mass, sums, direction, i)

    phase, stop, start, k = len(directions) - 1, n, 0, 0
    total = best[phase, n, 0, 0]
    for count in range(max_bins):  # more bins must be truly better
        for i in range(n):
            if best[phase, n, i, count] > total + 1e-12 * max(total, 1e-3):
                total, start, k = best[phase, n, i, count], i, count
    opening = np.empty(k, np.int64)
    while k:
        while phase and best[phase - 1, stop, start, k] == best[phase, stop, start, k]:
            phase -= 1
        opening[k - 1], k = start, k - 1
        limit = _key(mass, sums, directions[phase], start, stop)
        stop, highest = start, -np.inf
        for i in range(stop):
            fits = _key(mass, sums, directions[phase], i, stop) <= limit
            if fits and best[phase, stop, i, k] > highest:
                start, highest = i, best[phase, stop, i, k]
    return total, opening


@kernel
def _key(mass: Floats, sums: Floats, direction: float, start: int, stop: int) -> float:
    return float(direction * (sums[stop] - sums[start]) / (mass[stop] - mass[start]))


@kernel
def _extend(
    here: Floats,
    earlier: Floats,
    values: Floats,
    mass: Floats,
    sums: Floats,
    direction: float,
    i: int,
) -> None:
    """Fill in every bin that opens at cell i, from the bins that close there."""
    n, max_bins = here.shape[1], here.shape[2]
    # Sorted by rate, the bins that may come before a new one are a prefix: keep prefix maxima.
    keys, order, found = np.empty(i), np.empty(i, np.int64), 0
    for h in range(i):
        reachable = False
        for k in range(max_bins - 1):
            reachable |= here[i, h, k] > -np.inf
        if reachable:
            key, place = _key(mass, sums, direction, h, i), found
            while place and keys[place - 1] > key:
                keys[place], order[place], place = keys[place - 1], order[place - 1], place - 1
            keys[place], order[place], found = key, h, found + 1
    highest = np.full((found + 1, max_bins), -np.inf)
    for place in range(found):
        for k in range(max_bins):
            highest[place + 1, k] = max(highest[place, k], here[i, order[place], k])
    place = 0
    for j in range(i + 1, n + 1):
        if values[i, j] > -np.inf:
            key = _key(mass, sums, direction, i, j)
            while place < found and keys[place] <= key:
                place += 1
            while place and keys[place - 1] > key:
                place -= 1
            for k in range(1, max_bins):
                here[j, i, k] = max(earlier[j, i, k], highest[place, k - 1] + values[i, j])
