"""From a total of points to a prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from coarsely.core.types import Floats


@dataclass(frozen=True)
class Logistic:
    """The log-odds of the event are `slope * total + intercept`.

    `prevalence` is the share of events that the link was calibrated to. It changes no risk. If it
    is None, a card's training counts tell it.
    """

    slope: float
    intercept: float
    prevalence: float | None = None

    def log_odds(self, totals: Any) -> Floats:
        log_odds: Floats = np.multiply(totals, self.slope, dtype=np.float64)
        log_odds += self.intercept
        return log_odds

    def __call__(self, totals: Any) -> Floats:
        """Return the risk at each total."""
        risks: Floats = expit(self.log_odds(totals))
        return risks
