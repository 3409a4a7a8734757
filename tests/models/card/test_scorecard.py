import datetime as dt
import itertools
import re
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely as co
from coarsely.models.card import moves

pytestmark = pytest.mark.filterwarnings("ignore:Likely leak")


def applicants(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, n)
    home = rng.choice(["own", "rent", "parents", "council", None], n, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    income = np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3, 0.5, n).round(1))
    debts = np.where(rng.random(n) < 0.1, -999, rng.poisson(2, n))
    insured = rng.random(n) < 0.3
    log_odds = (age < 30) * 1.5 + np.isin(home, ["rent", "council"]) + 2 * np.isnan(income) - 2
    log_odds = log_odds + 1.5 * (debts == -999) - (debts >= 0) * (debts < 2) - insured
    frame = pd.DataFrame({"age": age, "home": home, "income": income, "debts": debts})
    frame = frame.assign(insured=insured, noise=rng.normal(size=n))
    return frame, rng.random(n) < expit(log_odds)


def meets(text, row):
    """Judge one printed line as a person would."""
    text, _, special = text.partition(", but not ")
    value = row[re.search("[a-z]+", text)[0]]
    if pd.isna(value):
        return text.endswith("is missing")
    if text.endswith("missing") or str(value) in special.split(" or "):
        return text.endswith("is not missing") and str(value) not in special.split(" or ")
    if found := re.fullmatch(r"\w+ (=|!=|in|not in) \{?(.*?)\}?", text):
        return (str(value) in found[2].split(", ")) == (found[1] in ("=", "in"))
    return eval(text, {}, row)


def by_hand(model, frame):
    lines = re.findall(r"^(.+?)  +([-+]\d+)$", str(model), re.MULTILINE)
    start = re.search(r"Start from +(\d+)", str(model))
    return [
        sum(int(points) for text, points in lines if meets(text, row))
        + int(start[1] if start else 0)
        for row in frame.to_dict("records")
    ]


@pytest.mark.parametrize(
    "model",
    [
        co.Scorecard(),
        co.Scorecard(20, special_values=[-999]),
        co.Scorecard(max_points=1),
        co.Scorecard(pdo=20),
        co.TableCalf(special_values=[-999]),
    ],
    ids=repr,
)
def test_the_printed_card_adds_up_to_the_points(model, tmp_path):
    model.fit(*applicants())
    new, y = applicants(400, seed=1)
    new.loc[:20, "home"], new.loc[20:40, "age"] = "boat", np.nan
    points = model.points(new)
    assert by_hand(model, new) == points.tolist()
    assert [model.points(new[i : i + 1])[0] for i in range(45)] == points[:45].tolist()
    assert np.array_equal(model.points(new[model.used_columns_[::-1]]), points)
    assert roc_auc_score(y, model.predict_proba(new)[:, 1]) > 0.75
    table = model.risk_table().set_index("points")
    assert table["risk"][points].tolist() == pytest.approx(model.predict_proba(new)[:, 1])
    assert table["rows"].sum() == 3000
    co.save(model, tmp_path / "model.json")
    loaded = co.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    assert np.array_equal(loaded.predict_proba(new), model.predict_proba(new))


def test_planted_rules_are_found_and_noise_is_not():
    model = co.Scorecard(20, special_values={"debts": [-999]}).fit(*applicants(30_000))
    assert {rule.text for rule in model.rules_} >= {
        "age < 30", "home in {council, rent}", "income is missing", "debts = -999", "insured = True"
    }  # fmt: skip
    assert len(model.rules_) <= 8
    assert model.left_out_ == {"noise": "no evidence that it is related to the target"}


@pytest.mark.parametrize(("max_rules", "max_points"), [(1, 5), (3, 1), (5, 2), (25, 9)])
def test_limits_hold_and_lines_are_grouped(max_rules, max_points):
    rules = co.Scorecard(max_rules, max_points).fit(*applicants()).rules_
    assert 1 <= len(rules) <= max_rules
    assert all(1 <= abs(rule.points) <= max_points for rule in rules)
    assert len({rule.text for rule in rules}) == len(rules)
    columns = [name for name, _ in itertools.groupby(rule.column for rule in rules)]
    assert len(columns) == len(set(columns))


def test_noise_gives_no_card():
    cards = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        cards += bool(co.Scorecard().fit(rng.normal(size=(500, 8)), rng.random(500) < 0.3).rules_)
    assert cards <= 2


def test_an_empty_card_predicts_the_base_rate():
    model = co.Scorecard().fit(pd.DataFrame({"same": [1] * 100}), np.arange(100) < 30)
    assert model.predict_proba(pd.DataFrame({"same": [2]}))[0, 1] == pytest.approx(0.3, abs=0.01)
    assert str(model).startswith("No column helps")
    assert model.left_out_["same"].startswith("constant")


def test_probabilities_are_calibrated():
    model = co.Scorecard().fit(*applicants(20_000))
    new, y = applicants(20_000, seed=1)
    check = LogisticRegression().fit(model.decision_function(new)[:, None], y)
    assert (check.coef_[0, 0], check.intercept_[0]) == pytest.approx((1, 0), abs=0.07)


def test_missing_rows_are_learned_and_shrunk_when_few():
    def log_odds_of_missing(n_missing):
        x = np.append(np.linspace(0, 1, 1000), [np.nan] * n_missing)[:, None]
        y = np.append(np.arange(1000) % 5 == 0, np.arange(n_missing) % 4 > 0)
        return np.diff(co.Scorecard().fit(x, y).decision_function([[0.5], [np.nan]]))[0]

    assert log_odds_of_missing(200) == pytest.approx(np.log(12), abs=0.1)
    assert log_odds_of_missing(4) < np.log(12) / 2


def test_every_library_and_column_order_gives_one_card(make_frame):
    frame, y = applicants()
    expected = str(co.Scorecard(n_jobs=1).fit(frame, y))
    columns = pl.from_pandas(frame[frame.columns[::-1]]).to_dict(as_series=False)
    assert str(co.Scorecard(n_jobs=2).fit(make_frame(columns), y)) == expected


def test_a_pool_of_threads_gives_the_same_card(monkeypatch):
    rng, workers = np.random.default_rng(0), set()
    X = rng.normal(size=(30_000, 24))
    y = X[:, 0] - X[:, 23] + rng.logistic(size=len(X)) > 0
    alone, running_sums = co.Scorecard(4, n_jobs=1).fit(X, y), moves._running_sums

    def watched(*arguments):
        workers.add(threading.current_thread().name)
        running_sums(*arguments)

    monkeypatch.setattr(moves, "_running_sums", watched)
    assert co.Scorecard(4, n_jobs=2).fit(X, y).model_ == alone.model_
    assert workers and threading.main_thread().name not in workers


def test_a_weight_is_a_repeated_row():
    frame, y = applicants(1500)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = co.Scorecard().fit(frame.loc[frame.index.repeat(weights)], y.repeat(weights))
    assert str(co.Scorecard().fit(frame, y, sample_weight=weights)) == str(repeated)


def test_rare_events_in_a_long_table_all_count():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10, (600_000, 2))
    y = rng.random(len(X)) < np.where(X[:, 1] >= 7, 0.0004, 0.00004)
    model = co.Scorecard(1).fit(X, y)
    assert model.rules_[0].text == "x1 >= 7"
    assert model.predict_proba(X)[:, 1].sum() == pytest.approx(y.sum(), rel=0.03)


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
def test_a_direction_holds_against_the_data(direction):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 1))
    model = co.Scorecard(directions={0: direction}).fit(
        x, rng.random(3000) < expit(x[:, 0] ** 2 - 1)
    )
    steps = np.diff(model.points(np.sort(x, axis=0))) * (1 if direction == "increasing" else -1)
    assert steps.min() == 0 < steps.max()


def test_required_and_excluded_columns():
    model = co.Scorecard(3, required=["noise"], excluded=["age"]).fit(*applicants())
    assert "noise" in model.used_columns_
    assert model.left_out_["age"] == "excluded by request"


def test_the_credit_scale_doubles_the_odds():
    model = co.Scorecard(pdo=20, base_score=600, base_odds=50).fit(*applicants())
    frame, _ = applicants(50)
    odds_of_good = np.divide(*model.predict_proba(frame).T)
    assert odds_of_good == pytest.approx(50 * 2 ** ((model.points(frame) - 600) / 20))


def test_identifiers_are_left_out_and_leaks_pointed_out():
    frame, y = applicants(600)
    order = np.argsort(y)
    frame = frame.iloc[order].assign(customer_id=range(600), name=[f"n{i}" for i in range(600)])
    model = co.Scorecard().fit(frame, y[order])
    assert all(model.left_out_[name].startswith("identifier") for name in ("customer_id", "name"))
    assert model.leaks_ == ()
    with pytest.warns(co.CoarselyWarning, match="Likely leak: 'written_off'"):
        model.fit(frame.assign(written_off=y[order] * frame["age"]), y[order])
    assert [rule.text for rule in model.rules_] in (["written_off >= 10"], ["written_off < 10"])
    assert "Likely leak" in str(model)


def test_dates_print_as_dates():
    days = [dt.date(2024, 1, 1) + dt.timedelta(i % 20) for i in range(400)]
    model = co.Scorecard(1).fit(pl.DataFrame({"day": days}), [day.day >= 15 for day in days])
    assert model.rules_[0].text == "day >= 2024-01-15"


@pytest.mark.parametrize("pdo", [None, 20])
def test_reasons_are_the_points_lost_against_the_best_case(pdo):
    frame, y = applicants()
    model = co.Scorecard(pdo=pdo).fit(frame, y)
    reasons = model.reasons(frame, 6)
    risk = model.points(frame) * (-1 if pdo else 1)
    lost = reasons.filter(like="_points")
    assert (lost.sum(axis=1) == risk - risk.min()).all()
    assert (lost.diff(axis=1).iloc[:, 1:] <= 0).all(axis=None)
    assert reasons["reason_1"][risk == risk.min()].isna().all()
    for i in np.flatnonzero(risk > risk.min())[:50]:
        value = frame.loc[i, reasons.loc[i, "reason_1"]]
        expected = "missing" if pd.isna(value) else str(value).removesuffix(".0")
        assert reasons.loc[i, "reason_1_value"] == expected


def test_drift_needs_no_labels_and_counts_missing_as_a_bin():
    frame, y = applicants()
    model = co.Scorecard(3).fit(frame, y)
    assert (co.drift(model, frame)["psi"] == 0).all()
    shifted = frame.assign(income=frame["income"].mask(frame.index % 2 == 0))
    table = co.drift(model, shifted).set_index("column")
    old, new = frame["income"].isna().mean(), shifted["income"].isna().mean()
    expected = (new - old) * np.log(new / old * (1 - old) / (1 - new))
    assert table.loc["income", "psi"] == pytest.approx(expected, rel=0.01)
    assert table["shift"].to_dict() == dict.fromkeys(model.used_columns_, "small") | {
        "(score)": "large", "income": "large"
    }  # fmt: skip


def test_unusual_values_are_counted():
    model = co.Scorecard().fit(*applicants())
    frame = applicants(4)[0].assign(home=["boat", None, "own", "boat"], age=[1, 2, None, 4])
    counts = model.unusual_counts(frame)
    assert (counts["home"], counts["age"]) == ((1, 2), (1, 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 0}, "max_rules must be"),
        ({"max_rules": 500}, "limit of 60"),
        ({"directions": {"age": "up"}}, "directions must be"),
        ({"directions": {"home": "increasing"}}, "no direction"),
        ({"required": ["agee"]}, "Did you mean 'age'"),
        ({"required": "age"}, "a list of columns"),
        ({"required": ["age"], "excluded": ["age"]}, "none of them excluded"),
        (
            {"required": ["insured"], "directions": {"insured": "increasing"}},
            "against its direction",
        ),
        ({"unknown": "zero"}, "unknown must be"),
        ({"pdo": 0}, "pdo must be"),
    ],
)
def test_bad_options_get_a_clear_error(options, message):
    with pytest.raises(co.InputError, match=message):
        co.Scorecard(**options).fit(*applicants(500))


@parametrize_with_checks([co.Scorecard(), co.TableCalf()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_weightless_rows_do_not_use_up_the_sample():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400_000, 2))
    y, counted = X[:, 0] + rng.logistic(size=len(X)) > 0, rng.random(len(X)) < 0.001
    assert str(co.Scorecard().fit(X, y, counted * 1.0)) == str(
        co.Scorecard().fit(X[counted], y[counted])
    )
    edges = co.OptimalBinning().fit(X, y, counted * 1.0).bin_edges_[0]
    assert np.array_equal(edges, co.OptimalBinning().fit(X[counted], y[counted]).bin_edges_[0])


def test_reasons_are_text_even_where_no_row_has_one():
    X, y = applicants()
    rows = pl.from_pandas(pd.DataFrame(X))[:1]
    assert co.Scorecard(1).fit(X, y).reasons(rows, 2).schema["reason_2"] == pl.String


@pytest.mark.parametrize("model", [co.Scorecard, co.TableCalf])
@pytest.mark.parametrize("steps", [10, 100])
def test_float32_values_score_as_they_print(model, steps):
    rng = np.random.default_rng(0)
    printed = rng.integers(-steps, steps, (4000, 1)) / steps
    printed[:300] = -99.9
    y = rng.random(4000) < np.where(printed[:, 0] < -1, 0.9, expit(3 * printed[:, 0]))
    for fitted_on in printed, printed.astype(np.float32):
        card = model(special_values=[-99.9]).fit(fitted_on, y)
        assert " -99.9 " in str(card)
        assert card.points(np.float32([[-99.9]])) == card.points([[-99.9]])
    assert np.array_equal(card.points(printed.astype(np.float32)), card.points(printed))


def test_an_excluded_column_may_hold_anything():
    X, y = applicants()
    wider = pd.DataFrame(X).assign(account=np.arange(len(y)) + 2**60)
    assert str(co.Scorecard(excluded=["account"]).fit(wider, y)) == str(co.Scorecard().fit(X, y))


@pytest.mark.parametrize("common", [0, 1])
def test_the_coefficient_of_a_flag_has_the_sign_of_its_effect(common):
    random = np.random.default_rng(0)
    flag = np.where(random.random(2000) < 0.8, common, 1 - common)
    assert co.Scorecard().fit(flag[:, None], random.random(2000) < 0.2 + 0.4 * flag).coef_[0] > 0
