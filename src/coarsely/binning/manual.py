"""Bins given by hand."""

from collections.abc import Mapping
from typing import Any

from coarsely.binning.base import Binner
from coarsely.binning.cutting import Method, manual_method
from coarsely.binning.encodings import Encoding
from coarsely.binning.sharing import MergeMissing
from coarsely.core.checks import refuse
from coarsely.core.types import Name
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption


class ManualBinning(Binner):
    """Apply bins given by hand. See `Binner` for the shared options.

    Args:
        bin_edges: For each numeric column, `[min, cuts..., max]`; values beyond the ends fall in
            the end bins. For a text column, optionally, a list of groups of levels.

    Examples:
        >>> ManualBinning({0: [0, 18, 65, 120]}).fit_transform([[17], [18], [130]]).ravel()
        array([0, 1, 2], dtype=int32)
    """

    def __init__(
        self,
        bin_edges: dict[Name, Any] | None = None,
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
        self.bin_edges = bin_edges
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
        if not isinstance(self.bin_edges, Mapping):
            refuse("bin_edges", "a dict from each column to its edges", self.bin_edges)
        return manual_method(self.bin_edges)
