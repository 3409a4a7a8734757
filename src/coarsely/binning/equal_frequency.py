"""Bins that hold equal numbers of rows."""

from typing import Any

from coarsely.binning.base import Binner
from coarsely.binning.cutting import Method
from coarsely.binning.encodings import Encoding
from coarsely.binning.sharing import MergeMissing
from coarsely.core.checks import check_int
from coarsely.core.limits import MAX_BINS
from coarsely.core.types import Name
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption


class EqualFrequencyBinning(Binner):
    """Cut each column at its exact quantiles. See `Binner` for the shared options.

    A value that fills a whole bin by itself takes one, and the other values share the rest.

    Examples:
        >>> EqualFrequencyBinning(n_bins=3).fit([[0]] * 9 + [[1], [2], [3], [4]]).bin_edges_
        {0: array([0., 1., 3., 4.])}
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
        return Method("optional", lambda data, _: data.exact_quantiles(n_bins), n_groups=n_bins)
