"""The bin rule, and the two passes over rows that apply it: counting and encoding.

A column with k cuts and s special values has k + s + 2 slots: the bins `[a, b)` in order, then the
special values, then missing. Infinities fall in the end bins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from coarsely.core.kernels import frozen, kernel
from coarsely.core.limits import MAX_TABLE_CELLS, check_limit
from coarsely.core.threads import map_threads
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.data.numbers import Numbers, Stripe
from coarsely.data.outcome import Outcome
from coarsely.data.precision import at_both_widths, narrow_cuts

FEWER_VALUES = 'Drop the column if it is an identifier. For numbers, avoid the "unique" start.'
NO_VALUES = frozen([], np.float64)
_NO_LABELS = frozen([], np.int32)
_RUN = 1024  # values located at a time, so that they stay in the fastest cache
_FEW_CUTS, _STRETCHES = 32, 16
_LANES = 4


@dataclass(frozen=True)
class Grid:
    """The cuts and special values of every column, laid end to end for the kernels."""

    marks: Floats
    bounds: Ints
    """Column j's cuts are `marks[bounds[2j]:bounds[2j+1]]`, and its special values follow, each
    `at_both_widths`."""

    @classmethod
    def of(cls, cuts: Sequence[Floats], specials: Sequence[Floats] | None = None) -> "Grid":
        pieces = [NO_VALUES] * (2 * len(cuts) + 1)
        pieces[1::2] = cuts
        if specials and any(map(len, specials)):
            pieces[2::2] = map(at_both_widths, specials)
        return cls(np.concatenate(pieces), np.fromiter(map(len, pieces), np.int64).cumsum())

    @cached_property
    def first_slots(self) -> Ints:
        """Where each column's slots start, with the total at the end."""
        sizes = np.diff(self.bounds)
        return np.append(0, np.cumsum(sizes[::2] + sizes[1::2] // 2 + 2))

    def marks_for(self, dtype: np.dtype[Any]) -> Floats:
        """Return the marks to compare values with, when they are stored in this type."""
        if dtype.kind != "f" or dtype.itemsize >= 8:
            return self.marks
        if dtype not in self._narrow_marks:
            is_cut = np.repeat(np.arange(len(self.bounds) - 1) % 2 == 0, np.diff(self.bounds))
            self._narrow_marks[dtype] = np.where(is_cut, narrow_cuts(self.marks, dtype), self.marks)
        return self._narrow_marks[dtype]

    @cached_property
    def _narrow_marks(self) -> dict[np.dtype[Any], Floats]:
        return {}

    def work(self, numbers: Numbers) -> float:
        """Say what a pass costs, for choosing threads. Among few cuts it is quick."""
        few_cuts = len(self.marks) <= _FEW_CUTS * (len(self.bounds) // 2)
        return numbers.size / 4 if few_cuts else numbers.size


def count_bins(
    numbers: Numbers,
    grid: Grid,
    outcome: Outcome,
    n_jobs: int | None,
    *,
    sum_values: bool = False,
) -> Floats:
    """Count the rows into one table of all columns' slots. Tables of separate rows add up.

    With `sum_values` the amounts are each column's own values, less its first cut.
    """
    first_slots = grid.first_slots
    cells = int(first_slots[-1]) * outcome.n_columns
    check_limit("The count table's size", cells, MAX_TABLE_CELLS, "Use fewer bins or classes.")
    labels = _NO_LABELS if outcome.labels is None else outcome.labels
    weights = NO_VALUES if outcome.weights is None else outcome.weights
    amounts = NO_VALUES if outcome.amounts is None else outcome.amounts

    def count(stripe: Stripe) -> tuple[Ints, Floats]:
        firsts = first_slots[stripe.columns]
        sizes = first_slots[stripe.columns + 1] - firsts
        starts = np.cumsum(sizes) - sizes
        # Neighbouring rows add to separate copies of a small table, so as not to wait in turn.
        roomy = 64 * sizes.max() * outcome.n_columns < stripe.rows.stop - stripe.rows.start
        lanes = np.zeros((sizes.sum(), _LANES if roomy else 1, outcome.n_columns))
        rule = grid.marks_for(stripe.block.matrix.dtype), grid.bounds, stripe.columns, starts
        for rows, tile in stripe.tiles():
            added = labels[rows], weights[rows], amounts[rows]
            _tally(tile, rule, *added, sum_values, grid.marks, lanes)
        return np.repeat(firsts - starts, sizes) + np.arange(len(lanes)), lanes.sum(axis=1)

    table = np.zeros((first_slots[-1], outcome.n_columns))
    for slots, part in map_threads(count, numbers.stripes(), n_jobs, grid.work(numbers)):
        table[slots] += part
    return table


def split_table(table: Floats, grid: Grid) -> list[Floats]:
    """Return each column's part of a table from `count_bins`."""
    return [table[start:stop] for start, stop in pairwise(grid.first_slots.tolist())]


def encode_bins(
    numbers: Numbers, grid: Grid, lookup: Array, out: Array, places: Ints, n_jobs: int | None
) -> None:
    """Write `lookup[slot]` for each value of column j into the row `out[places[j]]`."""
    first_slots = grid.first_slots
    if len(lookup) != first_slots[-1] or out.shape[1] != numbers.n_rows:
        raise ValueError("The lookup table or the output does not fit the grid.")

    def encode(stripe: Stripe) -> None:
        marks = grid.marks_for(stripe.block.matrix.dtype)
        rule = marks, grid.bounds, stripe.columns, first_slots[stripe.columns]
        for rows, tile in stripe.tiles():
            _encode(tile, rule, lookup, out, places[stripe.columns], rows.start)

    map_threads(encode, numbers.stripes(), n_jobs, grid.work(numbers))


def bin_codes(values: Array, cuts: Floats) -> Codes:
    """Return the bin of each value of one column, or -1 where it is missing."""
    numbers = Numbers.of(values[:, None])
    lookup = np.append(np.arange(len(cuts) + 1), -1).astype(np.int32)
    out = np.empty((1, len(values)), np.int32)
    encode_bins(numbers, Grid.of([cuts]), lookup, out, np.zeros(1, np.int64), None)
    codes: Codes = out[0]
    return codes


def count_codes(codes: Array, n_levels: int, outcome: Outcome) -> Floats:
    """Count a column that is already coded. Missing (-1) takes the last row."""
    cells = (n_levels + 1) * outcome.n_columns
    check_limit("The count table's size", cells, MAX_TABLE_CELLS, FEWER_VALUES)
    table = np.zeros((n_levels + 1, outcome.n_columns))
    labels = _NO_LABELS if outcome.labels is None else outcome.labels
    weights = NO_VALUES if outcome.weights is None else outcome.weights
    amounts = NO_VALUES if outcome.amounts is None else outcome.amounts
    _tally_codes(frozen(codes, np.int32), labels, weights, amounts, table)
    return table


@kernel
def _locate(values: Floats, marks: Floats, bounds: Ints, column: int, slots: Array) -> None:
    cuts = marks[bounds[2 * column] : bounds[2 * column + 1]]
    specials = marks[bounds[2 * column + 1] : bounds[2 * column + 2]]
    n, n_cuts = len(values), len(cuts)
    missing = n_cuts + len(specials) // 2 + 1
    # Comparing with a few cuts, evenly spaced, has no branches and runs on vector instructions.
    stride = 1 if n_cuts <= _FEW_CUTS else (n_cuts + 1) // _STRETCHES
    n_compared = n_cuts if n_cuts <= _FEW_CUTS else _STRETCHES - 1
    for i in range(n):
        slots[i] = missing if stride == 1 and values[i] != values[i] else 0
    for k in range(1, n_compared + 1, 3):
        first = cuts[k * stride - 1]
        second = cuts[(k + 1) * stride - 1] if k + 1 <= n_compared else np.nan
        third = cuts[(k + 2) * stride - 1] if k + 2 <= n_compared else np.nan
        for i in range(n):
            value = values[i]
            slots[i] += np.int64(value >= first) + (value >= second) + (value >= third)
    if stride > 1:
        # Then one level of bisection at a time for all values, so that no load waits for the last.
        for i in range(n):
            slots[i] *= stride
        width = n_cuts + 1 - n_compared * stride
        while width > 1:
            half = width // 2
            middles = cuts[half - 1 :]
            for i in range(n):
                slots[i] += half * (values[i] >= middles[np.uint64(slots[i])])
            width -= half
        for i in range(n):
            slots[i] = missing if values[i] != values[i] else slots[i]
    for k in range(len(specials) // 2):
        double, single = specials[2 * k], specials[2 * k + 1]
        for i in range(n):
            slots[i] = n_cuts + 1 + k if (values[i] == double) | (values[i] == single) else slots[i]


@kernel
def _tally(
    tile: Floats,
    rule: tuple[Floats, Ints, Ints, Ints],
    labels: Codes,
    weights: Floats,
    amounts: Floats,
    sum_values: bool,
    origins: Floats,
    table: Floats,
) -> None:
    marks, bounds, columns, starts = rule
    slots, last_lane = np.empty(_RUN, np.int64), np.uint64(table.shape[1] - 1)
    for first in range(0, tile.shape[1], _RUN):
        rows = slice(first, first + _RUN)
        run_labels, run_weights, run_amounts = labels[rows], weights[rows], amounts[rows]
        for j in range(len(columns)):
            values, part = tile[j][rows], table[starts[j] :]
            _locate(values, marks, bounds, columns[j], slots)
            if not (len(weights) or len(amounts) or sum_values):
                for i in range(len(values)):
                    label = np.uint32(run_labels[i] if len(labels) else 0)
                    part[np.uint64(slots[i]), np.uint64(i) & last_lane, label] += 1.0
                continue
            start = bounds[2 * columns[j]]
            origin = origins[start] if start < bounds[2 * columns[j] + 1] else 0.0
            for i in range(len(values)):
                slot, weight = np.uint64(slots[i]), run_weights[i] if len(weights) else 1.0
                part[slot, 0, run_labels[i] if len(labels) else 0] += weight
                if len(amounts):
                    part[slot, 0, 1] += weight * run_amounts[i]
                elif sum_values and np.isfinite(values[i]):
                    part[slot, 0, 1] += weight * (values[i] - origin)


@kernel
def _tally_codes(
    codes: Codes, labels: Codes, weights: Floats, amounts: Floats, table: Floats
) -> None:
    for i in range(len(codes)):
        weight = weights[i] if len(weights) else 1.0
        table[codes[i], np.uint32(labels[i] if len(labels) else 0)] += weight
        if len(amounts):
            table[codes[i], 1] += weight * amounts[i]


@kernel
def _encode(
    tile: Floats,
    rule: tuple[Floats, Ints, Ints, Ints],
    lookup: Array,
    out: Array,
    places: Ints,
    first_row: int,
) -> None:
    marks, bounds, columns, starts = rule
    slots = np.empty(_RUN, np.int64)
    for j in range(len(columns)):
        results = lookup[starts[j] :]
        for first in range(0, tile.shape[1], _RUN):
            values = tile[j][first : first + _RUN]
            _locate(values, marks, bounds, columns[j], slots)
            written = out[places[j]][first_row + first :]
            for i in range(len(values)):
                written[i] = results[np.uint64(slots[i])]
