"""How well predicted risks rank rows and match their outcomes. Each figure has an interval."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from coarsely.core.types import Floats
from coarsely.models.newton import fit_logistic
from coarsely.validation.intervals import IS_EVENT, Estimate, Sample

_LUCK = 0.5  # set by simulation, on noise


def risk_figures(sample: Sample, log_odds: Floats) -> dict[str, Estimate]:
    """Return every figure, given the log-odds at each total. Some need rows of both classes."""
    risks, has_both = expit(log_odds), sample.counts.any(axis=0).all()
    auc = _auc(sample) if has_both else Estimate()
    return {
        "auc": auc,
        "gini": Estimate(*(2 * each - 1 for each in auc)),
        "ks": _ks(sample) if has_both else Estimate(),
        "brier": _brier(sample, risks),
        "calibration_slope": _slope(sample, log_odds),
        "calibration_intercept": _intercept(sample, log_odds) if has_both else Estimate(),
        "observed_over_expected": _observed_over_expected(sample, risks),
        "event_rate": sample.mean(IS_EVENT),
    }


def fit_line(counts: Floats, log_odds: Floats) -> tuple[float, float] | None:
    """Return the intercept and slope of the logistic regression of the outcome on these log-odds.

    There is none unless the two classes overlap.
    """
    others, events = (log_odds[column > 0] for column in counts.T)
    if not (len(others) and len(events)):
        return None
    if others.max() <= events.min() or events.max() <= others.min():
        return None
    others, events = counts.T / counts.sum()
    shares = others + events
    center = float(shares @ log_odds)
    unit = float(np.sqrt(shares @ np.square(log_odds - center)))
    design = np.array([np.ones(len(shares)), (log_odds - center) / unit]).T
    start = np.array([logit(events.sum()), 0.0])
    level, slope = fit_logistic(design, shares, events, start, np.full(2, 1e-30), 1e-14).coef
    return float(level - slope * center / unit), float(slope / unit)


def fit_shift(weights: Floats, log_odds: Floats, rate: float) -> float:
    """Return what to add to these log-odds for the weighted mean risk to be `rate`."""
    shares, aim = weights / weights.sum(), logit(rate)
    ends = aim - log_odds.max() - 1, aim - log_odds.min() + 1
    return float(brentq(lambda shift: shares @ expit(log_odds + shift) - rate, *ends, maxiter=999))


def _auc(sample: Sample) -> Estimate:
    """A row's influence comes from its share of well-ordered pairs, as in DeLong's variance."""
    sizes = sample.counts.sum(axis=0)
    shares = sample.counts / sizes
    below = shares.cumsum(axis=0) - shares / 2
    placements = np.column_stack([1 - below[:, 1], below[:, 0]])
    auc = float(shares[:, 1] @ below[:, 0])
    rarer = min(sample.size(IS_EVENT), sample.size(1 - IS_EVENT))
    return sample.bounded(auc, (placements - auc) / sizes * _allowance(sample, 1), rarer)


def _ks(sample: Sample) -> Estimate:
    """The interval is Newcombe's for a difference of two shares, and reaches further down.

    The widest of many gaps is too wide by luck. `_LUCK` is that excess, as a part of what chance
    moves the gap across the cut-offs that might be the best.
    """
    below = (sample.counts / sample.counts.sum(axis=0)).cumsum(axis=0)
    gaps = np.abs(below[:, 0] - below[:, 1])
    widest, classes = int(gaps.argmax()), (1 - IS_EVENT, IS_EVENT)
    is_below = (np.arange(len(gaps)) <= widest)[:, None]
    less, more = sorted(sample.mean(is_below, among) for among in classes)
    ks = float(gaps[widest])
    down = math.hypot(more.value - more.low, less.high - less.value)
    up = math.hypot(more.high - more.value, less.value - less.low)
    if math.isnan(down):
        return Estimate(ks)
    first, last = np.flatnonzero(gaps >= ks - down)[[0, -1]]
    luck = math.sqrt(((below[last] - below[first]) / list(map(sample.size, classes))).sum()) * _LUCK
    return Estimate(ks, max(ks - down - luck, 0.0), min(ks + up, 1.0))


def _brier(sample: Sample, risks: Floats) -> Estimate:
    errors = np.square(IS_EVENT - risks[:, None])
    brier = sample.mean(errors)
    if sample.counts.any(axis=0).all():
        return brier
    # With one class, the errors of the other are unseen, and their spread with them.
    return sample.bounded(brier.value, np.zeros_like(errors), sample.size())


def _observed_over_expected(sample: Sample, risks: Floats) -> Estimate:
    shares = sample.counts / sample.counts.sum()
    observed, expected = float(shares[:, 1].sum()), float(shares.sum(axis=1) @ risks)
    if not expected:
        return Estimate()
    influence = (IS_EVENT - observed / expected * risks[:, None]) / sample.counts.sum()
    rate = sample.bounded(observed, influence, sample.size(), among=1.0)
    return Estimate(*(each / expected for each in rate))


def _intercept(sample: Sample, log_odds: Floats) -> Estimate:
    """Calibration in the large: the intercept when the slope is held at 1."""
    weights = sample.counts.sum(axis=1)
    shift = fit_shift(weights, log_odds, sample.counts[:, 1].sum() / weights.sum())
    risks = expit(log_odds + shift)
    return sample.symmetric(shift, (IS_EVENT - risks[:, None]) / (weights @ (risks * (1 - risks))))


def _slope(sample: Sample, log_odds: Floats) -> Estimate:
    if (line := fit_line(sample.counts, log_odds)) is None:
        return Estimate()
    risks = expit(line[0] + line[1] * log_odds)
    information = sample.counts.sum(axis=1) * risks * (1 - risks)
    centered = log_odds - information @ log_odds / information.sum()
    leverage = centered / (information @ centered**2) * _allowance(sample, 2)
    return sample.symmetric(line[1], (IS_EVENT - risks[:, None]) * leverage[:, None])


def _allowance(sample: Sample, lost: int) -> float:
    """Widen for the degrees of freedom that a figure uses up, which matters among a few groups."""
    return sample.n_units / max(sample.n_units - lost, 1)
