"""From a model's raw points to log-odds, probabilities and labels."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import ClassifierMixin

from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats

_TILE_ROWS = 32_768
_MAX_STEPS = 100
_FENCE_WIDTHS = 3
_FAINT_SLOPE = 1e-3


class PointsClassifier(ClassifierMixin, ABC):
    """A binary classifier whose log-odds are `slope_ * points(X) + intercept_`."""

    classes_: Array
    slope_: float
    intercept_: float
    n_jobs: int | None

    @abstractmethod
    def points(self, X: Any) -> Array:
        """Return each row's raw sum. More points speak for `classes_[1]`."""

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of `classes_[1]`."""
        log_odds: Floats = self.points(X) * self.slope_
        log_odds += self.intercept_
        return log_odds

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, one column for each of `classes_`."""
        log_odds = self.decision_function(X)
        both = np.empty((len(log_odds), 2))

        def fill(rows: slice) -> None:
            np.subtract(1.0, expit(log_odds[rows], out=both[rows, 1]), out=both[rows, 0])

        map_threads(fill, spans(len(both), _TILE_ROWS), self.n_jobs, len(both))
        return both

    def predict(self, X: Any) -> Array:
        """Return the more probable class."""
        positive = self.decision_function(X) > 0
        return self.classes_.take(positive.view(np.uint8))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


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
    slope, intercept = _logistic_fit(x, targets, shares, base)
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


def _logistic_fit(x: Floats, targets: Floats, shares: Floats, base: float) -> tuple[float, float]:
    """Maximise the likelihood by Newton's method, halving any step that overshoots."""
    line, step, loss = np.array([0.0, base]), np.zeros(2), np.inf
    for _ in range(_MAX_STEPS):
        z = (line[0] + step[0]) * x + (line[1] + step[1])
        tail = np.exp(-np.abs(z))
        larger = 1 / (1 + tail)
        new_loss = (shares * (np.maximum(z, 0) - np.log(larger) - targets * z)).sum()
        if not new_loss <= loss + 1e-13:
            step /= 2
            continue
        line, loss = line + step, new_loss
        smaller = tail * larger
        errors = shares * (targets - np.where(z > 0, larger, smaller))
        curvature = shares * larger * smaller
        # About this centre the slope and the intercept do not interact.
        centre = (curvature * x).sum() / curvature.sum()
        apart = x - centre
        turn = (errors * apart).sum() / (curvature * apart * apart).sum()
        step = np.array([turn, errors.sum() / curvature.sum() - turn * centre])
        if np.abs(step).max() < 1e-6 * (1 + abs(line[0])):
            line += step
            break
    return float(line[0]), float(line[1])
