"""Where databases differ from Python and from each other, in ways that sqlglot does not cover.

Each text is an expression in its own dialect, in which `x` stands for a column.
"""

from dataclasses import dataclass, replace

from sqlglot.dialects import DIALECTS

from coarsely.core.checks import check_choice


@dataclass(frozen=True)
class Types:
    """How to ask for a value's type, and the answers that matter."""

    name: str
    floats: tuple[str, ...]
    as_float: str
    boolean: str
    false_and_true: tuple[str, str] = ("false", "true")


@dataclass(frozen=True)
class Dialect:
    """How one database reads each kind of column. Missing must become NULL, and NaN is missing."""

    name: str = ""
    number: str = "CASE WHEN x = x THEN CAST(x AS DOUBLE) END"
    boolean: str = "CAST(x AS INT)"
    date: str = "CAST(x AS TIMESTAMP)"
    category: str = "CAST(x AS TEXT)"
    timestamp: str = "CAST(x AS TIMESTAMP)"
    """Here `x` is a text such as '2025-01-31 12:00'."""
    microseconds: str | None = None
    types: Types | None = None
    national_text: bool = False


_NAN_EQUALS_ITSELF = Dialect(number="NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))")
_POSTGRES = replace(
    _NAN_EQUALS_ITSELF,
    # A plain cast would take the session's time zone.
    date="""CASE WHEN CAST(PG_TYPEOF(x) AS TEXT) = 'timestamp with time zone'
        THEN CAST(x AS TIMESTAMPTZ) AT TIME ZONE 'UTC' ELSE CAST(x AS TIMESTAMP) END""",
    microseconds="EXTRACT(EPOCH FROM x) * 1000000",
    types=Types(
        "CAST(PG_TYPEOF(x) AS TEXT)",
        ("real", "double precision"),
        "CAST(CAST(x AS TEXT) AS DOUBLE)",
        "boolean",
    ),
)
_DUCKDB = replace(
    _NAN_EQUALS_ITSELF,
    date="MAKE_TIMESTAMP(EPOCH_US(x))",
    microseconds="EPOCH_US(x)",
    types=Types("TYPEOF(x)", ("FLOAT", "DOUBLE"), "CAST(x AS DOUBLE)", "BOOLEAN"),
)

# SQLite's dates are ISO text. Its functions round to milliseconds, so the fraction goes apart.
_SECONDS = "DATETIME(SUBSTR(x, 1, 19) || LTRIM(SUBSTR(x, 20), '.0123456789'))"
_FRACTION = "SUBSTR(PRINTF('%.9f', '0' || SUBSTR(x, 20)), 3, 6)"
_SQLITE = Dialect(
    # A cast alone would read the text '' or 'NA' as 0.
    number="CASE WHEN CAST(x AS REAL) = x THEN CAST(x AS REAL) END",
    boolean="""CASE WHEN LOWER(x) IN ('1', '1.0', 'true') THEN 1
        WHEN LOWER(x) IN ('0', '0.0', 'false') THEN 0 END""",
    date=f"{_SECONDS} || '.' || {_FRACTION}",
    category="CAST(x AS TEXT) COLLATE BINARY",
    timestamp="x",
    microseconds=f"STRFTIME('%s', {_SECONDS}) * 1000000 + {_FRACTION}",
    types=Types("TYPEOF(x)", ("real",), "x", "integer", ("0", "1")),
)

# These two compare text without regard to letter case, unless told otherwise.
_MYSQL = Dialect(
    number="CAST(x AS DOUBLE)",
    date="CAST(x AS DATETIME(6))",
    category="CAST(CAST(x AS CHAR) AS BINARY)",
    timestamp="CAST(x AS DATETIME(6))",
)
_TSQL = Dialect(
    number="CAST(x AS FLOAT)",
    date="CAST(x AS DATETIME2)",
    category="CAST(x AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2",
    timestamp="CAST(x AS DATETIME2)",
    national_text=True,
)

_PARTICULAR = {
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "sqlite": _SQLITE,
    "mysql": _MYSQL,
    "tsql": _TSQL,
    "fabric": replace(_TSQL, category="CAST(x AS TEXT) COLLATE Latin1_General_100_BIN2_UTF8"),
    "oracle": Dialect(
        number="CAST(NANVL(x, NULL) AS DOUBLE)",
        category="CAST(x AS VARCHAR2(4000))",
        timestamp="TO_TIMESTAMP(x, 'YYYY-MM-DD HH24:MI:SS.FF6')",
    ),
    "clickhouse": Dialect(
        date="CAST(x AS Nullable(DateTime64(6)))",
        timestamp="CAST(x AS DateTime64(6))",
        number="CASE WHEN x = x THEN CAST(x AS Nullable(Float64)) END",
        boolean="CAST(x AS Nullable(Int32))",
        category="CAST(x AS Nullable(String))",
    ),
    **dict.fromkeys(["teradata", "exasol"], Dialect(category="CAST(x AS VARCHAR(4000))")),
    **dict.fromkeys(
        ["databricks", "materialize", "redshift", "risingwave", "snowflake", "spark", "spark2"],
        _NAN_EQUALS_ITSELF,
    ),
}
_NOT_SQL = {"dax", "prql"}  # sqlglot reads these, but cannot write them

NAMES = sorted({name.lower() for name in DIALECTS} - _NOT_SQL)


def find_dialect(name: str) -> Dialect:
    key = name.lower().replace("postgresql", "postgres") if isinstance(name, str) else name
    check_choice("dialect", key, NAMES)
    return replace(_PARTICULAR.get(key, Dialect()), name=key)
