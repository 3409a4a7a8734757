"""Lines of two conditions are taken where effects do not add up, and only there."""

import copy

import numpy as np
import polars as pl
import pytest

import coarsely
from coarsely import Scorecard


def customers(n, seed=0):
    chance = np.random.default_rng(seed)
    X = pl.DataFrame(
        {
            "plan": chance.choice(["yes", "no"], n),
            "minutes": chance.integers(0, 400, n),
            "age": chance.integers(18, 80, n),
            "noise": chance.normal(size=n),
        }
    )
    return X, chance.logistic(size=n)


@pytest.fixture(scope="module")
def fitted():
    X, noise = customers(6000)
    y = 4.0 * ((X["plan"] == "yes") & (X["minutes"] >= 260)) + 1.5 * (X["age"] < 30) + noise > 2
    return Scorecard(2, max_conditions=2).fit(X, y), X, y


def test_a_planted_interaction_is_the_line(fitted):
    model, X, y = fitted
    lines = {frozenset(map(str, rule.conditions)) for rule in model.rules_}
    assert lines == {frozenset(["plan = yes", "minutes >= 260"]), frozenset(["age < 30"])}
    assert not Scorecard(2).fit(X, y).model_.joint_rules


def test_an_interaction_with_no_effect_of_either_column_is_found():
    X, noise = customers(4000)
    y = 3.0 * ((X["plan"] == "yes") ^ (X["minutes"] >= 200)) + noise > 1.5
    assert not Scorecard().fit(X, y).rules_
    assert Scorecard(max_conditions=2).fit(X, y).score(X, y) > 0.78


def test_an_additive_truth_and_noise_get_almost_none():
    joint, from_noise = 0, 0
    for seed in range(20):
        X, noise = customers(1500, seed)
        y = 1.5 * (X["plan"] == "yes") + X["minutes"] / 150 - X["age"] / 25 + noise > 0
        joint += bool(Scorecard(max_conditions=2).fit(X, y).model_.joint_rules)
        from_noise += bool(Scorecard(max_conditions=2).fit(X, noise > 0).rules_)
    assert joint <= 2 and from_noise <= 1


def test_reasons_name_the_pair_and_add_up_to_the_total(fitted, tmp_path):
    model, X, _ = fitted
    coarsely.save(model, tmp_path / "m.json")
    reasons = coarsely.load(tmp_path / "m.json").reasons(X, 2)
    met = (X["plan"] == "yes") & (X["minutes"] >= 260)
    assert set(reasons.filter(met)["reason_1"]) <= {"plan and minutes", "minutes and plan"}
    assert reasons.filter(met)["reason_1_value"].str.contains(r"yes and \d+|\d+ and yes").all()
    assert set(reasons.filter(~met)["reason_1"]) == {"age", None}
    lost = reasons["reason_1_points"] + reasons["reason_2_points"]
    assert lost.to_list() == (model.points(X) - model.points(X).min()).tolist()


def test_a_direction_holds_in_every_joined_line():
    X, noise = customers(6000)
    y = 3.0 * ((X["plan"] == "yes") ^ (X["minutes"] >= 200)) + X["minutes"] / 200 + noise > 2.5
    model = Scorecard(max_conditions=2, directions={"minutes": "increasing"}).fit(X, y)
    assert model.model_.joint_rules
    for row in X[:20].iter_slices(1):
        sweep = row.drop("minutes").join(pl.DataFrame({"minutes": range(400)}), how="cross")
        assert (np.diff(model.points(sweep)) >= 0).all()


def test_an_unknown_value_does_not_escape_a_joined_line(fitted):
    _, X, y = fitted
    model = Scorecard(2, max_conditions=2, unknown="worst").fit(X, y)
    blank = X.with_columns(minutes=pl.lit(None, pl.Int64))
    with pytest.warns(coarsely.CoarselyWarning, match="missing"):
        assert (model.points(blank) >= model.points(X)).all()


def test_a_second_condition_does_not_reward_the_worst_values():
    """A cut in the far tail can stand in for "is not missing", and would turn the column."""
    turns = 0
    for seed in range(6):
        X, noise = customers(5000, seed)
        chance = np.random.default_rng(100 + seed)
        late, blank = chance.geometric(0.45, len(X)) - 1, chance.random(len(X)) < 0.2
        joined = (X["plan"] == "yes").to_numpy() * (2.5 * (X["minutes"] >= 260).to_numpy() + ~blank)
        y = joined + np.where(blank, -1, 0.8 * late.clip(0, 2)) + noise > 2.5
        X = X.with_columns(late=pl.Series(np.where(blank, np.nan, late)))
        model = Scorecard(max_conditions=2).fit(X, y)
        assert model.model_.joint_rules
        sweep = X[:40].drop("late").join(pl.DataFrame({"late": np.arange(15.0)}), how="cross")
        turns += (np.diff(model.points(sweep).reshape(40, 15)) < 0).any()
    assert turns == 0


def test_a_pair_has_the_reason_codes_of_both_columns(fitted):
    model, X, _ = fitted
    codes = {"plan": ("1", "On a plan"), "minutes": ("2", "Long calls"), "age": ("3", "Young")}
    reasons = copy.deepcopy(model).set_reason_codes(codes).reasons(X, 1).drop_nulls("reason_1")
    for name, code, text in reasons["reason_1", "reason_1_code", "reason_1_text"].unique().rows():
        own_codes, own_texts = zip(*map(codes.get, name.split(" and ")), strict=True)
        assert (code, text) == (" and ".join(own_codes), "; ".join(own_texts))
