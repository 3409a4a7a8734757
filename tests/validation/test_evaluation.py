"""`evaluate`, against scikit-learn, SciPy and the definitions."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import (
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coarsely import Calf, InputError, Scorecard, TableCalf, plot
from coarsely.validation.evaluation import evaluate

X, Y = load_breast_cancer(return_X_y=True)
X = X[:, [1, 4, 8, 9, 11, 14]]  # weak columns, so that the AUC is well below 1
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    "model",
    [Scorecard(4), Scorecard(4, pdo=20), TableCalf(), make_pipeline(StandardScaler(), Calf())],
    ids=["scorecard", "credit scale", "table calf", "pipeline"],
)
def test_the_measures_are_those_of_the_held_out_risks(model):
    result = evaluate(model, X, Y)
    risks = cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")[:, 1]
    assert result.fold_aucs == pytest.approx(
        cross_val_score(model, X, Y, cv=FOLDS, scoring="roc_auc")
    )
    assert result.ks == pytest.approx(stats.ks_2samp(risks[Y == 1], risks[Y == 0]).statistic)
    assert result.brier == pytest.approx(brier_score_loss(Y, risks))
    assert result.baseline_brier == pytest.approx(brier_score_loss(Y, np.full(len(Y), Y.mean())))
    false, true = result.roc
    assert len(false) == 101
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(Y, risks), abs=1e-3)
    assert result.auc_by_length[[0, -1]] == pytest.approx([0.5, result.auc])

    groups = result.calibration
    members = np.split(np.argsort(risks), groups.rows.cumsum()[:-1])
    assert groups.rows.min() >= 20
    assert groups.predicted == pytest.approx([risks[rows].mean() for rows in members])
    assert groups.observed == pytest.approx([Y[rows].mean() for rows in members])
    wilson = stats.binomtest(Y[members[1]].sum(), len(members[1])).proportion_ci(method="wilson")
    assert (groups.low[1], groups.high[1]) == pytest.approx(tuple(wilson))


def test_the_interval_has_delongs_variance():
    train, test = next(FOLDS.split(X, Y))
    points = Scorecard(4).fit(X[train], Y[train]).points(X[test])
    pairs = (1 + np.sign(np.subtract.outer(points[Y[test] == 1], points[Y[test] == 0]))) / 2
    auc, variance = pairs.mean(), sum(stats.sem(pairs.mean(axis)) ** 2 for axis in (0, 1))
    for repeats in 1, 3:  # holding the same rows out again tells nothing new
        ends = np.array(evaluate(Scorecard(4), X, Y, cv=[(train, test)] * repeats).auc_interval)
        errors = np.sqrt(variance * ends * (1 - ends) / (auc * (1 - auc)))
        assert (ends - auc) / errors == pytest.approx([-1.959964, 1.959964])


def test_the_interval_covers_the_truth():
    chance, y, covered = np.random.default_rng(0), np.arange(200) % 2, 0
    for _ in range(100):
        low, high = evaluate(Calf(), (y + chance.normal(size=200))[:, None], y).auc_interval
        covered += low < stats.norm.cdf(2**-0.5) < high
    assert 89 <= covered <= 99


def test_copies_of_a_row_in_one_group_do_not_narrow_the_interval():
    rows = np.arange(len(Y)).repeat(4)
    plain, copied = (
        evaluate(Calf(), X[:, :1], Y),
        evaluate(Calf(), X[rows, :1], Y[rows], groups=rows),
    )
    assert np.ptp(copied.auc_interval) == pytest.approx(np.ptp(plain.auc_interval), rel=0.15)


def test_selection_is_inside_the_folds():
    noise, y = np.random.default_rng(0).normal(size=(100, 300)), np.arange(100) % 2
    assert Calf().fit(noise, y).auc_[-1] > 0.9
    assert not evaluate(Calf(), noise, y).has_signal
    assert evaluate(Calf(), X, Y).has_signal


@pytest.mark.parametrize("cv", [5, LeaveOneOut()], ids=repr)
def test_a_perfect_auc_on_few_rows_is_still_uncertain(cv):
    y = np.arange(20) % 2
    result = evaluate(Calf(), 1.0 * y[:, None], y, cv=cv)
    assert (result.auc, result.ks, result.auc_interval[1]) == (1, 1, 1)
    assert result.auc_interval[0] < 0.9


def test_figures_and_text():
    result = evaluate(Scorecard(3), X, Y)
    assert plot(result).data[1].y == pytest.approx(result.roc[1], abs=1e-4)
    assert plot(result, "calibration").data[1].y == pytest.approx(result.calibration.observed)
    assert plot(result, "length").data[0].y == pytest.approx(result.auc_by_length)
    assert f"AUC: {result.auc:.3f} (95% interval" in str(result)
    with pytest.raises(InputError, match="kind must be one of"):
        plot(result, "lift")
