"""What users can ask of bins, and the columns that need special care."""

import itertools

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import coarsely as co
from coarsely.data.schema import Notation
from tests.binning import twins

SUPERVISED = [co.OptimalBinning, co.TreeBinning, co.Chi2Binning, co.IsotonicBinning]


def events(rates, seed=0):
    return np.random.default_rng(seed).random(len(rates)) < rates


def cuts(binner, column=0):
    return binner.bin_edges_[column][1:-1].tolist()


def rates(binner, column=0):
    return np.array(binner.table(column)["event_rate"])


@pytest.mark.parametrize("method", SUPERVISED)
def test_each_column_has_its_own_direction(method):
    x = np.linspace(-1, 1, 4000)
    ways = {"up": "increasing", "down": "decreasing"}
    asked = {"monotonic": ways}
    if method is co.IsotonicBinning:
        asked = {"increasing": {"up": True, "down": False}}
    binner = method(**asked).fit(pd.DataFrame({"up": x, "down": x}), events(0.1 + 0.7 * x**2))
    up, down = np.diff(rates(binner, "up")), np.diff(rates(binner, "down"))
    assert len(up) and len(down) and (up > 0).all() and (down < 0).all()


def test_levels_with_no_order_have_no_direction():
    frame = pd.DataFrame({"job": ["a", "b"] * 50})
    with pytest.raises(ValueError, match="'job' have no order"):
        co.OptimalBinning(monotonic={"job": "increasing"}).fit(frame, [0, 1] * 50)


def test_a_turn_needs_strong_evidence():
    x = np.linspace(-1, 1, 2000)
    binner = co.OptimalBinning(monotonic="mostly", alpha=0.05)
    steps = np.sign(np.diff(rates(binner.fit(x[:, None], events(0.1 + 0.5 * x**2)))))
    assert (steps[0], steps[-1]) == (-1, 1)
    for seed in range(20):
        assert (np.diff(rates(binner.fit(x[:, None], events(0.3 + 0.1 * x, seed)))) > 0).all()


@pytest.mark.parametrize("method", SUPERVISED)
def test_every_bin_has_the_fewest_events(method):
    x = np.linspace(0, 1, 2000)
    y = events(0.01 + 0.98 * x**2)
    free, bound = (method(min_events=n).fit(x[:, None], y).table(0) for n in (0, 60))
    assert free["events"].min() < 60 <= bound["events"].min()
    assert len(bound) > 1 and (bound["count"] - bound["events"]).min() >= 60


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=2, max_size=6))
def test_optimal_with_the_fewest_events_equals_exhaustive_search(cells):
    cells = np.array(cells)
    x, y = np.arange(len(cells)).repeat(2), np.tile([0, 1], len(cells))
    binner = co.OptimalBinning(min_bin_size=0, monotonic=None, min_events=8)
    binner.fit(x.repeat(cells.ravel())[:, None], y.repeat(cells.ravel()))
    inner = range(1, len(cells))
    options = [
        np.add.reduceat(cells, [0, *opening])
        for n in range(len(cells))
        for opening in itertools.combinations(inner, n)
    ]
    best = max([0, *(twins.information_value(bins) for bins in options if bins.min() >= 8)])
    assert binner.summary()["iv"][0] == pytest.approx(best, abs=1e-9)


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=2, max_size=5))
def test_optimal_with_alpha_equals_exhaustive_search(cells):
    def gain(starts):
        bins = np.add.reduceat(cells, starts)
        statistic = chi2_contingency(bins, correction=False, lambda_="log-likelihood").statistic
        return statistic - (len(bins) - 1) * chi2.isf(0.2, 1)

    x = np.arange(len(cells)).repeat(2).repeat(np.ravel(cells))[:, None]
    binner = co.OptimalBinning(min_bin_size=0, monotonic=None, alpha=0.2)
    binner.fit(x, np.tile([0, 1], len(cells)).repeat(np.ravel(cells)))
    inner = range(1, len(cells))
    options = [own for n in range(len(cells)) for own in itertools.combinations(inner, n)]
    best = max(gain([0, *own]) for own in options)
    assert gain([0, *map(int, cuts(binner))]) == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("method", [co.OptimalBinning, co.TreeBinning])
def test_a_rare_flag_gets_its_bin(method):
    flag = np.repeat([0, 1], [9800, 200])
    y = np.repeat([0, 1, 0, 1], [9310, 490, 70, 130])
    for column in flag, flag > 0, np.where(flag, "yes", "no"):
        summary = method().fit(pd.DataFrame({"flag": column}), y).summary()
        assert summary["bins"][0] == 2
        assert summary["iv"][0] == pytest.approx(twins.information_value([(9310, 490), (70, 130)]))
    assert cuts(method(3, 0.05).fit(flag[:, None], y)) == []


@pytest.mark.parametrize("method", [co.OptimalBinning, co.TreeBinning])
def test_a_column_that_is_mostly_missing_is_cut(method):
    x = np.append(np.arange(800.0), np.full(9200, np.nan))
    assert 400 in cuts(method().fit(x[:, None], (x >= 400) | (np.arange(len(x)) % 10 == 0)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("method", SUPERVISED)
def test_infinities_stand_apart_from_a_tied_end(method, sign, dtype):
    x = sign * np.repeat([0.1, 0.7, np.inf], 500).astype(dtype)[:, None]
    binner = method().fit(x, events(np.repeat([0.08, 0.08, 0.55], 500)))
    codes = binner.transform(x).ravel()
    assert codes[999] != codes[1000]
    assert (np.diff(binner.bin_edges_[0]) >= 0).all()
    assert np.array_equal(binner.transform(binner.inverse_transform(codes[:, None])).ravel(), codes)


def test_computed_cuts_are_short_decimals():
    assert cuts(co.EqualWidthBinning(5).fit([[0], [24]])) == [4.8, 9.6, 14.4, 19.2]
    assert cuts(co.EqualWidthBinning(4).fit([[-0.3], [0.1]])) == [-0.2, -0.1, 0]
    assert cuts(co.EqualWidthBinning(3).fit([[0], [1]])) == [1 / 3, 2 / 3]
    assert cuts(co.Chi2Binning(initial_strategy="unique").fit([[0.1], [0.2]], [0, 1])) == [0.15]


@pytest.mark.parametrize("method", [*SUPERVISED, co.EqualFrequencyBinning])
def test_ordered_levels_are_cut_in_their_order(method):
    grades = [f"{letter}{digit}" for letter in "ABCDEFG" for digit in range(1, 6)]
    ranks = np.arange(35).repeat([150] * 32 + [9, 5, 2])
    binner = method().fit(pd.DataFrame({"grade": np.take(grades, ranks)}), events(ranks / 60))
    codes = binner.transform(pd.DataFrame({"grade": grades})).ravel()
    assert (np.diff(codes) >= 0).all() and codes[-1] >= 3


def months():
    x = np.repeat([-9, -8, -7, 1, 2, 3, np.nan], 100)
    y = np.concatenate([np.arange(100) < n for n in (30, 40, 50, 10, 20, 60, 22)])
    return pl.DataFrame({"months": x, "same": pl.Series(x).fill_nan(None).cast(int).cast(str)}), y


@pytest.mark.parametrize("column", ["months", "same"])
def test_special_values_share_a_bin(column, tmp_path):
    X, y = months()
    binner = co.OptimalBinning(special_values=[[-9, -7], -8]).fit(X[[column]], y)
    co.save(binner, tmp_path / "bins.json")
    binner = co.load(tmp_path / "bins.json")
    table = binner.table(column)[3:]
    assert table["bin"][0] in ("= -9 or -7", "= -7 or -9")
    assert (table["count"].to_list(), table["events"].to_list()) == ([200, 100, 100], [80, 40, 22])
    assert np.diff(table["code"][:2]) == 1 and table["share"][0] == 2 / 7
    bins = [(90, 10), (80, 20), (40, 60), (120, 80), (60, 40), (78, 22)]
    assert binner.summary()["iv"][0] == pytest.approx(twins.information_value(bins))
    for encode, name in ("ordinal", "code"), ("woe", "woe"), ("label", "bin"):
        found = binner.set_params(encode=encode).transform(X)[[0, 100, 200, 600], 0]
        assert found.tolist() == table[name].gather([0, 1, 0, 2]).to_list()


@pytest.mark.parametrize("column", ["months", "same"])
@pytest.mark.parametrize(
    ("place", "value"), [("nearest", 2), ("riskiest", 3), ("largest", 1), (3, 3), (-8, -8)]
)
def test_missing_values_join_another_bin(column, place, value):
    X, y = months()
    binner = co.OptimalBinning(special_values=[-9, [-7, -8]], merge_missing={column: place})
    flags = binner.set_params(encode="onehot").fit_transform(X[[column]], y)
    like = X["months"].to_list().index(value)
    assert (flags.sum(axis=1) == 1).all() and np.array_equal(flags[-1], flags[like])
    table = binner.table(column)
    assert table["count"].to_list() == flags.sum(axis=0).tolist()
    assert table["bin"][int(flags[-1].argmax())].endswith(" or missing")
    assert binner.summary()["missing_share"][0] == 1 / 7


def test_the_riskiest_bin_has_the_most_bads_however_the_labels_sort():
    x = np.append(np.arange(1000.0), [np.nan] * 50)[:, None]
    bad = events(np.where(x[:, 0] >= 500, 0.6, 0.1))
    for y in bad, np.where(bad, "bad", "good"):
        binner = co.OptimalBinning(2, merge_missing="riskiest").fit(x, y)
        assert binner.transform([[np.nan], [900], [100]]).ravel().tolist() == [1, 1, 0]


@pytest.mark.parametrize("encode", ["ordinal", "woe", "label", "onehot"])
def test_shared_bins_are_the_same_in_sql(encode):
    X, y = months()
    binner = co.OptimalBinning(
        special_values=[[-9, -7], -8], merge_missing="nearest", encode=encode
    )
    database = duckdb.connect()
    database.register("data", X)
    rows = database.sql(co.to_sql(binner.fit(X, y), "data")).fetchall()
    assert list(map(list, rows)) == binner.transform(X).tolist()


def test_hand_edits_survive_clone_a_pipeline_and_the_file(tmp_path):
    X, y = months()
    binner = co.OptimalBinning(encode="woe", merge_missing="largest").fit(X, y)
    binner.set_cuts(0, [5], X, y).set_cuts("months", np.array([0, 2.5]), X, y)
    binner.set_cuts("same", [["1", "3"], ["2"]], X, y)
    co.save(binner, tmp_path / "bins.json")
    for edited in binner, co.load(tmp_path / "bins.json"):
        refitted = make_pipeline(clone(edited), LogisticRegression()).fit(X[::2], y[::2])[0]
        assert cuts(refitted, "months") == [0, 2.5]
        assert refitted.table("same")["bin"][:2].to_list() == ["{1, 3}", "{2}"]


def test_a_refused_edit_changes_nothing():
    X, y = months()
    binner = co.OptimalBinning().fit(X, y)
    with pytest.raises(ValueError, match="must rise"):
        binner.set_cuts("months", [2, 1], X, y)
    assert binner.cuts is None


def test_new_cuts_count_the_models_missing_codes_as_missing():
    X, y = pd.DataFrame({"age": [-999.0, 20, 40, 60] * 50}), [0, 1, 1, 0] * 50
    binner = co.OptimalBinning().fit(X.mask(X < 0), y)
    binner.written_as(Notation(missing=("-999",)))
    assert binner.set_cuts("age", [30], X, y).table("age")["count"].tolist() == [50, 100, 50]
