"""Bins of equal width."""

from functools import partial
from typing import Any

import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.cutting import Cuts, Method
from coarsely.binning.encodings import Encoding
from coarsely.binning.sharing import MergeMissing
from coarsely.core.checks import check_int
from coarsely.core.limits import MAX_BINS, MAX_TABLE_CELLS, check_limit
from coarsely.core.types import MICROSECONDS_PER_DAY, Floats, Name
from coarsely.counts.cuts import equal_width_cuts, without_noise
from coarsely.counts.dataset import Dataset
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption


class EqualWidthBinning(Binner):
    """Cut each column's range into `n_bins` equal parts. See `Binner` for the shared options.

    Examples:
        >>> EqualWidthBinning(n_bins=2).fit([[0], [1], [10]]).bin_edges_
        {0: array([ 0.,  5., 10.])}
    """

    def __init__(
        self,
        n_bins: int = 5,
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
        return Method("optional", partial(equal_widths, n_bins=n_bins), n_groups=n_bins)


def equal_widths(data: Dataset, ranges: Floats, n_bins: int) -> Cuts:
    n_cuts = len(data.numeric) * n_bins
    check_limit("Columns times bins", n_cuts, MAX_TABLE_CELLS, "Use fewer bins.")
    found, ends = {}, ranges.T.tolist()
    for j in data.numeric:
        low, high = ends[j]
        cuts = equal_width_cuts(low, high, n_bins)
        if data.schema.kinds[j] == "boolean" and len(cuts):
            cuts = np.ones(1)
        elif data.schema.kinds[j] == "date":  # a cut must be a moment that can be written down
            cuts = np.unique(np.round(cuts * MICROSECONDS_PER_DAY) / MICROSECONDS_PER_DAY)
        elif high - low >= 1e-9 * (size := max(abs(low), abs(high))):
            cuts = without_noise(cuts, size)
        if len(cuts) and high - low < 1e-9 * abs(high):  # the steps can be finer than floats are
            cuts = np.unique(cuts[(low < cuts) & (cuts <= high)])
        found[j] = cuts
    return found
