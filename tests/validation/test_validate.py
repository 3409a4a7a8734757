import datetime as dt
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, logit
from scipy.stats import binomtest, ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import coarsely
from benchmarks.validation_accuracy import DESIGNS, coverage
from coarsely import Calf, CoarselyWarning, InputError, Scorecard, recalibrate, validate


def loans(n, seed, shift=0.0, strength=1.0):
    chance = np.random.default_rng(seed)
    X = pd.DataFrame(chance.normal(size=(n, 3)), columns=["debt", "income", "noise"])
    X["home"] = chance.choice(["rent", "own"], n)
    log_odds = strength * (X["debt"] - X["income"] + (X["home"] == "rent")) - 2 + shift
    return X, pd.Series(np.where(chance.random(n) < expit(log_odds), "bad", "good"))


X, Y = loans(3000, 1, shift=0.5, strength=0.7)
BAD, NUMBERS = (Y == "bad").to_numpy(), ["debt", "income", "noise"]
WEIGHTS = np.random.default_rng(0).lognormal(size=len(Y))
MONTHS = np.arange(len(Y)) % 12 + 1


@pytest.fixture(scope="module")
def models():
    rows, labels = loans(4000, 0)
    scaled = make_pipeline(StandardScaler(), Calf())
    return {
        "card": Scorecard().fit(rows, labels),
        "credit": Scorecard(pdo=20).fit(rows, labels),
        "calf": Calf().fit(rows[NUMBERS], labels),
        "pipeline": scaled.fit(rows[NUMBERS], labels),
    }


@pytest.fixture(params=["card", "credit", "calf", "pipeline"])
def case(request, models):
    """A model, its new rows, and their risks."""
    model, rows = models[request.param], X if request.param in ("card", "credit") else X[NUMBERS]
    return model, rows, model.predict_proba(rows)[:, 0]


def assert_same(first, second, **tolerance):
    values = [list(each.estimates.values()) for each in (first, second)]
    np.testing.assert_allclose(*values, **{"atol": 1e-9} | tolerance)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_figures_agree_with_scikit_learn(case, weights):
    model, rows, risks = case
    result, given = validate(model, rows, Y, sample_weight=weights), {"sample_weight": weights}
    false, true, _ = roc_curve(BAD, risks, **given)
    line = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    rate, mean_risk = (np.average(each, weights=weights) for each in (BAD, risks))
    expected = {
        "auc": roc_auc_score(BAD, risks, **given),
        "gini": 2 * roc_auc_score(BAD, risks, **given) - 1,
        "ks": (true - false).max(),
        "brier": brier_score_loss(BAD, risks, **given),
        "calibration_slope": line.fit(logit(risks)[:, None], BAD, weights).coef_[0, 0],
        "observed_over_expected": rate / mean_risk,
        "approval_rate": np.average(risks < mean_risk, weights=weights),
    }
    assert {name: getattr(result, name) for name in expected} == pytest.approx(expected)
    shifted = expit(logit(risks) + result.calibration_intercept)
    assert np.average(shifted, weights=weights) == pytest.approx(rate)
    assert all(low < value < high for value, low, high in result.estimates.values())


def test_the_gains_and_thresholds_are_those_of_the_rows(case):
    model, rows, risks = case
    result = validate(model, rows, Y)
    gains, order = result.gains, np.argsort(-risks)
    assert 5 < len(gains) <= 10
    for band, chosen in enumerate(np.split(order, gains["rows"].cumsum()[:-1])):
        assert gains["events"][band] == BAD[chosen].sum()
        assert gains["mean_risk"][band] == pytest.approx(risks[chosen].mean())
    np.testing.assert_allclose(gains["cumulative_events"], gains["events"].cumsum() / BAD.sum())
    middle = result.thresholds().iloc[5]
    assert middle["ppv"] == pytest.approx(BAD[risks >= middle["risk"] - 1e-12].mean())
    assert result.ks == pytest.approx(ks_2samp(risks[BAD], risks[~BAD]).statistic)


def test_each_level_is_validated_as_if_alone(case):
    model, rows, _ = case
    table = validate(model, rows, Y, by=MONTHS, threshold=0.2, groups=np.arange(3000) // 30).by
    assert table["level"].tolist() == list(range(1, 13))
    own = MONTHS == 11
    alone = validate(model, rows[own], Y[own], threshold=0.2, groups=own.nonzero()[0] // 30)
    for name, estimate in alone.estimates.items():
        assert [table[name + end][10] for end in ("", "_low", "_high")] == pytest.approx(estimate)
    assert table["approval_ratio"].max() == 1


def test_a_level_with_no_events_is_named_and_the_others_keep_their_figures(models):
    levels = np.where(~BAD & (MONTHS == 1), "calm", np.where(MONTHS == 2, None, "rest"))
    with pytest.warns(CoarselyWarning, match="The level 'calm' has no events"):
        result = validate(models["card"], pl.from_pandas(X), Y, by=levels)
    calm, rest, missing = result.by.iter_rows(named=True)
    assert np.isnan(calm["auc"]) and calm["note"] == "no events"
    assert calm["observed_over_expected"] == 0 < calm["observed_over_expected_high"]
    assert rest["auc"] > 0.6 and missing["level"] is None and missing["rows"] == 250
    assert "'calm' has no events" in str(result)


def test_dates_count_by_month(models, make_frame):
    days = [dt.datetime(2024, 11, 30, 23) + dt.timedelta(days=i % 63) for i in range(len(Y))]
    frame = make_frame(X.to_dict("list") | {"opened": days})
    table = pl.DataFrame(validate(models["card"], frame, Y, by="opened").by)
    assert table["level"].to_list() == ["2024-11", "2024-12", "2025-01"]
    assert table["rows"].to_list() == [48, 48 * 31, 3000 - 48 * 32]


def test_levels_keep_their_declared_order_and_date_objects_are_dates(models):
    names = ["Jan", "Feb", "Unused", "Mar"]
    months = ["Mar", "Jan", "Feb"] * 1000
    for by in (
        pd.Series(pd.Categorical(months, names, True)),
        pl.Series(months, dtype=pl.Enum(names)),
    ):
        assert validate(models["card"], X, Y, by=by).by["level"].tolist() == ["Jan", "Feb", "Mar"]
    days = [dt.date(2024, 1, 1) + dt.timedelta(i % 60) for i in range(3000)]
    assert validate(models["card"], X, Y, by=days).by["level"].tolist() == ["2024-01", "2024-02"]


def test_weights_and_groups_count_the_evidence_that_there_is(models):
    card, counts = models["card"], MONTHS % 4
    plain, repeats = validate(card, X, Y), np.repeat(np.arange(len(Y)), counts)
    as_counts = validate(card, X, Y, sample_weight=counts)
    assert (as_counts.weighting, as_counts.n_rows) == ("frequency", len(repeats))
    assert_same(as_counts, validate(card, X.iloc[repeats], Y[repeats]))
    survey = validate(card, X, Y, sample_weight=np.full(len(Y), 1500))
    assert survey.weighting == "sampling"
    assert_same(survey, plain)
    assert_same(*(validate(card, X, Y, sample_weight=WEIGHTS * k) for k in (1e-9, 1e9)))
    visits = np.tile(np.arange(len(Y)), 5)
    assert_same(validate(card, X.iloc[visits], Y[visits], groups=visits), plain, atol=1e-4)


def test_a_table_of_counts_is_known_by_its_shape():
    cells, y, counts = [[0], [0], [1], [1], [2], [2]], [0, 1] * 3, [900, 50, 700, 150, 300, 250]
    card = Scorecard().fit(cells, y, counts)
    result = validate(card, cells, y, sample_weight=counts)
    assert (result.weighting, result.n_rows) == ("frequency", 2350)


@pytest.mark.parametrize("name", ["credit", "calf"])
def test_partitions_give_the_figures_of_the_whole(models, name):
    frame = X.assign(y=Y, weight=WEIGHTS, patient=[f"p{i % 700}" for i in Y.index], month=MONTHS)
    whole, parted = (
        validate(
            models[name], f, f["y"], sample_weight=f["weight"], groups=f["patient"], by="month"
        )
        for f in (frame[frame.index >= 1000], dd.from_pandas(frame, 4).query("index >= 1000"))
    )
    assert_same(whole, parted)
    assert parted.n_groups == 700
    pd.testing.assert_frame_equal(whole.by, parted.by)


def test_many_distinct_totals_are_counted_in_steps(models):
    chance = np.random.default_rng(0)
    rows = pd.DataFrame(chance.normal(size=(400_000, 3)), columns=NUMBERS)
    risks = models["calf"].risk(rows)
    y = pd.Series(
        pd.Categorical.from_codes(1 * (chance.random(len(rows)) < risks), ["good", "bad"])
    )
    result = validate(models["calf"], rows, y)
    assert len(result.thresholds()) < 10_000
    assert result.auc == pytest.approx(roc_auc_score(y == "bad", risks), abs=2e-6)
    assert_same(result, validate(models["calf"], dd.from_pandas(rows, 5), dd.from_pandas(y, 5)))


def test_a_bare_model_sparse_rows_and_texts(models):
    bare = validate(models["card"].model_, X, Y)
    assert bare.drift is None and bare.by is None
    assert_same(bare, pickle.loads(pickle.dumps(validate(models["card"], X, Y))))
    numbers = X[NUMBERS].to_numpy()
    calf = Calf().fit(numbers, Y)
    assert_same(validate(calf, sparse.coo_array(numbers), Y), validate(calf, numbers.tolist(), Y))
    texts, y = ["stale tea", "fresh tea", "stale", "fresh", "tea"] * 20, [1, 0, 1, 0, 1] * 20
    words = coarsely.TextCalf().fit(texts, y)
    assert validate(words, texts, y).auc == roc_auc_score(y, words.predict_proba(texts)[:, 1])


def test_labels_match_in_any_spelling(models):
    assert validate(models["card"], X, Y.str.upper()).n_events == BAD.sum()
    assert validate(Scorecard().fit(X, BAD), X, BAD * 1.0).n_events == BAD.sum()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": ["good"] * 3000}, "only one class. No row has the event"),
        ({"y": BAD * 1}, "labels that the model does not know, such as '0', '1'.* on 'bad'"),
        ({"y": Y.where(MONTHS > 1)}, "missing"),
        ({"y": Y[:10]}, "3,000 rows but y has 10"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"by": X["debt"]}, "levels of by is 3,000"),
        ({"by": "hom"}, "Did you mean 'home'"),
        ({"groups": np.where(BAD, np.nan, 1)}, "groups has missing values"),
        ({"sample_weight": 0 * WEIGHTS}, "no rows with any weight"),
        ({"threshold": 20.5}, "a risk above 0 and below 1, or a total"),
        ({"model": LogisticRegression()}, "LogisticRegression has no points"),
    ],
)
def test_bad_input_is_named(models, changes, message):
    with pytest.raises(InputError, match=message):
        validate(**{"model": models["card"], "X": X, "y": Y} | changes)


def test_warnings_say_what_is_wrong(models):
    card = models["card"]
    assert validate(card, *loans(3000, 5)).warnings == []
    assert "fitted on" in validate(card, *loans(4000, 0)).warnings[0]
    low, spread = validate(card, X, Y).warnings
    assert "too low" in low and "too far apart" in spread
    assert "no better than chance" in validate(card, *loans(3000, 5, strength=0)).warnings[0]
    assert "'debt'" in validate(card, X.assign(debt=X["debt"] + 3), Y).warnings[-1]


def test_few_rows_do_not_pass_for_drift(models):
    shifts = [
        coarsely.drift(models["credit"], X[i : i + 25])["shift"][0] for i in range(0, 1000, 25)
    ]
    assert shifts.count("unclear") > 25 and shifts.count("large") <= 2


@pytest.mark.parametrize(
    "design",
    ["50 rows", "1,000 rows, 11 events", "100 patients x 5 visits", "55 cases, 100 controls x50"],
)
def test_intervals_hold_the_truth_and_are_not_too_wide(design):
    held, widths = coverage(DESIGNS[design], 200, population=200_000)
    assert min(held.values()) >= 0.9 and np.mean(list(held.values())) >= 0.94
    assert np.median(list(widths.values())) < 1.25


def test_recalibration_to_new_rows(case):
    model, rows, risks = case
    new = recalibrate(model, rows, Y)
    before, after = validate(model, rows, Y), validate(new, rows, Y)
    on_credit_scale = getattr(model, "pdo", None)
    slack = 0.03 if on_credit_scale else 1e-6  # points are whole
    assert type(new) is type(model) and before.calibration_slope < 0.8
    assert (after.calibration_slope, after.observed_over_expected) == pytest.approx((1, 1), slack)
    assert after.auc == pytest.approx(before.auc, abs=slack / 10)
    np.testing.assert_array_equal(model.predict_proba(rows)[:, 0], risks)
    level = validate(recalibrate(model, rows, Y, slope=False), rows, Y)
    assert level.calibration_slope == pytest.approx(before.calibration_slope)
    assert level.observed_over_expected == pytest.approx(1, slack)


def test_recalibration_to_a_prevalence_follows_bayes_rule(case, tmp_path):
    model, rows, risks = case
    coarsely.save(model, tmp_path / "model.json")
    new = recalibrate(coarsely.load(tmp_path / "model.json"), prevalence=0.3)
    coarsely.save(recalibrate(new, prevalence=0.02), tmp_path / "model.json")
    found = coarsely.load(tmp_path / "model.json").predict_proba(rows)[:, 0]
    expected = logit(risks) + logit(0.02) - logit((loans(4000, 0)[1] == "bad").mean())
    np.testing.assert_allclose(logit(found), expected, atol=0.035 if hasattr(new, "pdo") else 1e-9)


@pytest.mark.parametrize("target", [{"X": X, "y": Y}, {"prevalence": 0.02}])
def test_the_credit_scale_stays_true(models, target, tmp_path):
    coarsely.save(recalibrate(models["credit"], **target), tmp_path / "model.json")
    card = coarsely.load(tmp_path / "model.json")
    np.testing.assert_allclose(1 / card.risk(X) - 1, 50 * 2 ** ((card.points(X) - 600) / 20))
    assert coarsely.drift(card, X)["psi"][0] < 0.02
    assert (card.reasons(X, 1)["reason_1_points"] == 0).any()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({}, "or a prevalence"),
        ({"X": X}, "both X and y"),
        ({"prevalence": 2}, "prevalence must be"),
        ({"X": X, "y": np.where(BAD, "good", "bad")}, "No slope suits"),
    ],
)
def test_recalibration_refuses(models, target, message):
    with pytest.raises(InputError, match=message):
        recalibrate(models["card"], **target)


def test_a_column_in_another_unit_is_a_large_shift():
    chance = np.random.default_rng(0)
    rows = pd.DataFrame({"income": chance.lognormal(10, 0.5, 5000)})
    card = Scorecard(max_rules=1).fit(
        rows, chance.random(5000) < 0.1 + 0.6 * (rows["income"] > 6e4)
    )
    assert coarsely.drift(card, rows)["psi"].max() < 1e-12
    assert coarsely.drift(card, rows / 1000).set_index("column")["psi"]["income"] > 2


def test_a_plain_share_has_wilsons_interval(models):
    result = validate(models["card"], X, Y)
    wilson = binomtest(BAD.sum(), len(BAD)).proportion_ci(method="wilson")
    assert result.event_rate_interval == pytest.approx(wilson, abs=5e-5)


def test_common_safe_totals_leave_the_riskiest_tenth_its_own_band():
    sizes = [1300, 10, 1300, 10, 1300, 10, 1300, 10, *[50] * 95]
    x = np.repeat(np.arange(len(sizes)), sizes)
    y = np.random.default_rng(0).random(len(x)) < 0.05 + x / 150
    rows = pd.DataFrame({"x": x})
    gains = validate(Calf().fit(rows, y), rows, y).gains
    assert len(gains) == 10
    assert list(gains["cumulative_rows"][:4]) == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.005)
