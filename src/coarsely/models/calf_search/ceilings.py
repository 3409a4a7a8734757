"""Kernels that bound a candidate's wins (the Mann-Whitney U) from above, with no sorting.

Each puts the very sums that the exact count would sort into buckets. `_bucket` never falls as its
value rises, whatever the rounding, so rows in different buckets are surely in that order, and only
pairs inside one bucket are in doubt. A poor choice of range loosens a bound but never breaks it.
"""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Codes, Floats, Ints

_RUN = 2048  # rows bucketed at a time, so that their codes stay in the fastest cache


@kernel
def _bucket(value: float, middle: float, scale: float, n_buckets: int) -> np.uint32:
    place = (value - middle) * scale + n_buckets / 2
    place = place if place > 0.0 else 0.0
    place = place if place < n_buckets - 1.0 else n_buckets - 1.0
    return np.uint32(np.int32(place))


@kernel
def _frame(ranges: Floats, column: int, weight: float, n_buckets: int) -> tuple[float, float]:
    """Return a candidate's middle and scale from rows of (middle, radius); the score's is last."""
    middle = ranges[-1, 0] + weight * ranges[column, 0]
    radius = np.hypot(ranges[-1, 1], weight * ranges[column, 1])
    return middle, n_buckets / 2 / max(radius, 1e-290)


@kernel
def _share(high: float, low: float) -> float:
    """Return the most that a pair can win, from its positive's top and its negative's bottom."""
    return 0.5 * (high > low) + 0.5 * (high >= low)


@kernel
def rough_wins(
    matrix: Floats,
    score: Floats,
    n_negative: int,
    candidates: tuple[Ints, Floats],
    ranges: Floats,
    n_buckets: int,
) -> Floats:
    """For dense rows of equal weight: count every pair that shares a bucket as won."""
    columns, weights = candidates
    wins = np.empty(len(columns))
    counts, codes = np.empty(n_buckets, np.uint32), np.empty(_RUN, np.uint32)
    for c in range(len(columns)):
        weight, total = weights[c], np.uint64(0)
        middle, scale = _frame(ranges, columns[c], weight, n_buckets)
        counts[:] = 0
        first = 0
        while first < len(score):
            last = min(first + _RUN, n_negative if first < n_negative else len(score))
            sums, values = score[first:last], matrix[columns[c]][first:last]
            for i in range(len(sums)):
                codes[i] = _bucket(sums[i] + weight * values[i], middle, scale, n_buckets)
            if first < n_negative:
                for i in range(len(sums)):
                    counts[codes[i]] += np.uint32(1)
            else:
                for i in range(len(sums)):
                    total += counts[codes[i]]
            if last == n_negative:
                below = np.uint32(0)
                for b in range(n_buckets):
                    below += counts[b]
                    counts[b] = below
            first = last
        wins[c] = total
    return wins


@kernel
def fine_wins(
    matrix: Floats,
    score: Floats,
    n_negative: int,
    row_weights: Floats,
    candidates: tuple[Ints, Floats],
    ranges: Floats,
    n_buckets: int,
) -> Floats:
    """For dense rows: also note each bucket's lowest negative, which settles ties."""
    columns, weights = candidates
    wins = np.empty(len(columns))
    table, codes = np.empty((n_buckets, 3)), np.empty(len(score), np.uint32)
    for c in range(len(columns)):
        weight, values = weights[c], matrix[columns[c]]
        middle, scale = _frame(ranges, columns[c], weight, n_buckets)
        for i in range(len(score)):
            codes[i] = _bucket(score[i] + weight * values[i], middle, scale, n_buckets)
        for b in range(n_buckets):
            table[b, 0], table[b, 1] = 0.0, np.inf
        for i in range(n_negative):
            table[codes[i], 0] += row_weights[i]
            table[codes[i], 1] = min(table[codes[i], 1], score[i] + weight * values[i])
        below = total = 0.0
        for b in range(n_buckets):
            table[b, 2] = below
            below += table[b, 0]
        for i in range(np.uint64(n_negative), np.uint64(len(score))):
            code, value = codes[i], score[i] + weight * values[i]
            won = table[code, 2] + table[code, 0] * _share(value, table[code, 1])
            total += row_weights[i] * won
        wins[c] = total
    return wins


@kernel
def rival_table(
    values: Floats, weights: Floats, middle: float, radius: float, n_buckets: int
) -> Floats:
    """Return for each bucket the weight in it, its lowest value, and the weight below it."""
    table = np.zeros((n_buckets, 3))
    scale = n_buckets / 2 / max(radius, 1e-290)
    for b in range(n_buckets):
        table[b, 1] = np.inf
    for i in range(len(values)):
        b = _bucket(values[i], middle, scale, n_buckets)
        table[b, 0] += weights[i]
        table[b, 1] = min(table[b, 1], values[i])
    for b in range(1, n_buckets):
        table[b, 2] = table[b - 1, 2] + table[b - 1, 0]
    return table


@kernel
def wins_alone(
    matrix: tuple[Ints, Codes, Floats],
    rows: Floats,
    candidates: tuple[Ints, Floats],
    tables: Floats,
    middle: float,
    radius: float,
) -> Floats:
    """For sparse columns: the wins that the touched rows would gain if each moved alone.

    `rows` holds each row's score, weight and present wins. A negative row wins by being low, so
    for it everything is mirrored.
    """
    starts, indices, data = matrix
    columns, weights = candidates
    n_buckets = tables.shape[1]
    scale = n_buckets / 2 / max(radius, 1e-290)
    gains = np.empty(len(columns))
    for c in range(len(columns)):
        total = 0.0
        for side in range(2):
            table, sign, start = tables[side], 2.0 * side - 1.0, 2 * columns[c] + side
            for e in range(np.uint64(starts[start]), np.uint64(starts[start + 1])):
                i = np.uint32(indices[e])
                value = sign * (rows[i, 0] + weights[c] * data[e])
                b = _bucket(value, sign * middle, scale, n_buckets)
                won = table[b, 2] + table[b, 0] * _share(value, table[b, 1])
                total += rows[i, 1] * (won - rows[i, 2])
        gains[c] = total
    return gains


@kernel
def wins_together(
    matrix: tuple[Ints, Codes, Floats],
    rows: Floats,
    candidates: tuple[Ints, Floats],
    ranges: Floats,
) -> Floats:
    """For sparse columns: what `wins_alone` gets wrong about pairs in which both rows move.

    That is U(new, new) + U(old, old) - U(new, old) - U(old, new) over the touched rows.
    """
    starts, indices, data = matrix
    columns, weights = candidates
    errors = np.empty(len(columns))
    cells = np.empty((1024, 6))  # old and new negatives, old and new positives, lowest, highest
    for c in range(len(columns)):
        start = 2 * columns[c]
        n_buckets = min(8 + (starts[start + 2] - starts[start]) // 4, len(cells))
        middle, scale = _frame(ranges, columns[c], weights[c], n_buckets)
        for b in range(n_buckets):
            cells[b, 0] = cells[b, 1] = cells[b, 2] = cells[b, 3] = 0.0
            cells[b, 4], cells[b, 5] = np.inf, -np.inf
        for side in range(2):
            for e in range(np.uint64(starts[start + side]), np.uint64(starts[start + side + 1])):
                i = np.uint32(indices[e])
                for moved, value in enumerate((rows[i, 0], rows[i, 0] + weights[c] * data[e])):
                    code = _bucket(value, middle, scale, n_buckets)
                    cells[code, 2 * side + moved] += rows[i, 1]
                    cells[code, 4] = min(cells[code, 4], value)
                    cells[code, 5] = max(cells[code, 5], value)
        below = total = 0.0
        for b in range(n_buckets):
            negatives, positives = cells[b, 1] - cells[b, 0], cells[b, 3] - cells[b, 2]
            total += positives * below
            if cells[b, 4] == cells[b, 5]:
                total += positives * negatives / 2
            else:
                total += cells[b, 0] * cells[b, 2] + cells[b, 1] * cells[b, 3]
            below += negatives
        errors[c] = total
    return errors
