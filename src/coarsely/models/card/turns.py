"""Which way a column's effect goes at each cut. It turns only where the evidence is strong."""

import numpy as np
from scipy.optimize import isotonic_regression

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints
from coarsely.models.card.problem import Problem
from coarsely.models.card.smoothing import Smoothed

TURN_EVIDENCE = 16.0
"""The chi-square that each turn must add: as much as a difference of four standard errors."""

_LARGEST_RESIDUAL = 2.0  # one event where hardly any is expected must not pass for a turn


def scale_and_steps(
    problem: Problem, smoothed: Smoothed, j: int, direction: int | None
) -> tuple[Ints, Ints]:
    """Return column j's scale in order, and the sign that its points may step by at each cut.

    A `direction` of 0 allows either, but no turn. With None the column may turn, if its effect
    beside the other columns does. It then turns where its plain event rates do, since a turn that
    only offsets a related column cannot be explained to the person who is scored.
    """
    column, effect = problem.columns[j], smoothed.effects[j]
    scale = column.scale
    if not column.is_ordered:
        scale, direction = scale[np.argsort(effect.smooth[scale].round(9), kind="stable")], 1
    if direction or len(scale) < 2:
        return scale, np.full(len(scale[1:]), direction or 0)
    smooth, observed, precision = (values[scale] for values in effect)
    observed = smooth + (observed - smooth).clip(-_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
    steps = step_signs(observed, precision, TURN_EVIDENCE if direction is None else np.inf)
    if steps.all():
        return scale, steps
    sizes = np.bincount(problem.codes[j], problem.weights)[scale]
    rates, expected = (
        np.bincount(problem.codes[j], amounts)[scale] / sizes
        for amounts in (problem.targets, problem.weights * smoothed.means)
    )
    return scale, step_signs(
        rates, sizes / (problem.family.variance(expected) + 1e-9), TURN_EVIDENCE
    )


def without_weak_turns(values: Floats, precision: Floats) -> Floats:
    """Pool neighbouring values wherever they turn without strong evidence."""
    steps = step_signs(values, precision, TURN_EVIDENCE)
    pooled, stretches = values.copy(), np.flatnonzero(steps == 0) + 1
    for own in np.split(np.arange(len(values)), stretches):
        if len(own) > 1:
            rises = steps[own[0]] > 0
            pooled[own] = isotonic_regression(
                values[own], weights=precision[own], increasing=rises
            ).x
    return pooled


@kernel
def step_signs(values: Floats, precision: Floats, turn_cost: float) -> Ints:
    """Return 1 or -1 for each step between neighbouring values, and 0 at a peak or a trough.

    The values are split into stretches that rise and fall in turn, each fitted by isotonic
    regression. Dynamic programming finds the least squared error plus `turn_cost` for each turn.
    """
    n = len(values)
    best, starts = np.full((2, n + 1), -np.inf), np.zeros((2, n + 1), np.int64)
    for start in range(n if turn_cost < np.inf else 1):
        for falls in range(2):
            before = best[1 - falls, start] - turn_cost if start else 0.0
            explained = _isotonic_fits(values[start:], precision[start:], 1 - 2 * falls)
            for stop in range(start + 1, n + 1):
                if before + explained[stop - start - 1] > best[falls, stop]:
                    best[falls, stop] = before + explained[stop - start - 1]
                    starts[falls, stop] = start
    signs, stop, falls = np.zeros(n - 1, np.int64), n, int(best[1, n] > best[0, n])
    while stop:
        for k in range(starts[falls, stop], stop - 1):
            signs[k] = 1 - 2 * falls
        stop, falls = starts[falls, stop], 1 - falls
    return signs


@kernel
def _isotonic_fits(values: Floats, weights: Floats, sign: int) -> Floats:
    """Return the sum of squares that a monotone fit explains in the first 1, 2, ... values."""
    n, top = len(values), 0
    sums, masses, below, explained = np.empty(n), np.empty(n), np.zeros(n + 1), np.empty(n)
    for i in range(n):
        total, mass = sign * values[i] * weights[i], weights[i]
        while top and sums[top - 1] * mass > total * masses[top - 1]:  # pool adjacent violators
            top -= 1
            total, mass = total + sums[top], mass + masses[top]
        sums[top], masses[top] = total, mass
        explained[i] = below[top + 1] = below[top] + total * total / mass
        top += 1
    return explained
