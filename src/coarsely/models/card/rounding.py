"""Turn log-odds into the small integers that lose the least."""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints
from coarsely.models.newton import Fit

_MULTIPLIERS = np.geomspace(0.3, 3, 24)


def integer_points(fit: Fit, max_points: int, locked: Ints) -> tuple[Ints, Floats, float]:
    """Return each line's points, the coefficients that they stand for, and the loss that this adds.

    Near the fit the loss is a quadratic, in which the best slope and intercept for any points have
    a closed form. The log-odds are rounded at many scales, and each result is then improved a
    point at a time. Lines keep their sign, and at least one point. A line keeps its `locked`
    points, unless those are 0.
    """
    coef, link = fit.coef[1:], fit.hessian[0, 1:] / fit.hessian[0, 0]
    signs = np.where(np.where(locked, locked, coef) < 0, -1, 1)
    curvature = (fit.hessian[1:, 1:] - np.outer(link, fit.hessian[0, 1:])) * np.outer(signs, signs)
    sizes, is_free = coef * signs + 1e-12, locked == 0
    scales = np.append(1, _MULTIPLIERS * max(max_points, *np.abs(locked))) / np.abs(sizes).max()
    pull, points = curvature @ sizes, np.rint(scales[:, None] * sizes).clip(1, max_points)
    points = np.where(is_free, points, np.abs(locked))
    _improve(points, curvature, pull, np.flatnonzero(is_free), max_points)
    along, spread = points @ pull, (points @ curvature * points).sum(axis=1)
    explained = along * np.abs(along) / spread
    chosen = np.argmax(explained >= explained.max() - 1e-6)  # of equals, the smallest numbers
    whole = points[chosen].astype(np.int64) * signs
    log_odds = whole * along[chosen] / spread[chosen]
    intercept = fit.coef[0] + link @ (coef - log_odds)
    return whole, np.append(intercept, log_odds), float(sizes @ pull - explained[chosen]) / 2


@kernel
def _improve(trials: Floats, curvature: Floats, pull: Floats, free: Ints, max_points: int) -> None:
    """In each row, add or take the point that explains the most, while any does."""
    n = len(pull)
    shared = np.empty(n)
    for points in trials:
        for _ in range(10 * n):
            along, spread = 0.0, 0.0
            for i in range(n):
                shared[i] = 0.0
                for j in range(n):
                    shared[i] += curvature[i, j] * points[j]
                along, spread = along + points[i] * pull[i], spread + points[i] * shared[i]
            most, line, change = along * abs(along) / spread + 1e-6, 0, 0
            for step in (1, -1):
                for i in free:
                    moved = along + step * pull[i]
                    moved_spread = max(spread + 2 * step * shared[i] + curvature[i, i], 1e-9)
                    explained = moved * abs(moved) / moved_spread
                    if explained > most and 1 <= points[i] + step <= max_points:
                        most, line, change = explained, i, step
            if not change:
                break
            points[line] += change
