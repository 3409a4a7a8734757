"""The losses that a card can be fitted under, each with its canonical link.

A row has a weight and a target: its weight times its outcome. With a canonical link, the gradient
of its log-likelihood in the linear predictor is `target - weight * mean`, and the Hessian of its
loss is `weight * variance(mean)`. Both add up over rows that share a predictor.
"""

from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from coarsely.core.types import Floats

_LARGEST_LOG_RATE = 300.0  # a step that overshoots must give a large loss, and not an overflow


class Family(Protocol):
    def link(self, mean: float) -> float:
        """Return the linear predictor that gives a mean."""

    def mean(self, predictor: Floats) -> Floats:
        """Return the expected outcome at each linear predictor."""

    def variance(self, mean: Floats) -> Floats:
        """Return the variance of the outcome at each mean."""

    def loss(self, predictor: Floats, weights: Floats, targets: Floats) -> float:
        """Return the negative log-likelihood of the rows, up to a constant."""


class Binomial:
    """Yes or no. The linear predictor is the log-odds, and the mean is the risk."""

    def link(self, mean: float) -> float:
        return float(logit(mean))

    def mean(self, predictor: Floats) -> Floats:
        risks: Floats = expit(predictor)
        return risks

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def loss(self, predictor: Floats, weights: Floats, targets: Floats) -> float:
        softplus = np.maximum(predictor, 0) + np.log1p(np.exp(-np.abs(predictor)))
        return float(weights @ softplus - targets @ predictor)


class Gaussian:
    """An amount. A row's weight is its precision, so the variance that is left is 1."""

    def link(self, mean: float) -> float:
        return float(mean)

    def mean(self, predictor: Floats) -> Floats:
        return predictor.copy()

    def variance(self, mean: Floats) -> Floats:
        return np.ones(np.shape(mean))

    def loss(self, predictor: Floats, weights: Floats, targets: Floats) -> float:
        return float(weights @ predictor**2 / 2 - targets @ predictor)


class Poisson:
    """Events in an exposure, which is the row's weight. The linear predictor is the log rate."""

    def link(self, mean: float) -> float:
        return float(np.log(mean))

    def mean(self, predictor: Floats) -> Floats:
        rates: Floats = np.exp(np.minimum(predictor, _LARGEST_LOG_RATE))
        return rates

    def variance(self, mean: Floats) -> Floats:
        return mean

    def loss(self, predictor: Floats, weights: Floats, targets: Floats) -> float:
        return float(weights @ self.mean(predictor) - targets @ predictor)
