import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score

import coarsely as co
from coarsely.counts.concordance import concordance
from tests.outcomes import costs, follow_up, patients

X, TRUTH = patients(1500)
NEW, NEW_TRUTH = patients(600, seed=1)


@pytest.fixture(scope="module")
def survival():
    return co.SurvivalScorecard(horizons=[2, 5]).fit(X, follow_up(TRUTH))


@pytest.fixture(scope="module")
def amount():
    return co.ScorecardRegressor().fit(X, costs(TRUTH))


def test_concordance_counts_every_pair():
    rng = np.random.default_rng(0)
    (scores, times), events, w = rng.integers(0, 8, (2, 90)), rng.random(90) < 0.6, rng.random(90)
    first = events[:, None] & ((times[:, None] < times) | ((times[:, None] == times) & ~events))
    in_order = first * (np.sign(scores[:, None] - scores) + 1) / 2
    found = concordance(scores, events, times * 1.0, w)
    assert found.c_index == pytest.approx(w @ in_order @ w / (w @ first @ w))
    np.testing.assert_allclose(found.concordant, (in_order + in_order.T) @ w)
    np.testing.assert_allclose(found.comparable, (first | first.T) @ w)


def test_calibration_is_kaplan_meiers(survival):
    y = follow_up(NEW_TRUTH, 1)
    result, totals = co.validate(survival, NEW, y), survival.points(NEW)
    assert result.c_index == survival.score(NEW, y)
    for row in result.calibration.to_dicts():
        low, high = (float(row["totals"].split(" to ")[end]) for end in (0, -1))
        own = y.filter(inside := (low <= totals) & (totals <= high))
        curve = stats.ecdf(stats.CensoredData.right_censored(own["years"], ~own["died"])).cdf
        assert row["kaplan_meier"] == pytest.approx(curve.evaluate(row["horizon"]))
        assert row["risk"] == pytest.approx(survival.risk(NEW, row["horizon"])[inside].mean())


def test_the_figures_of_an_amount_are_scikit_learns(amount):
    y, w = costs(NEW_TRUTH, 1), np.random.default_rng(0).random(len(NEW))
    result, given = (
        co.validate(amount, NEW, y, sample_weight=w, by="stage"),
        (y, amount.predict(NEW)),
    )
    assert result.r2 == pytest.approx(metrics.r2_score(*given, sample_weight=w))
    assert result.rmse == pytest.approx(metrics.root_mean_squared_error(*given, sample_weight=w))
    assert result.mae == pytest.approx(metrics.mean_absolute_error(*given, sample_weight=w))
    assert result.by["level"].to_list() == ["early", "late", "unknown"]


def test_copies_within_groups_do_not_narrow_an_interval(survival, amount):
    rows = np.repeat(np.arange(len(NEW)), 3)
    for model, y in (survival, follow_up(NEW_TRUTH)), (amount, costs(NEW_TRUTH)):
        once, grouped = (
            co.validate(model, NEW, y),
            co.validate(model, NEW[rows], y[rows], groups=rows),
        )
        np.testing.assert_allclose(*(list(own.estimates.values()) for own in (once, grouped)))
        counted = co.validate(model, NEW, y, sample_weight=[3] * len(NEW), weighting="frequency")
        assert (
            str(counted).splitlines()[1:]
            == str(co.validate(model, NEW[rows], y[rows])).splitlines()[1:]
        )


def test_evaluate_is_cross_validation_and_refuses_other_rows(survival, amount):
    for model, draw in (survival, follow_up), (amount, costs):
        expected = cross_val_score(clone(model), X, draw(TRUTH), cv=KFold(3))
        np.testing.assert_allclose(
            co.evaluate(model, X, draw(TRUTH), cv=KFold(3)).fold_scores, expected
        )
        with pytest.raises(ValueError, match="use validate"):
            co.evaluate(model, NEW, draw(NEW_TRUTH))
        for options in {"prevalence": 0.1}, {"X": NEW, "y": NEW_TRUTH > 0}:
            with pytest.raises(ValueError, match="yes or no"):
                co.recalibrate(model, **options)
