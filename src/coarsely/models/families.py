"""The losses that a card can be fitted under, each with its canonical link.

A row has a weight and a target: its weight times its outcome. With a canonical link, the gradient
of its log-likelihood in the linear predictor is `target - weight * mean`, and the Hessian of its
loss is `weight * variance(mean)`. Both add up over rows that share a predictor.
"""

from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from coarsely.core.types import Floats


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
