"""The lines that a card's owner wrote, read against the training table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TypeAlias

import numpy as np

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_OWN_POINTS, MAX_RULES, check_limit
from coarsely.counts.dataset import Dataset
from coarsely.data.categories import level_text
from coarsely.data.levels import Levels
from coarsely.data.specials import SpecialValues, special_lists
from coarsely.models.card.coding import Coded
from coarsely.points.by_column import START
from coarsely.points.rules import Rule
from coarsely.points.unknown import meets_only, unknown_slots

GivenRules: TypeAlias = dict[str, int | None] | None


@dataclass(frozen=True)
class OwnLines:
    """What `rules` asks for.

    Attributes:
        rules: The lines of the card. Points of 0 are yet to be fitted.
        dropped: The columns of the lines that were given 0 points.
        start: The points to start from, if they were given.
    """

    rules: Sequence[Rule] = ()
    dropped: Collection[int] = ()
    start: int | None = None

    def judged(self, coded: Coded, data: Dataset) -> "OwnLines":
        """Mark the lines that are for unknown values, and refuse one that cannot be fitted."""
        rules = []
        for rule in self.rules:
            bins = coded.bins[data.schema.position(rule.column)]
            marked = {rule.column: (bins, unknown_slots(bins, coded.design_effect))}
            is_fallback = meets_only(rule, marked)
            if not (rule.points or bins.counts[rule.conditions[0].holds(bins)].any()):
                if is_fallback:  # it will get the points of any unknown value
                    continue
                raise InputError(
                    f"No training row meets the line '{rule.text}', so its points cannot be "
                    "fitted. Give it points, or take it out."
                )
            rules.append(replace(rule, fallback=is_fallback))
        n_lines = sum(not (rule.fallback and rule.points) for rule in rules)
        check_limit("The number of lines in rules", n_lines, MAX_RULES, "Give fewer.")
        return replace(self, rules=rules)


def read_own_lines(
    given: GivenRules, data: Dataset, wanted: Collection[int], special_values: SpecialValues
) -> OwnLines:
    """Parse the lines. They may use only the `wanted` columns, and the levels that those have."""
    if given is not None and not (
        isinstance(given, Mapping) and all(isinstance(text, str) for text in given)
    ):
        refuse("rules", "a dict from the text of a line to its points, or to None", given)
    if not given:
        return OwnLines()
    specials, levels = special_lists(data.schema, special_values), {}
    named = {j: set(map(level_text, specials[j])) for j in wanted}
    for j, seen in data.count_levels(wanted, named).items():
        ordered = len(seen.order) == len(seen.keys)  # a special level has no place in the order
        levels[data.schema.names[j]] = Levels(seen.order if ordered else tuple(seen.keys), ordered)
    schema, start = replace(data.schema, levels=levels), None
    rules: dict[frozenset[object], Rule] = {}
    dropped: set[int] = set()
    for text, worth in given.items():
        points = _checked_points(text, worth)
        if text.strip() == START:
            start = points
            continue
        rule = Rule.parse(text, schema, points or 0)
        columns = {schema.position(each.column) for each in rule.conditions}
        if points == 0:
            dropped |= columns
        elif not columns.issubset(wanted):
            raise InputError(f"The line {text!r} uses an excluded column. Take out one of them.")
        elif rules.setdefault(frozenset(rule.conditions), rule) is not rule:
            raise InputError(f"The line {text!r} says the same as an earlier one. Keep only one.")
    return OwnLines(list(rules.values()), dropped, start)


def _checked_points(text: str, points: object) -> int | None:
    if points is None:
        return None
    is_number = isinstance(points, Real) and not isinstance(points, bool | np.bool_)
    number = float(points) if is_number else np.nan  # type: ignore[arg-type]
    if not (number.is_integer() and abs(number) <= MAX_OWN_POINTS):
        raise InputError(
            f"The line {text!r} has {points!r} for its points. Give a whole number of at most "
            f"{MAX_OWN_POINTS:,}, or none to have them fitted."
        )
    return int(number)
