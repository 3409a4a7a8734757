"""How well a card ranks times to an event, and how its risks compare with Kaplan-Meier's."""

from operator import itemgetter
from typing import Any

import numpy as np
from scipy.special import expit, logit

from coarsely.core.errors import InputError
from coarsely.core.types import Floats
from coarsely.counts.concordance import concordance
from coarsely.data.follow_up import read_follow_up
from coarsely.data.outcome import Outcome
from coarsely.points.links import Hazard, time_text
from coarsely.validation.intervals import Estimate
from coarsely.validation.outcomes.results import SurvivalValidation
from coarsely.validation.outcomes.units import Scored
from coarsely.validation.outcomes.validator import OutcomeValidator, Table, as_columns, with_ends

_MOST_BANDS, _BAND_EVENTS, _CURVE_POINTS = 5, 15, 60


class KaplanMeier:
    """The risk of the event over time, with no model."""

    def __init__(self, rows: Scored) -> None:
        self._rows = rows
        self.times, self._places = np.unique(rows.values, return_inverse=True)
        self._events = np.bincount(self._places, rows.weights * rows.events)
        self._at_risk = np.bincount(self._places, rows.weights)[::-1].cumsum()[::-1]
        self._risks = np.append(0, 1 - np.cumprod(1 - self._events / self._at_risk))

    def __call__(self, times: Any) -> Floats:
        """Return the risk by each time. After follow-up it is unknown, unless no row is left."""
        risks = self._risks[self.times.searchsorted(times, side="right")]
        return np.where((times <= self.times[-1]) | (risks == 1), risks, np.nan)

    def estimate(self, time: float) -> Estimate:
        """Return the risk with Greenwood's interval, on the scale of the log cumulative hazard."""
        rows, risk = self._rows, float(self(time))
        if not 0 < risk < 1:  # all rows agree, as so many could by chance
            seen = rows.only((rows.values >= time) | rows.events)
            n = seen.weights.sum() ** 2 / max((seen.weights**2 / seen.copies).sum(), 1e-300)
            n = n if seen.groups is None else min(n, len(np.unique(seen.groups)))
            reach = 1 - 0.025 ** (1 / max(n, 1))
            return Estimate(risk, risk * (1 - reach), risk + (1 - risk) * reach)
        inverse = (self.times <= time) / np.maximum(self._at_risk - self._events, 1e-300)
        expected = np.cumsum(inverse * self._events / self._at_risk)
        influences = rows.events * inverse[self._places] - expected[self._places]
        hazard = -np.log1p(-risk)
        factor = np.exp(min(rows.margin(influences / hazard), 30))
        return Estimate(risk, *(-np.expm1([-hazard / factor, -hazard * factor])).tolist())


def c_index(rows: Scored) -> Estimate:
    """Return Harrell's C, with an interval on the log-odds scale."""
    found = concordance(rows.totals, rows.events, rows.values, rows.weights)
    if not 0 < (index := found.c_index) < 1:
        return Estimate(index)
    margin = rows.margin(found.influences) / (index * (1 - index))
    return Estimate(index, *expit(logit(index) + np.array([-margin, margin])).tolist())


class SurvivalValidator(OutcomeValidator):
    result_kind = SurvivalValidation

    def read(self, y: Any, n_rows: int) -> Outcome:
        seen = read_follow_up(y, n_rows, self._frozen.model.event)
        return Outcome(2, seen.events, times=seen.times)

    def subject(self, rows: Scored) -> str:
        event = self._frozen.model.event
        name = str(event) if event.target else "the event"
        return f"The time to {name} ({rows.copies @ rows.events:,.0f} events)"

    def figures(self, rows: Scored) -> dict[str, Estimate]:
        horizon = self._link.horizons[-1]
        ratio = np.divide(KaplanMeier(rows).estimate(horizon), self._mean_risks(rows, [horizon]))
        return {"c_index": c_index(rows), "observed_over_expected": Estimate(*ratio.tolist())}

    def tables(self, rows: Scored) -> dict[str, Table]:
        n_bands = int(np.clip(rows.copies @ rows.events // _BAND_EVENTS, 1, _MOST_BANDS))
        horizons, end = self._link.horizons, min(self._link.times[-1], rows.values.max())
        times, calibration, curves = np.linspace(0, end, _CURVE_POINTS + 1)[1:], [], []
        times = np.union1d(times[times > 0], horizons)
        for name, own in rows.bands(n_bands):
            seen = KaplanMeier(own)
            for time, risk in zip(horizons, self._mean_risks(own, horizons), strict=True):
                events = float(own.copies @ (own.events & (own.values <= time)))
                record = {"horizon": time, "totals": name, "rows": float(own.copies.sum())}
                record |= {"events": events, "risk": risk}
                calibration.append(record | with_ends("kaplan_meier", seen.estimate(time)))
            points = zip(
                times.tolist(), self._mean_risks(own, times), seen(times).tolist(), strict=True
            )
            curves += [
                {"totals": name, "time": t, "risk": r, "kaplan_meier": k} for t, r, k in points
            ]
        calibration.sort(key=itemgetter("horizon"))
        return {"calibration": as_columns(calibration), "curves": as_columns(curves)}

    def warnings(self, rows: Scored, figures: dict[str, Estimate]) -> list[str]:
        if not rows.events.any():
            raise InputError(
                "There are no events among these rows, so there is nothing to measure."
            )
        found, (_, low, high) = [], figures["observed_over_expected"]
        if not (figures["c_index"].low > 0.5 or figures["c_index"].value == 1):
            found.append("The interval of C reaches 0.5: the card may be no better than chance.")
        horizon = time_text(self._link.horizons[-1])
        if np.isnan(high):
            found.append(f"These rows' follow-up ends before {horizon}, so that risk is unchecked.")
        elif low > 1.1 or high < 1 / 1.1:
            found.append(
                f"The risks by {horizon} are too {'low' if low > 1 else 'high'} for these rows."
            )
        return found

    @property
    def _link(self) -> Hazard:
        link = self._frozen.model.link
        assert isinstance(link, Hazard)
        return link

    def _mean_risks(self, rows: Scored, times: Any) -> list[float]:
        totals, sizes = np.unique(rows.totals, return_inverse=True)
        shares = np.bincount(sizes, rows.weights) / rows.weights.sum()
        return [float(shares @ self._link.by(time)(totals)) for time in times]
