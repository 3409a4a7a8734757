"""`evaluate`, against scikit-learn, SciPy and the definitions."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import (
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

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
    result = evaluate(model, X, Y, repeats=1)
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
    assert (groups.low[1], groups.high[1]) == pytest.approx(tuple(wilson), abs=0.02)


def test_the_interval_has_delongs_variance():
    train, test = next(FOLDS.split(X, Y))
    points = Scorecard(4).fit(X[train], Y[train]).points(X[test])
    pairs = (1 + np.sign(np.subtract.outer(points[Y[test] == 1], points[Y[test] == 0]))) / 2
    auc, variance = pairs.mean(), sum(stats.sem(pairs.mean(axis)) ** 2 for axis in (0, 1))
    for repeats in 1, 3:  # holding the same rows out again tells nothing new
        ends = np.array(evaluate(Scorecard(4), X, Y, cv=[(train, test)] * repeats).auc_interval)
        errors = np.sqrt(variance * ends * (1 - ends) / (auc * (1 - auc)))
        assert (ends - auc) / errors == pytest.approx([-1.96, 1.96], abs=0.12)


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


def noise(n, p, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p)), np.arange(n) % 2


@pytest.mark.parametrize("model", [Scorecard(3), make_pipeline(StandardScaler(), Calf())], ids=repr)
def test_a_fitted_model_is_not_refitted_on_other_rows(model):
    fitted = clone(model).fit(X[:300], Y[:300])
    own = evaluate(fitted, X[299::-1], Y[299::-1], repeats=1)
    assert own.auc == evaluate(model, X[299::-1], Y[299::-1], repeats=1).auc
    for other in X[269:], X[269:, :3]:
        with pytest.raises(InputError, match=r"validate\(model, X, y\)"):
            evaluate(fitted, other, Y[269:])


def test_leave_one_out_finds_nothing_in_noise():
    result = evaluate(Scorecard(), *noise(30, 3), cv=LeaveOneOut())
    assert result.auc_interval[0] < 0.45 < result.auc < 0.55 < result.auc_interval[1]
    assert result.ks < 0.1


def test_repeats_count_each_row_once():
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)
    for options in {"cv": cv}, {"repeats": 4, "cv": 3}:
        result = evaluate(Calf(), *noise(72, 10), **options)
        assert (len(result.fold_aucs), result.calibration.rows.sum()) == (12, 72)
        assert result.scores.counts.sum(axis=0) == pytest.approx([36, 36])
    with pytest.raises(ValueError, match="repeats must be"):
        evaluate(Calf(), X, Y, cv=cv, repeats=2)


def test_a_small_table_is_cut_again_until_the_seed_hardly_matters():
    wide, y = noise(72, 135)
    wide[:, :5] += 0.5 * y[:, None]
    once, steady = (
        [evaluate(Calf(max_features=3), wide, y, repeats=n, random_state=s).auc for s in range(4)]
        for n in (1, "auto")
    )
    assert np.ptp(steady) < 0.04 < np.ptp(once)
    assert evaluate(Calf(), X[:, :1], Y).repeats == 1


def test_frequency_weights_are_rows():
    counts = np.random.default_rng(0).integers(0, 4, len(Y))
    weighted = evaluate(Calf(), X, Y, sample_weight=counts, repeats=1)
    repeated = evaluate(Calf(), X.repeat(counts, axis=0), Y.repeat(counts), repeats=1)
    assert (str(weighted), weighted.weighting) == (str(repeated), "frequency")
    kept_whole = evaluate(Calf(), X, Y, sample_weight=counts, cv=FOLDS)
    train, test = next(FOLDS.split(X, Y))
    points = Calf().fit(X[train], Y[train], counts[train]).risk(X[test])
    expected = roc_auc_score(Y[test], points, sample_weight=counts[test])
    assert kept_whole.fold_aucs[0] == pytest.approx(expected)


def test_sampling_weights_weigh_the_fits_and_the_figures():
    weights = np.random.default_rng(0).lognormal(size=len(Y))
    result = evaluate(Calf(), X, Y, sample_weight=1000 * weights, repeats=1)
    risks, aucs = np.empty(len(Y)), []
    for train, test in FOLDS.split(X, Y):
        risks[test] = Calf().fit(X[train], Y[train], weights[train]).risk(X[test])
        aucs.append(roc_auc_score(Y[test], risks[test], sample_weight=weights[test]))
    assert result.fold_aucs == pytest.approx(aucs)
    assert result.brier == pytest.approx(brier_score_loss(Y, risks, sample_weight=weights))
    assert result.calibration.rows.sum() == len(Y)
    cut = result.thresholds(at=0.55).row(0, named=True)
    assert cut["sensitivity"] == pytest.approx(np.average(risks >= 0.55, weights=weights * Y))
    assert cut["ppv"] == pytest.approx(np.average(Y, weights=weights * (risks >= 0.55)))


@pytest.mark.parametrize("last", [LogisticRegression(), LinearSVC()], ids=repr)
def test_the_baseline_is_scored_on_the_same_folds(last):
    other, labels = make_pipeline(StandardScaler(), last), np.where(Y, "good", "bad")
    result = evaluate(Calf(max_features=1), X, labels, repeats=1, baseline=other)
    found = result.baseline
    expected = cross_val_score(other, X, Y, cv=FOLDS, scoring="roc_auc").mean()
    assert (found.auc, found.difference) == pytest.approx((expected, result.auc - expected))
    assert found.difference_interval[1] < 0
    assert found.p_value < 0.001
    assert f"{type(last).__name__} on the same folds" in str(result)


def test_pairing_cancels_the_luck_that_two_models_share():
    same = evaluate(Calf(), X, Y, repeats=1, baseline=Calf()).baseline
    assert (*same.difference_interval, same.p_value) == pytest.approx((0, 0, 1))


def test_a_baseline_that_cannot_be_used_is_explained():
    with pytest.raises(ValueError, match="baseline must be"):
        evaluate(Calf(), X, Y, baseline=StandardScaler())
    with pytest.raises(InputError, match="put an encoder"):
        evaluate(Scorecard(), np.where(X > 20, np.nan, X), Y, baseline=LogisticRegression())
