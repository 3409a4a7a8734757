"""Declare a model's inputs, and derive from them the values that its schema says they stand for."""

import math
from collections.abc import Collection, Iterable
from xml.etree.ElementTree import Element

import numpy as np

from coarsely.data.levels import BLANKS, TRUTHS, Levels, is_amount, without_zeros
from coarsely.data.schema import Schema, input_names
from coarsely.export.exported import Names
from coarsely.export.pmml.elements import apply, element, field, looked_up

_GAPS = ("", "NA", "N/A", "NaN", "NULL", "null", "?")
"""The usual spellings of a missing number. An engine refuses any other text."""
_BLANK = "[" + "".join(f"\\x{{{ord(blank):x}}}" for blank in BLANKS) + "]+"
_ZEROS = r"^(-?[0-9]+)(?:\.0+|(\.[0-9]*[1-9])0+)$"


class Fields:
    """Collects the fields. Each method that reads a column returns the field with its value.

    Attributes:
        declared: The inputs, for the data dictionary.
        derived: The local transformations, in order.
    """

    def __init__(self, schema: Schema, outputs: Iterable[str]) -> None:
        self._schema, self.names = schema, input_names(schema)
        self.unused = Names([*self.names, *outputs]).unused
        self.declared: list[Element] = []
        self.derived: list[Element] = []

    def derive(self, name: str, expression: Element, kind: str = "double") -> str:
        name = self.unused(name)
        self.derived.append(element("DerivedField", expression, name=name, **_typed(kind)))
        return name

    def number(self, column: int, largest: float | None = None) -> str:
        """Read a number. One past `largest`, or a percentage without its sign, is invalid."""
        most = self._schema.largest_fraction(self._schema.names[column]) or largest
        ends = {"closure": "closedClosed", "leftMargin": -(most or 0), "rightMargin": most or 0}
        valid = [element("Interval", **ends)] if most else []  # type: ignore[arg-type]
        return self._declare(column, "double", *valid, *self._missing())

    def date(self, column: int) -> str:
        """Read ISO 8601 text. PMML's own types would take either dates or timestamps, not both."""
        name = self._declare(column, "string", *self._missing())
        timed = apply(
            "replace", apply("replace", field(name), " ", "T"), "^(.{10})$", "$1T00:00:00"
        )
        return self._from(name, "as a moment", timed, "dateTime")

    def boolean(self, column: int) -> str:
        """Read any spelling of true and false as 1 and 0."""
        words = {way(word): TRUTHS[word] for word in TRUTHS for way in (str, str.title, str.upper)}
        words |= {"1.0": True, "0.0": False}
        valid = (element("Value", value=word) for word in words)
        name = self._declare(column, "string", *valid, *self._missing())
        is_true = apply("isIn", field(name), *filter(words.get, words))
        return self._from(name, "as a number", apply("if", is_true, 1, 0))

    def level(self, column: int, wanted: Collection[str]) -> str:
        """Follow `Levels.read`, but name only the `wanted` levels. The rest are all alike."""
        name = self._declare(column, "string")
        levels = self._schema.levels.get(self._schema.names[column], Levels(tuple(wanted)))
        readings = levels.readings(self._schema.notation.missing)
        readings = {_as_java(text): level for text, level in readings.items()} | readings
        key = apply("replace", field(name), f"^{_BLANK}|{_BLANK}$", "")
        if untidy := [level for level in levels.names if level != level.strip(BLANKS)]:
            key = apply("if", apply("isIn", field(name), *untidy), field(name), key)
        text = self._from(name, "trimmed", key, "string")
        if any(is_amount(spelling.replace("0", "1")) for spelling in readings):
            key = apply("replace", field(text), _ZEROS, "$1$2")
            if exact := [spelling for spelling in readings if spelling != without_zeros(spelling)]:
                key = apply("if", apply("isIn", field(text), *exact), field(text), key)
            text = self._from(name, "without zeros", key, "string")
        listed = {spelling: str(level) for spelling, level in readings.items() if level in wanted}
        named = looked_up(text, listed)
        named.set("defaultValue", Names(wanted).unused("other"))
        gaps = [spelling for spelling, level in readings.items() if level is None]
        unless_gap = apply("if", apply("isNotIn", field(text), *gaps), named)
        return self._from(name, "level", unless_gap, "string")

    def _from(self, name: str, role: str, expression: Element, kind: str = "double") -> str:
        """Derive a field that is missing whenever the input `name` is."""
        guarded = apply("if", apply("isNotMissing", field(name)), expression)
        return self.derive(f"{name} {role}", guarded, kind)

    def _declare(self, column: int, kind: str, *values: Element) -> str:
        self.declared.append(element("DataField", *values, name=self.names[column], **_typed(kind)))
        return self.names[column]

    def _missing(self) -> list[Element]:
        written = self._schema.notation
        codes = [
            *_GAPS,
            *written.missing,
            *map(repr, filter(math.isfinite, written.missing_numbers)),
        ]
        return [element("Value", value=code, property="missing") for code in dict.fromkeys(codes)]


def _typed(kind: str) -> dict[str, str]:
    return {"optype": "categorical" if kind == "string" else "continuous", "dataType": kind}


def _as_java(text: str) -> str:
    """Spell a large or a tiny number as most engines do when they turn a double into text."""
    if not is_amount(text) or text != without_zeros(text) or 1e-3 <= abs(float(text)) < 1e7:
        return text
    digits, _, power = np.format_float_scientific(float(text), trim="0").partition("e")
    return f"{digits}E{int(power)}"
