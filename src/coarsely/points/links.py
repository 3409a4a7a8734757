"""From a total of points to a prediction."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit

from coarsely.core.checks import check_real
from coarsely.core.errors import InputError
from coarsely.core.types import Floats

LARGEST_LOG_HAZARD = 6.0
"""At this log cumulative hazard the risk is 1 to the last bit, and no `exp` leaves its range."""
_LEAST_HAZARD = 1e-30


class Curve(NamedTuple):
    """One thing that a model predicts, as a function of `slope * total + intercept`.

    Attributes:
        name: Its column in scores and exports.
        title: Its heading in print.
        function: "logistic", "identity", or "hazard" for `1 - exp(-exp(x))`.
    """

    name: str
    title: str
    function: Literal["logistic", "identity", "hazard"]
    slope: float
    intercept: float

    def __call__(self, totals: Any) -> Floats:
        x: Floats = np.multiply(totals, self.slope, dtype=np.float64) + self.intercept
        if self.function == "hazard":
            x = -np.expm1(-np.exp(np.minimum(x, LARGEST_LOG_HAZARD)))
        return expit(x) if self.function == "logistic" else x

    @property
    def when(self) -> str:
        """The words that follow "risk" for a horizon, and otherwise nothing."""
        return f" {self.title.lower()}" * (self.function == "hazard")

    @property
    def formula(self) -> str:
        x = f"{self.slope!r} * total + {self.intercept!r}"
        forms = {"logistic": f"1 / (1 + exp(-({x})))", "hazard": f"1 - exp(-exp({x}))"}
        return forms.get(self.function, x)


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

    @property
    def curves(self) -> list[Curve]:
        return [Curve("probability", "Risk", "logistic", self.slope, self.intercept)]


@dataclass(frozen=True)
class Linear:
    """The expected amount is `slope * total + intercept`."""

    slope: float
    intercept: float

    def __call__(self, totals: Any) -> Floats:
        """Return the expected amount at each total."""
        return self.curves[0](totals)

    @property
    def curves(self) -> list[Curve]:
        return [Curve("prediction", "Mean", "identity", self.slope, self.intercept)]


@dataclass(frozen=True)
class Hazard:
    """The cumulative hazard of the event is a baseline's, times `exp(slope * total + intercept)`.

    Attributes:
        times: Rising times, the last of which is the end of follow-up.
        baseline: The cumulative hazard at each. It is linear between them, and starts from 0.
        horizons: The rising times by which risks are printed and exported.
        time_name: The name of the column of follow-up times, if it had one.
    """

    slope: float
    intercept: float
    times: tuple[float, ...]
    baseline: tuple[float, ...]
    horizons: tuple[float, ...]
    time_name: str | None = None

    def __post_init__(self) -> None:
        sound = 0 < len(self.times) == len(self.baseline) and len(self.horizons) > 0
        steps = np.diff([0, *self.times]), np.diff([0, *self.baseline]), np.diff(self.horizons)
        if not (sound and all((each >= 0).all() for each in steps) and steps[2].all()):
            raise InputError("A hazard needs rising horizons, and a baseline that never falls.")
        for horizon in self.horizons:
            check_horizon(horizon, self.times[-1])

    def __call__(self, totals: Any) -> Floats:
        """Return the risk by the last horizon at each total."""
        return self.by(self.horizons[-1])(totals)

    def by(self, horizon: float) -> Curve:
        """Return the risk of the event by any time within follow-up."""
        horizon = check_horizon(horizon, self.times[-1])
        hazard = float(np.interp(horizon, [0, *self.times], [0, *self.baseline]))
        intercept, text = self.intercept + math.log(max(hazard, _LEAST_HAZARD)), time_text(horizon)
        name = f"probability_{text.replace('.', '_')}"
        return Curve(name, f"By {text}", "hazard", self.slope, intercept)

    @property
    def curves(self) -> list[Curve]:
        """The risk by each horizon. That by the last is plainly the `probability`."""
        *earlier, last = map(self.by, self.horizons)
        return [*earlier, last._replace(name="probability")]


Link: TypeAlias = Logistic | Linear | Hazard


def check_horizon(horizon: Any, last_time: float) -> float:
    if (time := check_real("horizon", horizon, 0, strict=True)) > last_time:
        raise InputError(
            f"The horizon {time_text(time)} is beyond follow-up, which ends at "
            f"{time_text(last_time)}. Give an earlier one, in the unit of the follow-up time."
        )
    return time


def time_text(time: float) -> str:
    return np.format_float_positional(time, trim="-")
