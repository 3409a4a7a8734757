"""The few kinds of PMML element that expressions and predicates are made of."""

import math
import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, indent, tostring

from coarsely.core.errors import InputError

Operand = Element | float | str
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(
    tag: str, *children: Element, content: str | None = None, **values: float | str
) -> Element:
    made = Element(tag, {name: spelled(value) for name, value in values.items()})
    made.text = None if content is None else spelled(content)
    made.extend(children)
    return made


def spelled(value: float | str) -> str:
    """Write a number that reads back as the same double, or check that XML can hold a text."""
    if not isinstance(value, str):
        infinite = {math.inf: "INF", -math.inf: "-INF"}
        return infinite.get(value) or repr(float(value)).removesuffix(".0")
    if found := _NOT_XML.search(value):
        raise InputError(
            f"PMML cannot hold {value!r}, because XML has no character {found[0]!r}. Take it out "
            "of the table, and fit again."
        )
    return value


def field(name: str) -> Element:
    return element("FieldRef", field=name)


def apply(function: str, *operands: Operand) -> Element:
    """Call one of PMML's own functions. A number or a text is a constant."""

    def expression(operand: Operand) -> Element:
        if isinstance(operand, Element):
            return operand
        kind = "string" if isinstance(operand, str) else "double"
        return element("Constant", content=spelled(operand), dataType=kind)

    return element("Apply", *map(expression, operands), function=function)


def looked_up(name: str, results: Mapping[str, str]) -> Element:
    """Replace a field's text by its result. Any other text becomes missing."""
    rows = (
        element("row", element("text", content=text), element("result", content=result))
        for text, result in results.items()
    )
    parts = element("FieldColumnPair", field=name, column="text"), element("InlineTable", *rows)
    return element("MapValues", *parts, outputColumn="result", dataType="string")


def compare(name: str, operator: str, value: float | str) -> Element:
    return element("SimplePredicate", field=name, operator=operator, value=value)


def joined(operator: str, predicates: Sequence[Element]) -> Element:
    """Join predicates by "and" or by "or"."""
    if len(predicates) > 1:
        return element("CompoundPredicate", *predicates, booleanOperator=operator)
    return predicates[0] if predicates else element(str(operator == "and"))


def as_text(root: Element) -> str:
    indent(root)
    text = tostring(root, "unicode").replace("\r", "&#13;")  # a parser would turn it into \n
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
