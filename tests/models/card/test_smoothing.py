import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

from coarsely.models.card.problem import Column, Problem
from coarsely.models.card.smoothing import smooth
from coarsely.models.card.walk import shapes
from coarsely.models.families import Binomial


def problem(codes, y, ordered=True, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    columns = []
    for row in codes:
        slots = np.arange(row.max() + 1)
        columns.append(Column(np.bincount(row, weights), slots, ordered, slots[:0], slots))
    return Problem(Binomial(), codes.astype(np.uint8), weights, weights * y, columns, 1)


def dense_posterior(prior, y, precision):
    """Gaussian process regression, with a very wide prior on the level."""
    signal = prior + 1e6
    covariance = signal + np.diag(1 / precision)
    solved = np.linalg.solve(covariance, y)
    return -(y @ solved + np.linalg.slogdet(covariance)[1]) / 2, signal @ solved


@pytest.mark.parametrize("seed", range(3))
def test_passes_over_the_tree_equal_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    parents, variances = np.array([0, 0, 1, 2, 0, 4, 5, 0, 0]), np.array([0, 0.1, 2])
    lengths, scores, y, precision = rng.random(9), *rng.normal(size=(2, 9)), rng.uniform(1, 20, 9)
    paths = np.eye(9)
    for k in range(1, 9):
        paths[k] += paths[parents[k]]
    paths = paths[:, 1:]
    walk = paths * lengths[1:] @ paths.T + np.outer(scores, scores)
    plain, jumped = [dense_posterior(v * walk, y, precision) for v in variances], []
    for v in variances:
        each = [dense_posterior(v * walk + np.outer(z, z), y, precision) for z in paths.T]
        logs, means = map(np.array, zip(*each, strict=True))
        jumped.append((logsumexp(logs) - np.log(8), softmax(logs) @ means))
    logs, means = map(np.array, zip(*plain, *jumped, strict=True))
    evidence, found = shapes(parents, lengths, scores, y, precision, variances)
    assert evidence - evidence[0] == pytest.approx(logs - logs[0], abs=1e-4)
    assert found == pytest.approx(means, abs=1e-4)


@pytest.mark.parametrize("ordered", [True, False])
def test_noise_is_smoothed_away(ordered):
    rng = np.random.default_rng(0)
    codes, y = rng.integers(0, 30, (20, 2000)), rng.random(2000) < 0.3
    means = smooth(problem(codes, y, ordered)).means
    assert means.mean() == pytest.approx(y.mean(), abs=0.002)
    assert means.std() < 0.015  # one column's raw rates vary by 0.056


def test_a_line_and_a_jump_are_recovered():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 30, (6, 8000))
    truth = expit(codes[0] / 15 + 1.5 * (codes[1] >= 11) - 2)
    means, effects, _ = smooth(problem(codes, rng.random(8000) < truth))
    assert np.abs(means - truth).mean() < 0.02
    assert np.diff(effects[1].smooth[:30])[10] == pytest.approx(1.5, abs=0.2)


def test_a_weight_is_a_repeated_row_in_any_order_of_columns():
    rng = np.random.default_rng(0)
    codes, counts = rng.integers(0, 8, (3, 500)), rng.integers(1, 4, 500)
    y = rng.random(500) < expit(codes[0] / 4 - codes[2] / 6)
    weighted = smooth(problem(codes, y, weights=counts * 1.0)).means
    repeated = smooth(problem(codes[::-1].repeat(counts, axis=1), y.repeat(counts))).means
    assert weighted.repeat(counts) == pytest.approx(repeated)
