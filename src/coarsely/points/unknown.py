"""Points for the values that training gave no evidence about.

They are missing values, special values and unlisted levels, where training had only a rare few or
none. Left alone they would earn no points, which is often the best that a column gives.
"""

import math
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, pooled_counts
from coarsely.binning.levels import is_rare
from coarsely.core.checks import refuse
from coarsely.core.errors import CoarselyWarning
from coarsely.core.types import Flags, Ints, Name
from coarsely.points.conditions import Among, Condition, condition_of
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule

Unknown: TypeAlias = Literal["neutral", "worst", "error"]


def check_unknown(unknown: object) -> None:
    if not isinstance(unknown, str) or unknown not in get_args(Unknown):
        refuse("unknown", '"neutral", "worst" or "error"', unknown)


def unknown_slots(bins: ColumnBins, design_effect: float = 1.0) -> Flags:
    """Mark the slots with too few training rows to earn points of their own."""
    sizes, n = pooled_counts(bins).sum(axis=1), bins.n_bins
    unknown = is_rare(np.append(sizes / design_effect, 0))
    if isinstance(bins, CategoryBins):
        unknown[:n] &= [not group for group in bins.groups]
    else:  # a thin range takes after its neighbours
        unknown[:n] = n == 1 and unknown[0]
    unknown &= sizes < sizes.max()
    return unknown


def with_unknown_points(
    model: PointsModel,
    bins: Mapping[int, ColumnBins],
    unknown: Unknown,
    rare_levels: Mapping[Name, Collection[str] | None],
    design_effect: float,
) -> PointsModel:
    """Add the fallback rules that bring unknown values to their column's average or worst points.

    Args:
        model: A card. Its fallback rules stay, and any other rule that only unknown values meet
            is dropped. Totals change for a few rows, so calibrate the result.
        bins: The training counts of its columns, in bins at least as fine as its rules.
        unknown: With "error", values that training never saw are refused, and rare ones neutral.
        rare_levels: The levels that training saw and the bins do not list. "error" keeps their
            names, to tell them from new ones. A column has None if they may be identifiers.
        design_effect: How many counted rows are worth one independent row.
    """
    schema = model.schema
    marked = {
        schema.names[j]: (bins[j], unknown_slots(bins[j], design_effect)) for j in model.columns
    }
    kept = (rule for rule in model.rules if rule.fallback or not meets_only(rule, marked))
    model = replace(model, rules=tuple(kept))
    rules, refused, levels = list(model.rules), list[Condition](), dict(schema.levels)
    for j in model.columns:
        name, own = schema.names[j], bins[j]
        lines = [rule for rule in model.rules if name in (c.column for c in rule.conditions)]
        points, sizes, known = model.points_in(j, own), own.counts.sum(axis=1), ~marked[name][1]
        joint = [rule for rule in lines if len(rule.conditions) > 1]  # no unknown value meets them
        if unknown == "worst":
            risks = [model.direction * rule.points for rule in joint]
            worst = (model.direction * points[known & (sizes > 0)]).max()
            goal = model.direction * (worst + sum(risk for risk in risks if risk > 0))
        else:
            shared = sum(rule.points * _share_meeting(rule, marked) for rule in joint)
            goal = round(np.average(points[known], weights=sizes[known]) + shared)
        for rule in lines:
            if rule.fallback:
                known = known | rule.conditions[0].holds(own)
        if unknown == "error":
            unseen = ~known & (sizes == 0)
            refused += [condition for condition, _ in _conditions(name, own, unseen, points)]
            known = known | unseen
            if (rare := rare_levels.get(name, ())) is None:
                _warn_of_open_column(name)
            elif rare:
                levels[name] = replace(levels[name], names=(*levels[name].names, *sorted(rare)))
                refused.append(Among(name, levels[name].names, negated=True))
        step = max(rule.step for rule in lines)  # so that staged totals gain no stage
        for condition, earned in _conditions(name, own, ~known & (points != goal), points):
            rules.append(Rule((condition,), int(goal - earned), step, fallback=True))
    rules.sort(key=lambda rule: rule.fallback)
    schema = replace(schema, levels=levels)
    return replace(model, schema=schema, rules=tuple(rules), refused=tuple(refused))


def _warn_of_open_column(name: Name) -> None:
    warnings.warn(
        f"The rare levels of column {name!r} may be identifiers, so the model does not keep their "
        "names, and a new level there scores as a rare one. Group them to have new ones refused.",
        CoarselyWarning,
        stacklevel=3,
    )


def _share_meeting(rule: Rule, marked: Mapping[Name, tuple[ColumnBins, Flags]]) -> float:
    """Estimate the share of rows that meet a rule, as if its conditions were independent."""
    columns = ((each, marked[each.column][0]) for each in rule.conditions)
    return math.prod(float(b.counts[c.holds(b)].sum() / b.counts.sum()) for c, b in columns)


def meets_only(rule: Rule, marked: Mapping[Name, tuple[ColumnBins, Flags]]) -> bool:
    """Whether a rule is of one condition, which holds in none but the marked slots."""
    bins, slots = marked[rule.column]
    return len(rule.conditions) == 1 and not (rule.conditions[0].holds(bins) & ~slots).any()


def _conditions(
    name: Name, bins: ColumnBins, slots: Flags, points: Ints
) -> list[tuple[Condition, int]]:
    """Describe some slots, with the points that they earn. Like special values share a line."""
    groups: dict[tuple[int, int], list[int]] = {}
    for slot in np.flatnonzero(slots).tolist():
        is_special = bins.n_bins <= slot < len(slots) - 1
        groups.setdefault((-1 if is_special else slot, int(points[slot])), []).append(slot)
    return [(condition_of(name, bins, own), earned) for (_, earned), own in groups.items()]
