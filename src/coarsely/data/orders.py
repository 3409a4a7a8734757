"""When the levels of a category have an order, as grades and age bands do.

A column's type may declare the order. Plain text has one only where it cannot be mistaken.
"""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import narwhals as nw

from coarsely.core.types import Name
from coarsely.data.categories import level_text
from coarsely.data.levels import Levels

_NUMBER = r"-?(?:\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?|inf)"
_BAND = re.compile(
    rf"""[(\[]? (?: (?P<below> <=? | ≤ | under | below | less\ than | up\ to )
                  | (?P<above> >=? | ≥ | over | above | more\ than ) )? \ *
    [$€£]? (?P<low> {_NUMBER} ) (?P<scale> [km]\b )?
    (?: \ * (?: - | \N{{EN DASH}} | to | ,\  ) \ * [$€£]? (?P<high> {_NUMBER} ) (?P=scale)? )?
    [)\]]? \ * (?P<plus> \+ )? \ * (?P<unit> [^\d+]*? ) s? \ *
    (?P<more> \+ | (?:or|and)\ (?:more|over|older|above) )?""",
    re.VERBOSE,
)
_GRADE_NAME = re.compile("grade|rating", re.IGNORECASE)
_GRADE = re.compile(r"[A-Z]\d?")


class _Band(NamedTuple):
    low: float
    high: float
    unit: str


def declared_order(column: Any) -> tuple[str, ...]:
    """Return the levels of a narwhals series in the order that its type gives them, if any."""
    if isinstance(dtype := column.dtype, nw.Enum):
        return tuple(map(level_text, dtype.categories))
    native = column.to_native()
    if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        native = native.array.__arrow_array__()
    if nw.dependencies.is_pyarrow_chunked_array(native) and native.type.ordered:
        dictionaries = [chunk.dictionary for chunk in native.chunks]
        return tuple(map(level_text, max(dictionaries, key=len).to_pylist()))
    return ()


def level_order(name: Name, levels: Collection[str], declared: Sequence[str]) -> tuple[str, ...]:
    """Put a column's levels in their order, or return none if they have no order.

    Without a `declared` order, bands of numbers have one (`< 25`, `25-34`, `35+`), and so do the
    letters of a column that is named as a grade or a rating (`A` to `G`, or `A1` to `G5`).
    """
    if declared:
        known = set(levels)
        read = dict.fromkeys(Levels(tuple(levels)).read(declared))
        order = [level for level in read if level in known]
        return tuple(order) if len(order) == len(known) else ()
    if _GRADE_NAME.search(str(name)) and all(map(_GRADE.fullmatch, levels)):
        return tuple(sorted(levels))
    return _order_of_bands(levels)


def _order_of_bands(levels: Collection[str]) -> tuple[str, ...]:
    if all(map(str.isdecimal, levels)):  # codes can be very many, and none is a range
        return ()
    bands = {}
    for level in levels:
        if (band := _band(level)) is None:
            return ()
        bands[level] = band
    apart = all(a.high <= b.low and a != b for a, b in pairwise(sorted(bands.values())))
    one_unit = len({band.unit for band in bands.values()} - {""}) <= 1
    # Single numbers alone are codes, or they would not be held as text.
    has_range = any(band.low < band.high for band in bands.values())
    return tuple(sorted(bands, key=bands.__getitem__)) if apart and one_unit and has_range else ()


def _band(level: str) -> _Band | None:
    if (found := _BAND.fullmatch(level.lower())) is None:
        return None
    unit = found["unit"]
    scale = {"k": 1e3, "m": 1e6}.get(found["scale"] or unit, 1)
    low, high = (
        float(text.replace(",", "")) * scale
        for text in (found["low"], found["high"] or found["low"])
    )
    if found["below"]:
        low = -math.inf
    elif found["above"] or found["plus"] or found["more"]:
        high = math.inf
    return _Band(low, high, "" if unit in ("k", "m") else unit) if low <= high else None
