"""Code one long column in bytes, straight from where it lies. Missing is -1.

Series are read once and coded into few states, so copying them in tiles, as `grid` does for tables,
would take longer than counting them.
"""

import math

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import spans
from coarsely.core.types import MISSING, Array, Floats
from coarsely.counts.grid import bin_codes
from coarsely.counts.states import Factor

_BYTE_CODES = 128
_FEW_CUTS = 32
_RUN = 1024
_CACHED_VALUES = 2**15


def binned(values: Floats, cuts: Floats) -> Factor:
    """Code each value by how many cuts are at or below it."""
    if len(cuts) > _FEW_CUTS:
        return Factor(bin_codes(values, cuts), len(cuts) + 1)
    codes = np.empty(len(values), np.int8)
    # Four cuts are compared at a time, and no value reaches NaN.
    _count_cuts(values, np.concatenate([cuts, [np.nan] * (-len(cuts) % 4)]), codes)
    return Factor(codes, len(cuts) + 1)


def offset_codes(values: Array) -> Factor | None:
    """Code whole numbers that lie close together by their distance from a low one, if they are."""
    if values.dtype not in (np.float32, np.float64) and not (
        values.dtype.isnative and np.can_cast(values.dtype, np.int64)
    ):
        return None
    subtract = _subtract_floats if values.dtype.kind == "f" else _subtract_integers
    codes = np.empty(len(values), np.int8)
    for looked_at in (values[:_RUN], values):
        low = np.fmin.reduce(looked_at).item()
        if abs(low) < 2**52:
            bits = subtract(values, 0 if 0 <= low < 8 else int(low), codes)
            if bits >= 0:
                return Factor(codes, bits + 1) if bits < _BYTE_CODES else None
    return None


def finite_range(values: Floats) -> tuple[float, float]:
    """Return the lowest and the highest finite value, or (inf, -inf) if there is none."""
    low, high = np.inf, -np.inf
    for rows in spans(len(values), _CACHED_VALUES):
        run = values[rows]  # short enough that the second pass finds it in the cache
        ends = np.minimum.reduce(run), np.maximum.reduce(run)
        if not (math.isfinite(ends[0]) and math.isfinite(ends[1])):
            run = run[np.isfinite(run)]
            ends = run.min(initial=np.inf), run.max(initial=-np.inf)
        low, high = min(low, float(ends[0])), max(high, float(ends[1]))
    return low, high


@kernel
def _count_cuts(values: Floats, cuts: Floats, codes: Array) -> None:
    run, totals = np.empty(_RUN), np.empty(_RUN, np.int64)  # as wide as the values, for speed
    for first in range(0, len(values), _RUN):
        given, coded = values[first : first + _RUN], codes[first : first + _RUN]
        for i in range(len(given)):
            run[i] = given[i]
        for i in range(len(given)):
            totals[i] = MISSING if run[i] != run[i] else 0
        for k in range(0, len(cuts), 4):
            a, b, c, d = cuts[k], cuts[k + 1], cuts[k + 2], cuts[k + 3]
            for i in range(len(given)):
                value = run[i]
                totals[i] += (value >= a) + (value >= b) + (value >= c) + (value >= d)
        for i in range(len(given)):
            coded[i] = totals[i]


@kernel
def _subtract_integers(values: Array, low: int, codes: Array) -> int:
    """Return all the differences' bits together: no less than any, and negative if one is."""
    bits = 0
    for i in range(len(values)):
        difference = int(values[i] - low)
        codes[i] = difference
        bits |= difference
    return bits


@kernel
def _subtract_floats(values: Array, low: int, codes: Array) -> int:
    """The same, where NaN is missing and a fraction makes the result negative."""
    bits = 0
    for i in range(len(values)):
        value = np.float64(values[i])
        code = int(value - low) if 0 <= value - low < _BYTE_CODES else MISSING
        codes[i] = code
        bits |= code if code + low == value else 0 if value != value else -1
    return bits
