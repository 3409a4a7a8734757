"""A single-precision value stands for the decimal that it prints as, in every comparison.

Stored in single precision, 0.7 is 0.699999988. It must still meet `x >= 0.7`, as it does once it
has been written to a file and read again.
"""

from typing import Any

import numpy as np

from coarsely.core.types import Array, Floats


def as_printed(values: Array) -> Floats:
    """Return the doubles that the values stand for."""
    is_narrow = values.dtype.kind == "f" and values.itemsize < 8
    return (values.astype(str) if is_narrow else values).astype(np.float64)


def narrow_cuts(cuts: Floats, dtype: Any) -> Floats:
    """Return, for each cut, the lowest value of a narrow type that prints at or above it."""
    with np.errstate(over="ignore"):
        nearest = cuts.astype(dtype)
        above = np.nextafter(nearest, np.inf)
    return np.where(as_printed(nearest) >= cuts, nearest, above).astype(np.float64)


def at_both_widths(specials: Floats) -> Floats:
    """Follow each special value by what float32 makes of it, if that still prints the same."""
    if not len(specials):
        return specials
    with np.errstate(over="ignore"):
        singles = specials.astype(np.float32)
    same = as_printed(singles) == specials
    return np.column_stack([specials, np.where(same, singles, specials)]).ravel()
