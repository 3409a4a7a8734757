"""Hand results back as frames, in the library that the user works with."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.data.categories import is_missing


def in_memory(X: Any) -> Any:
    """Return a frame or a series in narwhals' wrapper, and anything else as it is."""
    if not nw.dependencies.is_dask_dataframe(X):
        table = nw.from_native(X, pass_through=True, allow_series=True)
        if not isinstance(table, nw.LazyFrame):
            return table
    raise InputError("This needs the rows in memory. Collect or compute the lazy frame first.")


def is_sparse(X: Any) -> bool:
    """Whether this is one of SciPy's sparse arrays, which cannot be unless SciPy is in use."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def is_records(X: Any) -> bool:
    """Whether this is a list of dicts, one for each row."""
    return isinstance(X, list | tuple) and bool(X) and all(isinstance(row, Mapping) for row in X)


def frame_of_records(records: Sequence[Mapping[Any, Any]]) -> Any:
    """Make a polars frame of a list of dicts. A key that a row lacks is a missing value there."""
    import polars as pl

    columns = {}
    for name in dict.fromkeys(name for record in records for name in record):
        cells = [None if is_missing(cell := record.get(name)) else cell for record in records]
        is_mixed = len(set(map(type, cells)) - {type(None)}) > 1  # polars would cast some of them
        columns[str(name)] = pl.Series(cells, dtype=pl.Object if is_mixed else None)
    return pl.DataFrame(columns)


def library_of(X: Any) -> str | None:
    """Name the library of a frame: "pandas", "polars" or "pyarrow". Arrays have none."""
    if isinstance(X, np.ndarray):
        return None
    if nw.dependencies.is_dask_dataframe(X):
        return "pandas"
    frame = nw.from_native(X, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    name = str(frame.implementation.value)
    return name if name in ("polars", "pyarrow") else "pandas"


def result_frame(columns: Mapping[str, Any], library: str | None = None) -> Any:
    """Build a frame of results in `library` if that is in use, and otherwise in polars."""
    if library == "pandas" and library in sys.modules:
        return sys.modules["pandas"].DataFrame(dict(columns))
    import polars as pl

    frame = pl.DataFrame(dict(columns), strict=False)
    return frame.to_arrow() if library == "pyarrow" and library in sys.modules else frame


def frame_like(frame: Any, columns: Mapping[Any, Any]) -> Any:
    """Build a frame of NumPy vectors and narwhals series, in the library and index of `frame`."""
    native = frame.to_native()
    plain = {name: nw.to_native(values, pass_through=True) for name, values in columns.items()}
    if nw.dependencies.is_pandas_dataframe(native):
        arrays = {name: getattr(values, "array", values) for name, values in plain.items()}
        return type(native)(arrays, index=native.index, copy=True)
    typed = {str(name): values for name, values in plain.items()}
    for name, values in typed.items():
        if isinstance(values, np.ndarray) and values.dtype == object:  # text, even if all is None
            text = nw.new_series(name, values.tolist(), nw.String, backend=frame.implementation)
            typed[name] = text.to_native()
    return nw.from_dict(typed, backend=frame.implementation).to_native()
