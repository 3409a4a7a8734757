"""What a reviewer asks about each column: is it a leak, and why is it not on the card?"""

import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from coarsely.binning.bins import ColumnBins, NumberBins
from coarsely.core.errors import CoarselyWarning, InputError
from coarsely.core.types import Floats, Name
from coarsely.counts.chi_square import expected_counts, log_tail, pearson
from coarsely.data.schema import Schema
from coarsely.models.card.constraints import Line
from coarsely.models.card.problem import Problem, meeting, slot_sums
from coarsely.points.model import PointsModel
from coarsely.points.printing import leak_text, trend

CONSTANT = "constant: it has only one value, or only rare ones"
IDENTIFIER = "identifier: nearly every row has a value of its own"
UNRELATED = "no evidence that it is related to the target"
REDUNDANT = "related to the target, but adds too little to the lines on the card"

_LEAK_SEPARATION = 0.95
_LEAK_SHARE, _LEAK_STRAYS = 0.75, 0.002
_LEAK_ROWS, _MANY_ROWS = 10, 200


def find_leaks(
    schema: Schema, columns: Mapping[int, ColumnBins], design_effect: float = 1.0
) -> tuple[Name, ...]:
    """Name, and warn of, columns that give away nearly every row's class, or most events."""
    return warned_of([schema.names[j] for j, b in columns.items() if _separates(b, design_effect)])


def warned_of(leaks: Sequence[Name]) -> tuple[Name, ...]:
    if leaks:
        warnings.warn(leak_text(leaks), CoarselyWarning, stacklevel=5)
    return tuple(leaks)


def _separates(bins: ColumnBins, design_effect: float) -> bool:
    totals = bins.counts.sum(axis=0) / design_effect
    if totals.min() < _LEAK_ROWS:
        return False
    n_ranges = bins.n_bins if isinstance(bins, NumberBins) else 0
    shares = bins.counts / design_effect / totals
    below = np.vstack([[0, 0], shares[:n_ranges].cumsum(axis=0)])
    above, alone = below[-1] - below, shares[n_ranges:]
    apart = (np.abs(below @ [1, -1]) + np.abs(above @ [1, -1])).max() + np.abs(
        alone @ [1, -1]
    ).sum()
    if apart / 2 >= _LEAK_SEPARATION:
        return True
    # Or most of one class has values that the other never has, such as an amount written off.
    # The larger class often does by right: low risks may well hold no event at all.
    for own, other in (1, 0), (0, 1):
        if totals[own] <= 2 * totals[other] and totals[other] >= _MANY_ROWS:
            most = _LEAK_STRAYS * totals.min() / totals[other]
            tails = sum(side[side[:, other] <= most, own].max(initial=0) for side in (below, above))
            if tails + alone[alone[:, other] <= most * alone[:, own], own].sum() >= _LEAK_SHARE:
                return True
    return False


def check_wishes(
    model: PointsModel,
    bins: Mapping[int, ColumnBins],
    required: Sequence[int],
    directions: Mapping[int, int],
) -> None:
    """Refuse a card that lacks a required column, or whose owner's lines break a direction."""
    for j in dict.fromkeys([*required, *directions]):
        name, direction = model.schema.names[j], directions.get(j)
        ways = trend(model, j, bins[j]) if j in bins else []
        if direction is not None and (len(ways) > 1 or -direction in ways):
            raise InputError(
                f"The lines given for {name!r} go against its direction. Change them or their "
                "points, or take the column out of directions."
            )
        if j in required and (j not in bins or (direction and not ways)):
            raise InputError(
                f"The required column {name!r} has no line to offer: it is constant, or the data "
                "go against its direction. Take it out of required."
            )


def locked_trend(problem: Problem, lines: Sequence[Line]) -> float:
    """Return the z statistic of the outcome's rise with the total of the locked points."""
    locked = [
        line.locked * meeting(problem.codes, line.conditions) for line in lines if line.locked
    ]
    if not locked:
        return 0.0
    weights, totals = problem.weights, np.sum(locked, axis=0)
    centred = totals - np.average(totals, weights=weights)
    variance = problem.family.variance(problem.targets.sum(keepdims=True) / weights.sum())[0]
    return float(centred @ problem.targets / math.sqrt(variance * (weights @ centred**2) + 1e-9))


def why_unused(bins: ColumnBins, design_effect: float) -> str:
    """Judge a column by itself, from its counts in fine bins."""
    table = bins.counts / design_effect
    if np.count_nonzero(table.any(axis=1)) < 2:
        return CONSTANT
    table = _in_wide_bins(table, bins)
    return _verdict(pearson(table, expected_counts(table)), len(table))


def why_unused_in(problem: Problem, row: int, bins: ColumnBins) -> str:
    """Judge a column by itself under any family, by Rao's score test on the search's rows."""
    if np.count_nonzero(bins.counts.any(axis=1)) < 2:
        return CONSTANT
    sums = [
        slot_sums(problem.codes[row], a, len(bins.counts))
        for a in (problem.weights, problem.targets)
    ]
    weights, targets = _in_wide_bins(np.column_stack(sums), bins).T
    mean = targets.sum(keepdims=True) / weights.sum()
    statistic = ((targets - weights * mean) ** 2 / (weights * problem.family.variance(mean))).sum()
    return _verdict(statistic, len(weights))


def _in_wide_bins(table: Floats, bins: ColumnBins) -> Floats:
    if isinstance(bins, NumberBins):  # a few wide bins give the test more power
        starts = [*range(0, bins.n_bins, -(-bins.n_bins // 5)), *range(bins.n_bins, len(table))]
        table = np.add.reduceat(table, starts)
    return table[table.any(axis=1)]


def _verdict(statistic: float, n_bins: int) -> str:
    related = n_bins > 1 and log_tail(statistic, n_bins - 1) < math.log(0.05)
    return REDUNDANT if related else UNRELATED
