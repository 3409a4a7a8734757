"""Training rows, and the few questions that fitting asks of them.

Each question is one pass whose answers combine across parts, so a table in memory and a table
spread over a cluster give the same fit through the same code.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.limits import MAX_SHARED_VALUES, MAX_TABLE_CELLS, check_limit
from coarsely.core.parts import Whole
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.cuts import Distinct, distinct_values, quantile_cuts
from coarsely.counts.grid import (
    FEWER_VALUES,
    NO_VALUES,
    Grid,
    count_bins,
    count_codes,
    split_table,
)
from coarsely.counts.ranges import column_ranges
from coarsely.data.intake import read_rows
from coarsely.data.levels import Levels, joined_levels, stray_word
from coarsely.data.numbers import Block, Numbers
from coarsely.data.orders import level_order
from coarsely.data.outcome import Need, Outcome
from coarsely.data.rows import Part, Rows
from coarsely.data.targets import check_classes

Result = TypeVar("Result")

SAMPLE_ROWS = 131_072
"""Past this many rows, candidate cuts come from a fixed sample. Counts always use every row."""

_SORT_COST = 10


class KeyedCounts(NamedTuple):
    """A count table with one row for each of the sorted `keys`, and a last row for missing."""

    keys: Array
    table: Floats
    order: tuple[str, ...] = ()
    """For ordered levels, the keys in that order, which may leave out special values."""
    rows: Floats = NO_VALUES
    """For levels, the independent rows behind each row of the table. They tell what is rare."""

    def merged(self, other: "KeyedCounts") -> "KeyedCounts":
        keys, rows = np.unique(np.concatenate([self.keys, other.keys]), return_inverse=True)
        check_limit(
            "One column's number of distinct values", len(keys), MAX_SHARED_VALUES, FEWER_VALUES
        )
        cells = len(keys) * self.table.shape[1]
        check_limit("Distinct values times classes", cells, MAX_TABLE_CELLS, FEWER_VALUES)
        table = np.zeros((len(keys) + 1, self.table.shape[1]))
        table[np.append(rows[: len(self.keys)], -1)] = self.table
        table[np.append(rows[len(self.keys) :], -1)] += other.table
        return KeyedCounts(keys, table)

    def renamed(self, names: Sequence[str | None]) -> "KeyedCounts":
        """Add up the rows of keys that share a new name. Those named None count as missing."""
        if list(names) == self.keys.tolist():
            return self
        keys = sorted({name for name in names if name is not None})
        places: dict[str | None, int] = {key: place for place, key in enumerate(keys)}
        table = np.zeros((len(keys) + 1, self.table.shape[1]))
        np.add.at(table, [*(places.get(name, -1) for name in names), -1], self.table)
        return KeyedCounts(np.array(keys, object), table)


_Given: TypeAlias = Mapping[int, Collection[str]]
"""By column, the levels that the user named as special values or in groups."""

_Look: TypeAlias = tuple[list[tuple[Floats, Floats | None, int]], dict[int, KeyedCounts]]
"""Each part's sampled values, their weights and its length; and the counts of levels."""


class Dataset(Rows):
    """Training rows that can be counted."""

    def grid(self, cuts: dict[int, Floats]) -> Grid:
        return Grid.of([cuts.get(j, NO_VALUES) for j in range(len(self.specials))], self.specials)

    def totals(self) -> Floats:
        """Return the weight of each class."""
        return self.parts.reduce(_totals, operator.add)

    def ranges(self) -> Floats:
        """Return a row of each column's lowest ordinary value, and a row of its highest."""
        measure = partial(_ranges, specials=self.grid({}), n_jobs=self.n_jobs)
        return self.parts.reduce(measure, _widest)

    def count(self, cuts: dict[int, Floats]) -> dict[int, Floats]:
        """Return the count table of each column that is given cuts."""
        return self._tables(_count, cuts)

    def sum_values(self, cuts: dict[int, Floats]) -> dict[int, Floats]:
        """Return each slot's weight, and the sum of its values less the column's first cut."""
        return self._tables(_sum_values, cuts)

    def _tables(self, tally: Callable[..., Floats], cuts: dict[int, Floats]) -> dict[int, Floats]:
        if not cuts:
            return {}
        grid = self.grid(cuts)
        count = partial(tally, grid=grid, columns=list(cuts), n_jobs=self.n_jobs)
        tables = split_table(self.parts.reduce(count, operator.add), grid)
        return {j: tables[j] for j in cuts}

    def count_levels(self, columns: Iterable[int], given: _Given) -> dict[int, KeyedCounts]:
        """Return the count table, by level, of each category column among `columns`."""
        texts = self._texts(columns)
        count = partial(_count_levels, columns=texts, n_jobs=self.n_jobs)
        return self._by_level(self.parts.reduce(count, _merge_each), given) if texts else {}

    def count_values(self, column: int) -> KeyedCounts:
        """Return the count table of one numeric column, by distinct value."""
        return self.parts.reduce(partial(_count_values, column=column), KeyedCounts.merged)

    def map_sample(
        self, function: Callable[[Distinct], Result], columns: Sequence[int]
    ) -> dict[int, Result]:
        """Apply `function` to the distinct values of numeric columns, in the fixed sample."""
        return self.survey(function, columns, {})[0] if columns else {}

    def survey(
        self, function: Callable[[Distinct], Result], columns: Sequence[int], given: _Given
    ) -> tuple[dict[int, Result], dict[int, KeyedCounts]]:
        """Do `map_sample` on the numbers among `columns` and `count_levels`, in a single pass."""
        numeric = [j for j in columns if self.schema.kinds[j] != "category"]
        rows, lengths = spread_rows(self.n_rows, SAMPLE_ROWS), tuple(self.lengths)
        texts = self._texts(columns)
        look = partial(_look, rows=rows, numeric=numeric, texts=texts, n_jobs=self.n_jobs)
        for _ in range(2):  # a sort on Dask may part the rows otherwise than it did for the labels
            starts, expected = [0, *accumulate(lengths)], lengths
            pieces, levels = self.parts.reduce(partial(look, starts=starts), _combine_looks)
            values, weights, lengths = zip(*pieces, strict=True)
            if lengths == expected:
                break
        matrix = values[0] if len(values) == 1 else np.concatenate(values, axis=1)
        block = Block(matrix.T, np.arange(len(numeric)), np.array(numeric, np.int64))
        carried = None if weights[0] is None else np.concatenate(weights)
        sample = Numbers([block], matrix.shape[1])
        return self._map_distinct(function, numeric, sample, carried), self._by_level(levels, given)

    def _by_level(self, texts: dict[int, KeyedCounts], given: _Given) -> dict[int, KeyedCounts]:
        """Join the spellings of each level. A level that the user named keeps that name."""
        joined = {}
        for j, counts in texts.items():
            keys, sizes = counts.keys.tolist(), self._with_rows(j, counts).rows[:-1].tolist()
            # As levels, the numbers would lose their order, or pass for an identifier.
            if (
                j not in self.declared
                and not given.get(j)
                and (word := stray_word(keys)) is not None
            ):
                raise InputError(
                    f"Column {self.schema.names[j]!r} holds numbers, and also {word!r}. Make that "
                    "missing and convert the column to numbers. If they are codes, make it "
                    "categorical."
                )
            names = joined_levels(self.schema.names[j], keys, sizes, declared=j in self.declared)
            if own := given.get(j):
                pairs = zip(Levels(tuple(own)).read(keys), names, strict=True)
                names = [first if first in own else second for first, second in pairs]
            counts = self._with_rows(j, counts.renamed(names))
            declared, name = self.declared.get(j, ()), self.schema.names[j]
            levels = counts.keys.tolist()
            order = level_order(name, levels, declared)
            if own and not order:  # a special value such as "unknown" need not fit the order
                order = level_order(name, [level for level in levels if level not in own], declared)
            joined[j] = counts._replace(order=order)
        return joined

    def _with_rows(self, j: int, counts: KeyedCounts) -> KeyedCounts:
        """Under sampling weights, `_count_levels` has put the plain rows in a last column."""
        table = counts.table
        if self.weighting.kind == "sampling":
            table, rows = np.ascontiguousarray(table[:, :-1]), table[:, -1]
        else:
            rows = table[:, 0] if self.target.task == "continuous" else table.sum(axis=1)
        if j == self.weighting.unit:  # every patient is rare, however few they are
            rows = np.zeros(len(rows))
        return KeyedCounts(counts.keys, table, rows=rows / self.weighting.group_effect_on(j))

    def _texts(self, columns: Iterable[int]) -> list[int]:
        return [j for j in columns if self.schema.kinds[j] == "category"]

    def exact_quantiles(self, n_bins: int) -> dict[int, Floats]:
        """Return quantile cuts of each numeric column, from all of its rows."""
        whole = self.whole()
        cut = partial(quantile_cuts, n_bins=n_bins)
        return self._map_distinct(cut, self.numeric, whole.table.numbers, whole.outcome.weights)

    def _map_distinct(
        self,
        function: Callable[[Distinct], Result],
        columns: Sequence[int],
        numbers: Numbers,
        weights: Floats | None,
    ) -> dict[int, Result]:
        def apply(block: Block) -> list[tuple[int, Result]]:
            return [
                (j, function(distinct_values(values, weights, self.specials[j], overwrite=True)))
                for j, values in zip(block.columns.tolist(), block.copy(), strict=True)
            ]

        numbers = numbers.only(columns)
        work = numbers.size * _SORT_COST if numbers.n_rows > 2000 else 0
        found = map_threads(apply, numbers.column_groups(), self.n_jobs, work)
        return dict(sorted((pair for pairs in found for pair in pairs), key=lambda pair: pair[0]))


def read_dataset(X: Any, y: Any, sample_weight: Any, need: Need, **options: Any) -> Dataset:
    """Take in the arguments of a fit, with the options of `read_rows`."""
    rows = read_rows(X, y, sample_weight, need, **options)
    if isinstance(rows.parts, Whole):
        return Dataset(**vars(rows))
    from coarsely.counts.cluster import ClusterDataset

    data = ClusterDataset(**vars(rows))
    needs_classes = data.target.task == "classes" and need not in ("optional", "survival")
    if sample_weight is not None and needs_classes:
        check_classes(data.target.classes[data.totals() > 0])
    return data


def spread_rows(n_rows: int, most: int) -> Ints:
    """Choose a row in each of `most` stretches, at a seeded place so that cycles cannot fool it."""
    if n_rows <= most:
        return np.arange(n_rows)
    edges = np.arange(most + 1) * n_rows // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def rows_within(rows: Ints, start: int, stop: int) -> Ints:
    """Return those of the rising `rows` that are in one part, counted from its start."""
    first, last = np.searchsorted(rows, [start, stop])
    return rows[first:last] - start


def _totals(part: Part) -> Floats:
    totals: Floats = count_codes(np.zeros(part.table.n_rows, np.int32), 1, part.outcome)[0]
    return totals


def _ranges(part: Part, specials: Grid, n_jobs: int | None) -> Floats:
    return column_ranges(part.table.numbers, specials, part.outcome.weights, n_jobs)


def _widest(first: Floats, second: Floats) -> Floats:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])


def _count(part: Part, grid: Grid, columns: list[int], n_jobs: int | None) -> Floats:
    return count_bins(part.table.numbers.only(columns), grid, part.outcome, n_jobs)


def _sum_values(part: Part, grid: Grid, columns: list[int], n_jobs: int | None) -> Floats:
    outcome = Outcome(2, weights=part.outcome.weights)
    return count_bins(part.table.numbers.only(columns), grid, outcome, n_jobs, sum_values=True)


def _count_levels(part: Part, columns: list[int], n_jobs: int | None) -> dict[int, KeyedCounts]:
    def count(j: int) -> KeyedCounts:
        column = part.table.categories[j]
        table = count_codes(column.codes, len(column.levels), part.outcome)
        if seen is not None:
            table = np.hstack([table, count_codes(column.codes, len(column.levels), seen)])
        order = sorted(
            np.flatnonzero(table[:-1].any(axis=1)).tolist(), key=column.levels.__getitem__
        )
        return KeyedCounts(np.array(column.levels, object)[order], table[[*order, -1]])

    weights, seen = part.outcome.weights, None
    if part.outcome.sampled and weights is not None:
        seen = Outcome(weights=frozen(weights > 0, np.float64))
    if (n_classes := part.outcome.n_columns) > 2:  # then the tables can far outgrow the rows
        cells = n_classes * sum(len(part.table.categories[j].levels) for j in columns)
        check_limit("Levels times classes", cells, MAX_TABLE_CELLS, "Drop any identifier column.")
    tables = map_threads(count, columns, n_jobs, part.table.n_rows * len(columns))
    return dict(zip(columns, tables, strict=True))


def _merge_each(
    first: dict[int, KeyedCounts], second: dict[int, KeyedCounts]
) -> dict[int, KeyedCounts]:
    return {j: counts.merged(second[j]) for j, counts in first.items()}


def _count_values(part: Part, column: int) -> KeyedCounts:
    values, codes = np.unique(part.table.numbers.column(column), return_inverse=True)
    values = values[~np.isnan(values)]  # NaN sorts last, so its code is the missing row
    return KeyedCounts(values, count_codes(codes, len(values), part.outcome))


def _look(
    part: Part,
    rows: Ints,
    starts: list[int],
    numeric: list[int],
    texts: list[int],
    n_jobs: int | None,
) -> _Look:
    counted, start = part.outcome.counted_rows(), starts[part.index]
    length = part.table.n_rows if counted is None else len(counted)
    own = rows_within(rows, start, start + length)
    own = own if counted is None else counted[own]
    weights = None if part.outcome.weights is None else part.outcome.weights[own]
    values = _take(part, own, numeric, n_jobs)
    return [(values, weights, length)], _count_levels(part, texts, n_jobs)


def _combine_looks(first: _Look, second: _Look) -> _Look:
    return first[0] + second[0], _merge_each(first[1], second[1])


def _take(part: Part, own: Ints, columns: Sequence[int], n_jobs: int | None) -> Floats:
    taken = np.empty((len(columns), len(own)))
    places = np.zeros(len(part.table.schema.names), np.int64)
    places[list(columns)] = np.arange(len(columns))

    def copy(task: tuple[Block, slice]) -> None:
        block, span = task
        chosen = span if len(own) == part.table.n_rows else own[span]
        taken[places[block.columns], span] = block.stored(chosen).T

    blocks = part.table.numbers.only(columns).blocks
    tasks = [(b, span) for b in blocks for span in spans(len(own), 64 + 65_536 // len(b.columns))]
    map_threads(copy, tasks, n_jobs, taken.size)
    return taken
