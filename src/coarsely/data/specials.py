"""Values such as -999 that are codes, not measurements, and get bins of their own."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from coarsely.core.checks import refuse
from coarsely.core.errors import LimitError
from coarsely.core.kernels import frozen
from coarsely.core.limits import MAX_SPECIAL_VALUES
from coarsely.core.types import Floats, Kind, Name
from coarsely.data.categories import is_missing
from coarsely.data.columns import as_days
from coarsely.data.precision import at_both_widths
from coarsely.data.schema import Schema
from coarsely.data.table import Table

SpecialValues: TypeAlias = list[Any] | tuple[Any, ...] | dict[Name, Any] | None

_GROUP = (list, tuple, set, range)


def special_lists(schema: Schema, special_values: SpecialValues) -> list[list[Any]]:
    """Return each column's special values: one list serves all columns, a dict names them."""
    return _by_column(schema, special_values, _flattened)


def special_groups(schema: Schema, special_values: SpecialValues) -> list[list[Any]]:
    """Return each column's groups: the lists within its list, whose values share a bin."""
    return _by_column(
        schema, special_values, lambda own: [g for g in _as_list(own) if isinstance(g, _GROUP)]
    )


def _by_column(
    schema: Schema, special_values: SpecialValues, read: Callable[[Any], list[Any]]
) -> list[list[Any]]:
    if not isinstance(special_values, Mapping):
        return [read(special_values)] * len(schema.names)
    lists: list[list[Any]] = [[] for _ in schema.names]
    for name, values in special_values.items():
        lists[schema.position(name)] = read(values)
    return lists


def _flattened(values: Any) -> list[Any]:
    groups = (item if isinstance(item, _GROUP) else [item] for item in _as_list(values))
    return _as_list(chain.from_iterable(groups))


def stated_columns(schema: Schema, special_values: SpecialValues) -> set[int]:
    """Return the columns whose special values the user has stated, if only as an empty list."""
    if isinstance(special_values, Mapping):
        return set(map(schema.position, special_values))
    return set() if special_values is None else set(range(len(schema.names)))


def special_numbers(table: Table, special_values: SpecialValues) -> list[Floats]:
    """Return each column's special values as numbers."""
    lists, schema = special_lists(table.schema, special_values), table.schema
    found = [frozen([], np.float64)] * len(lists)
    for block in table.numbers.blocks:
        stored = block.matrix.dtype if block.matrix.dtype.kind == "f" else np.dtype(np.float64)
        for j in block.columns.tolist():
            if not lists[j]:
                continue
            read = [as_number(value, schema.kinds[j]) for value in lists[j]]
            if None in read and isinstance(special_values, Mapping):
                name = f"special_values[{schema.names[j]!r}]"
                refuse(name, f"a list of {schema.kinds[j]}s that can be special", lists[j])
            numbers = np.array([number for number in read if number is not None], float)
            # One that the column is too narrow to hold becomes what the column makes of it.
            rounded = numbers.astype(stored)
            held = at_both_widths(numbers)[1::2] == rounded
            found[j] = np.unique(np.where(held, numbers, rounded)[~np.isnan(numbers)])
    return found


def _as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        refuse("special_values", "a list of values, or a dict of such lists by column", values)
    found = list(islice(values, MAX_SPECIAL_VALUES + 1))
    if len(found) > MAX_SPECIAL_VALUES:
        raise LimitError(
            f"special_values has more values than the limit of {MAX_SPECIAL_VALUES:,} for a "
            "column. Make them missing, or the column a category."
        )
    return found


def as_number(value: Any, kind: Kind) -> float | None:
    """Return None for a value that suits another kind of column."""
    if is_missing(value):
        return np.nan
    try:
        if kind == "date" and isinstance(value, datetime.date | np.datetime64 | str):
            return float(as_days(np.array([value], "M8[us]"))[0])
        return float(value) if kind == "number" else None
    except (TypeError, ValueError):
        return None
