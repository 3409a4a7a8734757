"""How an exported program reads a written number, with only what every language has.

The unit, signs and brackets are taken from around the digits. What stood around them gives the
sign, and the digits are rewritten with a decimal point, and commas between their groups.
"""

import polars as pl

from coarsely.data.schema import Notation
from coarsely.data.written_numbers import number_readings

AROUND_DIGITS = "()+ -"
_POWER = "([eE][-+]?[0-9]{1,3})?$"
PLAIN_NUMBER = "^[-+]?([0-9]+[.]?|[.][0-9])[0-9]*" + _POWER
GROUPED_DIGITS = "^(([0-9]+|[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3})([.][0-9]*)?|[.][0-9]+)" + _POWER


def to_decimal_point(notation: Notation) -> list[tuple[str, str]]:
    """Return the replacements, in order, that leave a decimal point and commas between groups."""
    groups = [("'", ","), (" ", ",")]
    if notation.decimal == "comma":
        return [(".", " "), (",", "."), *groups]
    # Where training showed no decimal mark, a comma could be either, so it is made unreadable.
    return [(",", "?")] * (notation.decimal is None) + groups


def signs_by_shape(unit: str | None) -> dict[str, int]:
    """Return the sign for each way to write around the digits, which stand as #."""
    amounts = ["#", *([f"#{unit}", f"# {unit}", f"{unit}#", f"{unit} #"] if unit else [])]
    forms = ("{}", "+{}", "-{}", "{}-", "({})")
    shapes = [form.format(amount) for amount in amounts for form in forms]
    shapes += [f"{unit}-#", f"{unit} -#"] if unit else []
    values = number_readings(pl.Series(shapes).str.replace("#", "1", literal=True))["point"]
    return {shape: int(sign) for shape, sign in zip(shapes, values.sign(), strict=True) if sign}
