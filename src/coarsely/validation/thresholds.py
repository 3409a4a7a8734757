"""What each cut-off would do, from the non-events and events at each distinct score."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coarsely.core.checks import check_real, refuse
from coarsely.core.limits import MAX_TOTAL
from coarsely.core.types import Array, Floats
from coarsely.data.frames import result_frame
from coarsely.points.model import PointsModel

_ROC_POINTS = 101


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """The rows at each distinct score. A cut-off flags the rows at its risk or above.

    Attributes:
        risks: The predicted risk at each score, rising.
        counts: The weight of the non-events, and of the events, at each.
        totals: The total of points at each, if all rows were scored by one model.
    """

    risks: Floats
    counts: Floats
    totals: Array | None = None

    @cached_property
    def flagged(self) -> Floats:
        """The non-events and events at each score or above. A last row of zeros flags nobody."""
        flagged = np.zeros((len(self.counts) + 1, 2))
        np.cumsum(self.counts[::-1], axis=0, out=flagged[-2::-1])
        return flagged

    @property
    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, at 101 even steps along the curve."""
        false, true = ratio(self.flagged[::-1], self.flagged[0]).T
        along = np.linspace(0, 2, _ROC_POINTS)
        return np.interp(along, false + true, false), np.interp(along, false + true, true)

    def columns(self, at: Any = None) -> dict[str, Array]:
        """Return the columns of `thresholds`."""
        risks = self.risks if at is None else _checked_risks(at)
        places = np.arange(len(risks)) if at is None else self.risks.searchsorted(risks)
        below = np.vstack([np.zeros(2), self.counts.cumsum(axis=0)])
        (false, true), (cleared, missed) = self.flagged[places].T, below[places].T
        (others, events), odds = self.flagged[0], ratio(risks, 1 - risks)
        rows = others + events
        totals = {} if self.totals is None or at is not None else {"total": self.totals}
        return totals | {
            "risk": risks,
            "flagged": (false + true) / rows,
            "rate_flagged": ratio(true, false + true),
            "rate_not_flagged": ratio(missed, cleared + missed),
            "sensitivity": ratio(true, events),
            "specificity": ratio(cleared, others),
            "ppv": ratio(true, false + true),
            "npv": ratio(cleared, cleared + missed),
            "net_benefit": (true - false * odds) / rows,
            "net_benefit_all": (events - others * odds) / rows,
        }

    def thresholds(self, at: Any = None, library: str | None = None) -> Any:
        """Return a frame with a row for each distinct score, or for each of the risks `at`.

        The net benefit at a risk r is (events flagged - non-events flagged * r / (1 - r)) / rows
        (Vickers and Elkin). `net_benefit_all` is that of flagging every row.
        """
        return result_frame(self.columns(at), library)


def threshold_risk(model: PointsModel, threshold: Any) -> float:
    """Read a cut-off, which is a risk between 0 and 1 or a total of a card, as a risk."""
    number = check_real("threshold", threshold, -MAX_TOTAL)
    if 0 < number < 1:
        return number
    if not model.is_card:
        refuse("threshold", "a risk above 0 and below 1", threshold)
    low, high = model.lowest_and_highest
    if not (number.is_integer() and low <= number <= high):
        refuse(
            "threshold", f"a risk above 0 and below 1, or a total from {low} to {high}", threshold
        )
    return float(model.link(number))


def cut_off_text(model: PointsModel, risk: float, *, is_mean: bool = False) -> str:
    """Say which rows a cut-off flags."""
    text = f"A row is flagged from a risk of {100 * risk:.4g}%" + " (the mean)" * is_mean
    if not model.is_card:
        return f"{text}."
    low, high = model.lowest_and_highest
    totals = range(low, high + 1)[:: model.direction]
    if (first := bisect_left(totals, risk, key=lambda n: float(model.link(n)))) == len(totals):
        return f"{text}, which no total reaches."
    side = "less" if model.higher_is_safer else "more"
    return f"{text}, which is a total of {totals[first]} or {side}."


def ratio(part: Any, whole: Any) -> Floats:
    """Divide, giving NaN where there is nothing to divide by."""
    shares: Floats = part / np.where(whole > 0, whole, np.nan)
    return shares


def _checked_risks(at: Any) -> Floats:
    risks = np.atleast_1d(at)
    if risks.ndim != 1 or risks.dtype.kind not in "iuf" or not ((risks >= 0) & (risks < 1)).all():
        refuse("at", "one or more risks, from 0 to below 1", at)
    return risks.astype(np.float64)
