"""Turn a column of any library into integer codes and the distinct values they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import MISSING, Array, Codes, Ints
from coarsely.data.levels import without_zeros

_SMALL_RANGE = 65_536
_LONG = 20_000
_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # in 64 bits; multiplying by it scatters near keys


@dataclass(frozen=True)
class Categories:
    """Each row's index into `levels`, or -1 where it is missing. A level may have no rows."""

    codes: Array
    levels: Sequence[str]

    def renamed(self, names: Sequence[str | None]) -> "Categories":
        """Give each level a new name, which several may share. Those named None become missing."""
        kept = [name for name in names if name is not None]
        if len(kept) == len(names):
            return Categories(self.codes, kept)
        present = np.array([name is not None for name in names])
        return Categories(
            recode(self.codes, np.where(present, present.cumsum() - 1, MISSING)), kept
        )


def level_text(value: object) -> str:
    """Name a category, so that 7, 7.0 and "7" are the same one however the column was stored."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return without_zeros(f"{value:f}") if isinstance(value, Decimal) else str(value)


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves; pandas' NA cannot even say.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_categories(codes: Array, values: Sequence[Any]) -> Categories:
    """Name factorized values, joining any that read the same."""
    if set(map(type, values)) <= {str}:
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
        if column.dtype == object and (shared := _shared_objects(column.to_numpy())):
            return shared
        try:
            codes, values = column.factorize()
        except TypeError:  # it holds lists
            return _factorize_objects(column.tolist())
        return codes, _listed(values.to_numpy()) if values.dtype.kind == "f" else values.tolist()
    return _factorize_arrow(column)


def _factorize_arrow(column: Any) -> tuple[Array, list[Any]]:
    import polars as pl

    series = column if isinstance(column, pl.Series) else pl.Series(column)
    if series.dtype.is_float():
        series = series.fill_nan(None)
    is_text = isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum)
    if is_text and len(series) >= _LONG:
        # polars hashes text many times faster than it codes it. The check makes that exact.
        codes, firsts = _number_keys(frozen(series.hash().to_numpy().view(np.int64), np.int64))
        values = series.gather(firsts)
        if len(codes) == len(series) and values.gather(codes.view(np.uint32)).equals(series):
            return _joined(codes, values.to_list())
    if series.dtype == pl.String:
        series = series.cast(pl.Categorical(pl.Categories.random()))
    if is_text:
        values = series.unique().drop_nulls()
        physical = values.to_physical().to_numpy()
        places = np.zeros(int(physical.max(initial=0)) + 1, np.int32)
        places[physical] = np.arange(len(values))
        stored = series.to_physical().cast(pl.Int32).fill_null(MISSING).to_numpy()
        return recode(stored, places), values.to_list()
    if series.dtype.is_integer() and not series.has_nulls():
        return _factorize_array(series.to_numpy())
    if series.dtype in (pl.Object, pl.Null) or series.dtype.is_nested():
        return _factorize_array(np.fromiter(series.to_list(), object))
    ranks = series.rank("dense").cast(pl.Int32).fill_null(0).to_numpy()
    values = series.drop_nulls().unique().sort()
    return ranks - 1, _listed(values.to_numpy()) if series.dtype.is_float() else values.to_list()


def _factorize_array(column: Array) -> tuple[Array, list[Any]]:
    if column.dtype.kind in "OUST":
        shared = _shared_objects(column) if column.dtype == object else None
        return shared or _factorize_objects(column.tolist())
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
    return inverse, _listed(values)


def _listed(values: Array) -> list[Any]:
    """List values as Python's own types, but for those that would then print otherwise."""
    is_single = values.dtype.kind == "f" and values.itemsize < 8
    return list(values) if is_single or values.dtype.kind in "mM" else values.tolist()


def _shared_objects(column: Array) -> tuple[Array, list[Any]] | None:
    """Code a long column that refers to the same few objects again and again, by their addresses.

    That is how readers and `take` leave text, and it spares hashing every cell under the GIL.
    """
    if len(column) < _LONG:
        return None
    layout = column.__array_interface__ | {"typestr": np.dtype(np.intp).str, "descr": None}
    addresses = frozen(SimpleNamespace(__array_interface__=layout), np.int64)
    codes, firsts = _number_keys(addresses)
    return _joined(codes, column[firsts].tolist()) if len(codes) == len(column) else None


def _joined(codes: Codes, items: list[Any]) -> tuple[Array, list[Any]]:
    """Give equal items one code, and missing ones -1."""
    joined, values = _factorize_objects(items)
    return codes if len(values) == len(items) else joined.take(codes), values


@kernel
def _number_keys(keys: Ints) -> tuple[Codes, Ints]:
    """Number the keys as they first appear, and say where. If they seldom repeat, stop short."""
    most = len(keys) // 32
    bits = int(np.log2(most)) + 2
    slots, last = np.zeros((1 << bits, 2), np.int64), np.uint64((1 << bits) - 1)
    codes, firsts, found = np.empty(len(keys), np.int32), np.empty(most, np.int64), 0
    for i in range(len(keys)):
        place = np.uint64(keys[i]) * np.uint64(_GOLDEN_RATIO) >> np.uint64(64 - bits)
        while slots[place, 1] and slots[place, 0] != keys[i]:
            place = (place + np.uint64(1)) & last
        if not slots[place, 1]:
            if found == most:
                return codes[:i], firsts
            firsts[found], found = i, found + 1
            slots[place, 0], slots[place, 1] = keys[i], found
        codes[i] = slots[place, 1] - 1
    return codes, firsts[:found]


def _factorize_objects(items: list[Any]) -> tuple[Array, list[Any]]:
    try:
        index = dict.fromkeys(items, MISSING)
    except TypeError:  # lists and dictionaries cannot be hashed, but their text can
        return _factorize_objects([None if item is None else str(item) for item in items])
    values = [value for value in index if not is_missing(value)]
    index.update(zip(values, range(len(values)), strict=True))
    return np.fromiter(map(index.__getitem__, items), np.int32, len(items)), values
