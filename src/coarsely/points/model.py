"""A fitted model as a value. Scoring, printing, reasons and every export start from here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, Encoder
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_TOTAL, check_limit
from coarsely.core.types import Array, Codes, Flags, Floats, Ints, Name
from coarsely.data.events import Event
from coarsely.data.finite import read_scoring
from coarsely.data.lazy import lazily
from coarsely.data.schema import Schema
from coarsely.data.single_row import read_single_row
from coarsely.data.table import Source, Table
from coarsely.points.conditions import Among, Condition, Interval, Missing, bins_for
from coarsely.points.links import Link, Logistic
from coarsely.points.rules import Rule
from coarsely.points.terms import Term, TermColumns, term_values
from coarsely.points.wording import Reason
from coarsely.points.words import Word, read_texts, term_frequencies, tf_idf


@dataclass(frozen=True)
class PointsModel:
    """A total that a person can add up, and the link from it to a prediction.

    A card has `rules`, a CALF model has `terms`, and a model of text has `words`. The value never
    changes: `dataclasses.replace` makes an edited one, which is checked anew.

    Attributes:
        schema: The input columns, and how their values are read.
        event: What the risk is of, or the amount that is predicted.
        link: The step from a total to its risk, or to its amount.
        rules: The lines of a card, grouped by column.
        terms: The weighted columns of a CALF model, in the order of their choice, or None.
        words: The weighted words of a model of text, in the order of their choice, or None.
        offset: The points that every row starts from.
        higher_is_safer: Whether more points mean less risk, as on the credit scale.
        baselines: For each column of a card, the points against which reasons are measured. A
            column that has none is measured against its safest points.
        refused: Conditions on a card's columns. Scoring a row that meets one is an error.
        reason_codes: For some columns, the owner's code and wording for that reason.
    """

    schema: Schema
    event: Event
    link: Link
    rules: tuple[Rule, ...] = ()
    terms: tuple[Term, ...] | None = None
    words: tuple[Word, ...] | None = None
    offset: int = 0
    higher_is_safer: bool = False
    baselines: Mapping[Name, int] = field(default_factory=dict)
    refused: tuple[Condition, ...] = ()
    reason_codes: Mapping[Name, Reason] = field(default_factory=dict)

    def __post_init__(self) -> None:
        kinds = bool(self.rules or self.offset), self.terms is not None, self.words is not None
        if sum(kinds) > 1:
            raise InputError("A model has rules, terms or words, and only one kind of them.")
        if self.link.slope * self.direction < 0:
            raise InputError("The slope of the link goes against the direction of the points.")
        reach = abs(self.offset) + sum(abs(rule.points) for rule in self.rules)
        check_limit("The sum of the points", reach, MAX_TOTAL, "Use fewer points.")
        for condition in self._conditions:
            _check_condition(condition, self.schema)
        if any(self.schema.position(each.column) not in self.columns for each in self.refused):
            raise InputError("Values can be refused only in a column that has a rule.")
        terms = self.terms or ()
        if len({(term.column, term.level) for term in terms}) < len(terms):
            raise InputError("Each term needs a column of its own, or a level of its own.")
        for term in terms:
            if term.level is not None:
                _check_condition(Among(term.column, (term.level,)), self.schema)
            elif self.schema.kind(term.column) == "category":
                raise InputError(f"The term {term} needs a level, since it holds categories.")

    @property
    def is_card(self) -> bool:
        return self.terms is None and self.words is None

    @property
    def logistic(self) -> Logistic:
        """The link, for work that makes sense only for yes or no."""
        if not isinstance(self.link, Logistic):
            raise InputError(
                "This takes a model of yes or no, and not one of an amount or a time to event."
            )
        return self.link

    @property
    def direction(self) -> int:
        """1 if more points mean more risk, and otherwise -1."""
        return -1 if self.higher_is_safer else 1

    @cached_property
    def columns(self) -> list[int]:
        """The positions of the columns that scoring needs."""
        names = [each.column for rule in self.rules for each in rule.conditions]
        names += [term.column for term in self.terms or ()]
        used = list(dict.fromkeys(map(self.schema.position, names)))
        return used if self.words is None else [0]

    @cached_property
    def bins(self) -> dict[int, ColumnBins]:
        """For each column of a card, the bins that its conditions make."""
        conditions: dict[int, list[Condition]] = {}
        for condition in self._conditions:
            conditions.setdefault(self.schema.position(condition.column), []).append(condition)
        return {j: bins_for(own, self.schema.kinds[j]) for j, own in conditions.items()}

    @cached_property
    def slot_points(self) -> dict[int, Ints]:
        """The points of each slot of `bins`, from the rules of one condition."""
        return {j: self.points_in(j, bins) for j, bins in self.bins.items()}

    def points_in(self, column: int, bins: ColumnBins) -> Ints:
        """Return those points for any bins of a column that are at least as fine as its rules."""
        points, name = np.zeros(len(bins.counts), np.int64), self.schema.names[column]
        for rule in self.rules:
            if len(rule.conditions) == 1 and rule.column == name:
                points += rule.points * rule.conditions[0].holds(bins)
        return points

    @cached_property
    def joint_rules(self) -> list[Rule]:
        """The rules of more than one condition."""
        return [rule for rule in self.rules if len(rule.conditions) > 1]

    @cached_property
    def lowest_and_highest(self) -> tuple[int, int]:
        """Bounds on the total of a card."""
        ends = [(values.min(), values.max()) for values in self.slot_points.values()]
        ends += [(min(rule.points, 0), max(rule.points, 0)) for rule in self.joint_rules]
        low, high = np.sum([(self.offset, self.offset), *ends], axis=0).tolist()
        return low, high

    @lazily
    def points(self, X: Any, n_jobs: int | None = None) -> Array:
        """Return each row's total. A frame needs only the columns that the model uses."""
        if not self.is_card:
            return self.term_columns(X, n_jobs).add_up(self.formula, n_jobs)
        if (total := self.single_total(X)) is not None:
            return total
        return self.totals(self.read(X, n_jobs), n_jobs)

    def single_total(self, X: Any) -> Ints | None:
        """Add up a card line by line, which is much the quickest way if `X` is one plain row."""
        row = read_single_row(X, self.schema, self.columns)
        if row is None or any(each.covers(row[each.column]) for each in self.refused):
            return None
        met = (r for r in self.rules if all(c.covers(row[c.column]) for c in r.conditions))
        return np.array([self.offset + sum(rule.points for rule in met)])

    @lazily
    def risk(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Return each row's probability of the event: by the last horizon, if it has a time."""
        if not self.event.classes:
            raise InputError("An amount has no risk. Use link(points(X)), or predict.")
        return self.link(self.points(X, n_jobs))

    def predicted(self, totals: Array) -> Array:
        """Return the place in `event.classes` of the more probable class, or 0 in a tie."""
        log_odds = self.logistic.log_odds(totals)
        return (log_odds > 0 if self.event.position else log_odds < 0).view(np.uint8)

    def staged_points(self, X: Any, n_jobs: int | None = None) -> Iterator[Array]:
        """Yield the totals, less the offset, after each step of the search."""
        if not self.is_card:
            yield from self.term_columns(X, n_jobs).staged(self.formula)
            return
        slots, totals = self.slots(self.read(X, n_jobs), n_jobs), np.zeros(1, np.int64)
        for step in sorted({rule.step for rule in self.rules}):
            for rule in self.rules:
                if rule.step == step:
                    totals = totals + rule.points * self.meets(rule, slots)
            yield totals

    def read(self, X: Any, n_jobs: int | None = None) -> Table:
        """Read a card's columns as the schema says."""
        source = X if isinstance(X, Source) else Source(X)
        return source.read_like(self.schema, "PointsModel", only=self.columns, n_jobs=n_jobs)

    def slots(self, table: Table, n_jobs: int | None = None) -> Codes:
        """Return a row for each of a card's columns, with each value's slot in `bins`."""
        return self._to_slots(table, n_jobs)

    def meets(self, rule: Rule, slots: Codes) -> Flags:
        """Mark the rows that meet a rule, given their `slots`."""
        met = np.ones(slots.shape[1], bool)
        for condition in rule.conditions:
            j = self.schema.position(condition.column)
            met &= condition.holds(self.bins[j]).take(slots[self.columns.index(j)])
        return met

    def column_points(self, table: Table, n_jobs: int | None = None) -> Codes:
        """Return a row for each of a card's columns, with each value's `slot_points`."""
        if self.refused:
            self._check_refused(self.slots(table, n_jobs))
        return self._to_points(table, n_jobs)

    def totals(self, table: Table, n_jobs: int | None = None) -> Ints:
        """Return the total of each row that `read` gave."""
        totals: Ints = self.column_points(table, n_jobs).sum(axis=0, dtype=np.int32).astype(int)
        totals += self.offset
        if self.joint_rules:
            slots = self.slots(table, n_jobs)
            totals += sum(rule.points * self.meets(rule, slots) for rule in self.joint_rules)
        return totals

    @cached_property
    def formula(self) -> Floats:
        """A row of weight, center and scale for each term or word."""
        rows = [(term.weight, term.center, term.scale) for term in self.terms or ()]
        rows += [(word.weight, 0, 1) for word in self.words or ()]
        return np.array(rows, np.float64).reshape(-1, 3)

    @property
    def column_weights(self) -> Floats:
        """The weight of each input column's first term, or 0 if it has none."""
        weights = np.zeros(len(self.schema.names))
        for term in reversed(self.terms or ()):
            weights[self.schema.position(term.column)] = term.weight
        return weights

    def term_columns(self, X: Any, n_jobs: int | None = None) -> TermColumns:
        """Read the values that the terms or the words weigh."""
        if self._terms_read_raw_columns:
            terms = self.terms or ()
            values = term_values(terms, self.read(X, n_jobs))
            return TermColumns(values, np.arange(len(terms)), self.schema)
        if self.words is None:
            columns = np.array(self.columns, np.int64)
            data = read_scoring(X, self.schema, columns, "PointsModel", n_jobs)
            return TermColumns(data, columns, self.schema)
        name = self.schema.names[0]
        _, texts = read_texts(X, name if self.schema.named or name else None)
        counts = term_frequencies(texts, [word.word for word in self.words])
        weighted = tf_idf(counts, np.array([word.idf for word in self.words]))
        return TermColumns(weighted, np.arange(len(self.words)), self.schema)

    @cached_property
    def _terms_read_raw_columns(self) -> bool:
        return any(term.fills_gaps or term.level is not None for term in self.terms or ())

    @property
    def _conditions(self) -> list[Condition]:
        return [*(each for rule in self.rules for each in rule.conditions), *self.refused]

    def _check_refused(self, slots: Codes) -> None:
        for condition in self.refused:
            if n_rows := np.count_nonzero(self.meets(Rule((condition,), 0), slots)):
                raise InputError(
                    f"Column {condition.column!r} has a value that training never saw, in "
                    f"{n_rows:,} of {slots.shape[1]:,} rows: {condition}. Correct the rows, or "
                    'fit the card with unknown="neutral".'
                )

    @cached_property
    def _to_points(self) -> Encoder:
        lookups = [values.astype(np.int32) for values in self.slot_points.values()]
        return Encoder(self.bins, lookups, len(self.schema.names), np.int32)

    @cached_property
    def _to_slots(self) -> Encoder:
        lookups = [np.arange(len(bins.counts), dtype=np.int32) for bins in self.bins.values()]
        return Encoder(self.bins, lookups, len(self.schema.names), np.int32)

    def __str__(self) -> str:
        from coarsely.points.printing import model_text

        return model_text(self)


def _check_condition(condition: Condition, schema: Schema) -> None:
    if condition.column not in schema.names:
        raise InputError(f"The line '{condition}' names a column that the model does not have.")
    kind = schema.kind(condition.column)
    if isinstance(condition, Among):
        known = schema.levels.get(condition.column)
        fits = kind == "category" and known is not None and {*condition.levels} <= {*known.names}
    else:
        fits = isinstance(condition, Missing) or condition.kind == kind
    if not fits or (isinstance(condition, Interval) and not condition.low < condition.high):
        raise InputError(f"The line '{condition}' does not suit the values of its column.")
