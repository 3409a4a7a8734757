"""The scorecard for an amount: integer points, and a straight line from the total to the amount."""

import operator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from coarsely.binning.levels import RARE_ROWS
from coarsely.core.kernels import frozen
from coarsely.core.types import Floats, Ints, Name
from coarsely.counts.cuts import distinct_values
from coarsely.data.events import amount_named
from coarsely.data.frames import result_frame
from coarsely.data.rows import Part
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption
from coarsely.models.card.building import Columns, Directions, SearchedCard
from coarsely.models.card.coding import Coded
from coarsely.models.card.owner import GivenRules
from coarsely.models.card.problem import Problem
from coarsely.models.card.responses import Response
from coarsely.models.card.review import warned_of, why_unused_in
from coarsely.models.card.smoothing import smooth
from coarsely.models.families import Gaussian
from coarsely.models.predictor import PointsRegressor
from coarsely.points.links import Linear
from coarsely.points.model import PointsModel
from coarsely.points.unknown import Unknown

_SPREAD = 1.5
"""The standard deviation that amounts are given, so that the priors of log-odds suit them."""
_LEAST_NOISE, _SWEPT_VALUES = 0.01, 10_000_000
_LEAK_SHARE, _LEAK_ROWS = 0.95, 200


class ScorecardRegressor(SearchedCard, PointsRegressor):
    """A short list of conditions, each worth a small integer, whose total predicts an amount.

    It takes a raw table, and the parameters mean what they do in `Scorecard`. More points mean a
    higher amount, and `reasons` names the columns that raised it most. A line may have up to 10
    points by default, since an amount shows finer steps than a risk.

    Examples:
        >>> import polars as pl
        >>> flats = pl.DataFrame({"rooms": [1, 2, 3, 4] * 50})
        >>> rents = [500, 520, 900, 880] * 25 + [520, 500, 880, 900] * 25
        >>> card = ScorecardRegressor().fit(flats, rents)
        >>> card.predict(flats[:4]).round()
        array([510., 510., 890., 890.])
    """

    def __init__(
        self,
        max_rules: int = 10,
        max_points: int = 10,
        n_jobs: int | None = None,
        *,
        rules: GivenRules = None,
        directions: Directions = None,
        unknown: Unknown = "neutral",
        required: Columns = None,
        excluded: Columns = None,
        special_values: SpecialValues = None,
        weighting: WeightingOption = "auto",
        max_conditions: int = 1,
    ) -> None:
        self.max_rules = max_rules
        self.max_points = max_points
        self.n_jobs = n_jobs
        self.rules = rules
        self.directions = directions
        self.unknown = unknown
        self.required = required
        self.excluded = excluded
        self.special_values = special_values
        self.weighting = weighting
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the card, by least squares. `groups` names each row's patient or customer."""
        data = self._read(X, y, sample_weight, groups, "continuous")
        ends = data.parts.reduce(_ends, operator.add)
        span = min(ends), max(ends)
        data = replace(data, parts=data.parts.map(partial(_as_shares, span=span)))
        model, training = self._build(data, Amounts(amount_named(data.target_name), span))
        self._keep(model, replace(training, span=span), data, X)
        return self

    def prediction_table(self) -> Any:
        """Return a frame of each total: its amount, and what training saw."""
        totals, counts = self._every_total()
        columns = {
            "points": totals,
            "prediction": self.model_.link(totals),
            "rows": counts.sum(axis=1),
            "observed_mean": self.training_.means(counts),
        }
        return result_frame(columns, self.library_)


@dataclass(frozen=True)
class Amounts(Response):
    """An amount, which the rows hold as its share of the way from the lowest to the highest."""

    span: tuple[float, float]

    def problem(self, coded: Coded, n_jobs: int | None) -> Problem:
        """Weigh the rows by the inverse of the variance that a first smooth model leaves."""
        sample = coded.sample()
        weights, amounts = sample.weights, _without_strays(sample.outcomes, sample.weights)
        amounts = amounts - np.average(amounts, weights=weights)
        amounts *= _SPREAD / (np.sqrt(np.average(amounts**2, weights=weights)) + 1e-15)
        plain = coded.problem(Gaussian(), sample._replace(outcomes=amounts), n_jobs)

        def with_noise(residuals: Floats) -> Problem:
            variance = _cautious_variance(residuals, weights)
            return replace(plain, weights=weights / variance, targets=plain.targets / variance)

        first = smooth(replace(with_noise(amounts), n_sweeps=2))
        # With little noise, related columns take longer to share out their effect.
        n_sweeps = np.clip(_SWEPT_VALUES // (1 + weights.sum() * len(plain.columns)), 4, 12)
        return replace(with_noise(amounts - first.means), n_sweeps=int(n_sweeps))

    def link(self, coded: Coded, model: PointsModel, totals: Ints, counts: Floats) -> Linear:
        rows, (low, high) = counts.sum(axis=1), self.span
        middle, mean = np.average(totals, weights=rows), counts[:, 1].sum() / rows.sum()
        apart = totals - middle
        slope = apart @ (counts[:, 1] - rows * mean) / (rows @ apart**2) if len(rows) > 1 else 0.0
        slope = float((high - low) * max(slope, 0.0))
        return Linear(slope, float(low + (high - low) * mean - slope * middle))

    def why_unused(self, coded: Coded, problem: Problem, column: int) -> str:
        return why_unused_in(problem, coded.row_of[column], coded.bins[column])

    def leaks(self, coded: Coded, schema: Schema) -> tuple[Name, ...]:
        """Name the columns whose bins explain nearly all of the variance by themselves."""
        squares, found = coded.parts.reduce(_sum_of_squares, operator.add), []
        for j, bins in coded.bins.items():
            counts = bins.counts[bins.counts.any(axis=1)]
            rows, sums = counts.sum(axis=1), counts[:, 1]
            level = sums.sum() ** 2 / rows.sum()
            explains = (sums**2 / rows).sum() - level > _LEAK_SHARE * (squares - level)
            if explains and rows.sum() > _LEAK_ROWS * coded.design_effect:
                found.append(schema.names[j])
        return warned_of(found)


def _cautious_variance(residuals: Floats, weights: Floats) -> float:
    """Return the variance, raised where heavy tails make sums of few rows far from normal."""
    variance = max(float(np.average(residuals**2, weights=weights)), _LEAST_NOISE * _SPREAD**2)
    excess_kurtosis = np.average(residuals**4, weights=weights) / variance**2 - 3
    return variance * float(1 + max(excess_kurtosis, 0) / np.sqrt(weights.sum()))


def _without_strays(amounts: Floats, weights: Floats) -> Floats:
    """Pull in the few amounts that lie far beyond the rest, lest each earn a line by itself."""
    values, sizes = distinct_values(amounts, weights)
    few = min(np.sqrt(sizes.sum()) / 3, RARE_ROWS / 2)
    below, above = (np.cumsum(own).searchsorted(few) for own in (sizes, sizes[::-1]))
    if below >= len(values) - 1 - above:
        return amounts
    low, high = values[below], values[-1 - above]
    return amounts.clip(low - (high - low) / 2, high + (high - low) / 2)


def _ends(part: Part) -> list[float]:
    amounts, rows = part.outcome.amounts, part.outcome.counted_rows()
    assert amounts is not None
    amounts = amounts if rows is None else amounts[rows]
    return [float(amounts.min()), float(amounts.max())] if len(amounts) else []


def _as_shares(part: Part, span: tuple[float, float]) -> Part:
    assert part.outcome.amounts is not None
    shares = (part.outcome.amounts - span[0]) / (span[1] - span[0] or 1.0)
    return replace(part, outcome=replace(part.outcome, amounts=frozen(shares, np.float64)))


def _sum_of_squares(part: Any) -> float:
    amounts, weights = part.outcome.amounts, part.outcome.weights
    return float((amounts if weights is None else weights * amounts) @ amounts)
