"""From a total of points to a prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from coarsely.core.types import Floats


@dataclass(frozen=True)
class Logistic:
    """The log-odds of the event are `slope * total + intercept`."""

    slope: float
    intercept: float

    def log_odds(self, totals: Any) -> Floats:
        log_odds: Floats = np.multiply(totals, self.slope, dtype=np.float64)
        log_odds += self.intercept
        return log_odds

    def __call__(self, totals: Any) -> Floats:
        """Return the risk at each total."""
        risks: Floats = expit(self.log_odds(totals))
        return risks
