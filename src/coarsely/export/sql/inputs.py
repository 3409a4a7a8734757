"""Read a table's columns as a model's schema says, and mark the rows that Python would refuse."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from coarsely.core.errors import InputError
from coarsely.data.finite import LARGEST
from coarsely.data.levels import BLANKS, NUMBER_GAPS, TRUTHS, Levels, is_amount, without_zeros
from coarsely.data.precision import as_printed
from coarsely.data.schema import Schema, input_names
from coarsely.export.sql.dates import written_date
from coarsely.export.sql.numbers import written_number
from coarsely.export.sql.query import Query
from coarsely.export.sql.syntax import Branch, case

_FEW = 16


class Inputs:
    """Adds the steps that turn stored values into doubles, 0 and 1, timestamps and levels.

    Each method returns the name of the column that holds the value, which is NULL where missing.
    """

    def __init__(self, query: Query, schema: Schema) -> None:
        self._query, self._schema, self.names = query, schema, input_names(schema)
        self._refusals: list[str] = []
        blanks = BLANKS if query.dialect.name == "duckdb" else BLANKS.replace("\0", "")
        self._blanks = query.add("sources", "blank", "characters", query.text(blanks))

    def read(self, column: int, cuts: Sequence[float] = (), levels: Collection[str] = ()) -> str:
        """Read a column well enough to compare it with these `cuts`, or find these `levels`."""
        name, kind = self.names[column], self._schema.kinds[column]
        stored = self._query.stored(name)
        if kind == "category":
            return self._level(column, stored, levels)
        if kind == "boolean":
            return self._boolean(name, stored)
        return self._date(name, stored) if kind == "date" else self._number(column, stored, cuts)

    def refuse(self, condition: str) -> None:
        """Give no result for the rows that meet a condition."""
        self._refusals.append(condition)

    def guard(self) -> str | None:
        """Return the condition for a row that Python would take, or None if it takes them all."""
        if not self._refusals:
            return None
        verdict = case([(refusal, "0") for refusal in self._refusals], "1")
        return self._query.add("checks", "is", "usable", verdict) + " = 1"

    def _trimmed(self, name: str, stored: str, only_if: str | None = None) -> str:
        query = self._query
        text = query.trim(query.fill(query.dialect.text, stored), self._blanks)
        return query.add("texts", name, "text", case([(only_if, text)]) if only_if else text)

    def _parsed(self, name: str, text: str, branches: list[Branch], is_last: bool = True) -> str:
        """Take the first reading that fits. Text that has none must be a gap."""
        query, codes = self._query, self._schema.notation.missing
        value = case([(query.among(text, codes), "NULL")] * bool(codes) + branches)
        if is_last:
            parsed = query.add("inputs", name, "value", value)
        else:
            parsed = query.add("parsed", name, "number", value)
        is_gap = query.among(f"LOWER({text})", sorted(NUMBER_GAPS.union(map(str.lower, codes))))
        self._refusals.append(f"{parsed} IS NULL AND NOT ({is_gap})")
        return parsed

    def _boolean(self, name: str, stored: str) -> str:
        query, text = self._query, self._trimmed(name, stored)
        answer = query.add("pieces", name, "answer", self._without_zeros(text))
        words = {truth: [word for word in TRUTHS if TRUTHS[word] == truth] for truth in (1, 0)}
        branches = [(query.among(f"LOWER({answer})", words[n]), str(n)) for n in words]
        return self._parsed(name, answer, branches)

    def _date(self, name: str, stored: str) -> str:
        query, dialect = self._query, self._query.dialect
        typed = query.fill(dialect.date, stored)
        if dialect.is_text is None:
            return query.add("inputs", name, "value", typed)
        is_text = None if typed == "NULL" else query.fill(dialect.is_text, stored)
        text = self._trimmed(name, stored, is_text)
        spelled = written_date(query, name, text, self._schema.notation.dates)
        return self._parsed(name, text, [(f"{text} IS NULL", typed), spelled])

    def _number(self, column: int, stored: str, cuts: Sequence[float]) -> str:
        query, dialect, schema = self._query, self._query.dialect, self._schema
        name, codes = self.names[column], schema.notation.missing_numbers
        number, is_bare = query.fill(dialect.number, stored), ""
        amended = self._as_printed(stored, cuts, codes)
        query.is_deep |= len(amended) > _FEW
        if dialect.is_text is not None:
            text = self._trimmed(name, stored, query.fill(dialect.is_text, stored))
            spelled = written_number(query, name, text, schema.notation)
            is_last = not (amended or codes)
            number = self._parsed(name, text, [(f"{text} IS NULL", number), *spelled], is_last)
            is_bare = f" AND ({text} IS NULL OR {text} = REPLACE({text}, '%', ''))"
        if dialect.is_text is None or amended or codes:
            branches = [
                (f"{number} = {query.number(c)}", "NULL") for c in codes if math.isfinite(c)
            ]
            branches += [
                (f"{number} = {query.number(widened)} AND {is_single}", printed)
                for widened, is_single, printed in amended
            ]
            number = query.add("inputs", name, "value", case(branches, number))
        if (limit := schema.largest_fraction(schema.names[column])) is not None:
            is_finite = f"ABS({number}) <= {query.number(LARGEST)}"
            self._refusals.append(f"ABS({number}) > {query.number(limit)} AND {is_finite}{is_bare}")
        return number

    def _as_printed(
        self, stored: str, cuts: Sequence[float], codes: Sequence[float]
    ) -> list[tuple[float, str, str]]:
        """List the single-precision values that widening would move across a cut, or off a code."""
        query = self._query
        if query.dialect.is_single is None:
            return []
        is_single, marks = query.fill(query.dialect.is_single, stored), np.array([*cuts, *codes])
        with np.errstate(over="ignore"):
            nearest = marks.astype(np.float32)
        found = {}
        for i, (mark, widened, printed) in enumerate(
            zip(marks.tolist(), nearest.tolist(), as_printed(nearest).tolist(), strict=True)
        ):
            if i >= len(cuts) and widened != mark and math.isfinite(widened):
                found[widened] = "NULL"
            elif (widened < mark) != (printed < mark):
                found[widened] = query.number(printed)
        return [(widened, is_single, result) for widened, result in found.items()]

    def _level(self, column: int, stored: str, wanted: Collection[str]) -> str:
        """Follow `Levels.read`, but name only the `wanted` levels. The rest are all alike."""
        query, dialect, name = self._query, self._query.dialect, self.names[column]
        levels = self._schema.levels.get(self._schema.names[column], Levels(tuple(wanted)))
        readings = levels.readings(self._schema.notation.missing)
        untidy = [level for level in levels.names if level != level.strip(BLANKS)]
        if (untidy and dialect.pads_text) or ("" in readings.values() and dialect.name == "oracle"):
            raise InputError(
                f"Column {name!r} has a level that is empty or padded, which {dialect.name} cannot "
                "tell from others. Fit the model again."
            )
        whole = query.fill(dialect.text, stored)
        branches = [(query.among(whole, [level]), query.text(level)) for level in untidy]
        spellings: dict[str | None, list[str]] = {None: []}
        for spelling, level in readings.items():
            if level is None or (level in wanted and spelling != level):
                spellings.setdefault(level, []).append(spelling)
        key = text = self._trimmed(name, stored)
        if any(is_amount(spelling.replace("0", "1")) for spelling in readings):
            exact = [spelling for spelling in readings if spelling != without_zeros(spelling)]
            kept = [(query.among(text, exact), text)] if exact else []
            floats = self._floats(stored, readings) if any(map(is_amount, levels.names)) else []
            key = query.add("pieces", name, "key", case(floats + kept, self._without_zeros(text)))
        branches += [
            (query.among(key, texts), "NULL" if level is None else query.text(level))
            for level, texts in spellings.items()
            if texts and query.can_hold(level or "")
        ]
        return query.add("inputs", name, "level", case(branches, key))

    def _floats(self, stored: str, readings: Collection[str]) -> list[Branch]:
        """Spell a stored float as Python does. A database may write 1e+06, or too few digits."""
        query, dialect = self._query, self._query.dialect
        if dialect.is_float is None:
            return []
        printed = query.double(query.fill(dialect.text, stored))
        number = stored if dialect.name == "sqlite" else printed
        amounts = filter(is_amount, readings)
        texts = [text for text in amounts if repr(float(text)).removesuffix(".0") == text]
        found = [(query.number(float(text)), query.text(text)) for text in texts]
        unlisted = query.text("?" * (1 + max(text.count("?") for text in readings)))
        named = case(
            [
                (
                    f"{query.fill(dialect.number, stored)} IS NOT NULL",
                    case(found, unlisted, of=number),
                )
            ]
        )
        return [(query.fill(dialect.is_float, stored), named)]

    def _without_zeros(self, text: str) -> str:
        query = self._query
        short = query.trim_end(query.trim_end(text, "0"), ".")
        undigited = query.trim(text, "'-0123456789'")
        return case(
            [(f"{text} LIKE '%_._%' AND {text} LIKE '%0' AND {undigited} = '.'", short)], text
        )
