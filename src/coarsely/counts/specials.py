"""Values such as -999 that are codes, not measurements, and get bins of their own."""

import datetime
from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from coarsely.core.checks import refuse
from coarsely.core.columns import as_days
from coarsely.core.errors import LimitError
from coarsely.core.limits import MAX_SPECIAL_VALUES
from coarsely.core.table import Schema, Table
from coarsely.core.types import Floats, Kind, Name
from coarsely.counts.grid import NO_VALUES

SpecialValues: TypeAlias = list[Any] | tuple[Any, ...] | dict[Name, Any] | None


def special_lists(schema: Schema, special_values: SpecialValues) -> list[list[Any]]:
    """Return each column's special values: one list serves all columns, a dict names them."""
    if not isinstance(special_values, Mapping):
        return [_as_list(special_values)] * len(schema.names)
    lists: list[list[Any]] = [[] for _ in schema.names]
    for name, values in special_values.items():
        lists[schema.position(name)] = _as_list(values)
    return lists


def special_numbers(table: Table, special_values: SpecialValues) -> list[Floats]:
    """Return each column's special values, rounded as the column stores them."""
    lists, kinds = special_lists(table.schema, special_values), table.schema.kinds
    found = [NO_VALUES] * len(kinds)
    for block in table.numbers.blocks:
        stored = block.matrix.dtype if block.matrix.dtype.kind == "f" else np.dtype(np.float64)
        for j in block.columns.tolist():
            if lists[j]:
                found[j] = np.unique(_as_numbers(lists[j], kinds[j]).astype(stored)).astype(float)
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


def _as_numbers(values: list[Any], kind: Kind) -> Floats:
    if kind == "date":
        dates = [value for value in values if isinstance(value, datetime.date | np.datetime64)]
        numbers = as_days(np.array(dates, "M8[us]"))
    else:
        numbers = np.array([v for v in values if kind == "number" and isinstance(v, Real)], float)
    return numbers[~np.isnan(numbers)]
