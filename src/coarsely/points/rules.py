"""The lines of a card, and how to read one back from its text."""

import ast
import math
import re
from dataclasses import dataclass

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Name
from coarsely.data.columns import as_days
from coarsely.data.levels import TRUTHS
from coarsely.data.schema import Schema, find_column, listing, shown_name
from coarsely.points.conditions import (
    Among,
    Condition,
    Equals,
    Interval,
    Missing,
    NumberKind,
    in_order,
)

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NAME = rf"(?P<name>{_QUOTED}|[^<>=!]+?)"
_BUT_NOT = r"(?:, but not (?P<but_not>.+))?"
_LOW = r"""(?P<low>[^<>=!'"]+?) *(?P<low_sign><=?+)"""
_FORMS = [
    re.compile(rf"{_NAME} +(?P<sign>is(?: not)? missing){_BUT_NOT}"),
    re.compile(rf"{_NAME} +(?P<sign>(?:not )?in) *\{{(?P<value>.*)\}}"),
    re.compile(rf"{_LOW} *{_NAME} *(?P<sign><=?+) *(?P<value>.+?){_BUT_NOT}"),
    re.compile(rf"{_NAME} *(?P<sign>[<>]=?) *(?P<value>[^<>=]+?){_BUT_NOT}"),
    re.compile(rf"{_NAME} *(?P<sign>!?=) *(?P<value>.+)"),
]


@dataclass(frozen=True)
class Rule:
    """One line of a card.

    Attributes:
        conditions: What a row must meet: one condition, or two that must both hold.
        points: What the row then gets.
        step: When the search chose the line, counted from 0.
        fallback: Whether the line is for values that training gave no evidence about. Such a
            line is printed apart, and does not count toward a card's length.
    """

    conditions: tuple[Condition, ...]
    points: int
    step: int = 0
    fallback: bool = False

    @classmethod
    def parse(cls, text: str, schema: Schema, points: int = 0) -> "Rule":
        """Read a line as a card prints it, such as `30 <= age < 45` or `job in {clerk, none}`."""
        try:
            parts = _split(text.strip(), " and ")
            if len(parts) not in (1, 2):
                raise InputError("A line has one condition, or two joined by 'and'.")
            first, *others = (_condition(part, schema) for part in parts)
            if others and others[0].column == first.column:
                return cls((_overlap(first, others[0]),), points)
            return cls((first, *others), points)
        except (ValueError, SyntaxError) as error:
            raise InputError(f"The line {text!r} cannot be read. {error}") from None

    @property
    def column(self) -> Name:
        """The column that it looks at first."""
        return self.conditions[0].column

    @property
    def text(self) -> str:
        """The conditions in words, such as `age < 30`."""
        return " and ".join(map(str, self.conditions))

    def __str__(self) -> str:
        return f"{self.text}: {self.points:+d}"


def _overlap(first: Condition, second: Condition) -> Condition:
    """Make one condition of two on the same column, such as `age >= 30 and age < 45`."""
    if isinstance(first, Interval) and isinstance(second, Interval):
        low, high = max(first.low, second.low), min(first.high, second.high)
        if low < high:
            but_not = tuple(dict.fromkeys(first.but_not + second.but_not))
            return Interval(first.column, low, high, but_not, first.kind)
    listed = first.levels if isinstance(first, Among) and not first.negated else ()
    if levels := tuple(filter(second.covers, listed)):
        return Among(first.column, levels)
    raise InputError("Write one condition on each column, which some value can meet.")


def _condition(text: str, schema: Schema) -> Condition:
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if found is None:
        raise InputError("Write it like x < 3, 3 <= x < 8, x = a, x in {a, b} or x is missing.")
    parts = found.groupdict()
    names = list(map(shown_name, schema.names))
    position = find_column(names, _unquoted(parts["name"]))
    name, kind, sign = schema.names[position], schema.kinds[position], parts["sign"]
    if sign == "is missing":
        return Missing(name)
    negated, value = sign in ("!=", "not in", "is not missing"), parts.get("value", "")
    values = _split(value, ",") if sign.endswith("in") else [value] * bool(value)
    if kind == "category":
        if sign[0] in "<>":
            return Among(name, _run_of_levels(name, parts, schema))
        return Among(name, _levels(name, values, schema), negated)
    numbers = tuple(_number(each, kind) for each in values)
    but_not = tuple(_number(each, kind) for each in _split(parts.get("but_not") or "", " or "))
    if sign[0] in "<>":
        cut = numbers[0] if sign in ("<", ">=") else math.nextafter(numbers[0], math.inf)
        low = _number(parts["low"], kind) if "low" in parts else -math.inf
        low = math.nextafter(low, math.inf) if parts.get("low_sign") == "<" else low
        if sign[0] == "<" and not low < cut:
            raise InputError("No value lies between its ends.")
        return Interval(name, *((low, cut) if sign[0] == "<" else (cut, math.inf)), but_not, kind)
    if kind == "boolean" and len(numbers) == 1:
        is_true = bool(numbers[0]) != negated
        return Interval(name, *((1.0, math.inf) if is_true else (-math.inf, 1.0)), (), kind)
    if negated:
        return Interval(name, but_not=numbers + but_not, kind=kind)
    return Equals(name, numbers, kind)


def _levels(name: Name, written: list[str], schema: Schema) -> tuple[str, ...]:
    levels = list(map(_unquoted, written))
    if (known := schema.levels.get(name)) is None:
        return tuple(sorted(levels))
    read = [known.spellings.get(level, level) for level in levels]
    if unknown := set(read).difference(known.names):
        raise InputError(
            f"Column {name!r} has no level {min(unknown)!r}. It has {listing(known.names)}."
        )
    return in_order(read, known.names if known.ordered else ())


def _run_of_levels(name: Name, parts: dict[str, str], schema: Schema) -> tuple[str, ...]:
    """Return the levels of an ordered column that a line such as `grade >= C` takes."""
    known = schema.levels.get(name)
    if known is None or not known.ordered:
        raise InputError(f"Column {name!r} holds categories. List them: {name} in {{a, b}}.")

    def cut(key: str, is_past: bool) -> int:
        return known.names.index(_levels(name, [parts[key]], schema)[0]) + is_past

    end = cut("value", parts["sign"] in (">", "<="))
    start = cut("low", parts["low_sign"] == "<") if "low" in parts else 0
    return known.names[start:end] if parts["sign"][0] == "<" else known.names[end:]


def _number(text: str, kind: NumberKind) -> float:
    try:
        if kind == "date":
            value = float(as_days(np.array([text], "M8[us]"))[0])
        else:
            value = float(TRUTHS[text.lower()] if kind == "boolean" else text)
    except (ValueError, KeyError):
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{text!r} is not a {kind}.")
    return value


def _split(text: str, separator: str) -> list[str]:
    """Split a text wherever the separator stands outside quotes."""
    piece = rf"(?:(?<![^\s,{{=])(?:{_QUOTED})|(?!{separator}).)+"
    return [part.strip() for part in re.findall(rf"(?:^|{separator})({piece})", text)]


def _unquoted(text: str) -> str:
    return str(ast.literal_eval(text)) if re.fullmatch(_QUOTED, text) else text.strip()
