"""The options that shape bins, and the parameters that they stand for.

Each is written VALUE for all columns, or COLUMN=VALUE for one, and can be repeated.
"""

import csv
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

from typer import Option

from coarsely.core.errors import InputError


def _repeated(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=f"{text} Repeatable.")


Special = Annotated[
    list[str] | None, _repeated("[COLUMN=]CODE", "Give a code its own bin. -7,-8 share one.")
]
Direction = Annotated[
    list[str] | None, _repeated("[COLUMN=]WAY", "Let risk be only increasing, or decreasing.")
]
MergeMissing = Annotated[
    list[str] | None,
    _repeated("[COLUMN=]BIN", "Put missing values in the nearest, riskiest or largest bin."),
]
Cuts = Annotated[
    list[str] | None, _repeated("COLUMN=A,B", "Cut at these numbers, or group levels as a|b,c.")
]
Order = Annotated[list[str] | None, _repeated("COLUMN=A,B", "List a category's levels in order.")]

Columns = Mapping[str, str]
"""The kind of each column of a table, by name."""


def column_kinds(features: Any) -> Columns:
    """Look at the first part of a table."""
    from coarsely.data.table import Source

    schema = Source(features.first().clear(1)).read().schema
    return dict(zip(map(str, schema.names), schema.kinds, strict=True))


def special_values(options: Iterable[str], columns: Columns) -> Any:
    """Return the parameter of that name. A code for all columns goes to those that can hold it."""
    shared, by_column = _by_column(options, columns)
    if not by_column:
        return [_group(text, "number") for text in shared] or None
    found = {}
    for name, kind in columns.items():
        numeric = [t for t in shared if all(isinstance(_number(v), float) for v in _values(t))]
        own = {"category": shared, "number": numeric}.get(kind, []) + by_column.get(name, [])
        if own:
            found[name] = [_group(text, kind) for text in own]
    return found


def one_for_each(options: Iterable[str], columns: Columns, skip: str | None = None) -> Any:
    """Return the choice for all columns, a dict of choices by column, or None if there is none.

    In a dict, the choice for all columns leaves out those of the kind to `skip`.
    """
    shared, by_column = _by_column(options, columns)
    if not by_column:
        return shared[-1] if shared else None
    everywhere = {name: shared[-1] for name, kind in columns.items() if shared and kind != skip}
    return everywhere | {name: own[-1] for name, own in by_column.items()}


def given_cuts(options: Iterable[str], columns: Columns) -> dict[str, list[Any]] | None:
    """Return a binner's `cuts`."""
    shared, by_column = _by_column(options, columns)
    if shared:
        raise InputError(f"--cuts {shared[0]!r} names no column. Write it like age=25,35,50.")
    return {
        name: [
            v.split("|") if columns[name] == "category" else _number(v) for v in _values(own[-1])
        ]
        for name, own in by_column.items()
    } or None


def _by_column(
    options: Iterable[str], names: Collection[str]
) -> tuple[list[str], dict[str, list[str]]]:
    from coarsely.data.schema import find_column

    shared, by_column, listed = [], dict[str, list[str]](), list(names)
    for option in options:
        # A name may itself hold an equals sign, or be typed in another letter case.
        named = [name for name in listed if option.startswith(f"{name}=")]
        named = named or [name for name in listed if option.lower().startswith(f"{name.lower()}=")]
        if "=" not in option:
            shared.append(option)
            continue
        name = max(named, key=len) if named else listed[find_column(listed, option.split("=")[0])]
        by_column.setdefault(name, []).append(option[len(name) + 1 :])
    return shared, by_column


def _values(text: str) -> list[str]:
    return [value.strip() for value in next(csv.reader([text], skipinitialspace=True))]


def _group(text: str, kind: str) -> Any:
    read = [_number(value) if kind == "number" else value for value in _values(text)]
    return read[0] if len(read) == 1 else read


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
