"""Fit the link from a model's totals to the log-odds of its event."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from coarsely.core.blas import one_blas_thread
from coarsely.core.types import Array, Floats
from coarsely.models.newton import fit_logistic
from coarsely.points.links import Logistic

_FENCE_WIDTHS = 3
_FAINT_SLOPE = 1e-3


def fit_calibration(
    points: Array, labels: Array, weights: Floats | None = None
) -> tuple[float, float]:
    """Return the slope and intercept that turn points into the log-odds of label 1.

    This is Platt's logistic regression: with P positive and N negative rows, the labels count as
    (P + 1) / (P + 2) and 1 / (N + 2), so the slope is finite even if the classes are apart. A
    weight of 2 equals a repeated row. More points always mean higher odds: where the data say
    otherwise, the slope is barely above 0. It is 0 if all points are equal.
    """
    points, positive = np.asarray(points, np.float64), np.asarray(labels) > 0
    weights = np.ones(len(points)) if weights is None else np.asarray(weights, np.float64)
    if not weights.all():
        kept = weights > 0
        points, positive, weights = points[kept], positive[kept], weights[kept]
    n_positive, n_negative = weights[positive].sum(), weights[~positive].sum()
    targets = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    shares = weights / weights.sum()
    base = float(logit((shares * targets).sum()))
    low, middle, high = _fences(points, weights)
    unit = high - low
    if unit < 1e-300:  # no finite slope could tell these points apart
        return 0.0, base
    x = (np.clip(points, low, high) - middle) / unit
    design, start = np.array([np.ones(len(x)), x]).T, np.array([base, 0.0])
    with one_blas_thread():
        fit = fit_logistic(design, shares, shares * targets, start, np.full(2, 1e-30), 1e-11)
    intercept, slope = fit.coef.tolist()
    if slope < _FAINT_SLOPE:
        slope, intercept = _FAINT_SLOPE, base
    return slope / unit, intercept - slope / unit * middle


def _fences(points: Floats, weights: Floats) -> tuple[float, float, float]:
    """Return the median between two limits, so that one wild row cannot flatten the line.

    The limits lie three times the width of the middle 90% beyond it, or at the data's ends.
    """
    if (weights == weights[0]).all():
        ordered, carried = np.sort(points), np.cumsum(weights)
    else:
        order = np.argsort(points)
        ordered, carried = points[order], np.cumsum(weights[order])
    low, middle, high = ordered[carried.searchsorted(carried[-1] * np.array([0.05, 0.5, 0.95]))]
    margin = _FENCE_WIDTHS * (high - low) if low < middle < high else np.inf
    return (
        float(max(ordered[0], low - margin)),
        float(middle),
        float(min(ordered[-1], high + margin)),
    )


def link_for_totals(totals: Array, counts: Floats) -> Logistic:
    """Calibrate a card, given the non-events and the events at each distinct total."""
    labels = np.repeat([0, 1], len(totals))
    return Logistic(*fit_calibration(np.tile(totals, 2), labels, counts.T.ravel()))


def fit_intercept(log_odds: Floats, labels: Array, weights: Floats) -> float:
    """Return what to add to each of these log-odds, so that the mean risk is the event rate."""
    rate, reach = np.average(labels, weights=weights), float(np.abs(log_odds).max()) + 1

    def excess(shift: float) -> float:
        return float(np.average(expit(log_odds + shift), weights=weights) - rate)

    return float(brentq(excess, logit(rate) - reach, logit(rate) + reach))
