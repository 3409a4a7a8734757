"""The cards for an amount and for a time to event."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely as co
from tests.outcomes import costs, follow_up, patients, true_risk

X, TRUTH = patients(6000)
CASES = {"amount": (co.ScorecardRegressor, costs), "survival": (co.SurvivalScorecard, follow_up)}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@parametrize_with_checks([co.ScorecardRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_an_amount_is_recovered_in_any_unit():
    y = costs(TRUTH)
    card = co.ScorecardRegressor().fit(X, y)
    assert np.abs(card.predict(X) - 5000 - 1000 * TRUTH).mean() < 50
    assert "no evidence" in card.left_out_["noise"]
    assert co.ScorecardRegressor().fit(X, y * 1e-9 - 3).rules_ == card.rules_
    seen = card.prediction_table().filter(pl.col("rows") > 0)
    means = pl.DataFrame({"t": card.points(X), "y": y}).group_by("t").mean().sort("t")["y"]
    np.testing.assert_allclose(seen["observed_mean"], means)


@pytest.mark.parametrize("horizon", [1, 2.5, 5, 9])
def test_risks_are_right_under_censoring(horizon):
    card = co.SurvivalScorecard(horizons=5).fit(X, follow_up(TRUTH))
    assert np.abs(card.risk(X, horizon) - true_risk(TRUTH, horizon)).mean() < 0.02


def test_risks_are_right_when_times_are_whole_years():
    rng = np.random.default_rng(0)
    years = np.ceil(8 * (rng.exponential(size=len(X)) / np.exp(TRUTH)) ** (1 / 1.5))
    y = np.rec.fromarrays([years <= 6, np.minimum(years, 6)])
    assert np.abs(co.SurvivalScorecard().fit(X, y).risk(X, 4) - true_risk(TRUTH, 4)).mean() < 0.02


def test_rare_events_in_many_rows_are_all_used():
    many, truth = patients(200_000)
    card = co.SurvivalScorecard(3).fit(many, follow_up(truth - 4))
    np.testing.assert_allclose(card.risk(many, 5).mean(), true_risk(truth - 4, 5).mean(), rtol=0.1)
    assert np.corrcoef(card.points(many), truth)[0, 1] > 0.97


def test_the_outcome_comes_in_any_form_and_never_predicts():
    y = follow_up(TRUTH)
    card = co.SurvivalScorecard().fit(X, y)
    for other in y[:, ::-1].to_pandas(), y.to_numpy(structured=True), y[:, ::-1].to_numpy():
        assert co.SurvivalScorecard().fit(X, other).rules_ == card.rules_
    leaky = X.hstack(y).with_columns(later=(y["years"] * 12).round())
    again = co.SurvivalScorecard().fit(leaky, y)
    assert again.rules_ == card.rules_
    assert all("outcome itself" in again.left_out_[name] for name in ("died", "years", "later"))


@pytest.mark.parametrize(
    ("change", "horizons", "message"),
    [
        ({"years": pl.col("years") - 1}, None, "'years' is negative"),
        ({"years": None}, None, "'years' is missing"),
        ({"died": False}, None, "no events"),
        ({"died": pl.col("died") + 1}, None, "'died' must be True or 1"),
        ({}, 20, "horizon 20 is beyond follow-up"),
        ({}, -1, "horizon"),
    ],
)
def test_bad_follow_up_is_refused(change, horizons, message):
    with pytest.raises(ValueError, match=message):
        co.SurvivalScorecard(horizons=horizons).fit(X, follow_up(TRUTH).with_columns(**change))


def test_noise_gets_no_card(case):
    kind, draw = case
    few = patients(400)[0]
    assert sum(bool(kind().fit(few, draw(np.zeros(400), seed)).rules_) for seed in range(20)) <= 1


def test_a_weight_of_two_is_two_rows(case):
    kind, draw = case
    y, weights = draw(TRUTH[:800]), np.arange(800) % 3
    rows = np.repeat(np.arange(800), weights)
    weighed, repeated = kind().fit(X[:800], y, weights), kind().fit(X[rows], y[rows])
    np.testing.assert_allclose(weighed.predict(X), repeated.predict(X), atol=1e-7)


def test_copies_within_groups_add_no_evidence(case):
    kind, draw = case
    rows = np.repeat(np.arange(150), 10)
    y = draw(np.zeros(150))[rows]
    assert kind().fit(X[rows], y).rules_
    assert not kind().fit(X[rows], y, groups=rows).rules_


def test_dask_gives_the_same_card(case):
    kind, draw = case
    y = draw(TRUTH).to_pandas()
    table = pd.concat([X.to_pandas(), y], axis=1).assign(w=np.arange(len(X)) % 7 / 3)
    target = y.name if y.ndim == 1 else list(y)
    whole = kind().fit(table[X.columns], y, table["w"])
    with dask.config.set(scheduler="synchronous"):
        parts = dd.from_pandas(table, npartitions=3)
        spread = kind().fit(parts[X.columns], parts[target], parts["w"])
        result = co.validate(spread, parts[X.columns], parts[target])
    assert spread.rules_ == whole.rules_
    np.testing.assert_allclose(spread.predict(X), whole.predict(X), atol=1e-7)
    assert str(result) == str(co.validate(whole, X, y))


def test_two_conditions_find_an_interaction(case):
    kind, draw = case
    both = 2.0 * ((X["age"] >= 60) & (X["stage"] == "late")).to_numpy() - 0.5
    card = kind(max_conditions=2).fit(X, draw(both))
    assert np.corrcoef(card.points(X), both)[0, 1] > 0.97


def test_a_few_large_amounts_earn_no_line():
    rng = np.random.default_rng(0)
    tables = ((rng.normal(size=(100, 30)), (rng.random(100) < 0.03) * 1e4) for _ in range(15))
    assert not any(co.ScorecardRegressor().fit(*table).rules_ for table in tables)


def test_a_table_of_only_an_identifier_gets_the_mean(case):
    kind, draw = case
    ids, y = pl.DataFrame({"id": range(300)}), draw(TRUTH[:300])
    card = kind().fit(ids, y)
    assert str(card).startswith("No column helps")
    assert "no better" in co.validate(card, ids, y).warnings[0]
