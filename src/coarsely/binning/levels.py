"""Group the levels of a category column: pool the rare ones, order the rest, and cut the order."""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import numpy as np

from coarsely.binning.bins import CategoryBins
from coarsely.core.types import Flags, Floats, Ints
from coarsely.counts.cuts import quantile_boundaries
from coarsely.counts.dataset import KeyedCounts
from coarsely.counts.identifiers import may_name_people
from coarsely.data.outcome import Target

RARE_ROWS, RARE_SHARE = 20, 0.02
"""A level with fewer rows than the first, and at most the second share of all rows, is rare."""

Grouping = Callable[[Sequence[str | None], Floats, bool], Sequence[Sequence[int]]]
"""Takes levels (None is the pool of rare ones), their counts, and whether they come in an order of
their own. Lists the positions of each group."""


def is_rare(sizes: Floats) -> Flags:
    """Mark the rare levels, given the rows of each level and last those of missing."""
    rare: Flags = (sizes[:-1] < RARE_ROWS) & (sizes[:-1] <= RARE_SHARE * sizes.sum())
    return rare


def can_keep_rare_names(counts: KeyedCounts) -> bool:
    """Whether a model may hold the names of this column's rare levels."""
    return not may_name_people(counts.rows[:-1][is_rare(counts.rows)])


def unlisted_levels(counts: KeyedCounts, bins: CategoryBins) -> set[str] | None:
    """Return the levels that the bins do not list, or None if their names must not be kept."""
    unlisted = set(counts.keys).difference(bins.slot_of)
    return unlisted if not unlisted or can_keep_rare_names(counts) else None


def group_levels(
    counts: KeyedCounts, specials: Collection[str], target: Target, grouping: Grouping
) -> CategoryBins:
    levels, table = counts.keys, counts.table[:-1]
    special = np.array([level in specials for level in levels], bool)
    rare = is_rare(counts.rows) & ~special
    alone = ~rare & ~special
    names, cells = levels[alone].tolist(), table[alone]
    if rare.any():
        names, cells = [*names, None], np.vstack([cells, table[rare].sum(axis=0)])

    ranks = {level: rank for rank, level in enumerate(counts.order)}
    ordered = bool(ranks) and all(level in ranks for level in levels[~special])
    if ordered:
        places = [ranks[level] for level in levels[alone]]
        if rare.any():
            pool = [ranks[level] for level in levels[rare]]
            places.append(_weighted_median(np.array(pool), target.weights(table[rare])))
        order = np.argsort(places)
        names, cells = [names[i] for i in order], cells[order]

    keys = np.arange(len(cells)) if ordered else -target.weights(cells)
    members = [sorted(group, key=lambda i: keys[i]) for group in grouping(names, cells, ordered)]
    other = next((g for g, group in enumerate(members) if None in [names[i] for i in group]), None)
    if other is None:
        other, members = len(members), [*members, []]
    groups = tuple(tuple(names[i] for i in group if names[i] is not None) for group in members)
    rows = [*(cells[group].sum(axis=0) for group in members), *table[special], counts.table[-1]]
    return CategoryBins(groups, other, tuple(levels[special]), np.array(rows), counts.order)


def _weighted_median(values: Ints, weights: Floats) -> int:
    order = np.argsort(values)
    return int(values[order][weights[order].cumsum().searchsorted(weights.sum() / 2)])


def bins_of_groups(
    counts: KeyedCounts, groups: Sequence[tuple[str, ...]], specials: Collection[str]
) -> CategoryBins:
    """Count groups that are already chosen. Every level that they leave out is "other"."""
    table = np.zeros((len(groups) + len(specials) + 2, counts.table.shape[1]))
    bins = CategoryBins((*groups, ()), len(groups), tuple(sorted(specials)), table, counts.order)
    np.add.at(table, bins.level_slots(counts.keys.tolist()), counts.table)
    return bins


def cut_as_numbers(target: Target, choose: Callable[[Floats, bool], Ints]) -> Grouping:
    """Let a method for numbers `choose` where to cut the levels' order, or their outcome's."""

    def grouping(names: Sequence[str | None], cells: Floats, ordered: bool) -> list[list[int]]:
        if not names:
            return []
        order = np.arange(len(cells)) if ordered else _outcome_order(cells, target)
        ends = [0, *choose(cells[order], ordered), len(order)]
        return [order[start:stop].tolist() for start, stop in pairwise(ends)]

    return grouping


def commonest_alone(target: Target, n_bins: int) -> Grouping:
    """Give each level a bin. If they are too many, all but the commonest share one.

    Too many ordered levels are cut into runs of equal weight.
    """

    def grouping(names: Sequence[str | None], cells: Floats, ordered: bool) -> list[list[int]]:
        if len(names) <= n_bins:
            return [[i] for i in range(len(names))]
        if ordered:
            opening = quantile_boundaries(np.array(target.weights(cells)), n_bins)
            return [run.tolist() for run in np.split(np.arange(len(names)), opening)]
        weights = np.where([name is None for name in names], -1, target.weights(cells))
        order = np.argsort(-weights, kind="stable").tolist()
        return [*([i] for i in sorted(order[: n_bins - 1])), order[n_bins - 1 :]]

    return grouping


def _outcome_order(cells: Floats, target: Target) -> Ints:
    weights = target.weights(cells)
    profiles = cells / weights[:, None]
    if target.n_columns == 2:
        return np.argsort(profiles[:, 1], kind="stable")
    # Many classes have no one rate, so use the direction in which the levels differ most.
    centred = profiles - np.average(profiles, axis=0, weights=weights)
    axis = np.linalg.eigh(centred.T @ (centred * weights[:, None]))[1][:, -1]
    axis = axis * np.sign(axis[np.argmax(np.abs(axis).round(9))])
    return np.lexsort([*profiles.T, (centred @ axis).round(9)])
