"""Turn a column of any library into integer codes and the distinct values they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.types import MISSING, Array, Codes

_SMALL_RANGE = 65_536


@dataclass(frozen=True)
class Categories:
    """Each row's index into `levels`, or -1 where it is missing. A level may have no rows."""

    codes: Array
    levels: Sequence[str]


def level_text(value: object) -> str:
    """Name a category, so that 7, 7.0 and "7" are the same one however the column was stored."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves; pandas' NA cannot even say.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_categories(codes: Array, values: Sequence[Any]) -> Categories:
    """Name factorized values, joining any that read the same."""
    if all(type(value) is str for value in values):
        return Categories(codes, values)
    index: dict[str, int] = {}
    joined = [index.setdefault(level_text(value), len(index)) for value in values]
    return Categories(recode(codes, joined), list(index))


def recode(codes: Array, new_codes: Sequence[int] | Array) -> Codes:
    """Replace code i by `new_codes[i]`. Missing stays missing."""
    return np.append(new_codes, MISSING).astype(np.int32).take(codes)


def factorize(column: Any) -> tuple[Array, list[Any]]:
    """Return codes (-1 for missing) and distinct values, by the fastest route its library has."""
    if isinstance(column, np.ndarray):
        return _factorize_array(column)
    if nw.dependencies.is_pandas_series(column):
        if column.dtype.name == "category":
            return column.array.codes, column.array.categories.tolist()
        codes, values = column.factorize()
        return codes, values.tolist()
    return _factorize_arrow(column)


def _factorize_arrow(column: Any) -> tuple[Array, list[Any]]:
    import polars as pl

    series = column if isinstance(column, pl.Series) else pl.Series(column)
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if series.dtype == pl.String:
        series = series.cast(pl.Categorical(pl.Categories.random()))
    if series.dtype in (pl.Categorical, pl.Enum):
        values = series.unique().drop_nulls()
        physical = values.to_physical().to_numpy()
        codes = np.zeros(int(physical.max(initial=0)) + 1, np.int32)
        codes[physical] = np.arange(len(values))
        stored = series.to_physical().cast(pl.Int32).fill_null(MISSING).to_numpy()
        return recode(stored, codes), values.to_list()
    if series.dtype.is_integer() and not series.has_nulls():
        return _factorize_array(series.to_numpy())
    if series.dtype in (pl.Object, pl.Null) or series.dtype.is_nested():
        return _factorize_array(np.fromiter(series.to_list(), object))
    ranks = series.rank("dense").cast(pl.Int32).fill_null(0).to_numpy()
    return ranks - 1, series.drop_nulls().unique().sort().to_list()


def _factorize_array(column: Array) -> tuple[Array, list[Any]]:
    if column.dtype.kind in "OUST":
        return _factorize_objects(column.tolist())
    if column.dtype.kind in "biuf" and len(column):
        low, high = column.min().item(), column.max().item()
        if high - low < _SMALL_RANGE and -(2**31) < low <= high < 2**31:
            whole = column.astype(np.intp)
            if column.dtype.kind != "f" or np.array_equal(whole, column):
                whole -= int(low)
                present = np.flatnonzero(np.bincount(whole))
                codes = np.zeros(present[-1] + 1, np.int32)
                codes[present] = np.arange(len(present))
                return codes.take(whole), (present + int(low)).astype(column.dtype).tolist()
    values, inverse = np.unique(column, return_inverse=True)
    if len(values) and values[-1] != values[-1]:
        values, inverse = values[:-1], np.where(inverse == len(values) - 1, MISSING, inverse)
    return inverse, list(values) if column.dtype.kind in "mM" else values.tolist()


def _factorize_objects(items: list[Any]) -> tuple[Array, list[Any]]:
    try:
        index = dict.fromkeys(items, MISSING)
    except TypeError:  # lists and dictionaries cannot be hashed, but their text can
        return _factorize_objects([None if item is None else str(item) for item in items])
    values = [value for value in index if not is_missing(value)]
    index.update(zip(values, range(len(values)), strict=True))
    return np.fromiter(map(index.__getitem__, items), np.int32, len(items)), values
