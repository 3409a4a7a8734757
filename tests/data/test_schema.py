"""However a value is stored or spelled, a model reads it as it did in fitting."""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import coarsely
from coarsely import Calf, CoarselyWarning, InputError, Scorecard, TableCalf
from coarsely.data.levels import joined_levels
from coarsely.data.schema import Notation

N = 1500
CHANCE = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "rate": CHANCE.integers(1, 30, N) / 100,
        "home": CHANCE.choice(["rent", "own", "Bed and Board"], N),
        "late": CHANCE.choice(["yes", "no"], N),
        "grade": CHANCE.choice(["1", "2.5", "3"], N),
    }
)
RISK = 12 * ROWS["rate"] + 2 * (ROWS["home"] == "rent") + 2 * (ROWS["late"] == "yes")
BAD = (RISK + 2 * (ROWS["grade"] != "1") + CHANCE.logistic(size=N) > 5).to_numpy()

STORED = {
    "single precision": {"rate": ROWS["rate"].astype(np.float32)},
    "numbers as text": {"rate": ROWS["rate"].map(" {:.2f}".format)},
    "percentages": {"rate": ROWS["rate"].map("{:.0%}".format)},
    "padded": {"home": ROWS["home"].str.ljust(14)},
    "upper case": {"home": ROWS["home"].str.upper(), "late": ROWS["late"].str.title()},
    "Booleans": {"late": ROWS["late"] == "yes"},
    "floats": {"grade": ROWS["grade"].astype(float)},
    "decimals": {"grade": ROWS["grade"].map(lambda text: Decimal(f"{float(text):.2f}"))},
    "decimals as text": {"grade": ROWS["grade"].map(lambda text: f"{float(text):.2f}")},
}


@pytest.fixture(scope="module")
def card():
    return Scorecard().fit(ROWS, BAD)


@pytest.mark.parametrize("form", STORED)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_each_way_of_storing_gives_the_same_results(card, form, library):
    assert set(card.used_columns_) == set(ROWS)
    stored = library(ROWS.assign(**STORED[form]))
    binner = coarsely.OptimalBinning().fit(ROWS, BAD)
    with warnings.catch_warnings(action="error"):
        assert card.points(stored).tolist() == card.points(ROWS).tolist()
    assert binner.transform(stored).tolist() == binner.transform(ROWS).tolist()


def test_spellings_of_a_level_are_one_level_in_fitting(card):
    mixed = ROWS["home"].where(np.arange(N) % 3 > 0, ROWS["home"].str.upper() + "  ")
    messy = ROWS.assign(home=mixed)
    assert str(Scorecard().fit(messy, BAD)) == str(card)
    declared = coarsely.EqualWidthBinning().fit(messy[["home"]].astype("category"))
    assert len(declared.table("home")) > 3


@pytest.mark.parametrize(
    ("name", "texts", "levels"),
    [
        ("x", ["Rent", "rent ", "RENT"], ["RENT"] * 3),
        ("x", ["Aa", "AA", "aa"], ["Aa", "AA", "aa"]),
        ("x", ["AaBbCc", "AABBCC", "aabbcc"], ["AaBbCc", "AABBCC", "aabbcc"]),
        ("x", ["3.0", "3", "1.10", "1.1"], ["3", "3", "1.10", "1.1"]),
        ("x", ["NA", " ", "None", "own"], [None, None, "None", "own"]),
        ("x", ["NA", "DE", "FR"], ["NA", "DE", "FR"]),
        ("country", ["NA", "Peru"], ["NA", "Peru"]),
    ],
)
def test_which_texts_are_one_level(name, texts, levels):
    assert list(joined_levels(name, texts, range(len(texts)))) == levels


@pytest.mark.parametrize("estimator", [Scorecard, TableCalf, coarsely.Chi2Selector])
def test_numbers_left_as_text_name_the_word(estimator):
    texts = ROWS["rate"].astype(str).mask(np.arange(N) == 9, "?")
    with pytest.raises(InputError, match=r"'rate' holds numbers, and also '\?'"):
        estimator().fit(ROWS.assign(rate=texts), BAD)


def test_a_missing_code_is_part_of_the_model(tmp_path):
    model, gone = Scorecard().fit(ROWS, BAD), np.arange(N) % 7 == 0
    model.written_as(Notation(missing=("99999999", "unknown")))
    coarsely.save(model, tmp_path / "m.json")
    blank = ROWS.assign(rate=ROWS["rate"].mask(gone), home=ROWS["home"].mask(gone))
    coded = blank.fillna({"rate": 99999999, "home": "unknown"})
    expected = model.points(blank).tolist()
    for rows in coded, coded.astype({"rate": np.float32}), coded.astype(str):
        assert coarsely.load(tmp_path / "m.json").points(rows).tolist() == expected


def test_a_percent_sign_may_not_come_or_go():
    shares, hundreds = Scorecard().fit(ROWS, BAD), ROWS.assign(rate=100 * ROWS["rate"])
    shares.written_as(Notation(units={"rate": "%"}))
    for rows in hundreds, hundreds.nlargest(1, "rate"):
        with pytest.raises(InputError, match=r"'rate' held percentages.*'%'"):
            shares.points(rows)
    with pytest.raises(InputError, match="'rate' has values in '%'"):
        Scorecard().fit(hundreds, BAD).points(ROWS.assign(**STORED["percentages"]))


def test_an_array_in_another_order_is_not_scored_in_silence(card):
    with pytest.warns(UserWarning, match="valid feature names"):
        assert card.points(ROWS.to_numpy()).tolist() == card.points(ROWS).tolist()
    for order in ["home", "rate", "late", "grade"], ["rate", "grade", "late", "home"]:
        with pytest.warns(UserWarning), pytest.raises(InputError, match="in fitting"):
            card.points(ROWS[order].to_numpy())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"home": "R"}, "'home' is an unseen level in 100%"),
        ({"rate": ROWS["rate"].mask(np.arange(N) % 2 == 0)}, "'rate' is missing in 50%"),
    ],
)
def test_a_plainly_broken_batch_warns(card, change, words):
    with pytest.warns(CoarselyWarning, match=words):
        card.predict_proba(ROWS.assign(**change))
    with warnings.catch_warnings(action="error"):
        card.predict_proba(ROWS.assign(**change)[:1])


def test_no_model_builds_on_an_identifier():
    y = np.sort(BAD)
    X = pd.DataFrame({"customer_id": np.arange(N), "x": y + CHANCE.normal(size=N)})
    for model in Scorecard(), TableCalf(), Calf(), coarsely.CalfCV():
        assert model.fit(X, y).feature_index_.tolist() == [1]
    assert coarsely.Chi2Selector().fit(X, y).get_support().tolist() == [False, True]
    assert len(coarsely.OptimalBinning().fit(X, y).table("customer_id")) == 1


@pytest.mark.parametrize("estimator", [Scorecard, Calf])
def test_weights_that_sum_to_one_change_nothing(estimator):
    X = ROWS[["rate"]]
    shares = estimator().fit(X, BAD, sample_weight=np.full(N, 1 / N))
    np.testing.assert_allclose(shares.risk(X), estimator().fit(X, BAD).risk(X))


@pytest.mark.parametrize("labels", [("good", "bad"), ("control", "case"), (0, 1), ("no", "yes")])
@pytest.mark.parametrize("model", [Scorecard(pdo=20), TableCalf(), Calf()], ids=repr)
def test_the_event_is_the_label_that_sounds_like_one(labels, model):
    X, y = ROWS[["rate"]], np.array(labels)[BAD.astype(int)]
    model.fit(X, y)
    assert (model.classes_.tolist(), model.positive_) == (sorted(labels), labels[1])
    risks = model.risk(X)
    assert risks[BAD].mean() > risks[~BAD].mean()
    assert risks.tolist() == model.predict_proba(X)[:, sorted(labels).index(labels[1])].tolist()
    totals = model.points(X)
    np.testing.assert_allclose(model.decision_function(X), model.slope_ * totals + model.intercept_)
    rising = isinstance(model, TableCalf) or (isinstance(model, Calf) and labels[0] < labels[1])
    assert (totals[BAD].mean() > totals[~BAD].mean()) == rising


def test_the_event_is_otherwise_the_rarer_label_or_the_one_named():
    y = np.where(np.arange(N) % 5 == 0, "a", "b")
    assert Scorecard().fit(ROWS, y).positive_ == "a"
    assert Scorecard(positive="B").fit(ROWS, y).positive_ == "b"
    with pytest.raises(InputError, match=r"positive must be one of the labels \['a', 'b'\]"):
        Scorecard(positive="c").fit(ROWS, y)


@pytest.mark.parametrize("form", [None, *STORED])
def test_one_row_scores_as_it_does_in_a_table(card, form):
    rows = ROWS.assign(**STORED.get(form, {}))[:12]
    rows = rows.mask(np.eye(12, 4, dtype=bool)) if form is None else rows
    expected, records = card.points(rows).tolist(), rows.to_dict("records")
    tables = [rows, pl.from_pandas(rows)] + [records] * (form != "single precision")
    for table in tables:
        assert [card.points(table[i : i + 1]).item() for i in range(12)] == expected
        assert card.points(table).tolist() == expected
