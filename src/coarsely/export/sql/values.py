"""Numbers, dates and text as SQL expressions that a database reads as Python does."""

import math
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import reduce

import numpy as np
import sqlglot
from sqlglot import exp

from coarsely.core.types import MICROSECONDS_PER_DAY, Kind
from coarsely.data.categories import level_text
from coarsely.export.sql.dialects import Dialect

_PLAIN_DIGITS = 9
_CONTROLS = re.compile("([\x00-\x1f\x7f])")


def number(value: float, dialect: Dialect) -> exp.Expr:
    """Write a finite number that reads back as the same double."""
    size = abs(float(value))
    digits = repr(size).removesuffix(".0")
    # SQLite's reader is off by a hair, which shows in a decimal halfway between two doubles.
    gap = Fraction(math.ulp(math.nextafter(size, 0)))
    if dialect.name == "sqlite" and abs(Fraction(digits) - Fraction(size)) / gap > 0.49:
        digits = f"{size:.18g}"
    # With no exponent it is a DECIMAL, and a long one may round wrongly on its way to a double.
    if len(digits) > _PLAIN_DIGITS and "e" not in digits:
        digits += "e0"
    literal = exp.Literal(this=digits, is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def text(value: str, dialect: Dialect) -> exp.Expr:
    """Write text. Control characters go by their codes, as editors and terminals change them."""
    pieces = [
        exp.Chr(expressions=[exp.convert(ord(piece))])
        if _CONTROLS.match(piece)
        else exp.National(this=piece)
        if dialect.national_text
        else exp.Literal.string(piece)
        for piece in list(filter(None, _CONTROLS.split(value))) or [""]
    ]
    return chain(exp.DPipe, pieces)


def first_moment(days: float, dialect: Dialect) -> exp.Expr:
    """Write the earliest microsecond that Python, which counts in days, reads as `days` or more."""
    near = round(days * MICROSECONDS_PER_DAY)
    around = range(near - 4096, near + 4096)
    first = around[bisect_left(around, days, key=lambda tick: float(tick) / MICROSECONDS_PER_DAY)]
    written = str(np.datetime64(first, "us")).replace("T", " ").removesuffix(".000000")
    return fill(dialect.timestamp, exp.Literal.string(written), dialect)


def read(column: exp.Expr, kind: Kind, levels: Collection[str], dialect: Dialect) -> exp.Expr:
    """Read a column as a double, a 0 or 1, a timestamp in UTC, or a level's name."""
    value = fill(getattr(dialect, kind), column, dialect)
    if kind != "category" or (types := dialect.types) is None:
        return value
    # Python names 7.0 "7" and true "True". A database has its own spellings for those types.
    stored = fill(types.name, column, dialect)
    branches: list[tuple[exp.Expr, exp.Expr]] = []
    if floats := [level for level in levels if _names_a_float(level)]:
        as_float = fill(types.as_float, column, dialect)
        unlisted = exp.Literal.string(unused_name("other", levels))
        found = [(number(float(level), dialect), text(level, dialect)) for level in floats]
        missing = fill(dialect.number, as_float, dialect).is_(exp.null())
        named = case([(missing, exp.null())], case(found, unlisted, of=as_float))
        branches.append((stored.isin(*types.floats), named))
    if "True" in levels or "False" in levels:
        spellings = zip(types.false_and_true, ("False", "True"), strict=True)
        pairs = [
            (exp.convert(own), exp.convert(name)) for own, name in spellings if own not in levels
        ]
        branches.append((stored.eq(types.boolean), case(pairs, value.copy(), of=value.copy())))
    return case(branches, value)


def fill(template: str, column: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Put a column in the place of `x`."""
    tree = sqlglot.parse_one(template, dialect=dialect.name)
    return tree.transform(lambda node: column.copy() if isinstance(node, exp.Column) else node)


def case(
    branches: Iterable[tuple[exp.Expr, exp.Expr]], default: exp.Expr, of: exp.Expr | None = None
) -> exp.Expr:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=of, ifs=ifs, default=default) if ifs else default


def chain(operator: type[exp.Expr], operands: Iterable[exp.Expr]) -> exp.Expr:
    """Join operands from left to right."""
    return reduce(lambda left, right: operator(this=left, expression=right), operands)


def unused_name(name: str, taken: Iterable[str]) -> str:
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name += "_"
    return name


def _names_a_float(level: str) -> bool:
    try:
        return math.isfinite(float(level)) and level_text(float(level)) == level
    except ValueError:
        return False
