"""Where databases differ from Python and from each other, in ways that sqlglot does not cover.

Each text is an expression in its own dialect, in which `{x}` stands for a value, and `{double}`,
`{text}` and `{timestamp}` for the dialect's names of those types.
"""

from dataclasses import dataclass, replace

from sqlglot.dialects import DIALECTS

from coarsely.core.checks import check_choice


@dataclass(frozen=True)
class Dialect:
    """How one database reads a stored value. The defaults are standard SQL.

    Attributes:
        number: A stored number as a double. Missing must become NULL, and NaN is missing.
        date: A stored date as a timestamp in UTC.
        text: Any stored value as text that compares letter by letter.
        trim: `{x}` without any of the characters `{chars}` at its ends. None leaves it to sqlglot.
        character: The character with the Unicode number `{x}`. None leaves ASCII to sqlglot.
        moment: The timestamp for a text such as '2025-01-31 12:00:00'.
        microseconds: Those from 1970 to a timestamp, if the database can count them exactly.
        is_text: Whether a value is stored as text, if the database can tell.
        is_float: Whether it is stored in floating point, if the database can tell.
        is_single: Whether it is stored in single precision. None if no value ever is.
        matches: Whether the regular expression `{pattern}` is found in a text.
        infinity: The double past all others, if there is one.
        in_utc: The timestamp in UTC for `{day}`, `{time}`, `{fraction}` and `{zone}`, or NULL.
            Only a database that has this reads dates in spellings other than ISO 8601.
        fence: What ends a step so that its expressions are not copied into every use of them.
        hint: What follows the last SELECT.
        longest_name: The bytes of a name that the database keeps, if it drops the rest.
        any_case: Whether even quoted names match in any letter case.
        pads_text: Whether blanks at the end of a text are ignored in comparisons.
    """

    name: str = ""
    number: str = "CASE WHEN {x} = {x} THEN CAST({x} AS {double}) END"
    date: str = "CAST({x} AS {timestamp})"
    text: str = "CAST({x} AS {text})"
    trim: str | None = None
    character: str | None = None
    moment: str = "CAST({x} AS {timestamp})"
    microseconds: str | None = None
    is_text: str | None = None
    is_float: str | None = None
    is_single: str | None = "CAST(CAST({x} AS {text}) AS {double}) <> CAST({x} AS {double})"
    matches: str | None = None
    infinity: str | None = "CAST('Infinity' AS {double})"
    in_utc: str | None = None
    fence: str = ""
    hint: str = ""
    longest_name: int | None = None
    any_case: bool = False
    pads_text: bool = False


_NAN_EQUALS_ITSELF = Dialect(number="NULLIF(CAST({x} AS {double}), CAST('NaN' AS {double}))")
_BY_PATTERN = "REGEXP_REPLACE({x}, CONCAT('^[', {chars}, ']+|[', {chars}, ']+$'), '')"
_BOTH_ENDS = "LTRIM(RTRIM({x}, {chars}), {chars})"

_DUCKDB = replace(
    _NAN_EQUALS_ITSELF,
    # A plain cast would take the session's time zone.
    date="CASE WHEN TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE' THEN "
    "MAKE_TIMESTAMP(EPOCH_US(CAST({x} AS TIMESTAMPTZ))) ELSE CAST({x} AS TIMESTAMP) END",
    text="CAST({x} AS TEXT) COLLATE C",
    character="CHR({x})",
    microseconds="EPOCH_US({x})",
    is_text="TYPEOF({x}) IN ('VARCHAR', 'TIME')",
    is_float="TYPEOF({x}) IN ('FLOAT', 'DOUBLE')",
    is_single="TYPEOF({x}) = 'FLOAT'",
    matches="REGEXP_MATCHES({x}, {pattern})",
    in_utc="MAKE_TIMESTAMP(EPOCH_US(TRY_CAST("
    "{day} || ' ' || {time} || '.' || {fraction} || {zone} AS TIMESTAMPTZ)))",
    any_case=True,
)

# SQLite has no type for dates, so they stay text: 2025-01-31 12:00:00.000000.
_SQLITE = Dialect(
    number="CAST({x} AS REAL)",
    date="NULL",
    text="CAST({x} AS TEXT) COLLATE BINARY",
    character="CHAR({x})",
    moment="{x}",
    microseconds="STRFTIME('%s', SUBSTR({x}, 1, 19)) * 1000000 + SUBSTR({x}, 21)",
    is_text="TYPEOF({x}) IN ('text', 'blob')",
    is_float="TYPEOF({x}) = 'real'",
    is_single=None,
    infinity="9e999",
    in_utc="CASE WHEN DATE({day}, '+0 days') = {day} THEN "
    "DATETIME({day} || ' ' || {time} || {zone}) || '.' || {fraction} END",
    fence="LIMIT -1 OFFSET 0",
    any_case=True,
)

_POSTGRES = replace(
    _NAN_EQUALS_ITSELF,
    date="CASE WHEN PG_TYPEOF({x}) = 'timestamptz'::REGTYPE THEN "
    "CAST({x} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' ELSE CAST({x} AS TIMESTAMP) END",
    text='CAST({x} AS TEXT) COLLATE "C"',
    character="CHR({x})",
    microseconds="EXTRACT(EPOCH FROM {x}) * 1000000",
    is_text="PG_TYPEOF({x}) IN ('text', 'varchar', 'bpchar')",
    is_float="PG_TYPEOF({x}) IN ('float4', 'float8')",
    is_single="PG_TYPEOF({x}) = 'float4'::REGTYPE",
    matches="{x} ~ {pattern}",
    fence="OFFSET 0",
    longest_name=63,
)

_SPARK = replace(
    _NAN_EQUALS_ITSELF,
    date="CASE WHEN TYPEOF({x}) = 'timestamp' THEN TIMESTAMP_NTZ '1970-01-01' + "
    "MAKE_DT_INTERVAL(0, 0, 0, UNIX_MICROS(CAST({x} AS TIMESTAMP)) * 0.000001) "
    "ELSE CAST({x} AS TIMESTAMP_NTZ) END",
    moment="CAST({x} AS TIMESTAMP_NTZ)",
    microseconds="CAST({x} - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(18, 6)) * 1000000",
    character="DECODE(UNHEX(LPAD(HEX({x}), 4, '0')), 'UTF-16BE')",
    is_text="TYPEOF({x}) RLIKE '^(string|char|varchar)'",
    is_float="TYPEOF({x}) IN ('float', 'double')",
    is_single="TYPEOF({x}) = 'float'",
    matches="{x} RLIKE {pattern}",
    any_case=True,
)

_MYSQL = Dialect(
    number="CAST({x} AS DOUBLE)",
    date="CAST({x} AS DATETIME(6))",
    text="CONVERT({x} USING utf8mb4) COLLATE utf8mb4_0900_bin",
    trim=_BY_PATTERN,
    character="CONVERT(CHAR({x} USING utf32) USING utf8mb4) COLLATE utf8mb4_0900_bin",
    moment="CAST({x} AS DATETIME(6))",
    microseconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x})",
    is_text="CHARSET({x}) <> 'binary'",
    is_single="CAST(CAST({x} AS CHAR) AS DOUBLE) <> CAST({x} AS DOUBLE)",
    matches="REGEXP_LIKE({x}, {pattern})",
    infinity=None,
    fence="LIMIT 18446744073709551615",
    hint="/*+ SET_VAR(time_zone = '+00:00') */",
    any_case=True,
)

_CLICKHOUSE = Dialect(
    # By way of text, since its own cast of a decimal is not correctly rounded.
    number="CASE WHEN toTypeName({x}) LIKE '%Decimal%' THEN toFloat64OrNull(toString({x})) "
    "WHEN {x} = {x} THEN CAST({x} AS Nullable(Float64)) END",
    date="CAST({x} AS Nullable(DateTime64(6, 'UTC')))",
    text="CAST({x} AS Nullable(String))",
    trim=_BY_PATTERN,
    character="decodeXMLComponent('&#{x};')",
    moment="CAST({x} AS Nullable(DateTime64(6, 'UTC')))",
    microseconds="toUnixTimestamp64Micro({x})",
    is_text="toTypeName({x}) LIKE '%String%'",
    is_float="toTypeName({x}) LIKE '%Float%'",
    is_single="toTypeName({x}) LIKE '%Float32%'",
    matches="match({x}, {pattern})",
    infinity="inf",
)

_TSQL = Dialect(
    number="CAST({x} AS FLOAT)",
    text="CAST({x} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2",
    character="NCHAR({x})",
    any_case=True,
    pads_text=True,
)

_PARTICULAR = {
    "duckdb": _DUCKDB,
    "sqlite": _SQLITE,
    "postgres": _POSTGRES,
    "spark": _SPARK,
    "databricks": _SPARK,
    "mysql": _MYSQL,
    "clickhouse": _CLICKHOUSE,
    "tsql": _TSQL,
    "fabric": replace(_TSQL, text="CAST({x} AS {text}) COLLATE Latin1_General_100_BIN2_UTF8"),
    "oracle": Dialect(
        number="CAST(NANVL({x}, NULL) AS BINARY_DOUBLE)",
        text="CAST({x} AS VARCHAR2(4000))",
        trim=_BOTH_ENDS,
        character="NCHR({x})",
        moment="TO_TIMESTAMP({x}, 'YYYY-MM-DD HH24:MI:SS.FF6')",
        is_single="DUMP({x}) LIKE 'Typ=100 %'",
    ),
    "redshift": replace(_NAN_EQUALS_ITSELF, longest_name=127, any_case=True, pads_text=True),
    "bigquery": Dialect(is_single=None, any_case=True),
    "snowflake": replace(
        _NAN_EQUALS_ITSELF,
        is_single=None,
    ),
    "trino": Dialect(any_case=True),
    **dict.fromkeys(["teradata", "exasol"], Dialect(text="CAST({x} AS VARCHAR(4000))")),
    **dict.fromkeys(["materialize", "risingwave", "spark2"], _NAN_EQUALS_ITSELF),
}
_NOT_SQL = {"dax", "prql"}  # sqlglot reads these, but cannot write them

NAMES = sorted({name.lower() for name in DIALECTS} - _NOT_SQL)


def find_dialect(name: str) -> Dialect:
    key = name.lower().replace("postgresql", "postgres") if isinstance(name, str) else name
    check_choice("dialect", key, NAMES)
    return replace(_PARTICULAR.get(key, Dialect()), name=key)
