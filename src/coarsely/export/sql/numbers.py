"""Read a number that a database holds as text, in the notation of the training file."""

from coarsely.data.schema import Notation
from coarsely.data.written_numbers import TYPESET
from coarsely.export.notation import (
    AROUND_DIGITS,
    GROUPED_DIGITS,
    PLAIN_NUMBER,
    signs_by_shape,
    to_decimal_point,
)
from coarsely.export.sql.query import Query
from coarsely.export.sql.syntax import Branch, case


def written_number(query: Query, name: str, text: str, notation: Notation) -> list[Branch]:
    """Return the ways to read a trimmed text. None of them fits one that is not a number."""
    unit, infinity = notation.units.get(name), query.dialect.infinity
    if not (notation.separator or notation.decimal or unit):
        found = [(_is_number(query, text, PLAIN_NUMBER), query.double(text))]
        for sign in ("", "-") if infinity else ():
            is_infinite = f"LOWER({text}) IN ('{sign}inf', '{sign}infinity')"
            found.append((is_infinite, sign + query.fill(infinity or "")))
        return found

    if unit or notation.decimal == "comma" or notation.separator != ",":
        text = query.add("fields", name, "typed", query.replaced(text, TYPESET.items()))
    core = query.trim(query.replaced(text, [(unit, "")] if unit else []), f"'{AROUND_DIGITS}'")
    shape, shapes = f"REPLACE({text}, {core}, '#')", signs_by_shape(unit)
    signs = [(query.among(shape, (s for s in shapes if shapes[s] == n)), str(n)) for n in (1, -1)]
    sign = query.add("pieces", name, "sign", case(signs))
    digits = query.replaced(core, to_decimal_point(notation))
    if unit == "%":  # moving the exponent keeps 12.3% at exactly 0.123
        digits = query.joined(digits, case([(f"{text} = REPLACE({text}, '%', '')", "''")], "'e-2'"))
    digits = query.add("pieces", name, "digits", digits)
    size = query.double(f"REPLACE({digits}, ',', '')")
    found = [(_is_number(query, digits, GROUPED_DIGITS), f"{sign} * {size}")]
    if infinity:
        found.append(
            (f"LOWER({digits}) IN ('inf', 'infinity')", f"{sign} * {query.fill(infinity)}")
        )
    return found


def _is_number(query: Query, text: str, pattern: str) -> str:
    if query.dialect.matches:
        return query.fill(query.dialect.matches, text, pattern=f"'{pattern}'")
    # SQLite has no patterns, but in a comparison it converts a text only if it is all a number.
    if pattern == PLAIN_NUMBER:
        return f"CAST({text} AS REAL) = {text}"
    plain = f"REPLACE({text}, ',', '')"
    is_grouped = f"{text} || '.' GLOB PRINTF('%,d', {plain}) || '[.e]*' AND {text} NOT LIKE '%.%,%'"
    return f"CAST({plain} AS REAL) = {plain} AND ({text} = {plain} OR {is_grouped})"
