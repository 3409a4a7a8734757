"""Turn the arguments of `fit` into typed `Rows`."""

from collections.abc import Collection
from typing import Any, get_args

import narwhals as nw
import numpy as np

from coarsely.core.checks import check_choice
from coarsely.core.errors import InputError
from coarsely.core.parts import Parts, Whole
from coarsely.core.threads import check_jobs
from coarsely.core.types import Name
from coarsely.data.outcome import Need
from coarsely.data.repeats import is_unit_name
from coarsely.data.rows import Part, Rows
from coarsely.data.schema import find_column
from coarsely.data.specials import SpecialValues, special_numbers
from coarsely.data.table import Source
from coarsely.data.weighting import WeightingOption, read_outcome


def read_rows(
    X: Any,
    y: Any,
    sample_weight: Any,
    need: Need,
    *,
    groups: Any = None,
    weighting: WeightingOption = "auto",
    guidance: Name | None = None,
    special_values: SpecialValues = None,
    unread: Collection[Name] = (),
    n_jobs: int | None = None,
) -> Rows:
    """Read a table with its target: `y`, or the column of `X` that `guidance` names."""
    check_jobs(n_jobs)
    check_choice("weighting", weighting, get_args(WeightingOption))
    if guidance is not None and y is not None:
        raise InputError(
            "Give the target as y or as guidance_columns, not both: in a pipeline the guidance "
            "column would leak the target into the next step."
        )
    if groups is None:  # a key that predicts nothing can still show that rows repeat
        X = _with_short_keys(X, list(filter(is_unit_name, unread)))
        unread = [name for name in unread if not is_unit_name(name)]
    if isinstance(X, Whole):
        X, y, sample_weight, groups = (
            each.item if isinstance(each, Whole) else each for each in (X, y, sample_weight, groups)
        )
    if isinstance(X, Parts) or nw.dependencies.is_dask_dataframe(X):
        from coarsely.data.cluster import read_partitions

        columns = y, sample_weight, groups
        return read_partitions(X, columns, need, weighting, guidance, special_values, unread)
    source, without = Source(X), []
    if guidance is not None:
        without = [find_column(source.names, guidance)]
        y = source.column(without[0])
    table = source.read(without=without, unread=unread, n_jobs=n_jobs)
    target, outcome, found = read_outcome(
        y, table.n_rows, sample_weight, need, groups, weighting, table
    )
    specials = special_numbers(table, special_values)
    parts = Whole(Part(0, table, outcome))
    n_counted = table.n_rows if outcome.weights is None else int(np.count_nonzero(outcome.weights))
    name = getattr(y, "name", None)
    return Rows(
        table.schema, target, parts, [n_counted], specials, n_jobs, table.declared, name, found
    )


def _with_short_keys(X: Any, keys: list[Name]) -> Any:
    """Keep the last 52 bits of integer keys, so that a float holds them. Equal ones stay equal."""
    frame = nw.from_native(X, pass_through=True) if keys else None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return X
    types = frame.collect_schema()
    wide = [key for key in map(str, keys) if types.get(key) in (nw.Int64, nw.UInt64)]
    return frame.with_columns(nw.col(wide) % 2**52).to_native() if wide else X


def parts_of(X: Any) -> Parts[Any]:
    """Return the partitions of a Dask DataFrame, or any other table as a single part."""
    if not nw.dependencies.is_dask_dataframe(X):
        return Whole(X)
    from coarsely.data.partitions import Partitions

    return Partitions(X.to_delayed())
