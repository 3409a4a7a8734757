"""Find the pairs of conditions whose effects do not add up, and put them in the smooth model.

Two conditions part the rows in four. With g and h the sums of the additive model's gradient and
Hessian in a part, its own effect is m = g / (h + ridge). The interaction is m11 - m10 - m01 + m00,
of variance sum(1 / (h + ridge)). Unless the largest chi-square is beyond what all the pairs
tried would give by chance, the table counts as additive. Otherwise pairs are added while their
chi-square is near that, each shrunk toward 0 by how little it exceeds it.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.cuts import quantile_boundaries
from coarsely.models.card.moves import RIDGE
from coarsely.models.card.problem import Problem, Slots, slot_sums
from coarsely.models.card.smoothing import Smoothed

_MOST_COLUMNS, _MOST_RANGES, _MOST_PAIRS = 24, 40, 24
_RESCORED = 6
"""How many of the best pairs are scored again after one is taken."""
_FIRST_MARGIN, _LATER_MARGIN = 5.0, -6.0
"""What a chi-square must add to twice the log of the number of independent tries. About one
additive table in twenty passes the first."""


class Interactions(NamedTuple):
    means: Floats
    """Each row's mean, under the additive model with the interactions."""
    pairs: list[tuple[Slots, Slots]]


class _Axis(NamedTuple):
    """One column's slots in a line, and the ranges along it that a condition can be."""

    column: int
    places: Ints
    ranges: Ints

    @classmethod
    def of(cls, problem: Problem, j: int, scale: Ints) -> "_Axis":
        column = problem.columns[j]
        openings = quantile_boundaries(column.sizes[scale], _MOST_RANGES)
        n, n_lone = (len(openings) + 1) * bool(len(scale)), len(column.lone)
        places = np.full(len(column.sizes), n + n_lone)
        places[scale] = openings.searchsorted(np.arange(len(scale)), "right")
        places[column.lone] = np.arange(n, n + n_lone)
        ranges = [(0, cut) for cut in range(1, n)] + [(i, i + 1) for i in range(n, n + n_lone)]
        ranges += [(cut, n) for cut in range(1, n)] * bool(n_lone)
        return cls(j, places[column.leaders], np.array(ranges, np.int64).reshape(-1, 2))

    def condition(self, which: int) -> Slots:
        first, stop = self.ranges[which]
        return Slots(self.column, (first <= self.places) & (self.places < stop))


def find_interactions(
    problem: Problem, smoothed: Smoothed, scales: dict[int, Ints]
) -> Interactions:
    """Take the strongest pair while any is beyond chance. `scales` has the columns to try."""
    family, codes, weights = problem.family, problem.codes, problem.weights
    axes = [_Axis.of(problem, j, scales[j]) for j in _strongest(problem, smoothed, list(scales))]
    tried = list(combinations([axis for axis in axes if len(axis.ranges)], 2))
    # Neighbouring cuts say much the same, so a column's count as about the root of their number.
    n_tries = sum((len(a.ranges) * len(b.ranges)) ** 0.5 for a, b in tried)
    by_chance, pairs = 2 * np.log(max(n_tries, 300)), list[tuple[Slots, Slots]]()
    predictor, shrunk = smoothed.predictor.copy(), smoothed.predictor.copy()
    scores = np.full(len(tried), np.inf)
    while len(pairs) < _MOST_PAIRS and tried:
        means = family.mean(predictor)
        sums = problem.targets - weights * means, weights * family.variance(means)
        stale = np.argsort(-scores, kind="stable")[: _RESCORED if pairs else None].tolist()
        found = {
            i: _best_split(codes[a.column], codes[b.column], a[1:], b[1:], *sums, RIDGE)
            for i in stale
            for a, b in [tried[i]]
        }
        scores[stale] = [round(found[i][0], 6) for i in stale]
        best = max(stale, key=scores.__getitem__)
        least = by_chance + (_LATER_MARGIN if pairs else _FIRST_MARGIN)
        if scores.max() < least:
            break
        if scores[best] >= least:
            one, other = map(_Axis.condition, tried[best], found[best][1:])
            part = 2 * one.holds.take(codes[one.column]) + other.holds.take(codes[other.column])
            trust = 1 - (by_chance + _LATER_MARGIN) / scores[best]
            shrunk += trust * _step(problem, predictor, part).take(part)
            pairs.append((one, other))
    return Interactions(family.mean(shrunk), pairs)


def _strongest(problem: Problem, smoothed: Smoothed, columns: list[int]) -> list[int]:
    """Keep the columns whose own effects vary most, in that order."""

    def spread(j: int) -> float:
        sizes = problem.columns[j].sizes
        effect = smoothed.effects[j].smooth[: len(sizes)]
        return float(np.float32(sizes @ (effect - sizes @ effect / sizes.sum()) ** 2))

    return sorted(columns, key=spread, reverse=True)[:_MOST_COLUMNS]


def _step(problem: Problem, predictor: Floats, part: Array) -> Floats:
    """Fit an effect for each of a pair's four parts, add it to the predictor, and return it."""
    effects = np.zeros(4)
    for _ in range(2):
        means = problem.family.mean(predictor)
        gradient = slot_sums(part, problem.targets - problem.weights * means, 4) - RIDGE * effects
        hessian = slot_sums(part, problem.weights * problem.family.variance(means), 4) + RIDGE
        step = (gradient / hessian).clip(-2, 2)
        predictor += step.take(part)
        effects += step
    return effects


@kernel
def _best_split(
    first: Array,
    second: Array,
    down: tuple[Ints, Ints],
    across: tuple[Ints, Ints],
    gradients: Floats,
    hessians: Floats,
    ridge: float,
) -> tuple[float, int, int]:
    """Return the largest chi-square of two columns, and the range of each that gives it."""
    (rows, row_ranges), (columns, column_ranges) = down, across
    height, width = 1, 1
    for place in rows:
        height = max(height, place + 1)
    for place in columns:
        width = max(width, place + 1)
    sums = np.zeros((2, height + 1, width + 1))
    for i in range(len(first)):
        row, column = np.uint64(rows[first[i]] + 1), np.uint64(columns[second[i]] + 1)
        sums[0, row, column] += gradients[i]
        sums[1, row, column] += hessians[i]
    for table in sums:
        for r in range(1, height + 1):
            for c in range(1, width + 1):
                table[r, c] += table[r - 1, c] + table[r, c - 1] - table[r - 1, c - 1]
    best, parts = (0.0, 0, 0), np.empty((2, 4))
    for a in range(len(row_ranges)):
        top, bottom = row_ranges[a, 0], row_ranges[a, 1]
        for b in range(len(column_ranges)):
            left, right = column_ranges[b, 0], column_ranges[b, 1]
            for k in range(2):
                both = sums[k, bottom, right] - sums[k, top, right]
                both -= sums[k, bottom, left] - sums[k, top, left]
                only_first = sums[k, bottom, width] - sums[k, top, width] - both
                only_second = sums[k, height, right] - sums[k, height, left] - both
                parts[k, 0], parts[k, 1], parts[k, 3] = both, only_first, only_second
                parts[k, 2] = sums[k, height, width] - both - only_first - only_second
            contrast, variance = 0.0, 0.0
            for part in range(4):
                spread = 1 / (parts[1, part] + ridge)
                contrast, variance = parts[0, part] * spread - contrast, variance + spread
            if contrast * contrast > best[0] * variance:
                best = contrast * contrast / variance, a, b
    return best
