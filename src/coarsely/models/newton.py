"""Logistic regression by Newton's method, for the few coefficients of a card or a calibration."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from coarsely.core.types import Floats

_MOST_STEPS = 100


class Fit(NamedTuple):
    coef: Floats
    loss: float
    hessian: Floats
    risks: Floats


def logistic_loss(log_odds: Floats, weights: Floats, events: Floats) -> float:
    """Return the negative log-likelihood of rows of these weights, of which `events` are events."""
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    return float(weights @ softplus - events @ log_odds)


def fit_logistic(
    design: Floats, weights: Floats, events: Floats, start: Floats, ridge: Floats, tolerance: float
) -> Fit:
    """Minimise the loss plus `ridge @ coef**2 / 2`, until a step would save under `tolerance`."""
    coef, step, loss = start, np.zeros(len(start)), np.inf
    for _ in range(_MOST_STEPS):
        trial = coef + step
        log_odds = design @ trial
        new_loss = logistic_loss(log_odds, weights, events) + float(ridge @ trial**2) / 2
        if not new_loss <= loss + 1e-9 * loss:  # the step overshot
            step /= 2
            continue
        coef, loss, risks = trial, new_loss, expit(log_odds)
        gradient = (events - weights * risks) @ design - ridge * coef
        hessian = (design.T * (weights * risks * (1 - risks))) @ design + np.diag(ridge)
        step = np.linalg.solve(hessian, gradient)
        if (left := gradient @ step / 2) < tolerance:
            break
    coef = coef + step
    return Fit(coef, float(loss - left), hessian, expit(design @ coef))
