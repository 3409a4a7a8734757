"""The bin rule as a CASE expression."""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.data.precision import at_both_widths
from coarsely.export.sql.syntax import Syntax, case

Result = int | float | str | None
Branches = Iterator[tuple[str, Result]]


def look_up(sql: Syntax, value: str, bins: ColumnBins, results: Sequence[Result]) -> str:
    """Give each value its slot's result. Neighbours with the same result share a line."""

    def literal(result: Result) -> str:
        if result is None:
            return "NULL"
        return sql.text(result) if isinstance(result, str) else sql.number(result)

    if isinstance(bins, CategoryBins):
        branches, rest = _by_level(sql, value, bins, results), results[bins.other]
    elif bins.kind == "boolean":
        false, true = np.searchsorted(bins.cuts, [0, 1], side="right")
        branches, rest = iter([(f"{value} = 0", results[false])]), results[true]
    else:
        branches, rest = _by_size(sql, value, bins, results), results[bins.n_bins - 1]
    lines = [(f"{value} IS NULL", results[-1]), *branches]
    found = case([(condition, literal(result)) for condition, result in lines], literal(rest))
    return sql.double(found) if isinstance(rest, float) else found


def _by_level(sql: Syntax, value: str, bins: CategoryBins, results: Sequence[Result]) -> Branches:
    groups: dict[Result, list[str]] = {}
    for level, slot in bins.slot_of.items():
        if results[slot] != results[bins.other]:
            groups.setdefault(results[slot], []).append(level)
    for result, levels in groups.items():
        yield sql.among(value, levels), result


def _by_size(sql: Syntax, value: str, bins: NumberBins, results: Sequence[Result]) -> Branches:
    write = sql.first_moment if bins.kind == "date" else sql.number
    for special, result in zip(bins.specials.tolist(), results[bins.n_bins : -1], strict=True):
        if bins.kind == "date":
            end = write(math.nextafter(special, math.inf))
            yield f"{value} >= {write(special)} AND {value} < {end}", result
        elif math.isinf(special):  # few databases have a literal for it
            largest = write(math.copysign(sys.float_info.max, special))
            yield f"{value} {'>' if special > 0 else '<'} {largest}", result
        else:
            widths = dict.fromkeys(at_both_widths(np.array([special])).tolist())
            yield " OR ".join(f"{value} = {write(each)}" for each in widths), result
    for slot, cut in enumerate(bins.cuts.tolist()):
        if results[slot] != results[slot + 1]:
            yield f"{value} < {write(cut)}", results[slot]
