"""Read a date that a database holds as text, with day and month in the training file's order."""

from coarsely.core.types import DateOrder
from coarsely.data.written_dates import DAY_OF_TIMES
from coarsely.export.sql.query import Query
from coarsely.export.sql.syntax import Branch, case

_DIGITS, _TWO = "'0123456789'", "[0-9][0-9]"
_ISO = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?)?$"
_MONTHS = "january february march april may june july august september october november december"


def written_date(query: Query, name: str, text: str, order: DateOrder | None) -> Branch:
    """Return the way to read a trimmed text as a timestamp. It gives NULL for any other text."""
    dialect = query.dialect
    if dialect.in_utc is None:
        is_iso = query.fill(dialect.matches or "", text, pattern=f"'{_ISO}'")
        return is_iso, query.fill(dialect.moment, text)
    query.is_deep = True
    before_clock = f"RTRIM(RTRIM(SUBSTR({text}, 1, INSTR({text}, ':') - 1), {_DIGITS}), ' ,Tt')"
    date = case([(f"{text} LIKE '%:%'", before_clock)], text)
    date = query.add("days", name, "date", f"LOWER({date})")
    clock = f"UPPER(LTRIM(SUBSTR({text}, LENGTH({date}) + 1), ' ,Tt'))"
    clock = case([(f"{text} LIKE '%:%'", f"REPLACE({clock}, ' ', '')")], "'00:00'")
    day = _day(query, name, date, order)
    time, fraction, zone = _time(query, name, query.add("fields", name, "clock", clock))
    is_whole = f"{day} || ' ' || {time} GLOB '{_TWO * 2}-{_TWO}-{_TWO} {_TWO}:{_TWO}:{_TWO}'"
    moment = query.fill(dialect.in_utc, day=day, time=time, fraction=fraction, zone=zone)
    return f"{is_whole} AND {time} < '24' AND {text} <> ''", moment


def _day(query: Query, name: str, date: str, order: DateOrder | None) -> str:
    """Rewrite a date, in lower case, like 2025-01-31."""
    between = f"TRIM(TRIM({date}, {_DIGITS}), '-/., ')"
    fields = {
        "first": f"SUBSTR({date}, 1, LENGTH({date}) - LENGTH(LTRIM({date}, {_DIGITS})))",
        "middle": f"SUBSTR({between}, LENGTH(RTRIM({between}, {_DIGITS})) + 1)",
        "last": f"SUBSTR({date}, LENGTH(RTRIM({date}, {_DIGITS})) + 1)",
        "word": f"RTRIM({between}, '0123456789-/. ')",
    }
    first, middle, last, word = (query.add("fields", name, *field) for field in fields.items())
    century = f"CASE WHEN {last} < '30' THEN '20' WHEN {last} > '68' THEN '19' END"
    year = f"CASE LENGTH({last}) WHEN 4 THEN '' WHEN 2 THEN {century} END || {last}"
    names = [(month[:3], month, *["sept"] * (month == "september")) for month in _MONTHS.split()]
    month = case([(query.among(word, n), f"'{i:02}'") for i, n in enumerate(names, 1)])

    def parted(marks: str) -> str:
        forms = (f"{first} || '{mark}' || {middle} || '{mark}' || {last}" for mark in marks)
        return f"{date} IN ({', '.join(forms)})"

    def iso(year: str, month: str, day: str) -> str:
        return f"{year} || '-' || {month} || '-' || {_padded(day)}"

    day_first, month_first = iso(year, _padded(middle), first), iso(year, _padded(first), middle)
    unclear = [
        (f"{_padded(first)} > '12' OR {_padded(first)} = {_padded(middle)}", day_first),
        (f"{_padded(middle)} > '12'", month_first),
    ]
    is_month = f"{date} GLOB '[12][09]{_TWO}-{_TWO}'"
    has_day = f"({first} = '') <> ({middle} = '')"
    branches = [
        (f"{date} = ''", f"'{DAY_OF_TIMES.date()}'"),
        (f"LENGTH({first}) = 4 AND {parted('-/.')}", iso(first, _padded(middle), last)),
        (f"LENGTH({last}) = 4 AND {parted('.')}", day_first),
        (parted("-/"), {"dmy": day_first, "mdy": month_first, None: case(unclear)}[order]),
        (is_month, f"{date} || '-01'"),
        (
            f"{has_day} OR {first} || {middle} = '' AND LENGTH({last}) = 4",
            iso(year, month, f"COALESCE(NULLIF({first} || {middle}, ''), '1')"),
        ),
    ]
    return query.add("pieces", name, "day", case(branches))


def _time(query: Query, name: str, clock: str) -> tuple[str, str, str]:
    """Split a time, in capitals and with no spaces, like 13:05:00, 250000 and +05:30."""
    hour, after = f"SUBSTR({clock}, 1, INSTR({clock}, ':') - 1)", f"LTRIM({clock}, ':.0123456789')"
    shift = f"CASE WHEN {after} LIKE 'PM%' THEN 12 ELSE 0 END"
    by_halves = f"PRINTF('%02d', CAST({hour} AS INT) % 12 + {shift})"
    has_half = f"{after} GLOB '[AP]M*' AND {_padded(hour)} GLOB '{_TWO}'"
    rest = f"SUBSTR(SUBSTR({clock}, 1, LENGTH({clock}) - LENGTH({after})), INSTR({clock}, ':'))"
    seconds = [
        (f"LENGTH({rest}) = 3", f"{rest} || ':00'"),
        (f"LENGTH({rest}) = 6 OR {rest} LIKE ':__:__._%'", f"SUBSTR({rest}, 1, 6)"),
    ]
    zone = f"REPLACE(REPLACE(REPLACE({after}, 'AM', ''), 'PM', ''), ':', '')"
    zones = [
        (f"{zone} IN ('', 'Z', 'UTC', 'GMT')", "'+00:00'"),
        (f"{zone} GLOB '[+-]{_TWO}'", f"{zone} || ':00'"),
        (f"{zone} GLOB '[+-]{_TWO * 2}'", f"SUBSTR({zone}, 1, 3) || ':' || SUBSTR({zone}, 4)"),
    ]
    time = f"{case([(has_half, by_halves)], _padded(hour))} || {case(seconds)}"
    return (
        query.add("pieces", name, "time", time),
        query.add("pieces", name, "fraction", f"SUBSTR(SUBSTR({rest}, 8) || '000000', 1, 6)"),
        query.add("pieces", name, "zone", case(zones)),
    )


def _padded(digits: str) -> str:
    return f"SUBSTR('0', LENGTH({digits})) || {digits}"
