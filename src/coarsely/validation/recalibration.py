"""Correct a model's risks for another population, and keep the order in which it ranks rows."""

import copy
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from scipy.special import logit

from coarsely.core.checks import check_flag, check_real
from coarsely.core.errors import InputError
from coarsely.points.model import PointsModel
from coarsely.points.reasons import with_baselines
from coarsely.validation.frozen import Frozen
from coarsely.validation.intervals import Sample
from coarsely.validation.risk_figures import fit_line, fit_shift
from coarsely.validation.risk_validator import require_both_classes
from coarsely.validation.tally import Counter, NewRows, Tally, as_sample
from coarsely.validation.validate import in_parts


def recalibrate(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    prevalence: float | None = None,
    sample_weight: Any = None,
    slope: bool = True,
) -> Any:
    """Return a copy of a fitted model whose risks suit new rows, or a known prevalence.

    The rules and their points stay, and the risk of each total changes. On the credit scale it is
    the other way round: each total keeps its risk, so the points change.

    Args:
        model: A fitted model, a `PointsModel`, or a Pipeline that ends in a model.
        X: New rows, as the model takes them, or a Dask DataFrame.
        y: Their labels. They are regressed on the model's log-odds.
        prevalence: The share of events where the model will be used. The odds are multiplied by
            its odds over those of the rows (by default, the training rows), which corrects for
            sampling by outcome, as in a case-control study.
        sample_weight: The weight of each row.
        slope: Whether the rows also correct how far apart the risks are. False corrects only
            their level, which takes fewer events.

    Examples:
        >>> from coarsely import Scorecard
        >>> card = Scorecard().fit([[1], [2]] * 500, [0, 1] * 400 + [1, 0] * 100)
        >>> recalibrate(card, prevalence=0.02).risk([[1], [2]]).round(3).tolist()
        [0.005, 0.075]
    """
    if (X is None) != (y is None) or (X is None and sample_weight is not None):
        raise InputError("Give the new rows as both X and y, or give only a prevalence.")
    if X is None:
        return recalibrated(model, None, prevalence, slope)
    parts = in_parts(NewRows(X, y, sample_weight))
    return recalibrated(model, lambda count: parts.reduce(count, operator.add), prevalence, slope)


def recalibrated(
    obj: Any, tally: Callable[[Counter], Tally] | None, prevalence: float | None, slope: bool
) -> Any:
    """Do what `recalibrate` does. `tally` applies a counter to all the new rows."""
    frozen = Frozen.of(obj, "Recalibration")
    if prevalence is not None:
        prevalence = check_real("prevalence", prevalence, 0, 1, strict=True)
    if tally is not None:
        frozen, shift, rate = _fitted_to_rows(frozen, tally, check_flag("slope", slope))
    elif prevalence is None:
        raise InputError("Give new rows with their labels, or a prevalence, to recalibrate to.")
    else:
        shift, rate = 0.0, _calibrated_rate(frozen)
    wanted = rate if prevalence is None else prevalence
    return _in_place_of(obj, _shifted(frozen, shift + float(logit(wanted) - logit(rate)), wanted))


def _fitted_to_rows(
    frozen: Frozen, tally: Callable[[Counter], Tally], slope: bool
) -> tuple[Frozen, float, float]:
    """Return the model at its new slope, what its log-odds then lack, and the rows' event rate."""

    def scored(own: Frozen) -> Sample:
        own = own._replace(model=replace(own.model, link=own.model.logistic))
        counts, _ = tally(Counter(own._replace(training=None))).weighed("sampling")
        sample = as_sample(counts.cells, own.model.direction)
        require_both_classes(sample, own.model.event)
        return sample

    model, sample = frozen.model, scored(frozen)
    if slope and len(sample.totals) > 1:
        factor = _calibration_slope(sample, model)
        if _is_on_credit_scale(model):
            frozen = _with_points_scaled(frozen, factor)
            sample = scored(frozen)
            frozen = _with_totals_of(sample, frozen)
        else:
            link = replace(model.logistic, slope=factor * model.link.slope)
            frozen = frozen._replace(model=replace(model, link=link))
    weights = sample.counts.sum(axis=1)
    rate = float(sample.counts[:, 1].sum() / weights.sum())
    return frozen, fit_shift(weights, frozen.model.logistic.log_odds(sample.totals), rate), rate


def _calibration_slope(sample: Sample, model: PointsModel) -> float:
    line = fit_line(sample.counts, model.logistic.log_odds(sample.totals))
    if line is None or line[1] <= 0:
        cause = (
            "the classes' totals do not overlap" if line is None else "risk falls as it should rise"
        )
        raise InputError(
            f"No slope suits these rows: {cause}. Check the labels, give more rows, or correct "
            "only the level with slope=False (--no-slope)."
        )
    return line[1]


def _calibrated_rate(frozen: Frozen) -> float:
    if frozen.model.logistic.prevalence is not None:
        return frozen.model.logistic.prevalence
    if frozen.training is None:
        raise InputError(
            "This model does not hold the event rate that it was fitted at. Give rows with their "
            "labels beside the prevalence: its training rows will do."
        )
    return float(frozen.training.counts[:, 1].sum() / frozen.training.counts.sum())


def _is_on_credit_scale(model: PointsModel) -> bool:
    return model.is_card and model.higher_is_safer and model.link.slope != 0


def _with_points_scaled(frozen: Frozen, factor: float) -> Frozen:
    model = frozen.model
    rules = tuple(replace(rule, points=round(factor * rule.points)) for rule in model.rules)
    baselines = {name: round(factor * points) for name, points in model.baselines.items()}
    model = replace(model, rules=rules, baselines=baselines)
    if frozen.training is not None:
        model = with_baselines(model, frozen.training.bins)
    return frozen._replace(model=model)


def _with_totals_of(sample: Sample, frozen: Frozen) -> Frozen:
    """The training rows are gone, so new points can be counted only on the new rows."""
    if frozen.training is None:
        return frozen
    totals, counts = sample.totals[::-1].copy(), sample.counts[::-1].copy()
    return frozen._replace(training=replace(frozen.training, totals=totals, counts=counts))


def _shifted(frozen: Frozen, log_odds: float, prevalence: float) -> Frozen:
    model, training, steps = frozen
    link = replace(model.logistic, prevalence=prevalence)
    if not _is_on_credit_scale(model):
        link = replace(link, intercept=link.intercept + log_odds)
        return Frozen(replace(model, link=link), training, steps)
    points = round(log_odds / link.slope)
    training = training and replace(training, totals=training.totals + points)
    return Frozen(replace(model, link=link, offset=model.offset + points), training, steps)


def _in_place_of(obj: Any, frozen: Frozen) -> Any:
    """Return a copy of an estimator or a pipeline that holds another model."""
    if isinstance(obj, PointsModel):
        return frozen.model
    from coarsely.validation.resampling import pipeline_steps

    twin = copy.deepcopy(obj)
    last = pipeline_steps(twin)[-1]
    last.model_ = frozen.model
    if frozen.training is not None:
        last.training_ = frozen.training
    return twin
