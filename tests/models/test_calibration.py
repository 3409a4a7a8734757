import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from coarsely.models.calibration import fit_calibration


def logistic_rows(n, seed=0):
    random = np.random.default_rng(seed)
    points = random.normal(size=n)
    return points, (random.random(n) < expit(2 * points - 1)).astype(int)


def test_is_logistic_regression_on_platts_targets():
    points, y = logistic_rows(300)
    targets = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / (len(y) - y.sum() + 2))
    twin = LogisticRegression(C=1e12, tol=1e-12).fit(
        np.tile(points, 2)[:, None], np.repeat([1, 0], len(y)), np.r_[targets, 1 - targets]
    )
    expected = twin.coef_.item(), twin.intercept_.item()
    assert fit_calibration(points, y) == pytest.approx(expected, rel=1e-6)


def test_a_table_of_counts_equals_its_rows():
    points, y = logistic_rows(2000)
    points = np.rint(3 * points)
    points[0] = 500
    table, counts = np.unique(np.c_[points, y], axis=0, return_counts=True)
    table, counts = np.r_[table, [[1e9, 0]]], np.r_[counts, 0]
    assert fit_calibration(*table.T, counts) == pytest.approx(fit_calibration(points, y))


@pytest.mark.parametrize("count", [1, 10, 1e9])
def test_separated_classes_stay_short_of_certainty(count):
    slope, intercept = fit_calibration(np.array([0, 1]), np.array([0, 1]), np.full(2, count))
    assert expit(intercept) == pytest.approx(1 / (count + 2), rel=1e-4)
    assert expit(-slope - intercept) == pytest.approx(1 / (count + 2), rel=1e-4)


def test_equal_points_give_the_base_rate():
    slope, intercept = fit_calibration(np.full(1000, 7.0), np.arange(1000) < 200)
    assert (slope, expit(intercept)) == (0, pytest.approx(0.2, abs=1e-3))


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e10), (1e-100, 0), (1e100, -1e101)])
def test_units_and_offsets_change_no_probability(unit, offset):
    points, y = logistic_rows(500)
    moved = points * unit + offset
    expected = np.polyval(fit_calibration(points, y), points)
    np.testing.assert_allclose(np.polyval(fit_calibration(moved, y), moved), expected, atol=1e-4)


def test_one_wild_row_does_not_flatten_the_line():
    points, y = logistic_rows(500)
    slope, _ = fit_calibration(np.r_[points, 1e9], np.r_[y, 0])
    assert slope > 0.7 * fit_calibration(points, y)[0]


def test_more_points_never_mean_lower_odds():
    points, y = logistic_rows(500)
    assert 0 < fit_calibration(-points, y)[0] < 1e-3


def test_subnormal_points_give_a_finite_line():
    points, y = logistic_rows(100)
    assert np.isfinite(fit_calibration(points * 1e-320, y)).all()
