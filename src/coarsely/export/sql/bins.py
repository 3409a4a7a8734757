"""The bin rule as a CASE expression."""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from sqlglot import exp

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.data.precision import at_both_widths
from coarsely.export.sql.dialects import Dialect
from coarsely.export.sql.values import case, first_moment, number, text

Result = int | float | str
Branches = Iterator[tuple[exp.Expr, Result]]


def look_up(
    value: exp.Expr, bins: ColumnBins, results: Sequence[Result], dialect: Dialect
) -> exp.Expr:
    """Give each value its slot's result. Neighbours with the same result share a line."""

    def literal(result: Result) -> exp.Expr:
        return text(result, dialect) if isinstance(result, str) else number(result, dialect)

    if isinstance(bins, CategoryBins):
        branches, rest = _by_level(value, bins, results, dialect), results[bins.other]
    elif bins.kind == "boolean":
        false, true = np.searchsorted(bins.cuts, [0, 1], side="right")
        branches, rest = iter([(value.eq(0), results[false])]), results[true]
    else:
        branches, rest = _by_size(value, bins, results, dialect), results[bins.n_bins - 1]
    lines = [(value.is_(exp.null()), results[-1]), *branches]
    found = case([(condition, literal(result)) for condition, result in lines], literal(rest))
    return exp.cast(found, "DOUBLE") if isinstance(rest, float) else found


def _by_level(
    value: exp.Expr, bins: CategoryBins, results: Sequence[Result], dialect: Dialect
) -> Branches:
    groups: dict[Result, list[exp.Expr]] = {}
    for level, slot in bins.slot_of.items():
        storable = "\0" not in level or dialect.name != "postgres"
        if storable and results[slot] != results[bins.other]:
            groups.setdefault(results[slot], []).append(text(level, dialect))
    for result, levels in groups.items():
        yield value.isin(*levels), result


def _by_size(
    value: exp.Expr, bins: NumberBins, results: Sequence[Result], dialect: Dialect
) -> Branches:
    write = first_moment if bins.kind == "date" else number
    for special, result in zip(bins.specials.tolist(), results[bins.n_bins : -1], strict=True):
        if bins.kind == "date":
            start, end = write(special, dialect), write(math.nextafter(special, math.inf), dialect)
            yield exp.and_(value >= start, value < end), result
        elif math.isinf(special):  # few databases have a literal for it
            largest = number(math.copysign(sys.float_info.max, special), dialect)
            yield value > largest if special > 0 else value < largest, result
        else:
            widths = dict.fromkeys(at_both_widths(np.array([special])).tolist())
            yield exp.or_(*(value.eq(number(each, dialect)) for each in widths)), result
    for slot, cut in enumerate(bins.cuts.tolist()):
        if results[slot] != results[slot + 1]:
            yield value < write(cut, dialect), results[slot]
