"""Test each column of a table against its classes, on the evidence that its rows hold."""

from dataclasses import replace
from functools import partial

import numpy as np

from coarsely.core.kernels import frozen
from coarsely.core.types import Floats
from coarsely.counts.cuts import quantile_cuts
from coarsely.counts.dataset import Dataset
from coarsely.data.rows import Part
from coarsely.screening.independence import Independence, independence
from coarsely.screening.levels import LevelCounts, count_levels
from coarsely.screening.trend import by_trend, direction

_RANK_CELLS = 1024
"""Ranks are exact for a column with at most this many distinct values."""


def screen(
    data: Dataset,
    *,
    yates: bool = True,
    seed: int = 0,
    trend: bool = False,
    event: int | None = None,
) -> tuple[Independence, ...]:
    """Test every column. Given the place of the `event` among two classes, add directions."""
    design = data.weighting
    counted = count_levels(data, data.totals().min() / design.design_effect)
    weight_effect = design.design_effect / design.group_effect
    effects = [weight_effect * design.group_effect_on(j) for j in range(len(counted))]
    tables = [levels.table for levels in counted]
    fine: dict[int, Floats] = {}
    if design.kind == "sampling":
        tables = list(map(_evened, tables, _squared_tables(data, counted)))
    elif trend:
        cut = [j for j, levels in enumerate(counted) if levels.values is None]
        fine = data.count(data.map_sample(partial(quantile_cuts, n_bins=_RANK_CELLS), cut))

    def test(j: int) -> Independence:
        levels, table = counted[j], tables[j] / effects[j]
        found = independence(table, is_identifier=levels.is_identifier, yates=yates, seed=seed)
        ordered = fine[j][:-1] / effects[j] if j in fine else levels.in_order(table)
        if design.kind == "sampling" and not found.unusable:
            found = replace(
                found, cramers_v=independence(levels.table, is_identifier=True).cramers_v
            )
        if trend and ordered is not None:
            found = by_trend(found, ordered)
        if event is None or found.unusable:
            return found
        return replace(found, direction=direction(found, levels, ordered, event))

    return tuple(map(test, range(len(counted))))


def _squared_tables(data: Dataset, counted: list[LevelCounts]) -> list[Floats]:
    """Count the same levels again, with each weight squared."""
    squared = replace(data, parts=data.parts.map(_squared))
    tables = squared.count({j: own.cuts for j, own in enumerate(counted) if own.cuts is not None})
    tables |= {j: own.table for j, own in squared.count_levels(range(len(counted)), {}).items()}
    return [tables[j] for j in range(len(counted))]


def _squared(part: Part) -> Part:
    assert part.outcome.weights is not None
    weights = frozen(np.square(part.outcome.weights), np.float64)
    return replace(part, outcome=replace(part.outcome, weights=weights))


def _evened(table: Floats, squares: Floats) -> Floats:
    """Shrink each level whose rows weigh more than their classes' do, which leaves its rates.

    A level that was sampled thinly holds less evidence than its weight says.
    """
    sizes = table.sum(axis=1)
    heaviness = squares @ (table.sum(axis=0) / squares.sum(axis=0))
    evened: Floats = table * (sizes / np.where(heaviness > 0, heaviness, 1))[:, None]
    return evened
