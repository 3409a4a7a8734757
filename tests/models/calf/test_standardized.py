import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from coarsely import Calf, StandardizedCalf


@pytest.mark.parametrize("objective", ["auc", "t"])
def test_it_is_calf_on_the_table_prepared_by_hand(objective):
    chance, n = np.random.default_rng(0), 600
    X = pd.DataFrame(chance.normal(50, [1, 10, 100], (n, 3)), columns=["a", "b", "c"])
    X["home"] = chance.choice(["own", "rent", "other"], n)
    y = X["a"] - X["b"] / 10 + 2 * (X["home"] == "rent") + chance.logistic(size=n) > 46
    X = X.mask(chance.random(X.shape) < 0.1).assign(empty=np.nan, name=[f"n{i}" for i in range(n)])
    levels = pd.get_dummies(X["home"], "home", " = ", dtype=float).mask(X["home"].isna())
    by_hand = pd.concat([X[["a", "b", "c"]], levels], axis=1)
    by_hand = by_hand.fillna(by_hand.mean())
    by_hand = (by_hand - by_hand.mean()) / by_hand.std(ddof=0)
    model, plain = StandardizedCalf(objective=objective).fit(X, y), Calf(objective=objective)
    assert model.term_names() == plain.fit(by_hand, y).term_names()
    assert "home = rent" in model.term_names()
    np.testing.assert_allclose(model.points(X), plain.points(by_hand), atol=1e-12)
    assert 0.7 * plain.slope_ < model.slope_ <= plain.slope_ * (1 + 1e-9)


def test_risks_on_wide_noise_stay_near_the_event_rate():
    spreads = []
    for seed in range(8):
        X, y = np.random.default_rng(seed).normal(size=(72, 135)), np.arange(72) % 3 == 0
        risks = StandardizedCalf().fit(X, y).risk(X)
        assert risks.mean() == pytest.approx(1 / 3)
        spreads.append(risks.std())
    assert np.median(spreads) < 0.05 < 0.3 < Calf().fit(X, y).risk(X).std()


@parametrize_with_checks([StandardizedCalf()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_percentages_are_not_taken_for_the_plain_numbers_of_training():
    X = pd.DataFrame({"humidity": np.arange(100.0)})
    model = StandardizedCalf().fit(X, X["humidity"] > 50)
    with pytest.raises(ValueError, match="no such unit"):
        model.risk(pd.DataFrame({"humidity": ["60%"]}))


def test_a_table_may_hold_no_numbers():
    X = pd.DataFrame({"home": ["own", "rent"] * 50})
    assert StandardizedCalf().fit(X, [0, 1] * 50).term_names() == ["home = rent"]
