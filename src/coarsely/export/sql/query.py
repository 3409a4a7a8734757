"""A query as a chain of named steps, with users' names quoted and kept apart from its own."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.export.exported import Names
from coarsely.export.sql.dialects import Dialect
from coarsely.export.sql.syntax import Syntax

_STEPS = {
    "sources": "Up to the step called inputs, stored values are read as Python reads them.",
    **dict.fromkeys(["texts", "days", "fields", "pieces", "parsed", "inputs", "conditions"]),
    "checks": "A row that Python would refuse gets no result.",
    "points": "The model.",
    **dict.fromkeys(["losses", "ranks", "totals"]),
}
"""The steps in order, with their comments. Each can use the columns of all earlier ones."""

_PART = r'"(?:[^"]|"")+"|[^."][^.]*'


class Query(Syntax):
    """Collects the columns of each step, and then writes those that the results need.

    Attributes:
        is_deep: Whether later steps use earlier ones so often that they must be computed apart.
    """

    def __init__(self, dialect: Dialect, table: str, names: Iterable[str]) -> None:
        """Start from a table that has columns of these `names`."""
        super().__init__(dialect)
        self.is_deep = False
        self._table, names = _table(table), list(names)
        self._alike = Counter(map(self._as_seen, set(names)))
        self._names = Names([*names, self._table.name])
        self._steps: dict[str, dict[str, str]] = {step: {} for step in _STEPS}

    def add(self, step: str, about: str, role: str, expression: str) -> str:
        """Give a step a column, and return its name, such as income_points."""
        name = self._names.variable(about, f"_{role}")
        self._steps[step][name] = expression
        return name

    def stored(self, name: str) -> str:
        """Take a column from the user's table. SQLite would take an unknown bare name for text."""
        self._check_distinct(name, self._alike)
        return self.add("sources", name, "stored", f"t.{self.name(name)}")

    def select(self, results: Mapping[str, str], keep: Sequence[str]) -> str:
        """Write the query, with the `keep` columns of the table and then the `results`."""
        outputs = {name.casefold() for name in results}
        kept = {
            "input_" * (name.casefold() in outputs) + name: self.add(
                "sources", name, "kept", f"t.{self.name(name)}"
            )
            for name in keep
        }
        alike = Counter(map(self._as_seen, [*kept, *results]))
        for name in results:
            self._check_distinct(name, alike)
        last = [f"{value} AS {self.name(name)}" for name, value in {**kept, **results}.items()]
        chain, needed = [last], self._mentioned([*kept.values(), *results.values()])
        names, notes = [], []
        for step, columns in reversed(self._steps.items()):
            if own := {name: value for name, value in columns.items() if name in needed}:
                carried = [name for name in needed if name not in own]
                lines = [f"{value} AS {name}" for name, value in own.items()]
                chain.append([", ".join(carried)] * bool(carried) + lines)
                names.append(self._names.unused(step))
                notes.append(f"\0/* {_STEPS[step]} */" if _STEPS[step] else "")
                needed = dict.fromkeys(carried) | self._mentioned(own.values())
        origins = [*names, self.written(exp.alias_(self._table, "t", table=True))]
        fence = f"\0{self.dialect.fence}" if self.is_deep and self.dialect.fence else ""
        steps = [
            f"{name} AS ("
            + _indented(f"{note}\0{_select(lines, origin)}{fence}".lstrip("\0"))
            + "\0)"
            for name, note, lines, origin in zip(names, notes, chain[1:], origins[1:], strict=True)
        ]
        head = "WITH " + ",\0".join(reversed(steps)) + "\0" if steps else ""
        return (head + _select(last, origins[0], self.dialect.hint)).replace("\0", "\n")

    def _as_seen(self, name: str) -> bytes:
        kept = name.encode()[: self.dialect.longest_name]
        return kept.lower() if self.dialect.any_case else kept  # bytes fold ASCII letters only

    def _check_distinct(self, name: str, alike: Counter[bytes]) -> None:
        if alike[self._as_seen(name)] > 1:
            most = self.dialect.longest_name
            where = (
                f"after {most} bytes" if most and len(name.encode()) >= most else "in letter case"
            )
            raise InputError(
                f"The name of column {name!r} differs from another only {where}, which "
                f"{self.dialect.name} ignores. Rename one, and fit again."
            )

    def _mentioned(self, expressions: Iterable[str]) -> dict[str, None]:
        """Return the query's own columns that these expressions use, in order."""
        words = {word for value in expressions for word in re.findall(r"\w+", value)}
        return {name: None for step in self._steps.values() for name in step if name in words}


def _select(lines: Sequence[str], origin: str, hint: str = "") -> str:
    return f"SELECT {hint}".strip() + _indented(",\0".join(lines)) + f"\0FROM {origin}"


def _indented(text: str) -> str:
    return f"\0{text}".replace("\0", "\0  ")


def _table(name: str) -> exp.Table:
    is_name = isinstance(name, str) and re.fullmatch(rf"({_PART})(\.({_PART})){{0,2}}", name)
    if not is_name or "\0" in name or "${" in name:
        refuse("table", 'a name such as applicants, loans.applicants or "my.table"', name)
    parts = [
        exp.Identifier(this=part[1:-1].replace('""', '"') if part[0] == '"' else part, quoted=True)
        for part in re.findall(_PART, name)
    ]
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))
