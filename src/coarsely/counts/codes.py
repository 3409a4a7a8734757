"""Spot numbers such as -9 or 999 that stand for "not asked" or "no record", and not for amounts."""

import re

import numpy as np

from coarsely.core.types import Floats
from coarsely.counts.cuts import Distinct
from coarsely.counts.grid import NO_VALUES

_MOST_CODES, _NEIGHBOURS = 5, 6
_GAP = 3
"""How many times wider than the steps between amounts the gap before a code must be."""
_FEWEST_ROWS = 5
_CUSTOMARY = re.compile(r"9+[5-9]|-9+\d|-?([78])\1{2,}|-88|-77")


def isolated_codes(column: Distinct, design_effect: float = 1.0) -> Floats:
    """Return the few repeated whole numbers that lie apart, at either end of a column.

    They are negative where all other values are not, or else written as codes usually are.
    """
    values, weights = column
    if len(values) < 3 or (values[0] > -1 and values[-1] < 95):
        return NO_VALUES
    weights = weights / design_effect
    low, high = _count_apart(values, weights, 1), _count_apart(values[::-1], weights[::-1], -1)
    return np.union1d(values[:low], values[len(values) - high :])


def _count_apart(values: Floats, weights: Floats, inward: int) -> int:
    """Count the codes among the first values, which run from one end toward the other."""
    first, found = values[: _MOST_CODES + _NEIGHBOURS].tolist(), 0
    for n in range(1, min(_MOST_CODES, len(first) - 2) + 1):
        if not first[n - 1].is_integer():
            break
        is_customary = all(_CUSTOMARY.fullmatch(f"{code:.0f}") for code in first[:n])
        if not (first[n - 1] < 0 <= first[n] or (is_customary and first[n - 1] * inward < 0)):
            continue
        gap, *steps = np.abs(np.diff(first[n - 1 : n + _NEIGHBOURS]))
        if gap > _GAP * np.median(steps) and weights[:n].sum() >= max(_FEWEST_ROWS, 2 * n):
            found = n
    return found
