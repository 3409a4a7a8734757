"""Columns of bare numbers, which have one reading and so need none of the long patterns."""

import math
import re
from typing import NamedTuple, cast

import polars as pl

from coarsely.core.types import EXACT_INTEGERS, DecimalMark
from coarsely.data.levels import BLANKS, NUMBER_GAPS
from coarsely.data.written_numbers import ONE_GROUP

# These patterns are for a sample of a column's cells, one to a line.
_INTEGERS = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,14})?\n)*+")
_NUMBERS = re.compile(r"(?:(?:-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)?\n)*+")
_FRACTION = re.compile(r"(?m)^(?![-+]?[1-9]\d{0,2}\.\d{3}$).*\.0*[1-9]\d*$")
"""A point that cannot be a thousands separator, as that of 1.234 can."""


class PlainNumbers(NamedTuple):
    values: pl.Series
    mark: DecimalMark | None


def plain_type(sample: str) -> type[pl.DataType]:
    """Return the type that a column can be parsed as if it goes on as it starts, a cell a line."""
    if not (sample.strip() and _NUMBERS.fullmatch(sample)):
        return pl.String
    if _FRACTION.search(sample):
        return pl.Float64
    return pl.Int64 if _INTEGERS.fullmatch(sample) else pl.String


def from_parser(numbers: pl.Series) -> pl.Series:
    """Finish a column that was parsed as its `plain_type`. Very long integers are text again."""
    if numbers.dtype == pl.Float64:
        return _without_nan(numbers)
    return numbers if _is_exact(numbers) else numbers.cast(pl.String)


def read_plain(cells: pl.Series, *, guessing: bool) -> PlainNumbers | None:
    """Read text as bare numbers. When `guessing`, codes and empty columns are not numbers."""
    first = [cell for cell in cells.head(50).to_list() if cell and cell.lower() not in NUMBER_GAPS]
    sample = "\n".join(first)
    if re.search(r"[^\d\s.,eE+-]", sample):
        return None
    texts = cells.str.strip_chars(BLANKS) if re.search(r"[^\S\n]", sample) else cells
    if comma := "," in sample:
        if texts.str.contains(".", literal=True).any():
            return None
        texts, sample = texts.str.replace(",", ".", literal=True), sample.replace(",", ".")
    if sample and _INTEGERS.fullmatch(sample + "\n"):
        integers = texts.cast(pl.Int64, strict=False)
        if integers.null_count() == cells.null_count() and _is_exact(integers):
            return None if guessing and are_codes(texts, integers) else PlainNumbers(integers, None)
    floats = texts.cast(pl.Float64, strict=False)
    if floats.null_count() > cells.null_count():
        unread = cells.filter(floats.is_null()).unique().drop_nulls()
        if not all(cell.strip(BLANKS).lower() in NUMBER_GAPS for cell in unread):
            return None
    floats = _without_nan(floats)
    mark: DecimalMark = "comma" if comma else "point"
    if _FRACTION.search("\n".join(sample.split())):
        return PlainNumbers(floats, mark)
    pointed = texts.filter(texts.str.contains(".", literal=True) & floats.is_not_null())
    if len(pointed) and pointed.str.contains(ONE_GROUP).all():
        return None
    if guessing:
        if floats.null_count() == len(floats) or are_codes(texts, floats):
            return None
        floats = narrowed(floats)
    return PlainNumbers(floats, mark if len(pointed) else None)


def _without_nan(floats: pl.Series) -> pl.Series:
    return floats.fill_nan(None) if math.isnan(floats.sum()) else floats


def _is_exact(numbers: pl.Series) -> bool:
    """Tell whether a float can hold every whole number up to these."""
    return all(
        abs(cast(float, end or 0)) < EXACT_INTEGERS for end in (numbers.min(), numbers.max())
    )


def are_codes(texts: pl.Series, numbers: pl.Series) -> bool:
    """Among whole numbers, leading zeros mark codes, as do more digits than a float can hold."""
    suspects = texts.filter(texts.str.starts_with("0") & (texts.str.len_bytes() > 1))
    padded = suspects.str.contains(r"^0\d+$").any()
    long = texts.clear() if _is_exact(numbers) else texts.filter(numbers.abs() >= EXACT_INTEGERS)
    return (padded or long.str.contains(r"^[-+]?\d+$").any()) and _are_whole(numbers)


def narrowed(values: pl.Series) -> pl.Series:
    """Store whole numbers as integers, and moments that all fall at midnight as dates."""
    if values.dtype == pl.Datetime:
        return values.dt.date() if (values.dt.truncate("1d") == values).all() else values
    whole = values.dtype.is_float() and _is_exact(values) and _are_whole(values)
    return values.cast(pl.Int64) if whole else values


def _are_whole(numbers: pl.Series) -> bool:
    return bool((numbers.floor() == numbers).all())
