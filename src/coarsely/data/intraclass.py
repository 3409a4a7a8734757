"""How alike each column is within a group: its intraclass correlation, from a fixed sample."""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from coarsely.core.parts import Parts
from coarsely.core.types import Array, Floats, Ints
from coarsely.data.categories import factorize, level_text
from coarsely.data.table import Table

_MOST_GROUPS, _MOST_ROWS = 500, 10_000
_FEWEST_REPEATS = 20


def intraclass_correlations(
    parts: Parts[tuple[Table, Any]], names: Sequence[Any]
) -> dict[int, float]:
    """Return 0 for a column that the groups tell nothing of, and 1 for one that they fix.

    The sample is the first rows of evenly spaced groups, however the rows are parted.
    """
    spaced = sorted(names, key=level_text)[:: 1 + len(names) // _MOST_GROUPS]
    chosen, each = {name: i for i, name in enumerate(spaced)}, _MOST_ROWS // len(spaced)
    pieces = parts.reduce(partial(_take, chosen=chosen, each=each), operator.add)
    groups = np.concatenate([own for own, _ in pieces])
    rows = _first_of_each(groups, each)
    groups = np.unique(groups[rows], return_inverse=True)[1]
    if len(rows) - groups.max(initial=0) <= _FEWEST_REPEATS:
        return {}
    columns = {j: np.concatenate([own[j] for _, own in pieces])[rows] for j in pieces[0][1]}
    return {j: _correlation(values, groups) for j, values in columns.items()}


def _take(
    part: tuple[Table, Any], chosen: dict[Any, int], each: int
) -> list[tuple[Ints, dict[int, Array]]]:
    table, (codes, names) = part[0], factorize(part[1])
    groups = np.array([chosen.get(name, -1) for name in names], np.int64).take(codes)
    rows = np.flatnonzero(groups >= 0)
    rows = rows[_first_of_each(groups[rows], each)]
    return [(groups[rows], {j: table.values(j, rows) for j in table.columns})]


def _first_of_each(groups: Ints, each: int) -> Ints:
    order = np.argsort(groups, kind="stable")
    return order[np.arange(len(order)) - groups[order].searchsorted(groups[order]) < each]


def _correlation(values: Array, groups: Ints) -> float:
    """Take the highest of the ways in which a column can differ between groups."""
    if values.dtype == object:
        codes = factorize(values)[0].astype(np.int64) + 1
        cells, sizes = np.unique(groups * (codes.max() + 1) + codes, return_counts=True)
        within = len(codes) - (sizes**2 / np.bincount(groups)[cells // (codes.max() + 1)]).sum()
        return _explained(within, len(codes) - (np.bincount(codes) ** 2).sum() / len(codes), groups)
    absent = np.isnan(values)
    ordered = np.sort(values[~absent])
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(ordered)
    ranks = np.where(absent, 0.0, ranks)
    scores = [ranks, np.abs(ranks), absent * 1.0]
    return max(_of_scores(each - each.mean(), groups) for each in scores)


def _of_scores(centred: Floats, groups: Ints) -> float:
    within = centred - (np.bincount(groups, centred) / np.bincount(groups))[groups]
    return _explained(float(within @ within), float(centred @ centred), groups)


def _explained(within: float, total: float, groups: Ints) -> float:
    """Return 1 - the variance within groups / the whole variance, from their sums of squares."""
    if total < 1e-9:
        return 0.0
    share = within / (len(groups) - groups.max() - 1) / (total / (len(groups) - 1))
    return round(max(0.0, float(1 - share)), 6)
