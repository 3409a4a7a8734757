import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import coarsely as co
from coarsely.data.weighting import read_outcome

ESTIMATORS = [co.Scorecard(), co.TableCalf(), co.Calf(), co.Chi2Binning(), co.Chi2Selector()]


def table(n=600, seed=0, effect=1.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, 6)).round(2), columns=list("abcdef"))
    return frame, (effect * (frame.a - frame.b) + random.logistic(size=n) > 1).to_numpy()


def output(estimator, frame):
    return np.asarray(getattr(estimator, "risk", getattr(estimator, "transform", None))(frame))


@pytest.mark.parametrize(
    ("weigh", "kind"),
    [
        (lambda y, random: random.integers(0, 5, len(y)), "frequency"),
        (lambda y, random: random.geometric(0.2, len(y)), "frequency"),
        (lambda y, random: np.full(len(y), 2), "frequency"),
        (lambda y, random: np.full(len(y), 1000), "sampling"),
        (lambda y, random: np.where(y, 1, 50), "sampling"),
        (lambda y, random: np.where(y, 3, 1), "sampling"),
        (lambda y, random: np.where(y, 1, random.integers(8, 12, len(y))), "sampling"),
        (lambda y, random: random.integers(500, 3000, len(y)), "sampling"),
        (lambda y, random: random.uniform(1, 3, len(y)), "sampling"),
        (lambda y, random: None, None),
    ],
)
def test_auto_takes_only_what_looks_like_counts_for_frequencies(weigh, kind):
    frame, y = table()
    weights = weigh(y, np.random.default_rng(0))
    assert co.Chi2Binning().fit(frame, y, weights).weighting_ == kind


@pytest.mark.parametrize("lazy", [False, True])
def test_a_table_of_large_counts_is_known_by_its_rows(lazy):
    cells = pd.DataFrame({"ward": list("aabbcc"), "died": [0, 1] * 3})
    cells["n"] = [510, 90, 310, 200, 120, 280]
    rows = cells.loc[cells.index.repeat(cells.n)]
    cells = dd.from_pandas(cells, 2) if lazy else cells
    card = co.Scorecard().fit(cells[["ward"]], cells.died, cells.n)
    assert card.weighting_ == "frequency"
    assert str(card) == str(co.Scorecard().fit(rows[["ward"]], rows.died))


def test_the_design_effect_leaves_the_evidence_of_the_cases_and_controls_seen():
    y = np.repeat([0, 1], [300, 100])
    _, outcome, found = read_outcome(y, 400, np.where(y, 1, 50), "binary")
    worth = np.bincount(y, outcome.weights) / found.design_effect
    assert outcome.weights.sum() == pytest.approx(400)
    assert (1 / worth).sum() == pytest.approx(1 / 300 + 1 / 100)
    assert worth[0] / worth[1] == pytest.approx(150)


def test_matched_pairs_add_no_evidence():
    y, pairs = np.arange(100) % 2, np.arange(100) // 2
    assert read_outcome(y, 100, None, "binary", pairs)[2].design_effect == 1


@pytest.mark.parametrize("template", ESTIMATORS, ids=repr)
def test_the_scale_of_sampling_weights_changes_nothing(template):
    frame, y = table()
    weights = np.random.default_rng(1).uniform(1, 6, len(y))
    small, large = (clone(template).fit(frame, y, weights * k) for k in (1e-200, 1e200))
    np.testing.assert_allclose(output(small, frame), output(large, frame), rtol=1e-6)


@pytest.mark.parametrize("template", ESTIMATORS, ids=repr)
def test_a_patient_seen_five_times_counts_once(template, tmp_path):
    frame, y = table(300)
    visits = np.arange(300).repeat(5)
    grouped = clone(template).fit(frame.iloc[visits], y[visits], groups=visits)
    once = clone(template).fit(frame, y)
    np.testing.assert_allclose(output(grouped, frame), output(once, frame), rtol=1e-6)
    co.save(grouped, tmp_path / "model.json")
    assert co.load(tmp_path / "model.json").design_effect_ == grouped.design_effect_ == 5


def test_counts_are_of_rows_whatever_the_design():
    frame, y = table()
    weights, groups = np.where(y, 1, 50), np.arange(600) // 3
    card = co.Scorecard().fit(frame, y, weights, groups)
    assert card.risk_table()["rows"].sum() == pytest.approx(600)
    risk = np.average(card.risk(frame), weights=weights)
    assert risk == pytest.approx(np.average(y, weights=weights), rel=0.05)


def test_weighted_noise_seldom_gives_a_card():
    cards = []
    for seed in range(10):
        frame, y = table(1000, seed, effect=0)
        for weights in np.where(y, 1, 50), np.random.default_rng(seed).integers(500, 3000, 1000):
            cards.append(bool(co.Scorecard().fit(frame, y, weights).rules_))
    assert sum(cards) <= 2


def test_identifiers_are_judged_by_rows_and_by_patients():
    frame, y = table(1000)
    frame["name"] = [f"person {i}" for i in range(1000)]
    weights = np.random.default_rng(0).integers(500, 3000, 1000)
    assert co.Scorecard().fit(frame, y, weights).left_out_["name"].startswith("identifier")
    assert not any(co.OptimalBinning().fit(frame, y, weights).bins_of("name").groups)
    visits = np.arange(1000).repeat(5)
    card = co.Scorecard().fit(frame.iloc[visits], y[visits], groups=visits)
    assert card.left_out_["name"].startswith("identifier")


def test_groups_may_span_partitions():
    frame, y = table(900)
    random = np.random.default_rng(0)
    frame = frame.assign(y=y, w=random.uniform(1, 9, 900), g=(frame.a // 0.05).astype(str))
    lazy = dd.from_pandas(frame, 4)
    found, expected = (
        co.Scorecard().fit(rows[list("abc")], rows.y, rows.w, rows.g) for rows in (lazy, frame)
    )
    assert found.design_effect_ == pytest.approx(expected.design_effect_)
    assert found.design_effect_ > 2
    assert str(found) == str(expected)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"weighting": "survey"}, {}, "weighting"),
        ({"weighting": "frequency"}, {"sample_weight": np.full(600, 1e-3)}, "only 0.6 rows"),
        ({}, {"groups": [None] + ["a"] * 599}, "groups has missing"),
        ({}, {"groups": [1, 2]}, "groups has 2"),
    ],
)
def test_bad_designs_are_refused(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        co.Scorecard(**options).fit(*table(), **arguments)
