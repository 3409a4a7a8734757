"""The leaves of a small decision tree on one column."""

from typing import Any, Literal

import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.constraints import (
    BinSize,
    Direction,
    check_size,
    least_weight,
    merged_to_fit,
    read_constraints,
)
from coarsely.binning.cutting import Cells, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.sharing import MergeMissing
from coarsely.core.checks import check_choice, check_int
from coarsely.core.kernels import kernel
from coarsely.core.limits import MAX_DEPTH
from coarsely.core.types import Floats, Ints, Name
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption

FINE_CELLS = 4096


class TreeBinning(Binner):
    """Split each column as a decision tree would, by Gini impurity or by squared error.

    Also exported as `SupervisedBinning`. A column with over 4,096 distinct values is split at
    that many quantiles. See `Binner` for the shared options.

    Args:
        max_depth: Levels of splits, so there are at most `2 ** max_depth` bins.
        min_samples_leaf: The least size of a bin: a share if below 1, or else a number of rows.
            "auto" is 5%, or less in a column that is nearly all missing or one value.
        target_type: With "auto", a target of fractions or of over 20 numbers is continuous.
        monotonic: "increasing", "decreasing" or "auto" merges the bins that go against that
            direction. A dict gives it by column.
        min_events: The fewest events in a bin, and likewise the fewest rows of any other class.

    Examples:
        >>> TreeBinning(max_depth=1).fit([[1], [2], [7], [9]], [0.5, 0.4, 3.1, 3.3]).bin_edges_
        {0: array([1., 4., 9.])}
    """

    def __init__(
        self,
        max_depth: int = 3,
        min_samples_leaf: BinSize = "auto",
        target_type: Literal["auto", "classes", "continuous"] = "auto",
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
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.target_type = target_type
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
        depth = check_int("max_depth", self.max_depth, 1, MAX_DEPTH)
        size = check_size("min_samples_leaf", self.min_samples_leaf)
        check_choice("target_type", self.target_type, ["auto", "classes", "continuous"])

        def choose(cells: Cells) -> Ints:
            return merged_to_fit(cells, tree_splits(cells, depth, least_weight(cells, size)))

        asked = read_constraints(self.monotonic, self.min_events)
        return Method(self.target_type, quantile_grid(FINE_CELLS), choose, constraints=asked)


SupervisedBinning = TreeBinning


def tree_splits(cells: Cells, depth: int, least: float) -> Ints:
    """Return the cells that open a leaf, in a tree whose leaves weigh at least `least`."""
    weights, sums = cells.weights, cells.table
    if cells.target.task == "continuous":
        sums = sums[:, 1:] - weights[:, None] * (cells.totals[1] / cells.totals[0])
    return _grow(weights, sums, min(depth, len(weights)), least)


@kernel
def _grow(weights: Floats, sums: Floats, depth: int, least: float) -> Ints:
    opens = np.zeros(len(weights) + 1, np.bool_)
    opens[-1] = True
    for _ in range(depth):
        start, grown = 0, False
        for stop in range(1, len(opens)):
            if opens[stop]:
                split = _best_split(weights[start:stop], sums[start:stop], least)
                if split:
                    opens[start + split] = grown = True
                start = stop
        if not grown:
            break
    return np.nonzero(opens[:-1])[0]


@kernel
def _best_split(weights: Floats, sums: Floats, least: float) -> int:
    """Return the cell that opens the right side, or 0 if no split helps.

    Gini impurity is the squared error of the class indicators, so one formula serves both.
    """
    n_cells, width = sums.shape
    total, whole, left = 0.0, np.zeros(width), np.zeros(width)
    for i in range(n_cells):
        total += weights[i]
        for c in range(width):
            whole[c] += sums[i, c]
    best, split, reached = 0.0, 0, 0.0
    for i in range(n_cells - 1):
        reached, distance, size = reached + weights[i], 0.0, 0.0
        for c in range(width):
            left[c] += sums[i, c]
            left_mean, right_mean = left[c] / reached, (whole[c] - left[c]) / (total - reached)
            distance, size = distance + (left_mean - right_mean) ** 2, size + left_mean**2
        gain = distance * reached * (total - reached)
        allowed = reached >= least and total - reached >= least and distance > 1e-20 * size
        if allowed and gain > best * (1 + 1e-10):
            best, split = gain, i + 1
    return split
