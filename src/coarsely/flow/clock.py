"""Find the time among the columns of a frame, and read it as numbers."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Name
from coarsely.data.categories import factorize
from coarsely.data.columns import as_days, read_column, stored_kind

Columns: TypeAlias = Mapping[Name, Any]
"""Narwhals series, by name."""

INDEX = "the index"
_TIME = r"t|ts|time|times|timestamp|\w*date|datetime|dt|epoch|period|wave|visit"
_PARTS = {
    "year": r"f?year|yr|yyyy",
    "quarter": r"quarter|qtr",
    "month": r"month|mon|mo|mnth",
    "week": r"week|wk",
    "day": r"day",
    "hour": r"hour|hr",
    "minute": r"minute",
    "second": r"second",
}
_CALENDAR = "|".join([*_PARTS.values(), "weekday|dayofweek"])
_UNITS = r"years|months|weeks|days|hours|minutes|seconds|sec|ms|step|frame|tick"
_COUNTER = r"index|idx|id|row|rownames?|sample|obs"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SPELLED_PARTS = [
    ("month", _MONTHS),
    ("month", [f"m{number:02}" for number in range(1, 13)]),
    ("quarter", ["q1", "q2", "q3", "q4"]),
    ("quarter", ["q01", "q02", "q03", "q04"]),
]
_YEAR = r"(?P<year>[12]\d{3})"
_SHORT_MONTH = rf"({'|'.join(_MONTHS)})[- ](\d\d)"
_PERIODS = [
    (rf"(?:fy ?)?{_YEAR}[-:/ ]?q(?P<part>[1-4])", 4),
    (rf"q(?P<part>[1-4])[-/ ]?(?:fy ?)?{_YEAR}", 4),
    (rf"{_YEAR}[-/ ]?[hs](?P<part>[12])", 2),
    (rf"{_YEAR}(?:[-:/]| ?m)(?P<part>\d\d?)", 12),
    (rf"(?P<part>\d\d?)[-/.]{_YEAR}", 12),
    (rf"{_YEAR}[- ](?P<part>{'|'.join(_MONTHS)})[a-z]*", 12),
    (rf"{_YEAR}[- ]?w(?P<part>\d\d?)", 53),
    (_YEAR, 1),
]
_TIME_OF_DAY = r"(\d\d?)(?:[:.](\d\d))?(?:[:.](\d\d(?:\.\d+)?))? ?([ap]m)?"
_DAY_OF_TIMES = -25_568
"""Files and workbooks store a time of day with no date as a moment of 31 December 1899."""


class Clock(NamedTuple):
    """The time of each row, NaN where it is missing, and the columns that tell it."""

    times: Floats
    names: tuple[Name, ...]
    unit: Literal["day", "other"]
    """Days since 1970 know their weekday and their hour."""
    is_certain: bool = True
    """False if only a name suggests that this is the time: it may be a measured duration."""

    @property
    def label(self) -> str:
        return " and ".join(map(repr, self.names))


def find_clock(columns: Columns) -> Clock | None:
    """Return the likeliest time. One that never changes, as the day of a session, is none."""
    for clock in _candidates(columns):
        if np.fmin.reduce(clock.times) < np.fmax.reduce(clock.times):
            return clock
    return None


def _candidates(columns: Columns) -> Iterator[Clock]:
    """Yield dates or periods, then a calendar's parts, then numbers that look like a time."""
    found = [clock for name in columns if (clock := _dated(columns[name], name))]
    parts = _parts(columns)
    if len(found) > 1:
        found.sort(key=_likeness_to_time, reverse=True)
    for dates in found:
        yield _with_time_of_day(dates, columns, parts)
    if "year" in parts:
        yield _from_parts(parts)
    if "day" in parts and len(parts) > 1:  # within one year or month
        name, days = parts["day"]
        if "month" in parts:
            is_leap = ((parts["month"][1] == 2) & (days == 29)).any()
            days = _days(0 * days + 2001 - is_leap, parts["month"][1], days)
        names = (parts["month"][0], name) if "month" in parts else (name,)
        clock = _with_time_of_day(Clock(days, names, "day"), {}, parts)
        if runs_one_way(clock.times):
            yield clock
    named = [clock for name in columns if (clock := _named_like_time(columns[name], name))]
    yield from sorted(named, key=_is_erratic)  # T may be a temperature
    yield from filter(None, (_unnamed(columns[name], name) for name in columns))


def _likeness_to_time(dates: Clock) -> tuple[bool, bool, int]:
    """Rank columns of dates. Visits have more distinct dates than the patients' births."""
    return runs_one_way(dates.times), says(dates.names[0], _TIME), len(np.unique(dates.times))


def _named_like_time(column: Any, name: Name) -> Clock | None:
    is_named = names_a_time(name) or name == INDEX
    clock = _counted(column, name) if is_named or column.dtype == nw.Duration else None
    if clock is None:
        return None
    # The number of a month or an hour starts again, and so cannot order the rows.
    may_repeat = says(name, f"{_TIME}|year|day|week") or runs_one_way(clock.times)
    if may_repeat or len(np.unique(clock.times)) == len(clock.times):
        return clock._replace(is_certain=False)
    return None


def _is_erratic(clock: Clock) -> bool:
    """Whether the values rise about as often as they fall, as a measurement's do."""
    signs = np.sign(np.diff(clock.times[~np.isnan(clock.times)]))
    return bool(abs(signs.sum()) < np.count_nonzero(signs) / 4)


def named_clock(columns: Columns) -> Clock:
    """Read the columns that the user says are the time. Later ones break the ties of earlier."""
    if (found := find_clock(columns)) and set(found.names) == set(columns):
        return found._replace(is_certain=True)
    clocks = [_dated(columns[name], name) or _counted(columns[name], name) for name in columns]
    times = np.zeros(len(next(iter(columns.values()))))
    for name, clock in zip(columns, clocks, strict=True):
        if clock is None:
            raise InputError(
                f"{name!r} holds text that is no date, period or number, so it cannot order the "
                "rows. Convert it, or sort the rows and leave it out."
            )
        if len(clocks) == 1:
            return clock
        distinct, ranks = np.unique(clock.times, return_inverse=True)
        times = np.where(np.isnan(clock.times), np.nan, times * len(distinct) + ranks)
    return Clock(times, tuple(columns), "other")


def counts_rows(column: Any, name: Name, is_first: bool) -> bool:
    """Whether a column holds dates, parts of dates, or numbers that only count the rows off."""
    if stored_kind(column.dtype) != "number":
        return bool(_dated(column, name)) or _time_of_day(column) is not None
    values = _numbers(column, name)
    values = values[np.isfinite(values)]
    is_part = re.fullmatch(_CALENDAR, str(name).lower()) and not _is_heart_rate(name, values)
    if is_part and (values == values.round()).all():
        return True
    if len(values) < 3 or not runs_one_way(values):
        return False
    steps = np.diff(values)
    is_even = steps.all() and np.ptp(steps) <= 0.1 * abs(steps.mean())
    is_number = is_first and steps.all() and column.dtype.is_integer() and min(abs(steps)) == 1
    return bool(is_even or is_number or names_a_time(name) or says(name, _COUNTER))


def names_a_time(name: Name) -> bool:
    return says(name, f"{_TIME}|{_CALENDAR}|{_UNITS}")


def says(name: Name, words: str) -> bool:
    """Whether any word of a name, as in `start_time` or `StartTime`, matches this pattern."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(name))
    return any(re.fullmatch(words, part.lower()) for part in parts)


def runs_one_way(times: Floats) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _numbers(column: Any, name: Name) -> Floats:
    if column.dtype.is_integer():  # nanoseconds since 1970 need not be exact
        column = column.cast(nw.Float64)
    return np.asarray(read_column(column, name, None)[1], float)


def _is_heart_rate(name: Name, values: Floats) -> bool:
    """Whether a column named HR holds numbers that are neither hours nor times such as 1345."""
    return str(name).lower() == "hr" and 24 < np.fmax.reduce(values, initial=0) < 300


def _unnamed(column: Any, name: Name) -> Clock | None:
    """Recognise a time by its values alone: years, seconds since 1970, or times of day.

    They must run one way in mostly equal steps, which no measured series does.
    """
    if isinstance(first := column.item(0), float) and first % 1:  # spares a look at measurements
        return None
    if (clock := _counted(column, name)) is None or not runs_one_way(clock.times):
        return None
    steps = np.abs(np.diff(clock.times))
    step = np.nanmedian(steps)
    is_years = step == 1 and 1000 < np.nanmin(clock.times) < np.nanmax(clock.times) < 2200
    is_time = is_years or clock.unit == "day" or stored_kind(column.dtype) != "number"
    return clock if is_time and np.mean(abs(steps - step) < step / 1000) > 0.5 else None


def _counted(column: Any, name: Name) -> Clock | None:
    times = (
        _numbers(column, name) if stored_kind(column.dtype) == "number" else _time_of_day(column)
    )
    if times is None:
        return None
    for per_day in (86_400, 86_400_000):  # seconds or milliseconds since 1970
        if 10_000 < np.fmin.reduce(times) / per_day <= np.fmax.reduce(times) / per_day < 30_000:
            return Clock(times / per_day, (name,), "day")
    return Clock(times, (name,), "other")


def _dated(column: Any, name: Name) -> Clock | None:
    """Read dates, whether stored as such, as text or as yyyymmdd, and periods such as 2019Q4."""
    dtype = column.dtype
    days: Floats | None
    if stored_kind(dtype) == "date":
        days = _numbers(column, name)
        if _has_no_date(days):
            return None
        if getattr(dtype, "time_zone", None):  # days and opening hours go by the local clock
            local = _numbers(column.dt.replace_time_zone(None), name)
            days = local if len(np.unique(local)) == len(np.unique(days)) else days
    elif dtype.is_integer() or (dtype.is_float() and says(name, _TIME)):
        days = _packed_days(column, name)
    else:
        days = None if stored_kind(dtype) else _written_days(column, name)
    return None if days is None or np.isnan(days).all() else Clock(days, (name,), "day")


def _has_no_date(days: Floats) -> bool:
    return bool(_DAY_OF_TIMES <= np.fmin.reduce(days) <= np.fmax.reduce(days) < _DAY_OF_TIMES + 1)


def _days(years: Floats, months: Floats | float, days: Floats | float = 1.0) -> Floats:
    """Return days since 1970, or NaN where the month or the day is impossible."""
    count = (years - 1970) * 12 + months - 1
    valid = np.isfinite(count) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    firsts = np.where(valid, count, 0).astype(np.int64).astype("M8[M]").astype("M8[D]")
    return np.where(valid, firsts.view(np.int64) + days - 1, np.nan)


def _packed_days(column: Any, name: Name) -> Floats | None:
    """Read yyyymm, yyyymmdd, and the latter with hours, minutes and seconds."""
    first = next(iter(column.head(20).drop_nulls()), 0)
    if not re.fullmatch(r"(1[89]|20)\d\d(0[1-9]|1[0-2])(\d\d){0,4}(\.0)?", str(first)):
        return None
    n_pairs, values = len(str(int(first))) // 2 - 2, _numbers(column, name)
    year, rest = np.divmod(values, 100**n_pairs)
    pairs = [rest // 100 ** (n_pairs - 1 - i) % 100 for i in range(n_pairs)]
    days = _days(
        np.where((year >= 1800) & (year < 2200) & (rest % 1 == 0), year, np.nan), *pairs[:2]
    )
    days += sum(pair / size for pair, size in zip(pairs[2:], (24, 1440, 86_400), strict=False))
    is_date = (np.isnan(days) == np.isnan(values)).all()
    return days if is_date and (says(name, _TIME) or np.ptp(values[values > 0]) > 80) else None


def _written_days(column: Any, name: Name) -> Floats | None:
    first = next(iter(column.head(1000).drop_nulls()), "")
    if not re.search(r"\d\d", str(first)):
        return None
    codes, values = factorize(column.to_native())
    texts = [str(getattr(value, "start_time", value)).strip() for value in values]  # a Period's
    for pattern, per_year in _PERIODS:
        if re.fullmatch(pattern, texts[0].lower()) and (per_year > 1 or says(name, _CALENDAR)):
            days = [_period(re.fullmatch(pattern, text.lower()), per_year) for text in texts]
            return None if np.isnan(days).any() else np.append(days, np.nan)[codes]
    if all(matches := [re.fullmatch(_SHORT_MONTH, text.lower()) for text in texts]):
        months = np.append(_short_months(list(filter(None, matches))), np.nan)[codes]
        return months if runs_one_way(months) else None  # else Jan-01 may be a day

    import polars as pl

    from coarsely.data.written_dates import date_readings

    readings = date_readings(pl.Series(texts))
    ways = [as_days(readings[order].to_numpy()) for order in ("dmy", "mdy")]
    if _has_no_date(ways[0]):
        return None
    if 0.9 < max(np.mean(~np.isnan(days)) for days in ways) < 1:
        odd = texts[min((np.isnan(days) for days in ways), key=np.sum).argmax()]
        raise InputError(f"{name!r} holds dates, and also {odd!r}. Correct it, or make it missing.")
    ways = [np.append(days, np.nan)[codes] for days in ways if not np.isnan(days).any()]
    if len(ways) == 2 and not np.array_equal(ways[0], ways[1], equal_nan=True):
        ways = [days for days in ways if runs_one_way(days)]
        if not ways:
            raise InputError(
                f"The dates in {name!r}, such as {texts[0]!r}, can be read with the day or the "
                "month first, and neither puts the rows in order. Convert them to dates first."
            )
    return min(ways, key=lambda days: np.nanstd(np.diff(days)), default=None)


def _short_months(matches: Sequence[re.Match[str]]) -> Floats:
    """Read months such as Dec-99, in the centuries that keep their years closest together."""
    months, years = np.array([(_MONTHS.index(m[1]) + 1, int(m[2])) for m in matches], float).T
    distinct = np.unique(years)
    first = distinct[np.diff(distinct, prepend=distinct[-1] - 100).argmax()]
    return _days(first + (years - first) % 100 + (2000 if first < 30 else 1900), months)


def _period(match: re.Match[str] | None, per_year: int) -> float:
    """Return the day on which a period starts."""
    if match is None:
        return np.nan
    year, part = int(match["year"]), match.groupdict().get("part", "1")
    number = _MONTHS.index(part) + 1 if part in _MONTHS else int(part)
    if not 1 <= number <= per_year:
        return np.nan
    if per_year == 53:
        start = datetime.date.fromisocalendar(year, 1, 1) + datetime.timedelta(weeks=number - 1)
    else:
        start = datetime.date(year, 1 + (number - 1) * 12 // per_year, 1)
    return (start - datetime.date(1970, 1, 1)).days


def _time_of_day(column: Any) -> Floats | None:
    """Read times such as 13:45, in days."""
    if stored_kind(column.dtype) == "date":
        moments = _numbers(column, "")
        return moments - _DAY_OF_TIMES if _has_no_date(moments) else None
    first = str(next(iter(column.head(1000).drop_nulls()), ""))
    if not re.search(r":|\..*\.|\d ?[ap]m", first.lower()):
        return None
    codes, values = factorize(column.to_native())
    days = []
    for value in values:
        if not (match := re.fullmatch(_TIME_OF_DAY, str(value).strip().lower())):
            return None
        hour = int(match[1]) % 12 + 12 * (match[4] == "pm") if match[4] else int(match[1])
        days.append(hour / 24 + int(match[2] or 0) / 1440 + float(match[3] or 0) / 86_400)
    return np.append(days, np.nan)[codes]


def _parts(columns: Columns) -> dict[str, tuple[Name, Floats]]:
    """Find the columns that are named year, month and so on, and read them as numbers."""
    parts = {}
    for name, column in columns.items():
        word = str(name).lower()
        if column.dtype.is_numeric():
            part = next((part for part in _PARTS if re.fullmatch(_PARTS[part], word)), None)
            if part and not _is_heart_rate(name, numbers := _numbers(column, name)):
                parts[part] = name, numbers
        elif re.fullmatch(f"{_PARTS['month']}|{_PARTS['quarter']}|period", word):
            codes, values = factorize(column.to_native())
            texts = [str(value).lower()[:3] for value in values]
            for part, known in _SPELLED_PARTS:
                if set(texts) <= set(known):
                    counts = [known.index(text) + 1 for text in texts]
                    parts[part] = name, np.append(counts, np.nan)[codes]
    return parts


def _from_parts(parts: Mapping[str, tuple[Name, Floats]]) -> Clock:
    name, years = parts["year"]
    within = next((part for part in ("month", "week", "quarter", "day") if part in parts), None)
    if within is None or (years % 1 > 0).any():
        return Clock(years, (name,), "other", runs_one_way(years))
    names: tuple[Name, ...] = (name, parts[within][0])
    count = parts[within][1]
    if within == "week":
        return Clock(years * np.nanmax(count) + count, names, "other")
    if within == "day":
        days = _days(years, 1.0) + count - 1
    elif within == "month" and "day" in parts:
        days, names = _days(years, count, parts["day"][1]), (*names, parts["day"][0])
    else:
        days = _days(years, count if within == "month" else 3 * count - 2)
    return _with_time_of_day(Clock(days, names, "day"), {}, parts)


def _with_time_of_day(
    clock: Clock, columns: Columns, parts: Mapping[str, tuple[Name, Floats]]
) -> Clock:
    """Add the hour to whole dates that repeat, if another column holds it."""
    days = clock.times
    if (days % 1 > 0).any() or len(np.unique(days)) == len(days):
        return clock
    for name, column in columns.items():
        if isinstance(column.dtype, nw.Duration) and says(name, f"{_TIME}|hour"):
            return Clock(days + _numbers(column, name), (*clock.names, name), "day")
        if stored_kind(column.dtype) != "number" and (times := _time_of_day(column)) is not None:
            return Clock(days + times, (*clock.names, name), "day")
    names: Sequence[Name] = clock.names
    for part, per_day in ("hour", 24), ("minute", 1440), ("second", 86_400):
        if part in parts:
            name, counts = parts[part]
            if part == "hour" and np.nanmax(counts) > 24:  # written as 1345
                counts = counts // 100 + counts % 100 / 60
            days, names = days + counts / per_day, [*names, name]
    return Clock(days, tuple(names), "day")
