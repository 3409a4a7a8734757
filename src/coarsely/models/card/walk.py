"""The posterior of one column's effect, in time proportional to its number of slots.

The slots are the nodes of a tree. Node 0 is the column's level, which has a flat prior. Ranges hang
from it in two chains, which run outward from the median, and every other slot hangs from it alone.
For a variance v, a node's effect is its parent's plus a normal step of variance `v * length`, and
then `slope * score` is added, where the slope has variance v. One step may also jump.

Each node is observed once, with a known precision. On a tree, the posterior mean then takes one
pass from the leaves and one back (Gaussian belief propagation). The slope and the jump each add a
term of rank one to the covariance, which the Sherman-Morrison formula takes in.
"""

from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints

JUMP_VARIANCE = 1.0


class Tree(NamedTuple):
    """The nodes of a column, each after its parent."""

    parents: Ints
    lengths: Floats
    scores: Floats


@kernel
def shapes(
    parents: Ints, lengths: Floats, scores: Floats, y: Floats, precision: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Return each variance's log evidence and posterior mean: without a jump, then with one."""
    n, n_variances = len(y), len(variances)
    evidence, means = np.empty(2 * n_variances), np.empty((2 * n_variances, n))
    for i, variance in enumerate(variances):
        passed, jump_precisions, log_det = _factor(parents, lengths, variance, precision)
        walk = parents, lengths, variance, passed, precision
        line = _residual(walk, scores)
        inflation = 1 + variance * _inner(scores, precision, line)
        slope_variance = variance / inflation
        rest = _less_slope(_residual(walk, y), scores, precision, line, slope_variance)
        evidence[i] = -(_inner(y, precision, rest) + log_det + np.log(inflation)) / 2

        shared = subtree_sums(parents, precision, line)
        for k in range(n):
            jump_precisions[k] -= slope_variance * shared[k] * shared[k]
        gain, jump = _jump(parents, subtree_sums(parents, precision, rest), jump_precisions)
        left = _less_slope(_residual(walk, jump), scores, precision, line, slope_variance)
        evidence[n_variances + i] = evidence[i] + gain
        for k in range(n):
            means[i, k], means[n_variances + i, k] = y[k] - rest[k], y[k] - rest[k] + left[k]
    return evidence, means


@kernel
def subtree_sums(parents: Ints, weights: Floats, values: Floats) -> Floats:
    """Add up the weighted values of each node and of all below it. Node 0's own is left out."""
    sums = np.zeros(len(values))
    for k in range(len(sums) - 1, 0, -1):
        sums[k] += weights[k] * values[k]
        sums[parents[k]] += sums[k]
    return sums


@kernel
def _factor(
    parents: Ints, lengths: Floats, variance: float, precision: Floats
) -> tuple[Floats, Floats, float]:
    """Return what the walk alone implies, whatever is observed.

    That is the share of its subtree's information that each node passes up (for node 0, its
    posterior variance), the precision of a jump in each step, and the log determinant.
    """
    n, gathered = len(parents), precision.copy()
    passed, uncertainty, jumps, log_det = np.empty(n), np.empty(n), np.zeros(n), 0.0
    for k in range(n - 1, 0, -1):
        passed[k] = 1 / (1 + variance * lengths[k] * gathered[k])
        gathered[parents[k]] += gathered[k] * passed[k]
        log_det -= np.log(passed[k])
    passed[0] = uncertainty[0] = 1 / gathered[0]
    for k in range(1, n):
        sent, above = gathered[k] * passed[k], uncertainty[parents[k]]
        uncertainty[k] = passed[k] * (passed[k] * above + variance * lengths[k])
        jumps[k] = sent - sent * sent * above
    return passed, jumps, log_det + np.log(gathered[0])


@kernel
def _residual(walk: tuple[Ints, Floats, float, Floats, Floats], y: Floats) -> Floats:
    """Return `y` less its posterior mean under the walk alone."""
    parents, lengths, variance, passed, precision = walk
    mean, residual = np.zeros(len(y)), np.empty(len(y))
    for k in range(len(y) - 1, 0, -1):
        mean[k] += precision[k] * y[k]
        mean[parents[k]] += mean[k] * passed[k]
    mean[0] = (mean[0] + precision[0] * y[0]) * passed[0]
    residual[0] = y[0] - mean[0]
    for k in range(1, len(y)):
        mean[k] = passed[k] * (mean[parents[k]] + variance * lengths[k] * mean[k])
        residual[k] = y[k] - mean[k]
    return residual


@kernel
def _less_slope(
    residual: Floats, scores: Floats, precision: Floats, line: Floats, slope_variance: float
) -> Floats:
    """Take the fitted slope out of a residual, in place. `line` is the residual of the scores."""
    slope = slope_variance * _inner(scores, precision, residual)
    for k in range(len(residual)):
        residual[k] -= slope * line[k]
    return residual


@kernel
def _jump(parents: Ints, gradients: Floats, precisions: Floats) -> tuple[float, Floats]:
    """Return the log evidence for one jump at any step, and the effect of the expected jump."""
    n, best, total = len(parents), -np.inf, 0.0
    jump, gains = np.zeros(n), np.zeros(n)
    for k in range(1, n):
        precision = max(precisions[k], 0.0) + 1 / JUMP_VARIANCE
        jump[k] = gradients[k] / precision
        gains[k] = (jump[k] * gradients[k] - np.log(precision * JUMP_VARIANCE)) / 2
        best = max(best, gains[k])
    for k in range(1, n):
        gains[k] = np.exp(gains[k] - best)
        total += gains[k]
    for k in range(1, n):
        jump[k] = jump[parents[k]] + jump[k] * gains[k] / total
    return best + np.log(total / (n - 1)), jump


@kernel
def _inner(first: Floats, weights: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * weights[k] * second[k]
    return total
