"""A query as a chain of named steps, with users' names quoted and kept apart."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.export.sql.dialects import Dialect
from coarsely.export.sql.values import unused_name

_PART = r'"(?:[^"]|"")+"|[^."][^.]*'
_ROW = "t"
_ANY_CASE = {"duckdb", "sqlite", "mysql", "tsql", "bigquery", "spark", "databricks", "trino"}
"""Databases in which even quoted names match in any letter case."""


def column(name: str) -> exp.Column:
    """Refer to a column of the step before."""
    return exp.Column(this=_identifier(name))


def stored(name: str) -> exp.Column:
    """Refer to a column of the user's table. SQLite would take an unknown bare name for text."""
    return exp.Column(this=_identifier(name), table=exp.to_identifier(_ROW))


def write_query(
    table: str, steps: Mapping[str, Mapping[str, exp.Expr]], keep: Sequence[str], dialect: Dialect
) -> str:
    """Select each step's columns from the step before. The last step's are the result."""
    source = _table(table)
    taken = [name for columns in steps.values() for name in columns]
    results = list(steps.values())[-1]
    carried: dict[str, str] = {}
    for name in keep:
        carried[name] = unused_name(name, [*taken, *carried.values()])

    selects, kept = [], {name: stored(name) for name in keep}
    origin = exp.alias_(source, _ROW, table=True)
    for step, columns in steps.items():
        if columns is results:
            outputs = {name.casefold() for name in results}
            carried = {name: "input_" * (name.casefold() in outputs) + name for name in keep}
        items = [*((carried[name], value) for name, value in kept.items()), *columns.items()]
        select = exp.Select(expressions=[_named(*item) for item in items])
        selects.append((unused_name(step, [source.name]), select.from_(origin, copy=False)))
        origin = exp.to_table(selects[-1][0])
        kept = {name: column(alias) for name, alias in carried.items()}
    *earlier, (_, query) = selects
    for name, select in earlier:
        query.with_(name, as_=select, copy=False)
    return query.sql(dialect.name, pretty=True, copy=False, max_text_width=100)


def check_distinct(needed: Iterable[str], names: Iterable[str], dialect: Dialect) -> None:
    """Refuse a column that the database would take for another."""
    counts = Counter(name.encode().lower() for name in names)  # bytes fold ASCII letters only
    for name in needed:
        if counts[name.encode().lower()] > 1 and dialect.name in _ANY_CASE:
            raise InputError(
                f"The name of column {name!r} differs from another only in letter case, which "
                f"{dialect.name} ignores. Rename one, and fit again."
            )


def _identifier(name: str) -> exp.Identifier:
    if not name or "\0" in name:
        raise InputError(f"SQL cannot name a column or table {name!r}. Rename it.")
    return exp.Identifier(this=name, quoted=True)


def _named(name: str, value: exp.Expr) -> exp.Expr:
    is_named = isinstance(value, exp.Column) and value.name == name
    return value if is_named else exp.Alias(this=value, alias=_identifier(name))


def _table(name: str) -> exp.Table:
    if not (isinstance(name, str) and re.fullmatch(rf"({_PART})(\.({_PART})){{0,2}}", name)):
        refuse("table", 'a name such as applicants, loans.applicants or "my.table"', name)
    parts = [
        part[1:-1].replace('""', '"') if part.startswith('"') else part
        for part in re.findall(_PART, name)
    ]
    places = zip(("this", "db", "catalog"), map(_identifier, reversed(parts)), strict=False)
    return exp.Table(**dict(places))
