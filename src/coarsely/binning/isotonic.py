"""Bins from the steps of an isotonic regression."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.constraints import (
    merged_to_fit,
    monotone_steps,
    outcome_sums,
    read_constraints,
)
from coarsely.binning.cutting import Cells, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.kmeans import least_squares_runs
from coarsely.binning.sharing import MergeMissing
from coarsely.binning.tree import FINE_CELLS
from coarsely.core.checks import check_choice, check_int
from coarsely.core.limits import MAX_BINS
from coarsely.core.types import Ints, Name
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption


class IsotonicBinning(Binner):
    """Bin each column so that the target's mean only rises, or only falls.

    The bins are the steps of the isotonic regression, merged with the least added squared error
    until `max_bins` remain. The target has two classes or is numeric. See `Binner` for the shared
    options.

    Args:
        max_bins: The most bins that a column gets.
        increasing: True, False, or "auto" for the direction that fits better. A dict gives it by
            column, and "auto" to the rest.
        min_events: The fewest events in a bin, and likewise the fewest rows of any other class.

    Examples:
        >>> IsotonicBinning().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).bin_edges_
        {0: array([1., 2., 4., 4.])}
    """

    def __init__(
        self,
        max_bins: int = 10,
        increasing: bool | Literal["auto"] | dict[Name, Any] = "auto",
        *,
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
        self.increasing = increasing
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
        given = self.increasing
        shapes = (
            {name: _shape(way) for name, way in given.items()}
            if isinstance(given, Mapping)
            else _shape(given)
        )

        def choose(cells: Cells) -> Ints:
            weights = cells.weights
            means = outcome_sums(cells) / weights
            if not cells.ordered and cells.target.n_columns == 2:
                opening = least_squares_runs(means, weights, max_bins)
            else:
                steps, heights = monotone_steps(means, weights, cells.shape)
                opening = steps[
                    least_squares_runs(heights, np.add.reduceat(weights, steps), max_bins)
                ]
            return merged_to_fit(cells, opening) if cells.min_events else opening

        asked = read_constraints(shapes, self.min_events, "auto")
        return Method("auto", quantile_grid(FINE_CELLS), choose, constraints=asked)


def _shape(increasing: Any) -> str:
    check_choice("increasing", increasing, ["auto", True, False])
    return {"auto": "auto", True: "increasing", False: "decreasing"}[increasing]
