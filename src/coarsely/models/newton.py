"""Regression by Newton's method, for the few coefficients of a card or a calibration."""

from collections.abc import Callable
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


class Derivatives(NamedTuple):
    """The loss of some rows, the gradient of their log-likelihood, and the Hessian of the loss."""

    loss: float
    gradient: Floats
    hessian: Floats


class Regression(NamedTuple):
    """Rows of a design matrix, each with its weight and its weighted outcome."""

    family: Family
    design: Floats
    weights: Floats
    targets: Floats

    def loss(self, coef: Floats) -> float:
        return self.family.loss(self.design @ coef, self.weights, self.targets)

    def derivatives(self, coef: Floats) -> Derivatives:
        family, design, weights, targets = self
        predictor = design @ coef
        means = family.mean(predictor)
        scaled = design.T * np.sqrt(weights * family.variance(means))
        loss = family.loss(predictor, weights, targets)
        return Derivatives(loss, (targets - weights * means) @ design, scaled @ scaled.T)

    def fit(self, start: Floats, prior: Prior, tolerance: float) -> Fit:
        coef, loss, hessian = newton(self.derivatives, start, prior, tolerance)
        return Fit(coef, loss, hessian, self.family.mean(self.design @ coef))


def newton(
    derivatives: Callable[[Floats], Derivatives], start: Floats, prior: Prior, tolerance: float
) -> tuple[Floats, float, Floats]:
    """Return the posterior mode, its loss and its Hessian, once a step saves under `tolerance`."""
    step: Array = np.zeros(len(start))
    coef, loss = start, np.inf
    for _ in range(_MOST_STEPS):
        trial = coef + step
        found, pull = derivatives(trial), prior.precision @ (trial - prior.mean)
        new_loss = found.loss + float(pull @ (trial - prior.mean)) / 2
        if not new_loss <= loss + 1e-9 * abs(loss):  # the step overshot
            step /= 2
            continue
        coef, loss = trial, new_loss
        gradient, hessian = found.gradient - pull, found.hessian + prior.precision
        step = np.linalg.solve(hessian, gradient)
        if (left := gradient @ step / 2) < tolerance:
            break
    return coef + step, float(loss - left), hessian


def fit_logistic(
    design: Floats, weights: Floats, events: Floats, start: Floats, ridge: Floats, tolerance: float
) -> Fit:
    """Minimise the logistic loss plus `ridge @ coef**2 / 2`."""
    prior = Prior(np.zeros(len(start)), np.diag(ridge))
    return Regression(Binomial(), design, weights, events).fit(start, prior, tolerance)
