from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import coarsely as co


@pytest.fixture(scope="module")
def patients():
    rng, n = np.random.default_rng(0), 5000
    age, smoker = rng.integers(30, 90, n), rng.integers(0, 2, n)
    ward, months = rng.choice(["east", "west", "day, night"], n), rng.integers(0, 40, n)
    months[:500] = -9
    stage = pd.Categorical.from_codes(rng.integers(0, 3, n), ["low", "mid", "high"], ordered=True)
    log_odds = 1.5 * (age >= 60) + smoker + (ward == "east") + (months < 10) + stage.codes / 2 - 3
    X = pd.DataFrame({"age": age, "smoker": smoker, "ward": ward, "months": months, "stage": stage})
    return X, rng.random(n) < expit(log_odds)


def lines(card):
    return {rule.text: rule.points for rule in card.rules_}


@pytest.mark.parametrize("pdo", [None, 20])
def test_a_pasted_card_comes_back_the_same(pdo, patients, tmp_path):
    card = co.Scorecard(6, pdo=pdo).fit(*patients)
    (path := tmp_path / "card.txt").write_text(str(card))
    assert str(co.Scorecard(6, pdo=pdo, rules=co.read_rules(path)).fit(*patients)) == str(card)


def test_a_cut_is_moved_and_its_points_are_fitted(patients):
    before = lines(co.Scorecard(5).fit(*patients))
    moved = dict.fromkeys(text.replace("60", "65") for text in before)
    assert moved.keys() != before.keys()
    assert lines(co.Scorecard(5, rules=moved).fit(*patients)).keys() == moved.keys()


@pytest.mark.parametrize(("pdo", "points"), [(None, 2), (None, 9), (20, -25)])
def test_a_locked_line_stays_and_the_search_fills_the_rest(pdo, points, patients):
    card = co.Scorecard(4, pdo=pdo, rules={"smoker = 1": points}).fit(*patients)
    assert lines(card)["smoker = 1"] == points
    assert len(card.rules_) == 4
    assert "age" in card.used_columns_
    assert card.risk(patients[0]).mean() == pytest.approx(patients[1].mean(), abs=0.002)


def test_a_dropped_line_does_not_come_back_at_another_cut(patients):
    assert co.Scorecard(rules={"age >= 60": 0}).fit(*patients).left_out_["age"].startswith("excl")


def test_a_published_score_is_kept_and_calibrated(patients):
    X, y = patients
    score = {"65 < age <= 74": 1, "age > 74": 2, "stage >= mid": 1, "smoker = 1 and age < 50": 3}
    card = co.Scorecard(4, rules=score).fit(X, y)
    totals = 1 * (X.age > 65) + (X.age > 74) + (X.stage >= "mid") + 3 * (X.smoker * (X.age < 50))
    assert card.points(X).tolist() == totals.tolist()
    assert card.points(X.astype({"age": "float32"})).tolist() == totals.tolist()
    assert {"65 < age <= 74", "age > 74", "stage in {mid, high}"} < lines(card).keys()
    peer = LogisticRegression(C=1e9).fit(totals.to_frame(), y)
    assert card.risk(X) == pytest.approx(peer.predict_proba(totals.to_frame())[:, 1], abs=0.002)


def test_a_pasted_card_with_a_line_to_fit_stays_on_its_scale(patients):
    X, y = patients
    first = co.Scorecard(1, pdo=20, rules={"age < 60": None}).fit(X, y)
    edited = {"Start from": first.model_.offset, "age >= 60": None}
    card = co.Scorecard(1, pdo=20, rules=edited).fit(X, y)
    assert card.model_.link(np.array([600, 620])) == pytest.approx([1 / 51, 1 / 101])
    assert card.risk(X).mean() == pytest.approx(y.mean(), abs=0.005)


def test_a_published_credit_score_keeps_its_start(patients):
    X, y = patients
    score = {"Start from": 100, "age >= 60": -10, "smoker = 1": -7}
    with pytest.warns(co.CoarselyWarning, match="start of 100, the totals are not on the scale"):
        card = co.Scorecard(2, pdo=20, rules=score).fit(X, y)
    assert card.points(X).tolist() == (100 - 10 * (X.age >= 60) - 7 * X.smoker).tolist()
    assert card.risk(X).mean() == pytest.approx(y.mean(), abs=0.001)
    with pytest.raises(co.InputError, match="If a higher score is safer, give pdo"):
        co.Scorecard(2, rules=score).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": {"age 65": 1}}, "'age 65' cannot be read"),
        ({"rules": {"": 1}}, "'' cannot be read"),
        ({"rules": {"agee >= 65": 1}}, "'agee >= 65'.*Did you mean 'age'"),
        ({"rules": {"ward = north": 1}}, "'ward = north'.*no level 'north'"),
        ({"rules": {"70 <= age < 60": 1}}, "'70 <= age < 60'.*No value"),
        ({"rules": {"age >= 65": 1.5}}, "'age >= 65' has 1.5"),
        ({"rules": {"age >= 200": None}}, "No training row meets the line 'age >= 200'"),
        ({"rules": {"age >= 65": 1, "age>=65": 2}}, "'age>=65' says the same"),
        ({"rules": {"age >= 65": 1}, "excluded": ["age"]}, "'age >= 65' uses an excluded"),
        ({"rules": {"age >= 65": 1}, "directions": {"age": -1}}, "'age' go against its direction"),
        ({"rules": ["age >= 65"]}, "rules must be"),
    ],
)
def test_a_bad_line_is_shown(options, message, patients):
    with pytest.raises(co.InputError, match=message):
        co.Scorecard(**options).fit(*patients)


def test_a_line_may_name_a_special_level_that_would_otherwise_be_missing():
    X, y = (
        pd.DataFrame({"sex": ["F", "M", "NULL", "F"] * 100}),
        [0, 0, 1, 0] * 80 + [1, 0, 0, 0] * 20,
    )
    card = co.Scorecard(special_values={"sex": ["NULL"]}, rules={"sex = NULL": 4}).fit(X, y)
    assert "sex = NULL: +4" in map(str, card.rules_)


def test_the_printed_risks_leave_out_totals_that_all_print_alike(patients):
    card = co.Scorecard(2, pdo=20, rules={"age >= 60": None, "smoker = 1": None}).fit(*patients)
    steep = replace(card.model_, rules=(replace(card.rules_[0], points=-900), card.rules_[1]))
    assert str(steep).count(">99.9%") <= 1 and str(steep).count("%") >= 10
