"""Replace each 0/1 label by a smooth model's risk, so that the card fits signal and not noise.

Choosing among thousands of thresholds on raw labels picks whichever the noise favours. So a
Bayesian additive model is fitted first. Each column's effect is a straight line plus a random walk
over its bins, at a scale that may be 0, and perhaps one sharp jump. These shapes are averaged by
their evidence. How likely each is comes from all the columns together, so in a table of noise
nearly nothing is left.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri, softmax

from coarsely.core.types import Array, Floats, Ints
from coarsely.models.card.problem import Problem

_VARIANCES = np.array([0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]) ** 2 / 2
_JUMP_VARIANCE = 1.0
_FIRST_BELIEF = np.array([6, 1, 1, 1, 1, 1, 1, 1, *[0.2] * 6]) / 6
"""The weight of each variance without a jump, then with one, before the columns are seen."""
_SWEEPS = 4
_LONGEST_STEP = 2.0  # in log-odds; Newton's method overshoots where events are rare


class _Column(NamedTuple):
    position: int
    filled: Ints
    prior: Floats
    jumps: Floats
    """A row for each place where the effect could jump: 1 from there on."""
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
    belief, evidence = _FIRST_BELIEF, np.zeros((len(columns), len(_FIRST_BELIEF)))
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
    n = np.count_nonzero(filled < problem.n_bins[j]) * problem.ordered[j]
    if n:
        scores = ndtri((sizes[:n].cumsum() - sizes[:n] / 2) / sizes[:n].sum()).clip(-4, 4)
        walk = (np.abs(scores[:, None]) + np.abs(scores) - np.abs(scores[:, None] - scores)) / 2
        prior[:n, :n] = np.outer(scores, scores) + walk
    jumps = np.eye(len(filled))  # a level, a special value or missing can jump by itself
    jumps[:n, :n] = np.tri(n).T
    return _Column(j, filled, _centred(prior, sizes), jumps, np.zeros(len(filled)))


def _centred(covariance: Floats, weights: Floats) -> Floats:
    """Take the weighted mean out of an effect: that part is the intercept's."""
    shares = weights / weights.sum()
    means = covariance @ shares
    centred: Floats = covariance - means - means[:, None] + means @ shares
    return centred


def _step(column: _Column, slopes: Array, curves: Array, belief: Floats) -> tuple[Floats, Floats]:
    """Return the move to the column's posterior mean effect, and each shape's log evidence."""
    roots, total = np.sqrt(curves), curves.sum()
    observed = column.effect + slopes / curves
    level = curves @ observed / total
    spreads, axes = np.linalg.eigh(roots[:, None] * _centred(column.prior, curves) * roots)
    seen = ((observed - level) * roots) @ axes
    signal = _VARIANCES[:, None] * np.maximum(spreads, 0)
    trust = signal / (1 + signal)
    smooth = (trust @ seen**2 - np.log1p(signal).sum(axis=1)) / 2

    jumps = ((column.jumps - (column.jumps @ curves / total)[:, None]) * roots) @ axes
    precisions = (1 - trust) @ jumps.T**2 + 1 / _JUMP_VARIANCE
    heights = ((1 - trust) * seen) @ jumps.T / precisions
    gains = (heights**2 * precisions - np.log(precisions * _JUMP_VARIANCE)) / 2
    best = gains.max(axis=1)
    places = np.exp(gains - best[:, None])
    jumped = (heights * places / places.sum(axis=1, keepdims=True)) @ jumps

    evidence = np.concatenate([smooth, smooth + best + np.log(places.mean(axis=1))])
    means = np.concatenate([trust * seen, jumped + trust * (seen - jumped)])
    chances = belief * np.exp(evidence - evidence.max())
    step = level + axes @ (chances @ means / chances.sum()) / roots - column.effect
    return step.clip(-_LONGEST_STEP, _LONGEST_STEP), evidence
