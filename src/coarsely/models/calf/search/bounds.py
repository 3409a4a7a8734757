"""Kernels that bound a candidate's wins (the Mann-Whitney U) from above, with no sorting.

Each puts the very sums that the exact count would sort into buckets. A bucket's number never falls
as the value rises, whatever the rounding, so rows in different buckets are surely in that order and
only pairs inside one bucket are in doubt. A poor range loosens a bound but never breaks it.

A table of rivals has a row for each bucket: its lowest value, then the most that a value in this
bucket can win if it is below that one, equal to it, or above it. So ties cost a bound nothing.
"""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Array, Codes, Floats, Ints

Candidates = tuple[Ints, Floats]
"""The column and the weight of each."""
Entries = tuple[Ints, Codes, Floats]
"""Where each column's entries of each class start, their rows, and their values."""
Ruler = tuple[float, float, float]
"""The scale and shift that turn a value into a bucket, and the last bucket."""

_RUN = 2048  # rows bucketed at a time, so that their codes stay in the fastest cache
_MOST_CELLS = 2048


@kernel
def ruler_of(middle: float, radius: float, n_buckets: int) -> Ruler:
    scale = n_buckets / 2 / max(radius, 1e-15 * abs(middle), 1e-290)
    return scale, n_buckets / 2 - middle * scale, n_buckets - 1.0


@kernel
def _sum_ruler(ranges: Floats, column: int, weight: float, n_buckets: int) -> Ruler:
    """`ranges` holds each column's middle, radius and (if dense) median, and last the score's."""
    middle = ranges[-1, 0] + weight * ranges[column, 0]
    return ruler_of(middle, np.hypot(ranges[-1, 1], weight * ranges[column, 1]), n_buckets)


@kernel
def _bucket(value: float, ruler: Ruler) -> np.uint32:
    scale, shift, last = ruler
    place = value * scale + shift
    place = place if place > 0.0 else 0.0
    return np.uint32(np.int32(place if place < last else last))


@kernel
def _cell(value: float, ruler: Ruler, usual: float) -> np.uint32:
    """Like `_bucket`, with two more, so that the many rows at one usual value have their own."""
    return np.uint32(_bucket(value, ruler) + np.uint32(value >= usual) + np.uint32(value > usual))


@kernel
def _most_won(table: Floats, code: np.uint32, value: float) -> float:
    lowest = table[code, 0]
    won: float = table[code, np.uint64(1 + (value >= lowest) + (value > lowest))]
    return won


@kernel
def _tabulate(values: Floats, weights: Floats, codes: Array, table: Floats) -> None:
    """Fill a table of rivals."""
    for b in range(len(table)):
        table[b, 0], table[b, 1] = np.inf, 0.0
    for i in range(len(values)):
        lowest = table[codes[i], 0]
        table[codes[i], 0] = lowest if lowest < values[i] else values[i]
        table[codes[i], 1] += weights[i]
    below = 0.0
    for b in range(len(table)):
        inside = table[b, 1]
        table[b, 1], table[b, 2], table[b, 3] = below, below + inside / 2, below + inside
        below += inside


@kernel
def rough_wins(
    matrix: Floats,
    score: Floats,
    n_negative: int,
    candidates: Candidates,
    ranges: Floats,
    n_buckets: int,
    one_value_each: bool,
) -> Floats:
    """For dense rows of equal weight: pairs that share a bucket are won, unless known to tie."""
    columns, weights = candidates
    wins = np.empty(len(columns))
    counts, codes = np.empty(n_buckets, np.uint32), np.empty(_RUN, np.uint32)
    for c in range(len(columns)):
        weight, total, first = weights[c], np.uint64(0), 0
        ruler = _sum_ruler(ranges, columns[c], weight, n_buckets)
        for b in range(n_buckets):
            counts[b] = 0
        while first < len(score):
            last = min(first + _RUN, n_negative if first < n_negative else len(score))
            sums, values = score[first:last], matrix[columns[c]][first:last]
            for i in range(len(sums)):
                codes[i] = _bucket(sums[i] + weight * values[i], ruler)
            if first < n_negative:
                for i in range(len(sums)):
                    counts[codes[i]] += np.uint32(1)
            else:
                for i in range(len(sums)):
                    total += counts[codes[i]]
            if last == n_negative:
                below = np.uint32(0)
                for b in range(n_buckets):
                    inside = counts[b]
                    below += inside
                    counts[b] = 2 * below - (inside if one_value_each else 0)  # in half wins
            first = last
        wins[c] = total / 2
    return wins


@kernel
def fine_wins(
    matrix: Floats,
    score: Floats,
    n_negative: int,
    row_weights: Floats,
    candidates: Candidates,
    ranges: Floats,
    n_buckets: int,
) -> Floats:
    """For any dense rows: look each positive up in a table of the negatives."""
    columns, weights = candidates
    wins, table = np.empty(len(columns)), np.empty((n_buckets + 2, 4))
    sums, codes = np.empty(len(score)), np.empty(len(score), np.uint32)
    for c in range(len(columns)):
        weight, values, total = weights[c], matrix[columns[c]], 0.0
        ruler = _sum_ruler(ranges, columns[c], weight, n_buckets)
        usual = ranges[-1, 2] + weight * ranges[columns[c], 2]
        for i in range(len(score)):
            value = score[i] + weight * values[i]
            sums[i], codes[i] = value, _cell(value, ruler, usual)
        _tabulate(sums[:n_negative], row_weights, codes, table)
        for i in range(np.uint64(n_negative), np.uint64(len(score))):
            total += row_weights[i] * _most_won(table, codes[i], sums[i])
        wins[c] = total
    return wins


@kernel
def rival_table(values: Floats, weights: Floats, ruler: Ruler) -> Floats:
    table, codes = np.empty((int(ruler[2]) + 3, 4)), np.empty(len(values), np.uint32)
    for i in range(len(values)):
        codes[i] = _cell(values[i], ruler, 0.0)
    _tabulate(values, weights, codes, table)
    return table


@kernel
def wins_alone(
    entries: Entries,
    rows: Floats,
    candidates: Candidates,
    tables: tuple[Floats, Floats],
    rulers: tuple[Ruler, Ruler],
) -> Floats:
    """For sparse columns: the wins that the touched rows would gain if each moved alone.

    `rows` holds each row's score, weight and present wins. A negative row wins by being low, so
    its sums are mirrored, as its table is.
    """
    starts, indices, data = entries
    columns, weights = candidates
    gains = np.zeros(len(columns))
    for side in range(2):
        table, ruler, sign = tables[side], rulers[side], 2.0 * side - 1.0
        for c in range(len(columns)):
            start, weight, total = 2 * columns[c] + side, weights[c], 0.0
            for e in range(np.uint64(starts[start]), np.uint64(starts[start + 1])):
                i = np.uint32(indices[e])
                value = sign * (rows[i, 0] + weight * data[e])
                total += rows[i, 1] * (
                    _most_won(table, _cell(value, ruler, 0.0), value) - rows[i, 2]
                )
            gains[c] += total
    return gains


@kernel
def wins_together(entries: Entries, rows: Floats, candidates: Candidates, ranges: Floats) -> Floats:
    """For sparse columns: what `wins_alone` gets wrong about pairs in which both rows move.

    That is U(new, new) + U(old, old) - U(new, old) - U(old, new) over the touched rows.
    """
    starts, indices, data = entries
    columns, weights = candidates
    errors = np.empty(len(columns))
    # Old and new negatives, old and new positives, the lowest value and the highest.
    cells = np.empty((_MOST_CELLS, 6))
    for c in range(len(columns)):
        start = 2 * columns[c]
        n_cells = min(8 + (starts[start + 2] - starts[start]) // 2, _MOST_CELLS)
        ruler = _sum_ruler(ranges, columns[c], weights[c], n_cells - 2)
        for b in range(n_cells):
            cells[b, 0] = cells[b, 1] = cells[b, 2] = cells[b, 3] = 0.0
            cells[b, 4], cells[b, 5] = np.inf, -np.inf
        for side in range(2):
            for e in range(np.uint64(starts[start + side]), np.uint64(starts[start + side + 1])):
                i = np.uint32(indices[e])
                for moved in range(2):
                    value = rows[i, 0] + weights[c] * data[e] if moved else rows[i, 0]
                    code = _cell(value, ruler, 0.0)
                    low, high = cells[code, 4], cells[code, 5]
                    cells[code, np.uint64(2 * side + moved)] += rows[i, 1]
                    cells[code, 4] = low if low < value else value
                    cells[code, 5] = high if high > value else value
        below = total = 0.0
        for b in range(n_cells):
            negatives, positives = cells[b, 1] - cells[b, 0], cells[b, 3] - cells[b, 2]
            doubtful = cells[b, 0] * cells[b, 2] + cells[b, 1] * cells[b, 3]
            tied = cells[b, 4] == cells[b, 5]
            total += positives * below + (positives * negatives / 2 if tied else doubtful)
            below += negatives
        errors[c] = total
    return errors
