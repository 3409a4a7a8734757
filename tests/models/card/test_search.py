import itertools

import numpy as np
import pytest
from scipy.optimize import isotonic_regression
from scipy.special import expit

from coarsely.models.card.moves import Runs, find_offers
from coarsely.models.card.patterns import Rows
from coarsely.models.card.problem import Problem
from coarsely.models.card.rounding import integer_points
from coarsely.models.card.turns import step_signs
from coarsely.models.families import Binomial
from coarsely.models.newton import Prior


def fitted(flags, y):
    rows = Rows.alike(amounts := np.column_stack([np.ones(len(y)), y, y]))
    for row in flags:
        rows = rows.split(row.astype(np.uint8), np.array([False, True]), amounts)
    start = np.zeros(len(flags) + 1)
    prior = Prior(start, np.diag([1e-9, *[1] * len(flags)]))
    return rows, rows.patterns.smoothed(Binomial()).fit(start, prior, 1e-12)


def test_offers_equal_the_score_and_wald_statistics():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 6, (2, 3000)).astype(np.uint8)
    y = 1.0 * (rng.random(3000) < 0.4 + 0.05 * (codes[0] < 2) + 0.01 * codes[1])
    rows, fit = fitted([codes[0] < 2], y)
    firsts, stops = np.array(list(itertools.combinations(range(6), 2))).T
    runs = Runs(np.arange(7), np.array([0, 7]), 0 * firsts, firsts, stops)
    offers = find_offers(
        Problem(Binomial(), codes[1:], np.ones(3000), y, [], 1), runs, y, rows, fit
    )
    for i, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        meets = (first <= codes[1]) & (codes[1] < stop)
        design = np.column_stack([np.ones(3000), codes[0] < 2, meets])
        risk = expit(design[:, :2] @ fit.coef)
        hessian = design.T * risk * (1 - risk) @ design + np.diag([0, 1, 1])
        statistic = (meets @ (y - risk)) ** 2 * np.linalg.inv(hessian)[2, 2] / 2
        assert offers.gains[i] == pytest.approx(statistic)
        refitted = fit.loss - fitted([meets], y)[1].loss
        assert offers.swap_gains(np.array([i]))[0, 0] == pytest.approx(refitted, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lock", [0, 3])
def test_integer_points_equal_exhaustive_search(seed, lock):
    rng = np.random.default_rng(seed)
    flags = rng.integers(0, 2, (4, 2000))
    fit = fitted(flags, 1.0 * (rng.random(2000) < expit(rng.normal(size=4) @ flags)))[1]

    def loss(points):
        basis = np.column_stack([np.eye(5)[0], np.append(0, points)])
        best = np.linalg.solve(basis.T @ fit.hessian @ basis, basis.T @ fit.hessian @ fit.coef)
        gap = basis @ best - fit.coef
        return gap @ fit.hessian @ gap / 2

    signs = np.sign(fit.coef[1:]).astype(int)
    every = signs * list(itertools.product([lock] if lock else range(1, 5), *[range(1, 5)] * 3))
    points, _, added = integer_points(fit, 4, signs * [lock, 0, 0, 0])
    assert loss(points) == pytest.approx(added) == min(map(loss, every))


@pytest.mark.parametrize("seed", range(10))
def test_turns_equal_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(size=7), rng.uniform(1, 9, 7)

    def cost(turns, rises):
        total = 4.0 * len(turns)
        for k, own in enumerate(np.split(np.arange(7), turns)):
            fit = isotonic_regression(values[own], weights=weights[own], increasing=rises != k % 2)
            total += weights[own] @ (values[own] - fit.x) ** 2
        return total

    every = [list(c) for n in range(7) for c in itertools.combinations(range(1, 7), n)]
    turns = np.flatnonzero(step_signs(values, weights, 4.0) == 0) + 1
    least = min(cost(each, rises) for each in every for rises in (0, 1))
    assert min(cost(turns, 0), cost(turns, 1)) == pytest.approx(least)
