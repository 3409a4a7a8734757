"""Arrays, labels and parameters as JSON that keeps their types.

What JSON has no word for is an object with one key, which names the type: {"date": "2025-03-04"}.
"""

import datetime
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import chain
from typing import Annotated, Any, NoReturn, TypeAlias

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

from coarsely.core.errors import InputError
from coarsely.core.types import Array

Json: TypeAlias = Any

NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}

_DTYPE = r"^(bool|u?int(8|16|32|64)|float(16|32|64)|object|U\d+|(datetime|timedelta)64\[\w\w?\])$"
_ITEM_TYPES: dict[str, set[type]]
_ITEM_TYPES = {"b": {bool}, "i": {int}, "u": {int}, "f": {float, int}, "m": {int}}

_SPELLED: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "datetime64": (np.datetime64, str, np.datetime64),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, from_attributes=True)


def _float(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


Finite: TypeAlias = Annotated[float, Field(allow_inf_nan=False)]
Real: TypeAlias = Annotated[
    float,
    BeforeValidator(lambda value: NOT_FINITE.get(value, value) if type(value) is str else value),
    PlainSerializer(_float),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"enum": list(NOT_FINITE)}]}),
]
"""A number, or one of the words for those that JSON lacks."""


def require(holds: object, claim: str) -> None:
    """Kernels trust their indices, so whatever becomes an index or a length is checked first."""
    if not holds:
        raise ValueError(claim)


class TypedArray(Document):
    """An array whose type matters, such as the labels of the classes."""

    dtype: Annotated[str, Field(pattern=_DTYPE)]
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1, max_length=8)]
    values: list[Any]


def _no_label(value: Any) -> NoReturn:
    raise InputError(f"A model file cannot hold the label {value!r:.80}. Use text or numbers.")


def dump_value(value: Any, other: Callable[[Any], Json]) -> Json:
    """Return JSON for a value of any type. `other` gets those that are not known here."""
    for tag, (kind, spell, _) in _SPELLED.items():
        if isinstance(value, kind):
            return {tag: spell(value)}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": _float(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return {"array": dump_array(value, other)}
    if isinstance(value, Mapping):
        return {"dict": [dump_value(list(pair), other) for pair in value.items()]}
    if isinstance(value, list | range):
        return [dump_value(item, other) for item in value]
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            items: Any = value if isinstance(value, tuple) else sorted(value, key=repr)  # type: ignore[call-overload]
            return {tag: dump_value(list(items), other)}
    return other(value)


def load_value(data: Json, other: Callable[[Json], Any]) -> Any:
    """The inverse of `dump_value`."""
    if isinstance(data, list):
        return [load_value(item, other) for item in data]
    if not isinstance(data, dict):
        return data
    match list(data.items()):
        case [("float", str(word))] if word in NOT_FINITE:
            return NOT_FINITE[word]
        case [(tag, str(text))] if tag in _SPELLED:
            return _SPELLED[tag][2](text)
        case [(tag, list(items))] if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](load_value(items, other))
        case [("dict", list(pairs))]:
            return dict(load_value(pairs, other))
        case [("array", array)]:
            return load_array(array, other)
    return other(data)


def dump_array(array: Array, other: Callable[[Any], Json] = _no_label) -> Json:
    kind, flat = array.dtype.kind, array.ravel()
    if kind == "O":
        items = [dump_value(item, other) for item in flat]
    elif kind in "mM":
        items = flat.astype(str if kind == "M" else np.int64).tolist()
    else:
        items = flat.tolist()
    if kind == "f" and not np.isfinite(flat).all():
        items = list(map(_float, items))
    dtype = array.dtype.name
    if not re.match(_DTYPE, dtype):
        return dump_array(array.astype(object), other)
    nested = np.fromiter(items, object, len(items)).reshape(array.shape).tolist()
    return {"dtype": dtype, "shape": list(array.shape), "values": nested}


def load_array(data: Json, other: Callable[[Json], Any] = _no_label) -> Array:
    stored = TypedArray.model_validate(data, strict=True)
    # Text of a fixed width could take far more memory than the file does.
    dtype, items = np.dtype(object if stored.dtype[0] == "U" else stored.dtype), [stored.values]
    for length in stored.shape:
        if any(not isinstance(row, list) or len(row) != length for row in items):
            raise ValueError("the values do not have the array's shape")
        items = list(chain.from_iterable(items))
    flat: list[Any] = items
    if dtype.kind == "O":
        return np.fromiter(load_value(flat, other), object, len(flat)).reshape(stored.shape)
    if dtype.kind == "f":
        flat = [NOT_FINITE.get(item, item) if isinstance(item, str) else item for item in flat]
    if not set(map(type, flat)) <= _ITEM_TYPES.get(dtype.kind, {str}):
        raise ValueError(f"the values are not all {stored.dtype}")
    return np.array(flat, dtype).reshape(stored.shape)
