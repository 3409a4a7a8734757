"""The WoE scorecard, against the same steps done by hand with other libraries."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely as co

FACTOR = 20 / np.log(2)


def loans(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    income, age, home = rng.normal(size=n), rng.integers(18, 80, n), rng.integers(0, 3, n)
    debt, late = 0.5 * income + rng.normal(size=n), rng.random(n) < 0.1
    log_odds = -1 - 1.5 * income + 0.8 * debt + ((age - 50) / 25) ** 2 + 0.6 * home + 1.5 * late - 2
    X = {
        "customer_id": np.arange(n),
        "income": np.where(rng.random(n) < 0.05, np.nan, income),
        "salary": income + 0.55 * rng.normal(size=n),
        "age": age,
        "home": np.array(["own", "rent", "other"])[home],
        "late": late.astype(int),
        "noise": rng.normal(size=n),
        "same": 1.0,
    }
    return pd.DataFrame(X), np.where(rng.random(n) < expit(log_odds), "bad", "good")


X, Y = loans()
BAD = Y == "bad"


@pytest.fixture(scope="module")
def card():
    return co.WoeScorecard().fit(X, Y)


@pytest.mark.parametrize("penalty", [0, 4])
def test_the_regression_is_that_on_the_binners_woe(penalty):
    binner = co.OptimalBinning(4, encode="woe", preserve_dataframe=True).fit(X, BAD)
    card = co.WoeScorecard(binner, penalty=penalty, max_correlation=0.95).fit(X, Y)
    woe, table = binner.transform(X)[card.used_columns_], card.summary()
    twin = LogisticRegression(C=1 / (penalty or 1e-9), tol=1e-10, max_iter=999).fit(woe, BAD)
    np.testing.assert_allclose(table["coefficient"], [*twin.intercept_, *twin.coef_[0]], atol=1e-4)

    design, risks = np.c_[np.ones(len(X)), woe], twin.predict_proba(woe)[:, 1]
    ridge = np.diag([0] + [penalty] * woe.shape[1])
    errors = np.linalg.inv(design.T * (risks * (1 - risks)) @ design + ridge).diagonal() ** 0.5
    np.testing.assert_allclose(table["std_error"], errors, rtol=5e-3)
    for name, iv, vif in table[["column", "iv", "vif"]][1:].to_numpy():
        others = woe.drop(columns=name)
        fit = LinearRegression().fit(others, woe[name]).score(others, woe[name])
        assert (iv, vif) == pytest.approx((binner.table(name)["iv"].sum(), 1 / (1 - fit)))

    exact = -FACTOR * twin.coef_[0] * woe
    assert np.abs(card.points_by_column(X) - exact).max(axis=None) < 1
    assert card.risk(X).mean() == pytest.approx(BAD.mean(), abs=1e-3)


def test_the_scale_doubles_the_odds():
    risk = co.WoeScorecard(pdo=40, base_score=500, base_odds=9).fit(X, Y).model_.link
    assert risk(np.array([500, 540])) == pytest.approx([1 / 10, 1 / 19])


def test_each_column_left_out_has_its_reason(card):
    assert sorted(card.used_columns_) == ["age", "home", "income", "late"]
    left = card.exclusions().set_index("column")
    assert left["displaced_by"].dropna().to_dict() == {"salary": "income"}
    starts = {"salary": "too correlated", "customer_id": "identifier", "same": "constant"}
    assert all(card.left_out_[name].startswith(start) for name, start in starts.items())
    assert left.loc["noise", "iv"] < 0.02
    assert "late = 1" in [rule.text for rule in card.rules_]
    assert "risk falls, then rises" in str(card)


def suppressed():
    """Alone, `echo` goes with the event. Beside `cause`, it goes against it."""
    rng = np.random.default_rng(1)
    cause = rng.normal(size=8000)
    echo = 0.65 * cause + 0.76 * rng.normal(size=8000)
    y = rng.random(8000) < expit(2 * cause - 0.7 * echo)
    return pl.DataFrame({"cause": cause, "echo": echo, "other": rng.normal(size=8000) + y}), y


def test_a_column_with_the_wrong_sign_goes():
    card = co.WoeScorecard(alpha=None).fit(*suppressed())
    assert card.used_columns_ == ["cause", "other"]
    assert card.exclusions().row(0)[2:] == ("cause", card.left_out_["echo"])
    assert "wrong sign; displaced by cause" in card.left_out_["echo"]


def test_a_required_column_keeps_its_sign():
    card = co.WoeScorecard(required=["echo"]).fit(*suppressed())
    assert card.used_columns_ == ["echo", "other"] and card.summary()["coefficient"][1:].min() > 0
    with pytest.raises(ValueError, match="'echo' gets the wrong sign"):
        co.WoeScorecard(required=["echo", "cause"]).fit(*suppressed())


def test_the_owners_wishes_are_met():
    wishes = {"directions": {"age": "increasing", "late": "decreasing"}, "excluded": ["income"]}
    card = co.WoeScorecard(max_columns=3, special_values={"age": [[18, 19]]}, **wishes).fit(X, Y)
    assert sorted(card.used_columns_) == ["age", "home", "salary"]
    ages = card.table("age")
    assert ages["bin"].iloc[-1] == "= 18 or 19" and (np.diff(ages["points"][:-1]) <= 0).all()
    assert co.WoeScorecard(max_columns=1).fit(X, Y).used_columns_ == ["income"]


def test_a_fitted_binner_is_used_as_it_stands(tmp_path):
    binner = co.TreeBinning(2, merge_missing={"age": 30}).fit(X[["age", "home"]], Y)
    binner.set_cuts("age", [25, 70], X[["age", "home"]], Y)
    card = clone(co.WoeScorecard(binner, unknown="error")).fit(*loans(seed=1))
    co.save(card, tmp_path / "card.json")
    for each in card, clone(co.load(tmp_path / "card.json")).fit(*loans(seed=1)):
        assert each.table("age")["bin"].tolist() == binner.table("age")["bin"].tolist()
        assert np.ptp(each.points(X[:2].assign(age=[30, np.nan], home="own"))) == 0
        assert "no bins" in each.left_out_["income"]
    fresh = card.with_fresh_bins()
    assert (
        not hasattr(fresh.binning, "bins_")
        and str(fresh.fit(X, Y).table("age")["bin"][0]) == "[-inf, 25)"
    )
    with pytest.raises(ValueError, match="'age' was binned as a number"):
        card.fit(X.assign(age="old"), Y)


@pytest.mark.parametrize("unknown", ["neutral", "worst"])
def test_unknown_values_do_not_earn_the_best_points(unknown):
    homes = X["home"].mask(X.index.isin(np.flatnonzero(~BAD)[:3]), "boat")
    card = co.WoeScorecard(unknown=unknown).fit(X.assign(home=homes), Y)
    seen = card.points_by_column(X)
    new = card.points_by_column(X[:1].assign(home="castle", age=np.nan, late=7)).iloc[0]
    for name in "home", "age", "late":
        assert (
            abs(new[name] - (seen[name].mean() if unknown == "neutral" else seen[name].min())) < 1
        )


@pytest.mark.parametrize("worst_is_rare", [True, False])
def test_a_rare_grade_never_scores_better_than_its_place_and_the_average(worst_is_rare):
    ranks = np.arange(4).repeat([500, 500, 500, 5])
    rates = np.array([0.1, 0.3, 0.6, 0.7])[:: 1 if worst_is_rare else -1]
    grades = pl.DataFrame({"grade": np.array(list("ABCD"))[ranks]})
    card = co.WoeScorecard().fit(grades, np.random.default_rng(0).random(1505) < rates[ranks])
    third, rare = card.points(pl.DataFrame({"grade": ["C", "D"]}))
    assert rare == pytest.approx(min(third, card.points(grades).mean()), abs=1)


def test_cuts_through_noise_do_not_hide_a_special_value():
    rng = np.random.default_rng(0)
    x = np.append(rng.random(2700), np.full(300, -9))[:, None]
    y = np.append(rng.random(2700) < 0.3, np.arange(300) < 135)
    assert co.WoeScorecard(co.TreeBinning(4, special_values=[-9])).fit(x, y).used_columns_ == [0]


def test_noise_gets_no_card():
    n_cards = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame(rng.normal(size=(400, 8))).with_columns(
            state=pl.Series(rng.integers(0, 15, 400)).cast(str)
        )
        card = co.WoeScorecard().fit(frame, rng.random(400) < 0.2)
        n_cards += bool(card.rules_)
    assert n_cards <= 2
    assert "No column helps" in str(card) and np.ptp(card.risk(frame)) == 0


def test_a_weight_is_a_repeated_row_and_a_group_is_one():
    weights, rows = np.arange(len(X)) % 3, X.drop(columns="customer_id")
    weighted = co.WoeScorecard(weighting="frequency").fit(rows, Y, weights)
    assert str(weighted) == str(
        co.WoeScorecard().fit(rows.loc[X.index.repeat(weights)], Y.repeat(weights))
    )
    index = X.index.repeat(4)
    grouped, plain = (
        co.WoeScorecard().fit(rows.loc[index], Y.repeat(4), groups=index),
        co.WoeScorecard().fit(rows, Y),
    )
    np.testing.assert_allclose(
        grouped.summary()["std_error"], plain.summary()["std_error"], rtol=0.02
    )


def test_dask_and_a_long_table_give_the_same_card():
    rows, y = loans(130_000)
    parts = dd.from_pandas(rows.assign(y=y), npartitions=3)
    card = co.WoeScorecard(n_jobs=2).fit(rows, y)
    spread = co.WoeScorecard().fit(parts.drop(columns="y"), parts["y"])
    assert spread.rules_ == card.rules_
    np.testing.assert_allclose(
        spread.summary()["coefficient"], card.summary()["coefficient"], atol=1e-5
    )
    assert spread.points_by_column(parts).compute().equals(card.points_by_column(rows))


def test_it_saves_exports_and_validates(card, tmp_path):
    co.save(card, tmp_path / "card.json")
    loaded = co.load(tmp_path / "card.json")
    assert str(loaded) == str(card) and loaded.exclusions().equals(card.exclusions())
    database = duckdb.connect()
    database.register("data", X)
    assert database.sql(co.to_sql(card, "data")).df()["score"].tolist() == card.points(X).tolist()
    assert co.validate(card, *loans(seed=2)).auc > 0.76


@parametrize_with_checks([co.WoeScorecard()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_fresh_bins_keep_their_direction_when_the_event_sorts_first():
    binner = co.OptimalBinning(monotonic={"income": "increasing"}).fit(X[["income"]], Y)
    card = co.WoeScorecard(binner).fit(X, Y)
    assert card.used_columns_ == ["income"]
    assert np.array_equal(card.with_fresh_bins().fit(X, Y).points(X), card.points(X))
