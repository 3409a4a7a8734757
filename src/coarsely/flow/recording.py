"""Series side by side, recorded in one run or in several trials."""

from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Array, Floats, Ints, Name
from coarsely.data.categories import Categories
from coarsely.data.columns import read_column, stored_kind
from coarsely.data.schema import Schema
from coarsely.data.table import Source


class Recording:
    """The trials of `X`, laid end to end. Columns are converted only when asked for.

    `X` is one series, a table with time running down its rows, an array of trials x rows x
    columns, or a list of tables.
    """

    def __init__(self, X: Any) -> None:
        X = X.compute() if is_dask_array(X) else X
        if isinstance(X, np.ndarray) and X.ndim == 3:
            self.sources = [Source(X.reshape(X.shape[0] * X.shape[1], X.shape[2]))]
            self.lengths: Ints = np.full(X.shape[0], X.shape[1])
        else:
            is_trials = isinstance(X, list | tuple) and len(X) and _is_table(X[0])
            self.sources = [Source(table) for table in (X if is_trials else [_as_table(X)])]
            self.lengths = np.array([source.n_rows for source in self.sources])
        self.n_rows = int(self.lengths.sum())
        self.schema = schema_of(self.sources[0])
        if not self.n_rows or not self.schema.names:
            self.sources[0].read()  # raises, and says what is lacking

    def several_names(self) -> tuple[Name, ...]:
        if len(self.schema.names) < 2:
            raise InputError("The table has 1 feature(s), and flow needs at least two series.")
        return self.schema.names

    def values(self, column: int) -> Floats:
        """Return a column as read-only numbers, with no copy if it is stored so."""
        vectors = [self._vector(part, column) for part in self.parts(column)]
        values = np.asarray(vectors[0] if len(vectors) == 1 else np.concatenate(vectors), float)
        values = values.view()
        values.flags.writeable = False
        return values

    def parts(self, column: int) -> list[Any]:
        """Return a column of each table, as NumPy vectors or narwhals series."""
        if len(self.sources) == 1:
            return [self.sources[0].column(column)]
        return [
            source.column(source.match(self.schema, "Every trial", [column])[column])
            for source in self.sources
            if source.n_rows
        ]

    def _vector(self, part: Any, column: int) -> Array:
        name = self.schema.names[column]
        _, values = read_column(part, name, None)
        if not isinstance(values, Categories):
            return values
        if (values.codes >= 0).any():
            raise InputError(
                f"Column {name!r} holds text or categories, which cannot be cut into bins. Pass "
                "quantize=False to take the values as symbols, or leave the column out."
            )
        return np.full(len(part), np.nan)


def is_dask_array(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def schema_of(source: Source) -> Schema:
    """Describe the columns by their dtypes alone, since most of them may never be read."""
    if source.named:
        kinds = [stored_kind(dtype) or "category" for dtype in source.data.schema.dtypes()]
    else:
        kinds = [stored_kind(source.data.dtype) or "category"] * len(source.names)
    return Schema(tuple(source.names), tuple(kinds), source.named)


def _is_table(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and isinstance(item[0], list | tuple | np.ndarray)
    return len(getattr(item, "shape", ())) == 2


def _as_table(X: Any) -> Any:
    """Take a lone series as a table of one column."""
    if isinstance(X, np.ndarray):
        return X[:, None] if X.ndim == 1 else X
    if isinstance(X, list | tuple):
        return X if not X or np.ndim(X[0]) else [[value] for value in X]
    series = nw.from_native(X, pass_through=True, allow_series=True)
    return series.to_frame().to_native() if isinstance(series, nw.Series) else X
