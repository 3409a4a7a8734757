"""What a line of a card asks of one column. A condition holds values, and its text follows."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins, value_text
from coarsely.core.types import Flags, Name
from coarsely.data.schema import shown_name

NumberKind: TypeAlias = Literal["number", "boolean", "date"]

_UNCLEAR_NAME = re.compile(r"""[<>=!{}'"\\]| (and|not|in|is)$| and |, but not |^#""")
_UNCLEAR_LEVEL = re.compile(r"""[,{}'"\\]| and( |$)""")


@dataclass(frozen=True)
class Interval:
    """`low <= column < high`, but for the special values `but_not`. An infinite end is open.

    Dates are days since 1970, and Booleans are 0 and 1.
    """

    column: Name
    low: float = -math.inf
    high: float = math.inf
    but_not: tuple[float, ...] = ()
    kind: NumberKind = "number"

    def covers(self, value: Any) -> bool:
        """Whether it holds for one value. Every condition takes None for a missing one."""
        if value is None:
            return False
        inside = self.low <= value and (value < self.high or self.high == math.inf)
        return bool(inside) and value not in self.but_not

    def holds(self, bins: ColumnBins) -> Flags:
        """Mark the slots in which it holds. No bin may straddle one of its ends."""
        assert isinstance(bins, NumberBins)
        starts = np.append(-np.inf, bins.cuts)
        ordinary = (self.low <= starts) & (starts < self.high)
        return np.array([*ordinary, *map(self.covers, bins.specials.tolist()), False])

    def __str__(self) -> str:
        name, (low, high) = name_text(self.column), map(math.isfinite, (self.low, self.high))
        if not (low or high):
            if self.but_not:
                return _listed(self.column, [value_text(v, self.kind) for v in self.but_not], True)
            text = f"{name} is not missing"
        elif self.kind == "boolean":
            text = f"{name} = {low}"
        elif not high:
            is_past, cut = self._cut_text(self.low)
            text = f"{name} {'>' if is_past else '>='} {cut}"
        else:
            is_past, cut = self._cut_text(self.high)
            text = f"{name} {'<=' if is_past else '<'} {cut}"
            if low:
                is_past, cut = self._cut_text(self.low)
                text = f"{cut} {'<' if is_past else '<='} {text}"
        left_out = " or ".join(value_text(value, self.kind) for value in self.but_not)
        return f"{text}, but not {left_out}" if left_out else text

    def _cut_text(self, cut: float) -> tuple[bool, str]:
        """Write a cut, or the number that it is just past: `x > 65` cuts at the next double."""
        before = math.nextafter(cut, -math.inf)
        is_past = before == 0 or len(repr(before)) + 3 < len(repr(cut))
        return is_past, value_text(before if is_past else cut, self.kind)


@dataclass(frozen=True)
class Equals:
    """The column has one of these exact numbers or dates, such as the code -999."""

    column: Name
    values: tuple[float, ...]
    kind: NumberKind = "number"

    def covers(self, value: Any) -> bool:
        return value in self.values

    def holds(self, bins: ColumnBins) -> Flags:
        assert isinstance(bins, NumberBins)
        return np.array([*[False] * bins.n_bins, *np.isin(bins.specials, self.values), False])

    def __str__(self) -> str:
        return _listed(self.column, [value_text(value, self.kind) for value in self.values], False)


@dataclass(frozen=True)
class Among:
    """The column has one of these levels or, if `negated`, any other level, seen before or not."""

    column: Name
    levels: tuple[str, ...]
    negated: bool = False

    def covers(self, value: Any) -> bool:
        return value is not None and (value in self.levels) != self.negated

    def holds(self, bins: ColumnBins) -> Flags:
        assert isinstance(bins, CategoryBins)
        slots = np.full(len(bins.counts), self.negated)
        slots[bins.level_slots(self.levels)] = not self.negated
        slots[-1] = False
        return slots

    def __str__(self) -> str:
        if self.negated and not self.levels:
            return f"{name_text(self.column)} is not missing"
        levels = [_quoted(level, _UNCLEAR_LEVEL) for level in self.levels]
        return _listed(self.column, levels, self.negated)


@dataclass(frozen=True)
class Missing:
    """The column has no value. No other condition holds then."""

    column: Name

    def covers(self, value: Any) -> bool:
        return value is None

    def holds(self, bins: ColumnBins) -> Flags:
        return np.append(np.zeros(len(bins.counts) - 1, bool), True)

    def __str__(self) -> str:
        return f"{name_text(self.column)} is missing"


Condition: TypeAlias = Interval | Equals | Among | Missing


def name_text(name: Name) -> str:
    """Write a column's name, in quotes if a line could otherwise be read in two ways."""
    return _quoted(shown_name(name), _UNCLEAR_NAME)


def condition_of(name: Name, bins: ColumnBins, slots: Sequence[int]) -> Condition:
    """Return the condition for a run of bins, a group of levels, special values, or missing."""
    if slots[0] == len(bins.counts) - 1:
        return Missing(name)
    if isinstance(bins, CategoryBins):
        chosen, negated = set(slots), bins.other in slots
        levels = [level for level, slot in bins.slot_of.items() if (slot in chosen) != negated]
        return Among(name, in_order(levels, bins.order), negated)
    if slots[0] >= bins.n_bins:
        return Equals(
            name, tuple(bins.specials[np.subtract(slots, bins.n_bins)].tolist()), bins.kind
        )
    ends = [-math.inf, *bins.cuts.tolist(), math.inf]
    whole = Interval(name, ends[slots[0]], ends[slots[-1] + 1])
    specials = tuple(filter(whole.covers, bins.specials.tolist()))
    return Interval(name, whole.low, whole.high, specials, bins.kind)


def in_order(levels: Collection[str], order: Sequence[str]) -> tuple[str, ...]:
    """List some levels in their column's order, and any that it lacks by the alphabet."""
    chosen = set(levels)
    return (*(level for level in order if level in chosen), *sorted(chosen.difference(order)))


def amount_slots(bins: NumberBins) -> Flags:
    """Mark the slots that hold amounts: the ranges or, in a 0/1 column, those two exact values."""
    if bins.n_bins == 1 and {0, 1} <= set(bins.specials):
        return np.concatenate([[False], np.isin(bins.specials, (0, 1)), [False]])
    return np.arange(len(bins.counts)) < bins.n_bins


def bins_for(conditions: Sequence[Condition], kind: NumberKind | Literal["category"]) -> ColumnBins:
    """Return bins, with no counts, in each of which these conditions on a column hold or not."""
    if kind == "category":
        levels = sorted({level for c in conditions if isinstance(c, Among) for level in c.levels})
        groups = (*((level,) for level in levels), ())
        return CategoryBins(groups, len(levels), (), np.empty((len(groups) + 1, 0)))
    ends, specials = {-math.inf, math.inf}, set[float]()
    for condition in conditions:
        if isinstance(condition, Interval):
            ends |= {condition.low, condition.high}
            specials.update(condition.but_not)
        elif isinstance(condition, Equals):
            specials.update(condition.values)
    counts = np.empty((len(ends) + len(specials), 0))
    return NumberBins(kind, np.array(sorted(ends)), np.array(sorted(specials), float), counts)


def _listed(name: Name, values: Sequence[str], negated: bool) -> str:
    if len(values) == 1:
        return f"{name_text(name)} {'!=' if negated else '='} {values[0]}"
    return f"{name_text(name)} {'not in' if negated else 'in'} {{{', '.join(values)}}}"


def _quoted(text: str, unclear: re.Pattern[str]) -> str:
    is_clear = text and text == text.strip() and text.isprintable() and not unclear.search(text)
    return text if is_clear else repr(text)
