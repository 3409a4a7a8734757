"""Read one column, from any library, as numbers or as categories."""

import datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import EXACT_INTEGERS, MICROSECONDS_PER_DAY, Array, Floats, Kind, Name
from coarsely.data.categories import Categories, as_categories, factorize
from coarsely.data.schema import Schema


def read_column(
    column: Any, name: Name, wanted: Kind | None = None, schema: Schema | None = None
) -> tuple[Kind, Array | Categories]:
    """Read a NumPy vector or a narwhals series as the kind it is, or as the `wanted` kind."""
    dtype = None if wanted == "category" else column.dtype  # narwhals works it out each time
    kind = None if dtype is None else stored_kind(dtype)
    if kind is not None:
        numbers = _stored_numbers(column, dtype, name, kind)
    else:
        codes, values = factorize(column if isinstance(column, np.ndarray) else column.to_native())
        declared = isinstance(dtype, nw.Categorical | nw.Enum)
        kind = _kind_of_objects(values)
        if wanted == "category" or (wanted is None and (declared or kind == "category")):
            return "category", as_categories(codes, values)
        if kind == "category":
            from coarsely.data.written import read_written

            assert wanted is not None and schema is not None
            # A declared level that no row has may be anything.
            used = np.bincount(codes[codes >= 0], minlength=len(values)) > 0
            texts = [str(value) * held for value, held in zip(values, used.tolist(), strict=True)]
            kind, distinct = wanted, read_written(texts, name, wanted, schema)
        else:
            distinct = _numbers(values, name, kind)
        numbers = np.append(distinct, np.nan).take(codes)
    clashes = wanted is not None and (kind == "date") != (wanted == "date")
    if clashes and not np.isnan(numbers).all():
        raise InputError(
            f"Column {name!r} held {wanted}s in fitting, but now holds {kind}s. "
            "Convert the column first."
        )
    return wanted or kind, numbers


def stored_kind(dtype: Any) -> Kind | None:
    """Return the kind that a dtype stores as numbers, or None if the values must be looked at."""
    if isinstance(dtype, np.dtype):
        if dtype.kind == "c":
            raise InputError("Complex data not supported. Give the real and imaginary parts apart.")
        kinds: dict[str, Kind] = {"b": "boolean", "M": "date"}
        return "number" if dtype.kind in "iufm" else kinds.get(dtype.kind)
    if dtype.is_numeric() or isinstance(dtype, nw.Duration):
        return "number"
    if isinstance(dtype, nw.Boolean):
        return "boolean"
    return "date" if isinstance(dtype, nw.Date | nw.Datetime) else None


def check_exact(values: Array, name: Name) -> None:
    """Refuse integers that a float would round, since neighbours would silently become equal."""
    wide = values.dtype.kind in "iu" and values.itemsize == 8 and values.size
    if wide and max(-int(values.min()), int(values.max())) > EXACT_INTEGERS:
        _refuse_inexact(name)


def _refuse_inexact(name: Name) -> None:
    raise InputError(
        f"Column {name!r} has integers beyond 2^53, which a float cannot tell apart. Subtract an "
        "offset, or convert it to text if it is a code, or to float if rounding is harmless."
    )


def _stored_numbers(column: Any, dtype: Any, name: Name, kind: Kind) -> Array:
    if isinstance(column, np.ndarray):
        values = column
    elif kind == "date":
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        values = column.cast(nw.Datetime("us")).to_numpy()
    elif dtype.is_decimal():
        # Arrow's own cast is not correctly rounded, which would move a value off its cut.
        values = column.cast(nw.String).cast(nw.Float64).to_numpy()
    elif not dtype.is_float() and column.null_count():
        if dtype.is_integer():
            check_exact(column.drop_nulls().to_numpy(), name)
        is_duration = isinstance(dtype, nw.Duration)
        values = (column if is_duration else column.cast(nw.Float64)).to_numpy()
    else:
        values = column.to_numpy()
    check_exact(values, name)
    return as_days(values) if values.dtype.kind in "mM" else values


def as_days(moments: Array) -> Floats:
    """Express dates (since 1970) or durations in days. NaT becomes NaN."""
    microseconds = moments.astype(f"{moments.dtype.kind}8[us]").view(np.int64)
    return np.where(np.isnat(moments), np.nan, microseconds / MICROSECONDS_PER_DAY)


def as_moment(days: float) -> np.datetime64:
    """The inverse of `as_days`, for one date."""
    return np.datetime64(round(days * MICROSECONDS_PER_DAY), "us")


def _kind_of_objects(values: list[Any]) -> Kind:
    types = set(map(type, values))
    options: list[tuple[Kind, Any]] = [
        ("boolean", bool | np.bool_),
        ("number", Real | Decimal),
        ("date", datetime.date | np.datetime64),
    ]
    for kind, allowed in options:
        if types and all(issubclass(found, allowed) for found in types):
            return kind
    return "category"


def _numbers(values: list[Any], name: Name, kind: Kind) -> Floats:
    if kind == "date":
        naive = [
            value.astimezone(datetime.UTC).replace(tzinfo=None)
            if getattr(value, "tzinfo", None)
            else value
            for value in values
        ]
        return as_days(np.array(naive, "M8[us]"))
    if any(isinstance(value, Integral) and abs(int(value)) > EXACT_INTEGERS for value in values):
        _refuse_inexact(name)
    return np.array(values, np.float64)
