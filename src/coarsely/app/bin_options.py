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

Columns = Mapping[str, bool]
"""The names of a table's columns, and whether each holds text."""


def special_values(options: Iterable[str], columns: Columns) -> Any:
    """Return the parameter of that name. A code for all columns goes to those that can hold it."""
    shared, by_column = _by_column(options, columns)
    groups = [_values(text) for text in shared]
    if not by_column:
        return [_group(group, False) for group in groups] or None
    found = {name: [_group(_values(text), columns[name]) for text in own] for name, own in by_column.items()}
    for name, is_text in columns.items():
        fitting = [g for g in groups if is_text or all(isinstance(_number(v), float) for v in g)]
        if fitting:
            found.setdefault(name, []).extend(_group(group, is_text) for group in fitting)
    return found


def one_for_each(options: Iterable[str], columns: Columns) -> Any:
    """Return the choice for all columns, a dict of choices by column, or None if there is none."""
    shared, by_column = _by_column(options, columns)
    if not by_column:
        return shared[-1] if shared else None
    everywhere = dict.fromkeys(columns, shared[-1]) if shared else {}
    return everywhere | {name: own[-1] for name, own in by_column.items()}


def given_cuts(options: Iterable[str], columns: Columns) -> dict[str, list[Any]] | None:
    """Return a binner's `cuts`."""
    shared, by_column = _by_column(options, columns)
    if shared:
        raise InputError(f"--cuts {shared[0]!r} names no column. Write it like age=25,35,50.")
    return {
        name: [v.split("|") if columns[name] else _number(v) for v in _values(own[-1])]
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


def _group(values: list[str], is_text: bool) -> Any:
    read: list[Any] = list(values) if is_text else list(map(_number, values))
    return read[0] if len(read) == 1 else read


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
