"""The steps of every method: lay cuts, count the cells between them, choose which cuts to keep."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, NumberBins
from coarsely.binning.levels import (
    Grouping,
    bins_of_groups,
    commonest_alone,
    cut_as_numbers,
    group_levels,
)
from coarsely.core.errors import CoarselyWarning, ParameterError
from coarsely.core.limits import MAX_BINS, check_limit
from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import outer_cuts, quantile_cuts
from coarsely.counts.dataset import Dataset, KeyedCounts
from coarsely.counts.identifiers import running_numbers
from coarsely.data.categories import level_text
from coarsely.data.columns import as_days
from coarsely.data.outcome import Need, Target
from coarsely.data.schema import listing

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
    shape: str | None = None
    """The shape that the user asks of this column's rates, such as "increasing"."""
    min_events: float = 0
    """The least weight of each class in a bin."""

    @cached_property
    def weights(self) -> Floats:
        return np.ascontiguousarray(self.target.weights(self.table))

    def least_weight(self, size: float) -> float:
        """Turn a least bin size, a share below 1 or else a number of rows, into a weight."""
        total = float(self.target.weights(self.totals[None])[0])
        return (size * total if size < 1 else size) * (1 - 1e-12)


@dataclass(frozen=True)
class BinConstraints:
    """What `Cells` passes on: a shape, other shapes by column, and the fewest events."""

    shape: str | None = None
    by_column: Mapping[Name, str | None] = field(default_factory=dict)
    min_events: float = 0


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
    constraints: BinConstraints = BinConstraints()


def fit_columns(
    data: Dataset,
    method: Method,
    specials: Sequence[list[Any]],
    only: Collection[int] | None = None,
    edits: Mapping[Name, Sequence[Any]] | None = None,
) -> dict[int, ColumnBins]:
    """Return the bins of each column, or of `only` some, in order of position.

    `edits` holds the interior cuts, or the groups, of the columns that the method leaves alone.
    """
    schema = data.schema
    wanted = set(range(len(schema.names)) if only is None else only)
    given = {schema.position(name): edges for name, edges in (method.given or {}).items()}
    for name, own in (edits or {}).items():
        is_number = schema.kind(name) != "category"
        given[schema.position(name)] = [None, *own, None] if is_number else own
    chooser = _Chooser(data, method)
    columns: dict[int, ColumnBins] = {}
    if numeric := [j for j in data.numeric if j in wanted]:
        columns |= _fit_numbers(data, method, chooser, numeric, given)
    texts = {j: set(map(level_text, specials[j])) for j in sorted(wanted.difference(numeric))}
    groups = {j: _given_groups(schema.names[j], given[j]) for j in texts if j in given}
    named = {j: texts[j].union(*groups.get(j, ())) for j in texts}
    for j, counts in data.count_levels(texts, named).items():
        if j in groups:
            _warn_of_absent_levels(schema.names[j], groups[j], counts)
            columns[j] = bins_of_groups(counts, groups[j], texts[j])
        else:
            columns[j] = group_levels(counts, texts[j], data.target, chooser.grouping(j, counts))
    return {j: columns[j] for j in sorted(wanted)}


def quantile_grid(n_cells: int) -> Callable[[Dataset, Floats], Cuts]:
    """Lay a fine grid: every gap between distinct values, or quantiles if those are too many."""
    return lambda data, _: data.map_sample(partial(quantile_cuts, n_bins=n_cells), data.numeric)


def manual_method(given: Mapping[Name, Sequence[Any]]) -> Method:
    return Method("optional", lay=lambda data, ranges: {}, given=given)


class _Chooser:
    """Shows a method each column's cells, with the constraints on that column."""

    def __init__(self, data: Dataset, method: Method) -> None:
        self.data, self.method, asked = data, method, method.constraints
        self.shapes = {data.schema.position(name): way for name, way in asked.by_column.items()}
        if asked.min_events and data.target.task != "classes":
            raise ParameterError("min_events needs a target of classes, and this one has amounts.")

    def choose(self, j: int, totals: Floats, table: Floats, ordered: bool) -> Ints:
        assert self.method.choose is not None
        asked, effect = self.method.constraints, self.data.weighting.design_effect
        shape, min_events = self.shapes.get(j, asked.shape), asked.min_events * (1 - 1e-12)
        cells = Cells(table, totals, self.data.target, ordered, effect, shape, min_events)
        return self.method.choose(cells)

    def merge_cells(
        self, j: int, cuts: Floats, table: Floats, whole: bool
    ) -> tuple[Floats, Floats]:
        """Return the cuts that a numeric column keeps, none if it stays `whole`, and its counts."""
        n_cells = len(cuts) + 1
        filled = self.data.target.weights(table[:n_cells]).nonzero()[0]
        opening = filled[:0]
        if len(filled) > 1 and not whole:
            opening = filled[self.choose(j, table.sum(axis=0), table[filled], True)]
        starts = np.concatenate([[0], opening, np.arange(n_cells, len(table))])
        return cuts[opening - 1], np.add.reduceat(table, starts)

    def grouping(self, j: int, counts: KeyedCounts) -> Grouping:
        if self.method.choose is None:
            return commonest_alone(self.data.target, self.method.n_groups)
        needs_order = self.shapes.get(j) in ("increasing", "decreasing", "peak", "valley")
        if needs_order and not counts.order:
            raise ParameterError(
                f"The levels of column {self.data.schema.names[j]!r} have no order, so it cannot "
                f"be {self.shapes[j]!r}. Make it an ordered category."
            )
        return cut_as_numbers(self.data.target, partial(self.choose, j, counts.table.sum(axis=0)))


def _fit_numbers(
    data: Dataset,
    method: Method,
    chooser: _Chooser,
    columns: list[int],
    given: dict[int, Sequence[Any]],
) -> dict[int, ColumnBins]:
    ranges, free = data.ranges(), [j for j in columns if j not in given]
    laid = method.lay(replace(data, focus=free), ranges) if free else {}
    ranges[:, ranges[0] > ranges[1]] = np.nan
    below, above = (ends.tolist() for ends in outer_cuts(*ranges))

    def widened(found: Cuts) -> Cuts:
        """Give the infinities cells of their own, for a method that chooses among cells."""
        own = {j: found[j] for j in free if j in found}
        for j in own if method.choose else ():
            if math.isfinite(below[j] + above[j]):
                wider = np.empty(len(own[j]) + 2)
                wider[0], wider[1:-1], wider[-1] = below[j], own[j], above[j]
                own[j] = wider
        return own

    cuts = widened(laid)
    for j in columns:
        if j not in cuts:
            edges = _given_edges(data, j, given.get(j), ranges[:, j])
            cuts[j], ranges[:, j] = edges[1:-1], edges[[0, -1]]
    tables = data.count(cuts)
    if method.relay is not None:
        second_try = widened(method.relay(data, tables))
        cuts, tables = cuts | second_try, tables | data.count(second_try)

    # In rows that are sorted by label, a key would seem to predict it. It gets a single bin.
    keys = running_numbers(data, free) if method.choose else []
    extremes = ranges.T.tolist()

    def finish(j: int) -> ColumnBins:
        kept, table, (low, high) = cuts[j], tables[j], extremes[j]
        if method.choose is not None and j not in given:
            kept, table = chooser.merge_cells(j, kept, table, whole=j in keys)
            if len(kept):  # the cut beside an infinity lies beyond the finite values
                low, high = min(low, math.nextafter(kept[0], -math.inf)), max(high, kept[-1])
        edges = np.empty(len(kept) + 2)
        edges[0], edges[1:-1], edges[-1] = low, kept, high
        kind = data.schema.kinds[j]
        assert kind != "category"
        return NumberBins(kind, edges, np.array(data.specials[j]), table)

    finished = map_threads(finish, columns, data.n_jobs, method.cost * len(columns))
    return dict(zip(columns, finished, strict=True))


def _given_groups(name: Name, groups: Sequence[Any]) -> list[tuple[str, ...]]:
    if not all(isinstance(group, list | tuple | set) for group in groups):
        raise ParameterError(
            f"Column {name!r} holds categories: give it a list of lists of levels."
        )
    found = [tuple(map(level_text, group)) for group in groups]
    if len(set().union(*found)) != sum(map(len, found)):
        raise ParameterError(f"A level of column {name!r} is in more than one group.")
    return found


def _warn_of_absent_levels(name: Name, groups: list[tuple[str, ...]], counts: KeyedCounts) -> None:
    """A misspelt level would leave its rows among the unlisted ones."""
    seen = counts.keys[counts.table[:-1].any(axis=1)].tolist()
    if absent := sorted(set().union(*groups).difference(seen)):
        warnings.warn(
            f"No row of column {name!r} has the level(s) {listing(absent)}, which its groups name. "
            f"Check the spelling: its levels are {listing(seen)}.",
            CoarselyWarning,
            stacklevel=2,
        )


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
