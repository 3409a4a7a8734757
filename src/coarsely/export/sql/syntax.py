"""Numbers, text, names and small expressions, spelled so that one database reads them exactly."""

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce

import sqlglot
from sqlglot import exp

from coarsely.core.errors import InputError
from coarsely.export.exported import first_moment
from coarsely.export.sql.dialects import Dialect

Branch = tuple[str, str]
"""A condition of a CASE, and its result."""

_PLAIN_DIGITS = 9
_LONGEST_LIST = 1000  # Oracle's limit
_BY_CODE = re.compile("([\x00-\x1f\x7f\\\\\u00a0\u2009\u200b\u202f\ufeff])|(?<=\\$)(?=\\{)")
"""Characters that editors, terminals or settings change, and the ${ that Spark would expand."""
_NOT_IN_NAMES = {
    "bigquery": r"""[!"$()*,./;?@\[\\\]^`{}~\x00-\x1f]""",
    "oracle": '"',
    **dict.fromkeys(["spark", "spark2", "databricks", "hive"], r"\$\{"),
}


class Syntax:
    """Writes pieces of SQL in one dialect."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._generator = sqlglot.Dialect.get_or_raise(dialect.name).generator()
        kinds = ("double", "text", "timestamp")
        self._types = {kind: self.written(exp.DataType.build(kind)) for kind in kinds}
        self._types |= {"double": "BINARY_DOUBLE"} if dialect.name == "oracle" else {}

    def written(self, tree: exp.Expr) -> str:
        return self._generator.generate(tree, copy=False)

    def fill(self, template: str, x: str = "", **others: str) -> str:
        """Put values into one of the dialect's expressions."""
        return template.format(x=x, **self._types, **others)

    def double(self, value: str) -> str:
        return self.fill("CAST({x} AS {double})", value)

    def number(self, value: float) -> str:
        """Write a finite number that reads back as the same double."""
        size = abs(float(value))
        digits = repr(size).removesuffix(".0")
        # SQLite's reader is off by a hair, which shows in a decimal halfway between two doubles.
        gap = Fraction(math.ulp(math.nextafter(size, 0)))
        if self.dialect.name == "sqlite" and abs(Fraction(digits) - Fraction(size)) / gap > 0.49:
            digits = f"{size:.18g}"
        # With no exponent it is a DECIMAL, and a long one may round wrongly on its way to a double.
        if len(digits) > _PLAIN_DIGITS and "e" not in digits:
            digits += "e0"
        return "-" * bool(value < 0) + digits

    def plus(self, value: float) -> str:
        """Write the addition of a number, such as `- 3`."""
        return f"{'-' if value < 0 else '+'} {self.number(abs(value))}"

    def text(self, value: str) -> str:
        pieces = [piece for piece in _BY_CODE.split(value) if piece] or [""]
        return self.joined(*map(self._piece, pieces))

    def _piece(self, piece: str) -> str:
        if len(piece) == 1 and _BY_CODE.match(piece):
            if self.dialect.character:
                return self.fill(self.dialect.character, str(ord(piece)))
            if piece.isascii():  # some databases take a larger number for a byte
                return self.written(exp.Chr(expressions=[exp.convert(ord(piece))]))
        return "N" * (self.dialect.name in ("tsql", "fabric")) + self.written(exp.convert(piece))

    def joined(self, *texts: str) -> str:
        def join(left: exp.Expr, right: exp.Expr) -> exp.Expr:
            return exp.DPipe(this=left, expression=right)

        return self.written(reduce(join, map(_verbatim, texts)))

    def trim(self, value: str, chars: str) -> str:
        """Take any of `chars` from both ends of a text."""
        if self.dialect.trim:
            return self.fill(self.dialect.trim, value, chars=chars)
        return self.written(exp.Trim(this=_verbatim(value), expression=_verbatim(chars)))

    def trim_end(self, value: str, char: str) -> str:
        if self.dialect.name == "oracle":
            return f"RTRIM({value}, '{char}')"
        trim = exp.Trim(this=_verbatim(value), expression=exp.convert(char), position="TRAILING")
        return self.written(trim)

    def replaced(self, value: str, pairs: Iterable[tuple[str, str]]) -> str:
        """Replace each first text of a pair by the second, in order."""
        for old, new in pairs:
            value = f"REPLACE({value}, {self.text(old)}, {self.text(new)})"
        return value

    def among(self, value: str, texts: Iterable[str]) -> str:
        """Ask whether a value is one of these texts. There must be at least one."""
        listed = [self.text(text) for text in texts if self.can_hold(text)] or ["NULL"]
        if len(listed) == 1:
            return f"{value} = {listed[0]}"
        runs = (listed[i : i + _LONGEST_LIST] for i in range(0, len(listed), _LONGEST_LIST))
        return " OR ".join(f"{value} IN ({', '.join(run)})" for run in runs)

    def can_hold(self, text: str) -> bool:
        return "\0" not in text or self.dialect.name not in ("postgres", "redshift")

    def first_moment(self, days: float) -> str:
        return self.fill(self.dialect.moment, f"'{first_moment(days).replace('T', ' ')}'")

    def name(self, name: str) -> str:
        """Quote the name of a column or a table."""
        database = self.dialect.name
        banned = re.search(_NOT_IN_NAMES.get(database, "\0"), name)
        if not name or "\0" in name or banned:
            cause = f", because of its {banned[0]!r}" if banned else ""
            raise InputError(f"{database} cannot name a column {name!r}{cause}. Rename it.")
        return self.written(exp.Identifier(this=name, quoted=True))


def case(branches: Sequence[Branch], otherwise: str = "NULL", of: str = "") -> str:
    """Write a CASE with a line for each branch. A NUL marks a line, since no text can hold one."""
    if not branches:
        return otherwise
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    lines += [f"ELSE {otherwise}"] * (otherwise != "NULL")
    head = f"CASE {of}".strip()
    if len(branches) == 1 and not any("\0" in line for line in lines):
        return " ".join([head, *lines, "END"])
    return head + "".join(f"\0{line}".replace("\0", "\0  ") for line in lines) + "\0END"


def _verbatim(sql: str) -> exp.Expr:
    return exp.Var(this=sql)
