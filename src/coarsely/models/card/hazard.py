"""A time to event as a card's response, under proportional hazards.

Given the baseline's cumulative hazard, Cox's loss is Poisson's with that as each row's exposure.
So rows still add up by pattern. Follow-up is cut into about 200 spans, in each of which the
baseline has one step. A row is exposed for half of the span in which it has its event, as in a life
table, which keeps risks right where many times are tied.
"""

import math
import operator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.counts.cuts import distinct_values, quantile_boundaries
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset, rows_within, spread_rows
from coarsely.counts.grid import bin_codes
from coarsely.data.outcome import Outcome
from coarsely.data.rows import Part
from coarsely.models.card.coding import Coded
from coarsely.models.card.problem import Problem
from coarsely.models.card.responses import Response
from coarsely.models.card.review import why_unused_in
from coarsely.models.card.smoothing import smooth
from coarsely.models.families import Poisson
from coarsely.models.newton import Derivatives, Prior, newton
from coarsely.points.links import Hazard
from coarsely.points.model import PointsModel

_SPANS = 100
_LEAST_EXPOSURE = 1e-9
_SLOPE_PRECISION = 0.25
"""Of the prior on the log hazard ratio for one standard deviation of the totals."""
_FAINT_SLOPE = 1e-3


class Exits(NamedTuple):
    """The span in which each row's follow-up ends, and the share of it that the row was exposed."""

    spans: Array
    shares: Floats

    @classmethod
    def of(cls, times: Floats, events: Array, ends: Floats) -> "Exits":
        spans = bin_codes(times, np.nextafter(ends[:-1], np.inf))
        starts = np.append(0, ends[:-1])
        left = (ends.take(spans) - times) / np.where(ends > starts, ends - starts, 1).take(spans)
        return cls(spans, np.where(events > 0, 0.5, np.clip(1 - left, 0, 1)))

    def life_table(
        self, weights: Floats, events: Array, keys: Array | int, shape: tuple[int, int]
    ) -> Floats:
        """Return the events and the exposure, with a row for each key and a column per span."""
        cells = keys * shape[1] + self.spans
        died, left, partly = (
            np.bincount(cells, weights * each, shape[0] * shape[1]).reshape(shape)
            for each in (events, 1, self.shares)
        )
        exposure = partly.astype(np.float64)
        exposure[:, :-1] += left[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return np.array([died, exposure])


@dataclass(frozen=True)
class TimeToEvent(Response):
    """`ends` has the end of each span of follow-up."""

    ends: Floats
    horizons: tuple[float, ...]
    time_name: str | None

    def problem(self, coded: Coded, n_jobs: int | None) -> Problem:
        """Expose the rows to the baseline that goes with a first smooth model."""
        sample = coded.sample()
        events, n_spans = sample.outcomes, len(self.ends)
        exits = Exits.of(sample.times, events, self.ends)
        factors = sample.stands_for.take(events.astype(np.intp))
        weights = sample.weights * factors
        died = np.bincount(exits.spans, weights * events, n_spans)

        def exposures(ratios: Floats | float) -> Floats:
            at_risk = exits.life_table(weights * ratios, events, 0, (1, n_spans))[1, 0]
            steps = died / np.maximum(at_risk, 1e-300)
            own = (steps.cumsum() - steps).take(exits.spans) + exits.shares * steps.take(
                exits.spans
            )
            exposed: Floats = np.maximum(own, _LEAST_EXPOSURE)
            return exposed

        plain, first = coded.problem(Poisson(), sample, n_jobs), exposures(1.0)
        # A sampled row that stands for many holds the evidence of one.
        surprises = weights * (events - first) ** 2 + 1e-300
        evidence = weights / np.average(factors, weights=surprises)
        problem = replace(plain, weights=evidence * first, targets=evidence * events)
        return replace(
            problem, weights=evidence * exposures(smooth(replace(problem, n_sweeps=2)).means)
        )

    def link(self, coded: Coded, model: PointsModel, totals: Ints, counts: Floats) -> Hazard:
        """Fit Cox's model to the total alone, on all rows."""
        count = partial(_life_table, totals=totals - model.offset, ends=self.ends)
        died, exposure = coded.scored(model).reduce(count, operator.add) / coded.design_effect
        middle = float(np.average(totals, weights=counts.sum(axis=1)))
        apart, slope = totals - middle, 0.0
        if len(totals) > 1:
            unit = math.sqrt(np.average(apart**2, weights=counts.sum(axis=1)))
            slope = max(_cox_slope(apart / unit, died, exposure), _FAINT_SLOPE) / unit
        steps = died.sum(axis=0) / np.maximum(Poisson().mean(slope * apart) @ exposure, 1e-300)
        baseline = tuple(self.ends.tolist()), tuple(steps.cumsum().tolist())
        return Hazard(slope, -slope * middle, *baseline, self.horizons, self.time_name)

    def why_unused(self, coded: Coded, problem: Problem, column: int) -> str:
        return why_unused_in(problem, coded.row_of[column], coded.bins[column])


def follow_up_spans(data: Dataset) -> tuple[Floats, float]:
    """Return the ends of spans with equal shares of the events and of the rows, and a late time.

    One row in ten is followed beyond the late time.
    """
    rows, starts = spread_rows(data.n_rows, SAMPLE_ROWS), [0, *accumulate(data.lengths)]
    pieces = data.parts.reduce(partial(_some_times, rows=rows, starts=starts), operator.add)
    times, events, weights, lasts = map(np.concatenate, zip(*pieces, strict=True))
    every, ends = distinct_values(times, weights), [lasts.max(keepdims=True)]
    late = every.values[every.weights.cumsum().searchsorted(0.9 * every.weights.sum())]
    for values, sizes in every, distinct_values(times, weights * events):
        if len(values) > _SPANS:
            values = values[quantile_boundaries(np.array(sizes), _SPANS) - 1]
        ends.append(values)
    return np.unique(np.concatenate(ends)), float(late)


def _some_times(part: Part, rows: Ints, starts: list[int]) -> list[tuple[Array, ...]]:
    own = part.outcome
    assert own.times is not None and own.labels is not None
    counted = own.counted_rows()
    counted = np.arange(len(own.times)) if counted is None else counted
    chosen = counted[rows_within(rows, starts[part.index], starts[part.index] + len(counted))]
    weights = np.ones(len(chosen)) if own.weights is None else own.weights[chosen]
    last = own.times[counted].max(initial=0, keepdims=True)
    return [(own.times[chosen], own.labels[chosen], weights, last)]


def _life_table(scored: tuple[Codes, Outcome], totals: Ints, ends: Floats) -> Floats:
    own, outcome = scored
    assert outcome.times is not None and outcome.labels is not None
    weights = np.ones(len(own)) if outcome.weights is None else outcome.weights
    keys = bin_codes(own, totals[1:].astype(np.float64))
    exits = Exits.of(outcome.times, outcome.labels, ends)
    return exits.life_table(weights, outcome.labels, keys, (len(totals), len(ends)))


def _cox_slope(x: Floats, died: Floats, exposure: Floats) -> float:
    """Maximise the partial likelihood, given the events and exposure by value of x and by span."""
    by_span, observed = died.sum(axis=0), x @ died.sum(axis=1)
    exposure, by_span = exposure[:, by_span > 0], by_span[by_span > 0]

    def derivatives(slope: Floats) -> Derivatives:
        ratios = Poisson().mean(slope[0] * x)
        size, first, second = np.array([ratios, ratios * x, ratios * x**2]) @ exposure + 1e-300
        mean, loss = first / size, float(by_span @ np.log(size) - slope[0] * observed)
        hessian = by_span @ (second / size - mean**2)
        return Derivatives(loss, np.array([observed - by_span @ mean]), np.array([[hessian]]))

    prior = Prior(np.zeros(1), np.array([[_SLOPE_PRECISION]]))
    return float(newton(derivatives, np.zeros(1), prior, 1e-9)[0][0])
