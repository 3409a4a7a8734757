"""Bins from the steps of an isotonic regression."""

from typing import Literal

import numpy as np
from scipy.optimize import isotonic_regression

from coarsely.binning.base import Binner
from coarsely.binning.cutting import Cells, Method, quantile_grid
from coarsely.binning.encodings import Encoding
from coarsely.binning.kmeans import least_squares_runs
from coarsely.binning.tree import FINE_CELLS
from coarsely.core.checks import check_choice, check_int
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_BINS
from coarsely.core.types import Floats, Ints, Name
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption


class IsotonicBinning(Binner):
    """Bin each column so that the target's mean only rises, or only falls.

    The bins are the steps of the isotonic regression, merged with the least added squared error
    until `max_bins` remain. The target has two classes or is numeric. See `Binner` for the shared
    options.

    Args:
        max_bins: The most bins that a column gets.
        increasing: True, False, or "auto" for the direction that fits better.

    Examples:
        >>> IsotonicBinning().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).bin_edges_
        {0: array([1., 2., 4., 4.])}
    """

    def __init__(
        self,
        max_bins: int = 10,
        increasing: bool | Literal["auto"] = "auto",
        *,
        guidance_columns: Name | list[Name] | None = None,
        preserve_dataframe: bool = False,
        special_values: SpecialValues = None,
        encode: Encoding = "ordinal",
        weighting: WeightingOption = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.max_bins = max_bins
        self.increasing = increasing
        super().__init__(
            guidance_columns, preserve_dataframe, special_values, encode, weighting, n_jobs
        )

    def method(self) -> Method:
        max_bins = check_int("max_bins", self.max_bins, 1, MAX_BINS)
        check_choice("increasing", self.increasing, ["auto", True, False])
        signs = {"auto": [1, -1], True: [1], False: [-1]}[self.increasing]

        def choose(cells: Cells) -> Ints:
            weights = cells.weights
            means = _sums(cells) / weights
            if not cells.ordered and cells.target.n_columns == 2:
                return least_squares_runs(means, weights, max_bins)
            fits = [(isotonic_regression(sign * means, weights=weights), sign) for sign in signs]
            fit, _ = min(fits, key=lambda pair: weights @ (pair[0].x - pair[1] * means) ** 2)
            rises = np.diff(fit.x) > 1e-12 * np.abs(fit.x[1:])
            steps = np.append(0, rises.nonzero()[0] + 1)
            opening = least_squares_runs(fit.x[steps], np.add.reduceat(weights, steps), max_bins)
            return steps[opening]

        return Method("auto", quantile_grid(FINE_CELLS), choose)


def _sums(cells: Cells) -> Floats:
    if cells.target.n_columns == 2:
        return cells.table[:, 1]
    if cells.target.classes.dtype.kind not in "iuf":
        raise InputError(
            "IsotonicBinning needs a target with an order: two classes, or numbers. "
            "For several named classes use Chi2Binning or OptimalBinning."
        )
    return cells.table @ cells.target.classes.astype(np.float64)
