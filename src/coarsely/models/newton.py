"""Regression by Newton's method, for the few coefficients of a card or a calibration."""

from typing import NamedTuple

import numpy as np

from coarsely.core.types import Array, Floats
from coarsely.models.families import Binomial, Family

_MOST_STEPS = 100


class Fit(NamedTuple):
    coef: Floats
    loss: float
    hessian: Floats
    risks: Floats
    """The fitted mean of each row."""


class Prior(NamedTuple):
    """A normal prior on the coefficients."""

    mean: Floats
    precision: Floats


class Regression(NamedTuple):
    """Rows of a design matrix, each with its weight and its weighted outcome."""

    family: Family
    design: Floats
    weights: Floats
    targets: Floats

    def loss(self, coef: Floats) -> float:
        return self.family.loss(self.design @ coef, self.weights, self.targets)

    def fit(self, start: Floats, prior: Prior, tolerance: float) -> Fit:
        """Find the posterior mode, stopping when a step would save under `tolerance`."""
        family, design, weights, targets = self
        step: Array = np.zeros(len(start))
        coef, loss = start, np.inf
        for _ in range(_MOST_STEPS):
            trial = coef + step
            predictor, pull = design @ trial, prior.precision @ (trial - prior.mean)
            penalty = float(pull @ (trial - prior.mean)) / 2
            new_loss = family.loss(predictor, weights, targets) + penalty
            if not new_loss <= loss + 1e-9 * abs(loss):  # the step overshot
                step /= 2
                continue
            coef, loss, means = trial, new_loss, family.mean(predictor)
            gradient = (targets - weights * means) @ design - pull
            hessian = (design.T * (weights * family.variance(means))) @ design + prior.precision
            step = np.linalg.solve(hessian, gradient)
            if (left := gradient @ step / 2) < tolerance:
                break
        coef = coef + step
        return Fit(coef, float(loss - left), hessian, family.mean(design @ coef))


def fit_logistic(
    design: Floats, weights: Floats, events: Floats, start: Floats, ridge: Floats, tolerance: float
) -> Fit:
    """Minimise the logistic loss plus `ridge @ coef**2 / 2`."""
    prior = Prior(np.zeros(len(start)), np.diag(ridge))
    return Regression(Binomial(), design, weights, events).fit(start, prior, tolerance)
