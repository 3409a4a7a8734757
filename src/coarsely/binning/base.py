"""The transformer that every binner is. A method adds only its way of finding cuts."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from coarsely.binning.bins import ColumnBins, NumberBins, schema_for
from coarsely.binning.cutting import Method, fit_columns
from coarsely.binning.encodings import ENCODINGS, BinnedColumns, Encoding
from coarsely.binning.sharing import MergeMissing, with_shared_bins
from coarsely.binning.tables import bin_table, summary_row
from coarsely.core.checks import check_choice, check_flag, refuse
from coarsely.core.errors import InputError
from coarsely.core.types import Array, Floats, Name
from coarsely.counts.dataset import Dataset, read_dataset
from coarsely.data.estimator import TableEstimator
from coarsely.data.frames import frame_like, library_of, result_frame
from coarsely.data.lazy import lazily
from coarsely.data.outcome import Need
from coarsely.data.schema import find_column
from coarsely.data.specials import SpecialValues, special_lists
from coarsely.data.table import Source
from coarsely.data.weighting import WeightingOption


class Binner(TransformerMixin, TableEstimator):
    """What all binners share.

    Bins are `[a, b)`, with codes from 0. Special values take the codes after the bins, and missing
    is -1. Text columns are grouped; rare and unseen levels share one "other" bin.

    Args:
        guidance_columns: The column of `X` that holds the target, in place of `y`.
        preserve_dataframe: Return a frame when given one, with the guidance column unchanged.
        special_values: Values such as -999 that each get a bin: a list, or lists by column. The
            values of a list within such a list share one bin.
        encode: "ordinal" codes, "woe" (weight of evidence), "label" text, or "onehot" columns.
        merge_missing: The bin that missing values join: the "nearest" in event rate, the "riskiest"
            or the "largest". A dict gives one of those by column, or a value whose bin they join.
        cuts: By column, interior cuts or groups of levels to keep. `set_cuts` adds to it.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
        n_jobs: Threads to use. None takes the available cores when the work is large enough.
    """

    bins_: BinnedColumns
    guidance_: tuple[Name, int] | None
    """The guidance column's name, and its position in the table given to `fit`."""
    library_: str | None

    def __init__(
        self,
        guidance_columns: Name | list[Name] | None,
        preserve_dataframe: bool,
        special_values: SpecialValues,
        encode: Encoding,
        n_jobs: int | None,
        weighting: WeightingOption = "auto",
        merge_missing: MergeMissing = None,
        cuts: dict[Name, Any] | None = None,
    ) -> None:
        self.guidance_columns = guidance_columns
        self.preserve_dataframe = preserve_dataframe
        self.special_values = special_values
        self.encode = encode
        self.merge_missing = merge_missing
        self.cuts = cuts
        self.weighting = weighting
        self.n_jobs = n_jobs

    def method(self) -> Method:
        """Check the parameters, and say how to find the cuts."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the bins of each column. `groups` names each row's patient or customer."""
        check_choice("encode", self.encode, ENCODINGS)
        check_flag("preserve_dataframe", self.preserve_dataframe)
        method = self.method()
        need = "auto" if method.need == "optional" and self.encode == "woe" else method.need
        data = self._read(X, y, sample_weight, need, groups)
        self._keep_weighting(data.weighting)
        columns = self.find_bins(data)
        self.bins_ = BinnedColumns(tuple(columns.values()), data.target)
        self.schema_ = schema_for(data.schema, columns)
        self.library_, self.guidance_ = library_of(X), None
        if (guidance := self._guidance()) is not None:
            names = Source(getattr(X, "_meta", X)).names
            position = find_column(names, guidance)
            self.guidance_ = names[position], position
        return self

    def find_bins(
        self, data: Dataset, only: Collection[int] | None = None
    ) -> dict[int, ColumnBins]:
        """Return the bins of rows that are already read, by position, and keep nothing."""
        edits = {} if self.cuts is None else self.cuts
        if not isinstance(edits, Mapping) or not all(map(_is_list, edits.values())):
            refuse("cuts", "a dict from columns to lists of cuts, or of groups of levels", edits)
        specials = special_lists(data.schema, self.special_values)
        columns = fit_columns(data, self.method(), specials, only, edits)
        if self.special_values is None and self.merge_missing is None:
            return columns
        return with_shared_bins(
            columns, data.schema, data.target, self.special_values, self.merge_missing
        )

    @lazily
    def transform(self, X: Any) -> Any:
        """Replace each value by its bin, in the form that `encode` asks for."""
        self._require_fitted()
        check_choice("encode", self.encode, ENCODINGS)
        source, guide = Source(X), None
        if self.guidance_ is not None:
            name, position = self.guidance_
            if source.named and self.schema_.named:
                guide = source.column(source.names.index(name)) if name in source.names else None
            elif len(source.names) == self.n_features_in_ + 1:
                guide, source = source.column(position), source.without(position)
        encoded = self.bins_.encode(self._read_fitted(source), self.encode, self.n_jobs)
        if not (self.preserve_dataframe and source.named):
            return encoded.T
        names = self.bins_.output_names(self._names_in(source), self.encode)
        columns = list(zip(names, encoded, strict=True))
        if guide is not None:
            columns.insert(self._guidance_place(), (guide.name, guide))
        return frame_like(source.data, dict(columns))

    def inverse_transform(self, X: Any) -> Any:
        """Replace each code by its bin's middle, or by its group's commonest level."""
        self._require_fitted()
        source = Source(X)
        names = self.bins_.output_names(list(self.schema_.names), self.encode)
        if source.named and self.schema_.named:
            picks = [find_column(source.names, name) for name in names]
        elif len(source.names) == len(names):
            picks = list(range(len(names)))
        else:
            raise InputError(f"X has {len(source.names)} columns, but the output has {len(names)}.")
        encoded = np.array([np.asarray(source.column(i)) for i in picks])
        columns = self.bins_.decode(encoded, self.encode)
        if self.preserve_dataframe and source.named:
            return frame_like(source.data, dict(zip(self.schema_.names, columns, strict=True)))
        if any(column.dtype != np.float64 for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the output's columns."""
        self._require_fitted()
        if self.guidance_ is not None and np.size(input_features) == self.n_features_in_ + 1:
            input_features = np.delete(input_features, self.guidance_[1])
        names = self.bins_.output_names(self._input_names(input_features), self.encode)
        if self.guidance_ is not None and self.preserve_dataframe and self.schema_.named:
            names.insert(self._guidance_place(), self.guidance_[0])
        return np.array(names, object)

    @property
    def bin_edges_(self) -> dict[Name, Floats]:
        """`[min, cuts..., max]` of each numeric column. Dates are in days since 1970."""
        pairs = zip(self.schema_.names, self.bins_.columns, strict=True)
        return {name: bins.edges for name, bins in pairs if isinstance(bins, NumberBins)}

    def bins_of(self, column: Name) -> ColumnBins:
        self._require_fitted()
        return self.bins_.columns[self.schema_.position(column)]

    def table(self, column: Name) -> Any:
        """Return a frame of one column's bins, with their counts, rates, WoE and IV."""
        return result_frame(bin_table(self.bins_of(column), self.bins_.target), self.library_)

    def summary(self) -> Any:
        """Return a frame with a row for each column, the most informative first."""
        self._require_fitted()
        pairs = zip(self.schema_.names, self.bins_.columns, strict=True)
        rows = [{"column": name} | summary_row(bins, self.bins_.target) for name, bins in pairs]
        rows.sort(key=lambda row: -float(row.get("iv", 0)))
        return result_frame({key: [row[key] for row in rows] for key in rows[0]}, self.library_)

    def set_cuts(
        self,
        column: Name,
        cuts: Sequence[Any],
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Replace one column's interior cuts (or its groups of levels), and keep the rest.

        A fitted binner holds no rows, so it needs the data again to count the new bins. The edit
        goes into the parameter `cuts`, so that `clone` and a later `fit` keep it.
        """
        self._require_fitted()
        position, target = self.schema_.position(column), self.bins_.target
        need: Need = "optional" if target.task == "none" else target.task
        data = self._read(X, y if target.task != "none" else None, sample_weight, need, groups)
        same = (data.schema.names, data.schema.kinds) == (self.schema_.names, self.schema_.kinds)
        if not same or not np.array_equal(data.target.classes, target.classes):
            raise InputError("set_cuts needs the same columns and classes that fit was given.")
        # The codes that `transform` takes for missing are counted as missing.
        written = replace(data.schema, notation=self.schema_.notation)
        parts = data.parts.map(lambda part: replace(part, table=part.table.under(written)))
        data = replace(data, parts=parts)
        edited, name = copy(self), self.schema_.names[position]
        others = {
            k: own for k, own in (self.cuts or {}).items() if self.schema_.position(k) != position
        }
        edited.cuts = others | {name: deepcopy(list(cuts)) if _is_list(cuts) else cuts}
        columns = dict(enumerate(self.bins_.columns)) | edited.find_bins(data, only=[position])
        self.cuts = edited.cuts
        self.bins_ = BinnedColumns(tuple(columns.values()), target)
        self.schema_ = schema_for(self.schema_, columns)
        return self

    def _shown(self) -> list[Any]:
        return [self.summary()]

    def _read(self, X: Any, y: Any, sample_weight: Any, need: Need, groups: Any) -> Dataset:
        return read_dataset(
            X,
            y,
            sample_weight,
            need,
            groups=groups,
            weighting=self.weighting,
            guidance=self._guidance(),
            special_values=self.special_values,
            n_jobs=self.n_jobs,
        )

    def _guidance(self) -> Name | None:
        given = self.guidance_columns
        if not isinstance(given, list | tuple):
            return given
        if len(given) > 1:
            refuse("guidance_columns", "one column", given)
        return given[0] if given else None

    def _guidance_place(self) -> int:
        """Keep the guidance column where it stood, or last if columns have multiplied."""
        assert self.guidance_ is not None
        width = len(self.bins_.output_names(list(self.schema_.names), self.encode))
        return self.guidance_[1] if width == self.n_features_in_ else width

    def _names_in(self, source: Source) -> list[Name]:
        return list(self.schema_.names) if self.schema_.named else source.names

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        twin.cuts = deepcopy(self.cuts)  # a user's own subclass may not list it as a parameter
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)
