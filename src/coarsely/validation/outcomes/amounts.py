"""How near a model's predictions come to an amount."""

from typing import Any

import numpy as np

from coarsely.core.types import Floats
from coarsely.data.outcome import Outcome, read_target
from coarsely.validation.intervals import Estimate
from coarsely.validation.outcomes.results import AmountValidation
from coarsely.validation.outcomes.units import Scored
from coarsely.validation.outcomes.validator import OutcomeValidator, Table, as_columns, with_ends

_MOST_BANDS, _BAND_ROWS = 10, 20


class AmountValidator(OutcomeValidator):
    result_kind = AmountValidation

    def read(self, y: Any, n_rows: int) -> Outcome:
        return read_target(y, n_rows, None, "continuous")[1]

    def subject(self, rows: Scored) -> str:
        return f"The mean {self._frozen.model.event}"

    def figures(self, rows: Scored) -> dict[str, Estimate]:
        predicted = self._frozen.model.link(rows.totals)
        errors, apart = rows.values - predicted, _centred(rows, rows.values)
        unexplained = _ratio(rows, errors**2, apart**2)
        ones, spread = np.ones(len(errors)), _centred(rows, predicted)
        return {
            "r2": Estimate(1 - unexplained.value, 1 - unexplained.high, 1 - unexplained.low),
            "rmse": Estimate(*np.sqrt(_ratio(rows, errors**2, ones)).tolist()),
            "mae": _ratio(rows, np.abs(errors), ones),
            "mean_error": _slope(rows, ones, errors),
            "calibration_slope": _slope(rows, spread, apart),
        }

    def tables(self, rows: Scored) -> dict[str, Table]:
        link, n_bands = (
            self._frozen.model.link,
            int(np.clip(rows.copies.sum() // _BAND_ROWS, 1, _MOST_BANDS)),
        )
        records = [
            {"totals": name, "rows": float(own.copies.sum())}
            | {"predicted": float(np.average(link(own.totals), weights=own.weights))}
            | with_ends("observed", _slope(own, np.ones(len(own.values)), own.values))
            for name, own in rows.bands(n_bands)
        ]
        return {"calibration": as_columns(records)}

    def warnings(self, rows: Scored, figures: dict[str, Estimate]) -> list[str]:
        if figures["r2"].low > 1e-9:  # rounding can lift a constant's above 0
            return []
        return [
            "The interval of R² reaches 0: the model may be no better than the mean of these rows."
        ]


def _centred(rows: Scored, values: Floats) -> Floats:
    apart: Floats = values - values[0]  # so that equal values give exactly 0
    return apart - np.average(apart, weights=rows.weights)


def _ratio(rows: Scored, above: Floats, below: Floats) -> Estimate:
    """Divide one sum that is never negative by another, with an interval on the log scale."""
    top, bottom = rows.weights @ above, rows.weights @ below
    if not (top and bottom):
        return Estimate(0.0 if bottom else np.nan)
    factor = np.exp(rows.margin(above / top - below / bottom))
    return Estimate(*(top / bottom * np.array([1, 1 / factor, factor])).tolist())


def _slope(rows: Scored, x: Floats, y: Floats) -> Estimate:
    """Regress y on x, through the origin. If x is all ones, that is the mean of y."""
    if not (squares := rows.weights @ x**2):
        return Estimate()
    slope = float(rows.weights @ (x * y) / squares)
    margin = rows.margin(x * (y - slope * x) / squares)
    return Estimate(slope, slope - margin, slope + margin)
