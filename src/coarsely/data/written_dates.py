"""Read the usual spellings of dates, with or without a time of day."""

from datetime import datetime

import polars as pl

DAY_OF_TIMES = datetime(1899, 12, 31)
"""A time of day with no date is a moment of this day, as in a workbook."""

_CLOCK = (
    r"(?i)^(?<day>.+?)(?:(?:T|,? +|:)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:Z|UTC|GMT|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?$"
)
_MONTH = (
    r"(?<m>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
_DAY = r"(?<d>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?<y>\d{4}|\d\d)"
_ONE_WAY = [
    r"(?<y>\d{4})[-/.](?<m>\d\d?)[-/.](?<d>\d\d?)",
    r"(?<d>\d\d?)\.(?<m>\d\d?)\.(?<y>\d{4})",
    rf"{_DAY}\.?[- /]?{_MONTH}(?:[- /]|, )?{_YEAR}",
    rf"{_MONTH}[- /]{_DAY}(?:[- /]|, ?){_YEAR}",
    rf"{_MONTH}[- ](?<y>\d{{4}})(?<d>)",
    r"(?<y>(?:19|20)\d\d)-(?<m>\d\d)(?<d>)",
]
_TWO_WAYS = {
    "dmy": rf"(?<d>\d\d?)[-/](?<m>\d\d?)[-/]{_YEAR}",
    "mdy": rf"(?<m>\d\d?)[-/](?<d>\d\d?)[-/]{_YEAR}",
}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d)?$"

DATE_START = (
    r"(?i)^(?:\d{1,4}[-/.]\d|(?:\d\d?(?:st|nd|rd|th|\.)?[- /]?)?(?:" + "|".join(_MONTHS) + "))"
)
"""A quick test that every date passes."""

CLOCK_START = r"^(?:(?<days>-?\d{1,6}) days?,? \+?)?(?<hours>\d{1,6}):(?<minutes>[0-5]\d)"
"""How a time of day or a duration starts."""


def date_readings(texts: pl.Series) -> pl.DataFrame:
    """Return each text's moment (UTC) if read as "dmy" and as "mdy", or null.

    "unsure" marks the two-digit years from 30 to 68, whose century programs disagree on.
    """
    if texts.str.contains(_ISO).all():
        full = texts.str.replace("T", " ", literal=True) + " 00:00:00"
        moments = full.str.head(19).str.to_datetime("%F %T", time_unit="us", strict=False)
        return pl.DataFrame({"dmy": moments, "mdy": moments}).with_columns(unsure=False)
    texts = texts.str.replace(r"^\d\d?:\d\d", f"{DAY_OF_TIMES.date()} $0")
    parts = texts.str.extract_groups(_CLOCK).struct.unnest()
    days = parts["day"].str.to_lowercase()
    distinct = days.unique().to_frame()
    one_way = [_day(pattern) for pattern in _ONE_WAY]
    readings = distinct.with_columns(
        **{order: pl.coalesce(*one_way, _day(pattern)) for order, pattern in _TWO_WAYS.items()},
        unsure=pl.col("day").str.contains(r"^\D*\d\d?\D.*\D(?:[345]\d|6[0-8])$"),
    )
    joined = parts.with_columns(days).join(readings, "day", "left", maintain_order="left")
    return joined.select(pl.col(*_TWO_WAYS).cast(pl.Datetime("us")) + _time_of_day(), "unsure")


def durations(texts: pl.Series) -> pl.Series:
    """Return the length of time that each text such as 36:00:00 or 1 days 12:00:00 is, or null."""
    parts = texts.str.extract_groups(CLOCK_START + r":(?<seconds>[0-5]\d(?:\.\d+)?)$")
    days, hours, minutes, seconds = parts.struct.unnest().cast(pl.Float64)
    total = ((days.fill_null(0) * 24 + hours) * 60 + minutes) * 60 + seconds
    return (total * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))


def _day(pattern: str) -> pl.Expr:
    found = pl.col("day").str.extract_groups(f"^{pattern}$").struct
    year, month, day = found.field("y"), found.field("m"), found.field("d").replace("", "1")
    century = (
        pl.when(year.str.len_chars() == 4).then(pl.lit("")).when(year < "69").then(pl.lit("20"))
    )
    month = month.replace(_MONTHS, [str(number) for number in range(1, 13)])
    spelled = pl.concat_str(century.otherwise(pl.lit("19")) + year, month, day, separator="-")
    return spelled.str.to_date("%Y-%m-%d", strict=False)


def _time_of_day() -> pl.Expr:
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (hours * 60 + minutes)
    microseconds = (((hour * 60 + minute - east) * 60 + second) * 1e6).round().cast(pl.Int64)
    valid = (hour < 24) & (minute < 60) & (second < 61)
    return pl.when(valid).then(pl.duration(microseconds=microseconds))
