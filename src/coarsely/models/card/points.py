"""Turn log-odds into the small integers that lose the least."""

import numpy as np

from coarsely.core.types import Floats, Ints
from coarsely.models.card.patterns import Fit

_MULTIPLIERS = np.geomspace(0.3, 3, 24)


def integer_points(fit: Fit, max_points: int) -> tuple[Ints, Floats, float]:
    """Return each line's points, the coefficients that they stand for, and the loss that this adds.

    Near the fit the loss is a quadratic, in which the best slope and intercept for any points have
    a closed form. The log-odds are rounded at many scales, and each result is then improved a
    point at a time. Lines keep their sign, and at least one point.
    """
    coef, link = fit.coef[1:], fit.hessian[0, 1:] / fit.hessian[0, 0]
    signs = np.where(coef < 0, -1, 1)
    curvature = (fit.hessian[1:, 1:] - np.outer(link, fit.hessian[0, 1:])) * np.outer(signs, signs)
    sizes = np.abs(coef) + 1e-12
    pull, own = curvature @ sizes, np.tile(curvature.diagonal(), 2)
    scales = np.append(1, _MULTIPLIERS * max_points) / sizes.max()
    points = np.rint(scales[:, None] * sizes).clip(1, max_points)
    steps, every = np.vstack([np.eye(len(coef)), -np.eye(len(coef))]), np.arange(len(points))
    for _ in range(10 * len(coef)):
        shared = points @ curvature
        along, spread = points @ pull, (shared * points).sum(axis=1)
        explained = along**2 / spread
        moved = (along[:, None] + steps @ pull) ** 2
        moved /= np.maximum(spread[:, None] + 2 * shared @ steps.T + own, 1e-9)
        moved *= np.hstack([points < max_points, points > 1])
        best = moved.argmax(axis=1)
        better = moved[every, best] > explained + 1e-6
        if not better.any():
            break
        points[better] += steps[best[better]]
    chosen = np.argmax(explained >= explained.max() - 1e-6)  # of equals, the smallest numbers
    whole = points[chosen].astype(np.int64) * signs
    log_odds = whole * along[chosen] / spread[chosen]
    intercept = fit.coef[0] + link @ (coef - log_odds)
    return whole, np.append(intercept, log_odds), float(sizes @ pull - explained[chosen]) / 2
