"""What a validator looks for in a card that was fitted at the defaults."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import coarsely as co

pytestmark = pytest.mark.filterwarnings("ignore:Likely leak", "ignore:Column .* in training")
BOTH = pytest.mark.parametrize("model", [co.Scorecard, co.TableCalf])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(model, rng, risk, **columns):
    frame = pd.DataFrame(columns)
    return model.fit(frame, rng.random(len(frame)) < risk)


def texts(card):
    return [rule.text for rule in card.rules_]


def points(card, **columns):
    return card.points(pd.DataFrame(columns))


def test_a_clean_record_is_no_reason_though_blanks_and_a_rare_level_are_safer(rng):
    derog = np.where(rng.random(8000) < 0.15, np.nan, rng.poisson(0.3, 8000))
    job = rng.choice(["clerk", "none", "judge"], 8000, p=[0.7, 0.28, 0.02])
    risk = expit(np.nan_to_num(derog, nan=-1.5) + (job == "none") - 3 * (job == "judge") - 1)
    card = fit(co.Scorecard(pdo=20), rng, risk, derog=derog, job=job)
    reasons = card.reasons(pd.DataFrame({"derog": [0, 2], "job": "clerk"}))
    assert reasons["reason_1"].fillna("").tolist() == ["", "derog"]
    assert "a missing derog scores safer" in str(card)


@BOTH
def test_a_weak_turn_is_left_out(model, rng):
    late = np.repeat(np.arange(5), [6000, 1500, 1000, 300, 100])
    rates = np.array([0.1, 0.3, 0.6, 0.75, 0.6])
    y = np.arange(len(late)) % 20 < 20 * rates[late]
    card = model(20).fit(pd.DataFrame({"late": late}), y)
    assert (np.diff(points(card, late=range(9))) >= 0).all()


@BOTH
def test_a_real_turn_is_kept_and_pointed_out(model, rng):
    x = rng.uniform(-2, 2, 4000)
    card = fit(model(), rng, expit(x**2 - 2), x=x)
    low, middle, high = points(card, x=[-1.9, 0, 1.9])
    assert low > middle < high
    assert "as x goes up, risk falls, then rises" in str(card)


@pytest.mark.parametrize("directions", ["monotone", {"x": "monotone"}])
def test_monotone_forbids_even_a_real_turn(directions, rng):
    x = rng.uniform(-1, 2, 4000)
    card = fit(co.Scorecard(directions=directions), rng, expit(x**2 - 2), x=x)
    assert np.diff(points(card, x=np.sort(x))).min() == 0 < len(card.rules_)


def test_the_lines_of_a_column_are_nested_or_apart(rng):
    age, grade = rng.uniform(20, 90, 20_000), rng.integers(0, 6, 20_000)
    risk = expit(((age - 55) / 22) ** 2 + np.sin(2 * grade) - 2)
    age[:1000] = np.nan
    card = fit(co.Scorecard(20), rng, risk, age=age, kind=np.array(list("uvwxyz"))[grade])
    for j, bins in card.model_.bins.items():
        own = [r.conditions[0] for r in card.rules_ if r.column == card.schema_.names[j]]
        assert len(own) > 2
        for a, b in itertools.combinations([set(np.flatnonzero(c.holds(bins))) for c in own], 2):
            assert a <= b or b <= a or not a & b


def loans(rng):
    records, debt = rng.choice(["no", "yes"], 4000, p=[0.6, 0.4]), rng.uniform(0, 100, 4000)
    records[:3], flag = "odd", rng.integers(0, 2, 4000)
    risk = expit(2 * (records == "yes") + debt / 30 + flag - 3)
    return pd.DataFrame({"records": records, "debt": debt, "flag": flag}), rng.random(4000) < risk


ODD = [("records", None), ("records", "Y"), ("debt", np.nan), ("flag", 2), ("flag", np.nan)]


@pytest.mark.parametrize("model", [co.Scorecard(), co.Scorecard(pdo=20), co.TableCalf()], ids=repr)
@pytest.mark.parametrize("unknown", ["neutral", "worst"])
def test_unknown_values_earn_the_average_or_the_worst(model, unknown, rng):
    X, y = loans(rng)
    card = model.set_params(unknown=unknown).fit(X, y)
    way, totals = card.model_.direction, card.points(X)
    for name, value in ODD:
        changed = card.points(X.assign(**{name: value}))
        if unknown == "neutral":
            assert changed.mean() == pytest.approx(totals.mean(), abs=0.51)
        else:
            assert (way * (changed - totals))[3:].min() == 0
    stages = list(card.staged_points(X[:3]))
    assert len(stages) == len({rule.step for rule in card.rules_})
    assert np.array_equal(way * stages[-1] + card.model_.offset, totals[:3])


@BOTH
def test_unknown_values_can_be_refused(model, rng, tmp_path):
    X, y = loans(rng)
    co.save(model(unknown="error").fit(X, y), tmp_path / "card.json")
    card = co.load(tmp_path / "card.json")
    assert np.array_equal(card.points(X), model().fit(X, y).points(X))
    for name, value in ODD:
        with pytest.raises(co.InputError, match=f"'{name}' has a value that training never saw"):
            card.risk(X.assign(**{name: value}))


@pytest.mark.parametrize("limit", [800, 1370])
def test_a_cliff_far_out_in_a_tail_is_found(limit, rng):
    amount = rng.lognormal(4, 1, 200_000)
    card = fit(co.Scorecard(), rng, np.where(amount >= limit, 1, 0.001), amount=amount)
    assert texts(card) == [f"amount >= {limit}"]


@pytest.mark.parametrize("n_levels", [200, 1000])
def test_informative_levels_are_not_capped(n_levels, rng):
    codes, names = rng.integers(0, n_levels, 100_000), [f"z{i}" for i in range(n_levels)]
    risk = expit(rng.normal(0, 1.5, n_levels))[codes]
    X, y = (
        pd.DataFrame({"zone": pd.Categorical.from_codes(codes, names)}),
        rng.random(100_000) < risk,
    )
    found = co.Scorecard().fit(X, y).risk(X)
    fresh = rng.random(100_000) < risk
    assert roc_auc_score(fresh, found) > roc_auc_score(fresh, risk) - 0.015


@BOTH
def test_ordered_levels_keep_their_order(model, rng):
    names = ["none", "slight", "mild", "moderate", "marked", "severe", "worst"]
    codes = rng.integers(0, 7, 3000)
    risk = np.array([0.1, 0.2, 0.17, 0.4, 0.36, 0.6, 0.7])[codes]
    card = fit(model(), rng, risk, pain=pd.Categorical.from_codes(codes, names, ordered=True))
    assert (np.diff(points(card, pain=names)) >= 0).all()
    assert all(", ".join(r.conditions[0].levels) in ", ".join(names) for r in card.rules_)


@BOTH
def test_infinities_stand_apart_from_a_tied_maximum(model, rng):
    ratio = np.concatenate([rng.random(2000), [1.0] * 1000, [np.inf] * 400])
    card = fit(model(), rng, np.where(np.isinf(ratio), 0.55, 0.08), ratio=ratio)
    risks = card.risk(pd.DataFrame({"ratio": [1, np.inf]}))
    assert risks == pytest.approx([0.08, 0.55], abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_the_credit_scale_is_fine_and_right_on_average(seed):
    X, y = loans(np.random.default_rng(seed))
    card = co.Scorecard(pdo=20).fit(X, y)
    assert len(card.totals_) > 1.3 * len(co.Scorecard().fit(X, y).totals_)
    assert card.risk(X).mean() == pytest.approx(y.mean(), abs=0.001)


@BOTH
def test_isolated_codes_get_their_own_bins_and_are_named(model, rng):
    months = np.where(rng.random(9000) < 0.3, rng.integers(-9, -6, 9000), rng.integers(0, 80, 9000))
    risk = np.select([months == -9, months < 0], [0.7, 0.1], expit(-months / 25))
    card = fit(model(), rng, risk, months=months)
    assert card.special_values_ == {"months": [-9, -8, -7]}
    assert "not read as amounts: -9, -8, -7" in str(card)
    assert card.risk(pd.DataFrame({"months": [-9, -7, 0]})) == pytest.approx(
        [0.7, 0.1, 0.47], abs=0.1
    )
    assert fit(model(special_values=[]), rng, risk, months=months).special_values_ == {}


@BOTH
def test_an_amount_that_only_events_have_is_a_leak(model, rng):
    y = rng.random(3000) < 0.2
    recovered = y * (rng.random(3000) < 0.8) * rng.lognormal(5, 1, 3000)
    X = pd.DataFrame({"recovered": recovered, "strong": 2 * y + rng.normal(size=3000)})
    assert model().fit(X, y).leaks_ == ("recovered",)


def test_a_code_does_not_meet_a_requirement_against_its_direction(rng):
    x = np.where(rng.random(5000) < 0.2, -999, rng.integers(0, 50, 5000))
    model = co.Scorecard(required=["x"], directions={"x": "increasing"}, special_values=[-999])
    with pytest.raises(co.InputError, match="against its direction"):
        fit(model, rng, np.where(x < 0, 0.02, expit(1 - x / 20)), x=x)


def test_drift_sees_a_change_of_unit_within_one_line(rng):
    x = rng.lognormal(3, 1, 5000)
    card = fit(co.Scorecard(1), rng, np.where(x > 150, 0.7, 0.1), x=x)
    assert co.drift(card, pd.DataFrame({"x": x / 1000}))["shift"].tolist()[-1] == "large"


@BOTH
def test_a_column_of_0_and_1_reads_as_such(model, rng):
    flag = (rng.random(2000) < 0.3) * 1
    assert "flag = 1" in texts(fit(model(), rng, 0.1 + 0.4 * flag, flag=flag))
