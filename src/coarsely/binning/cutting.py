"""The steps of every method: lay cuts, count the cells between them, choose which cuts to keep."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, NumberBins
from coarsely.binning.levels import (
    Grouping,
    bins_of_groups,
    commonest_alone,
    group_levels,
    in_order_of_outcome,
)
from coarsely.core.errors import ParameterError
from coarsely.core.limits import MAX_BINS, check_limit
from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import quantile_cuts
from coarsely.counts.dataset import Dataset
from coarsely.counts.identifiers import running_numbers
from coarsely.data.categories import level_text
from coarsely.data.columns import as_days
from coarsely.data.outcome import Need, Target

Cuts = dict[int, Floats]


@dataclass(frozen=True)
class Cells:
    """One column's non-empty cells in order, as a method sees them."""

    table: Floats
    totals: Floats
    """The column sums of the table, with the missing and special rows too."""
    target: Target
    ordered: bool
    """False for levels, whose order is only that of their outcome."""
    design_effect: float = 1.0
    """A test of significance divides the counts by this."""

    @cached_property
    def weights(self) -> Floats:
        return np.ascontiguousarray(self.target.weights(self.table))

    def least_weight(self, size: float) -> float:
        """Turn a least bin size, a share below 1 or else a number of rows, into a weight."""
        total = float(self.target.weights(self.totals[None])[0])
        return (size * total if size < 1 else size) * (1 - 1e-12)


@dataclass(frozen=True)
class Method:
    """A way to find bins."""

    need: Need
    lay: Callable[[Dataset, Floats], Cuts]
    """Lays each numeric column's cuts, given the data and its rows of lows and highs."""
    choose: Callable[[Cells], Ints] | None = None
    """Returns the cells that open a new bin. Without it every cut is kept."""
    relay: Callable[[Dataset, dict[int, Floats]], Cuts] | None = None
    """Having seen the count tables, lays other cuts for any column that needs them."""
    n_groups: int = MAX_BINS
    """Without `choose`, the most bins that a category column gets."""
    given: Mapping[Name, Sequence[Any]] | None = None
    """Edges and groups set by hand."""
    cost: float = 0
    """About how many values `choose` touches for one column, if that is worth a thread."""


def fit_columns(
    data: Dataset,
    method: Method,
    specials: Sequence[list[Any]],
    only: Collection[int] | None = None,
) -> dict[int, ColumnBins]:
    """Return the bins of each column, or of `only` some, in order of position."""
    wanted = range(len(data.schema.names)) if only is None else only
    given = {data.schema.position(name): edges for name, edges in (method.given or {}).items()}
    columns: dict[int, ColumnBins] = {}
    if numeric := [j for j in data.numeric if j in wanted]:
        columns |= _fit_numbers(data, method, numeric, given)
    texts = {j: set(map(level_text, specials[j])) for j in set(wanted).difference(numeric)}
    groups = {j: _given_groups(data.schema.names[j], given[j]) for j in texts if j in given}
    named = {j: texts[j].union(*groups.get(j, ())) for j in texts}
    for j, counts in data.count_levels(wanted, named).items():
        if j in groups:
            columns[j] = bins_of_groups(counts, groups[j], texts[j])
        else:
            grouping = _grouping(data, method, counts.table.sum(axis=0))
            columns[j] = group_levels(counts, texts[j], data.target, grouping)
    return {j: columns[j] for j in wanted}


def quantile_grid(n_cells: int) -> Callable[[Dataset, Floats], Cuts]:
    """Lay a fine grid: every gap between distinct values, or quantiles if those are too many."""
    return lambda data, _: data.map_sample(partial(quantile_cuts, n_bins=n_cells), data.numeric)


def manual_method(given: Mapping[Name, Sequence[Any]]) -> Method:
    return Method("optional", lay=lambda data, ranges: {}, given=given)


def _fit_numbers(
    data: Dataset, method: Method, columns: list[int], given: dict[int, Sequence[Any]]
) -> dict[int, ColumnBins]:
    ranges = data.ranges()
    cuts = method.lay(data, ranges)
    ranges[:, ranges[0] > ranges[1]] = np.nan
    for j in columns:
        if j not in cuts:
            edges = _given_edges(data, j, given.get(j), ranges[:, j])
            cuts[j], ranges[:, j] = edges[1:-1], edges[[0, -1]]
    tables = data.count(cuts)
    if method.relay is not None:
        second_try = method.relay(data, tables)
        cuts, tables = cuts | second_try, tables | data.count(second_try)

    # In rows that are sorted by label, a key would seem to predict it. It gets a single bin.
    keys = running_numbers(data, columns) if method.choose else []

    def finish(j: int) -> ColumnBins:
        kept, table = cuts[j], tables[j]
        if method.choose is not None:
            choose = (lambda _: np.empty(0, np.int64)) if j in keys else method.choose
            kept, table = _merge_cells(kept, table, data, choose)
        edges = np.empty(len(kept) + 2)
        edges[0], edges[1:-1], edges[-1] = ranges[0, j], kept, ranges[1, j]
        kind = data.schema.kinds[j]
        assert kind != "category"
        return NumberBins(kind, edges, np.array(data.specials[j]), table)

    finished = map_threads(finish, columns, data.n_jobs, method.cost * len(columns))
    return dict(zip(columns, finished, strict=True))


def _merge_cells(
    cuts: Floats, table: Floats, data: Dataset, choose: Callable[[Cells], Ints]
) -> tuple[Floats, Floats]:
    n_cells, target, effect = len(cuts) + 1, data.target, data.weighting.design_effect
    filled = target.weights(table[:n_cells]).nonzero()[0]
    opening = filled[:0]
    if len(filled) > 1:
        opening = filled[choose(Cells(table[filled], table.sum(axis=0), target, True, effect))]
    starts = np.concatenate([[0], opening, np.arange(n_cells, len(table))])
    return cuts[opening - 1], np.add.reduceat(table, starts)


def _grouping(data: Dataset, method: Method, totals: Floats) -> Grouping:
    target, effect = data.target, data.weighting.design_effect
    if (choose := method.choose) is None:
        return commonest_alone(target, method.n_groups)
    return in_order_of_outcome(
        target, lambda table: choose(Cells(table, totals, target, False, effect))
    )


def _given_groups(name: Name, groups: Sequence[Any]) -> list[tuple[str, ...]]:
    if not all(isinstance(group, list | tuple | set) for group in groups):
        raise ParameterError(
            f"Column {name!r} holds categories: give it a list of lists of levels."
        )
    found = [tuple(map(level_text, group)) for group in groups]
    if len(set().union(*found)) != sum(map(len, found)):
        raise ParameterError(f"A level of column {name!r} is in more than one group.")
    return found


def _given_edges(data: Dataset, j: int, given: Sequence[Any] | None, seen: Floats) -> Floats:
    """Read `[min, cuts..., max]`. An end that is None or infinite becomes the data's own."""
    name = data.schema.names[j]
    if given is None:
        raise ParameterError(f"bin_edges has no entry for column {name!r}. Add one, or drop it.")
    try:
        is_date = data.schema.kinds[j] == "date" and np.asarray(given[1:2]).dtype.kind not in "iuf"
        edges = as_days(np.array(given, "M8[us]")) if is_date else np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"The edges of column {name!r} cannot be read: {error}.") from error
    cuts = edges[1:-1] if edges.ndim == 1 and len(edges) >= 2 else np.array([np.nan])
    rising = np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()
    if not rising or (np.diff(edges[~np.isnan(edges)].clip(-1e300, 1e300)) < 0).any():
        raise ParameterError(f"The edges of column {name!r} must rise, got {given!r}.")
    check_limit(f"The number of bins of column {name!r}", len(cuts) + 1, MAX_BINS, "Give fewer.")
    if not np.isfinite(edges[0]):
        edges[0] = np.fmin.reduce([seen[0], *np.nextafter(cuts, -np.inf)])
    if not np.isfinite(edges[-1]):
        edges[-1] = np.fmax.reduce([seen[1], *cuts])
    return edges
