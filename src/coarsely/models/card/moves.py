"""Rank every possible new line, and every swap of an old line for a new one, in one pass.

The pass counts, for each slot of each column, the residual and the curvature shared with each
present line. Sums of those give any condition's score statistic with all other points refitted.
"""

from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Bytes, Codes, Flags, Floats, Ints
from coarsely.models.card.patterns import RIDGE, Rows
from coarsely.models.card.problem import Condition, Problem
from coarsely.models.newton import Fit

_COLUMN_VALUES = 500_000
_FEW_ROWS = 10


class Offers(NamedTuple):
    """Each column's best condition to add (place 0), and to put in place of each line."""

    gains: Floats
    """The loss saved by each, by column and place."""
    runs: Ints
    """The condition, as a run of the column's `orders`."""
    orders: Ints

    def condition(self, problem: Problem, column: int, place: int) -> Condition:
        first, stop = self.runs[column, place]
        slots = np.zeros(problem.sizes.shape[1], bool)
        slots[self.orders[column, first:stop]] = True
        n_bins, sizes = problem.n_bins[column], problem.sizes[column]
        sign = (
            problem.directions[column] * (int(stop == n_bins) - int(first == 0)) * (stop <= n_bins)
        )
        # Say it of the smaller side, so that what fitting hardly saw goes with the larger.
        one_sided = (
            stop <= n_bins and (first == 0 or stop == n_bins) and sizes[n_bins:].sum() < _FEW_ROWS
        )
        if one_sided and sizes @ slots > sizes.sum() / 2:
            slots[:n_bins], sign = ~slots[:n_bins], -sign
        return Condition(column, slots, int(sign))


def find_offers(problem: Problem, amounts: Floats, rows: Rows, fit: Fit) -> Offers:
    """Score all conditions against a fitted card."""
    n_columns, n_slots = problem.sizes.shape
    design, inverse = rows.patterns.design, np.linalg.inv(fit.hessian)
    width = design.shape[1]
    shared = design * (fit.risks * (1 - fit.risks))[:, None]
    residuals = amounts[:, 1] - problem.weights * fit.risks.take(rows.pattern_of)
    offers = Offers(
        np.full((n_columns, width), -np.inf),
        np.zeros((n_columns, width, 2), np.int64),
        np.zeros((n_columns, n_slots), np.int64),
    )

    def score(part: slice) -> None:
        codes = problem.codes[part]
        slopes, curves = np.zeros((len(codes), n_slots)), np.zeros((len(codes), n_slots, width))
        _count(codes, rows.pattern_of, residuals, problem.weights, shared, slopes, curves)
        keys = np.where(problem.ordered[part, None], 0, slopes / (curves[:, :, 0] + RIDGE)).round(9)
        keys[np.arange(n_slots) >= problem.n_bins[part, None]] = np.inf
        orders = offers.orders[part] = np.argsort(keys, axis=1, kind="stable")
        picks = np.arange(len(codes))[:, None], orders
        slopes, curves = slopes[picks], curves[picks]
        _best_runs(
            (slopes, curves, curves @ inverse, problem.sizes[part][picks]),
            (problem.n_bins[part], problem.ordered[part], problem.directions[part]),
            (fit.coef, inverse.diagonal().copy(), fit.hessian[0].copy(), RIDGE),
            (offers.gains[part], offers.runs[part]),
        )

    per_column = problem.codes.shape[1] + 2000
    parts = spans(n_columns, max(1, _COLUMN_VALUES // per_column))
    map_threads(score, parts, problem.n_jobs, n_columns * per_column)
    return offers


@kernel
def _count(
    codes: Bytes,
    pattern_of: Codes,
    residuals: Floats,
    weights: Floats,
    shared: Floats,
    slopes: Floats,
    curves: Floats,
) -> None:
    for j in range(len(codes)):
        for i in range(codes.shape[1]):
            code, pattern, weight = codes[j, i], np.uint32(pattern_of[i]), weights[i]
            slopes[j, code] += residuals[i]
            for k in range(shared.shape[1]):
                curves[j, code, k] += weight * shared[pattern, k]


@kernel
def _best_runs(
    tables: tuple[Floats, Floats, Floats, Floats],
    columns: tuple[Ints, Flags, Ints],
    model: tuple[Floats, Array, Floats, float],
    found: tuple[Floats, Array],
) -> None:
    slopes, curves, solved, sizes = tables
    n_bins, ordered, directions = columns
    coef, variances, masses, ridge = model
    gains, runs = found
    width = len(coef)
    shared, shifts = np.empty(width), np.empty(width)
    for j in range(len(slopes)):
        n = n_bins[j]
        for first in range(slopes.shape[1]):
            if first and sizes[j, first] == 0:
                continue
            slope = 0.0
            for k in range(width):
                shared[k] = shifts[k] = 0.0
            # Bins join into runs; a special value, and missing, stand alone.
            for last in range(first, n if first < n else first + 1):
                slope += slopes[j, last]
                curvature = ridge
                for k in range(width):
                    shared[k] += curves[j, last, k]
                    shifts[k] += solved[j, last, k]
                    curvature -= shared[k] * shifts[k]
                curvature += shared[0]
                starts, ends = first == 0, last == n - 1
                inner = first < n and not (starts or ends)
                against = first < n and slope * directions[j] * (ends - starts) < 0
                empty = shared[0] <= 0 or (sizes[j, last] == 0 and not ends)
                if empty or against or (inner and (directions[j] != 0 or not ordered[j])):
                    continue
                if _repeats_a_line(shared, masses):
                    continue
                gain = slope * slope / curvature / 2
                for k in range(width):
                    kept = coef[k] - shifts[k] * slope / curvature
                    lost = kept * kept / (variances[k] + shifts[k] * shifts[k] / curvature) / 2
                    net = gain - lost if k else gain
                    if net > gains[j, k] + 1e-7:
                        gains[j, k], runs[j, k, 0], runs[j, k, 1] = net, first, last + 1


@kernel
def _repeats_a_line(shared: Floats, masses: Floats) -> bool:
    """Whether a condition is one on the card, or its opposite, which would only evade the prior."""
    for k in range(1, len(masses)):
        differing = shared[0] + masses[k] - 2 * shared[k]
        if min(differing, masses[0] - differing) < 1e-8 * masses[0]:
            return True
    return False
