"""Read a number that a database holds as text, in the notation of the training file."""

import polars as pl

from coarsely.data.schema import Notation
from coarsely.data.written_numbers import TYPESET, number_readings
from coarsely.export.sql.query import Query
from coarsely.export.sql.syntax import Branch, case

_POWER = "([eE][-+]?[0-9]{1,3})?$"
_PLAIN = "^[-+]?([0-9]+[.]?|[.][0-9])[0-9]*" + _POWER
_GROUPED = "^(([0-9]+|[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3})([.][0-9]*)?|[.][0-9]+)" + _POWER


def written_number(query: Query, name: str, text: str, notation: Notation) -> list[Branch]:
    """Return the ways to read a trimmed text. None of them fits one that is not a number."""
    unit, infinity = notation.units.get(name), query.dialect.infinity
    if not (notation.separator or notation.decimal or unit):
        found = [(_is_number(query, text, _PLAIN), query.double(text))]
        for sign in ("", "-") if infinity else ():
            is_infinite = f"LOWER({text}) IN ('{sign}inf', '{sign}infinity')"
            found.append((is_infinite, sign + query.fill(infinity or "")))
        return found

    if unit or notation.decimal == "comma" or notation.separator != ",":
        text = query.add("fields", name, "typed", query.replaced(text, TYPESET.items()))
    core = query.trim(query.replaced(text, [(unit, "")] if unit else []), "'()+ -'")
    shell = f"REPLACE({text}, {core}, '#')"
    signs = [(query.among(shell, shells), str(sign)) for sign, shells in _shells(unit).items()]
    sign = query.add("pieces", name, "sign", case(signs))
    digits = query.replaced(core, _to_decimal_point(notation))
    if unit == "%":  # moving the exponent keeps 12.3% at exactly 0.123
        digits = query.joined(digits, case([(f"{text} = REPLACE({text}, '%', '')", "''")], "'e-2'"))
    digits = query.add("pieces", name, "digits", digits)
    size = query.double(f"REPLACE({digits}, ',', '')")
    found = [(_is_number(query, digits, _GROUPED), f"{sign} * {size}")]
    if infinity:
        found.append(
            (f"LOWER({digits}) IN ('inf', 'infinity')", f"{sign} * {query.fill(infinity)}")
        )
    return found


def _to_decimal_point(notation: Notation) -> list[tuple[str, str]]:
    """Return the replacements that leave a point for the decimal mark, and commas for groups."""
    groups = [("'", ","), (" ", ",")]
    if notation.decimal == "comma":
        return [(".", " "), (",", "."), *groups]
    # Where training showed no decimal mark, a comma could be either, so it is made unreadable.
    return [(",", "?")] * (notation.decimal is None) + groups


def _shells(unit: str | None) -> dict[int, list[str]]:
    """List, by sign, what Python allows around the digits, which are written as #."""
    amounts = ["#", *([f"#{unit}", f"# {unit}", f"{unit}#", f"{unit} #"] if unit else [])]
    shells = [
        form.format(amount) for amount in amounts for form in ("{}", "+{}", "-{}", "{}-", "({})")
    ]
    shells += [f"{unit}-#", f"{unit} -#"] if unit else []
    values = number_readings(pl.Series(shells).str.replace("#", "1", literal=True))["point"]
    signs = values.sign().to_list()
    return {
        s: [shell for shell, own in zip(shells, signs, strict=True) if own == s] for s in (1, -1)
    }


def _is_number(query: Query, text: str, pattern: str) -> str:
    if query.dialect.matches:
        return query.fill(query.dialect.matches, text, pattern=f"'{pattern}'")
    # SQLite has no patterns, but in a comparison it converts a text only if it is all a number.
    if pattern == _PLAIN:
        return f"CAST({text} AS REAL) = {text}"
    plain = f"REPLACE({text}, ',', '')"
    is_grouped = f"{text} || '.' GLOB PRINTF('%,d', {plain}) || '[.e]*' AND {text} NOT LIKE '%.%,%'"
    return f"CAST({plain} AS REAL) = {plain} AND ({text} = {plain} OR {is_grouped})"
