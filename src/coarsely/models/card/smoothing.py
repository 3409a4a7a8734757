"""Replace each 0/1 label by a smooth model's risk, so that the card fits signal and not noise.

Choosing among thousands of thresholds on raw labels picks whichever the noise favours. So a
Bayesian additive model is fitted first. Each column's effect is a straight line plus a random walk
over its bins, with a scale that is averaged over by its evidence, and may be 0. How likely each
scale is comes from all the columns together: in a table of noise, nearly nothing is left.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri, softmax

from coarsely.core.types import Floats, Ints
from coarsely.models.card.problem import Problem

_VARIANCES = np.array([0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]) ** 2 / 2
_FIRST_BELIEF = np.array([6, 1, 1, 1, 1, 1, 1]) / 6
_SWEEPS = 4
_LONGEST_STEP = 2.0  # in log-odds; Newton's method overshoots where events are rare


class _Column(NamedTuple):
    position: int
    filled: Ints
    prior: Floats
    effect: Floats


def smoothed_risks(problem: Problem) -> Floats:
    """Return each row's risk under the smooth model, fitted one column at a time."""
    weights, events = problem.weights, problem.events
    log_odds = np.full(len(weights), logit(events.sum() / weights.sum()))
    n_slots, residuals = problem.sizes.shape[1], events - weights * expit(log_odds)

    def strength(column: _Column) -> float:
        slopes = np.bincount(problem.codes[column.position], residuals, n_slots)[column.filled]
        return float(np.float32(slopes @ column.prior @ slopes))

    # Strongest first, so that the order of the table's columns does not matter.
    columns = sorted((_column(problem, j) for j in range(len(problem.codes))), key=strength)[::-1]
    belief, evidence = _FIRST_BELIEF, np.zeros((len(columns), len(_VARIANCES)))
    for _ in range(_SWEEPS):
        for i, column in enumerate(columns):
            codes, risks = problem.codes[column.position].astype(np.intp), expit(log_odds)
            expected = weights * risks
            slopes = np.bincount(codes, events - expected, n_slots)[column.filled]
            curves = np.bincount(codes, expected * (1 - risks), n_slots)[column.filled] + 1e-9
            step = np.zeros(n_slots)
            step[column.filled], evidence[i] = _step(column, slopes, curves, belief)
            column.effect[:] += step[column.filled]
            log_odds += step.take(codes)
        for _ in range(10):
            belief = softmax(evidence + np.log(belief), axis=1).sum(axis=0) + _FIRST_BELIEF
    smoothed: Floats = expit(log_odds)
    return smoothed


def _column(problem: Problem, j: int) -> _Column:
    filled = np.flatnonzero(problem.sizes[j])
    sizes, prior = problem.sizes[j, filled], np.eye(len(filled))
    if problem.ordered[j] and (n := np.count_nonzero(filled < problem.n_bins[j])):
        scores = ndtri((sizes[:n].cumsum() - sizes[:n] / 2) / sizes[:n].sum()).clip(-4, 4)
        walk = (np.abs(scores[:, None]) + np.abs(scores) - np.abs(scores[:, None] - scores)) / 2
        prior[:n, :n] = np.outer(scores, scores) + walk
    return _Column(j, filled, _centred(prior, sizes), np.zeros(len(filled)))


def _centred(covariance: Floats, weights: Floats) -> Floats:
    """Take the weighted mean out of an effect: that part is the intercept's."""
    shares = weights / weights.sum()
    means = covariance @ shares
    centred: Floats = covariance - means - means[:, None] + means @ shares
    return centred


def _step(column: _Column, slopes: Floats, curves: Floats, belief: Floats) -> tuple[Floats, Floats]:
    """Return the move to the column's posterior mean effect, and each scale's log evidence."""
    roots, total = np.sqrt(curves), curves.sum()
    observed = column.effect + slopes / curves
    level = curves @ observed / total
    spreads, axes = np.linalg.eigh(roots[:, None] * _centred(column.prior, curves) * roots)
    seen = ((observed - level) * roots) @ axes
    signal = _VARIANCES[:, None] * np.maximum(spreads, 0)
    trust = signal / (1 + signal)
    evidence = (trust @ seen**2 - np.log1p(signal).sum(axis=1)) / 2
    chances = belief * np.exp(evidence - evidence.max())
    step = level + axes @ (seen * (chances @ trust) / chances.sum()) / roots - column.effect
    return step.clip(-_LONGEST_STEP, _LONGEST_STEP), evidence
