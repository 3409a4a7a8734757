"""Read one plain row as Python's own values, without the set-up that a table needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw

from coarsely.core.types import EXACT_INTEGERS, Name
from coarsely.data.schema import Schema


def read_single_row(X: Any, schema: Schema, columns: Sequence[int]) -> dict[Name, Any] | None:
    """Return the values by name, with None for missing, if `X` is one row that needs no reading.

    Anything else, such as a date, another spelling or a unit, is left to `Source`.
    """
    if not schema.named or (row := _only_row(X)) is None:
        return None
    values = {}
    for j in columns:
        name, kind = schema.names[j], schema.kinds[j]
        value = row.get(name, ...)
        if value is None or (type(value) is float and value != value):
            value = None
        elif kind == "category":
            known = schema.levels.get(name)
            if type(value) is not str or known is None or known.spellings.get(value) != value:
                return None
        elif not _is_plain_number(value, schema, name) or kind == "date":
            return None
        values[name] = value
    return values


def _is_plain_number(value: Any, schema: Schema, name: Name) -> bool:
    is_exact = type(value) in (int, float, bool) and abs(value) <= EXACT_INTEGERS
    limit = schema.largest_fraction(name) or EXACT_INTEGERS
    return is_exact and abs(value) <= limit and value not in schema.notation.missing_numbers


def _only_row(X: Any) -> Mapping[Any, Any] | None:
    if isinstance(X, list):
        return X[0] if len(X) == 1 and isinstance(X[0], Mapping) else None
    if nw.dependencies.is_pandas_dataframe(X) and len(X) == 1 and X.columns.is_unique:
        names, cells, dtypes = X.columns.tolist(), X.to_numpy(object)[0], X.dtypes.tolist()
        is_narrow = any(dtype.kind == "f" and getattr(dtype, "itemsize", 0) < 8 for dtype in dtypes)
    elif nw.dependencies.is_polars_dataframe(X) and len(X) == 1:
        names, cells = X.columns, X.row(0)
        is_narrow = any(str(dtype) in ("Float32", "Float16") for dtype in set(X.dtypes))
    else:
        return None
    return None if is_narrow else dict(zip(names, cells, strict=True))
