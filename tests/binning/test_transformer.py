"""What every binner promises, whatever its method."""

import datetime as dt

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely as co

BINNERS = [
    co.Chi2Binning(max_bins=4),
    co.Chi2Binning(max_bins=4, initial_strategy="unique"),
    co.EqualWidthBinning(4),
    co.EqualFrequencyBinning(4),
    co.KMeansBinning(4),
    co.TreeBinning(2),
    co.IsotonicBinning(4),
    co.OptimalBinning(4),
]


@pytest.fixture(params=BINNERS, ids=repr)
def binner(request):
    return clone(request.param)


def loans(n=400):
    rng = np.random.default_rng(0)
    age, home = rng.integers(18, 80, n), rng.choice(["own", "rent", "parents"], n)
    y = rng.random(n) < np.where(home == "rent", 0.5, 0.1) + (age < 30) * 0.3
    columns = {
        "age": age.tolist(),
        "income": [None if i % 9 == 0 else v for i, v in enumerate(rng.lognormal(size=n).tolist())],
        "home": [None if i % 11 == 0 else v for i, v in enumerate(home.tolist())],
        "insured": [None if i % 13 == 0 else bool(v) for i, v in enumerate(y ^ (age > 70))],
        "opened": [
            None if i % 17 == 0 else dt.datetime(2020, 1, 1) + dt.timedelta(hours=int(v) * 100)
            for i, v in enumerate(age)
        ],
    }
    return columns, y


@parametrize_with_checks([BINNERS[0], *BINNERS[2:]])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_every_frame_library_gives_the_same_codes(binner, make_frame):
    columns, y = loans()
    expected = clone(binner).fit_transform(pl.DataFrame(columns), y)
    frame = make_frame(columns)
    assert np.array_equal(binner.fit_transform(frame, y), expected)
    for j, values in enumerate(columns.values()):
        assert (expected[:, j] == -1).tolist() == [value is None for value in values]
    assert expected.max() <= 3
    assert np.array_equal(binner.transform(make_frame(dict(reversed(columns.items())))), expected)
    assert np.array_equal(binner.transform(nw.from_native(frame)[:1].to_native()), expected[:1])
    assert np.array_equal(binner.transform(binner.inverse_transform(expected)), expected)


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_text_dtypes_give_the_same_bins(dtype):
    frame = pd.DataFrame({"home": ["own", "rent", None, "parents"] * 30}, dtype=dtype)
    binner = co.Chi2Binning().fit(frame, [0, 1, 1, 0] * 30)
    assert [set(group) for group in binner.bins_of("home").groups] == [
        {"own", "parents"}, {"rent"}, set()
    ]  # fmt: skip


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_layout_dtype_and_threads_change_nothing(binner, dtype):
    rng = np.random.default_rng(0)
    X = rng.integers(-300, 300, (150_000, 4))
    y = X[:, 0] + rng.normal(0, 200, len(X)) > 0
    expected = clone(binner).set_params(n_jobs=1).fit_transform(X.astype(float), y)
    stored = np.asfortranarray(X, dtype)
    stored.flags.writeable = False
    assert np.array_equal(binner.set_params(n_jobs=3).fit_transform(stored, y), expected)
    for j, edges in binner.bin_edges_.items():
        assert np.array_equal(expected[:, j], np.searchsorted(edges[1:-1], X[:, j], side="right"))


ODD_NUMBERS = st.floats(-1e12, 1e12) | st.sampled_from([0, 1, 2, np.nan, np.inf, -np.inf])


@pytest.mark.parametrize("template", BINNERS, ids=repr)
@given(st.lists(st.tuples(ODD_NUMBERS, st.booleans(), st.integers(0, 3)), min_size=2, max_size=30))
def test_a_weight_is_a_repeated_row(template, rows):
    x, y, weights = map(np.array, zip(*rows, strict=True))
    assume(len(set(y[weights > 0])) == 2)
    template = clone(template).set_params(weighting="frequency")
    weighted = clone(template).fit(x[:, None], y, sample_weight=weights)
    repeated = clone(template).fit(x.repeat(weights)[:, None], y.repeat(weights))
    np.testing.assert_array_equal(weighted.bin_edges_[0], repeated.bin_edges_[0])
    assert weighted.table(0).equals(repeated.table(0))
    cuts = weighted.bin_edges_[0][1:-1]
    assert len(cuts) < 4
    assert (np.diff(cuts) > 0).all()


def test_weights_that_are_shares_are_scaled_to_rows():
    columns, y = loans()
    frame = pl.DataFrame(columns)
    shares = co.Chi2Binning().fit(frame, y, sample_weight=np.full(400, 1 / 400))
    assert np.array_equal(shares.transform(frame), co.Chi2Binning().fit_transform(frame, y))


def test_missing_and_infinite_values(binner):
    x = np.arange(100.0)[:, None]
    last = binner.fit(x, x[:, 0] >= 50).transform([[99]])[0, 0]
    codes = binner.transform([[np.nan], [-np.inf], [np.inf], [-5], [500]])
    assert codes.ravel().tolist() == [-1, 0, last, 0, last]


def test_constant_and_empty_columns_are_harmless(binner):
    frame = pd.DataFrame({"same": 1.0, "nan": np.nan, "none": None, "word": "a"}, index=range(50))
    codes = binner.fit_transform(frame, np.arange(50) % 2)
    assert np.unique(codes, axis=0).tolist() == [[0, -1, -1, 0]]
    assert (binner.summary()["iv"] == 0).all()


def test_missing_and_special_values_have_their_own_evidence(binner):
    x = np.concatenate([np.arange(200), [np.nan] * 20, [-999] * 20])[:, None]
    y = np.concatenate([np.arange(200) % 2, np.arange(20) < 15, np.arange(20) < 2])
    table = binner.set_params(special_values=[-999], encode="woe").fit(x, y).table(0)
    assert table["bin"][-2:].to_list() == ["= -999", "missing"]
    expected = np.log([2 / 18 * 123 / 117, 15 / 5 * 123 / 117])
    assert table["woe"][-2:].to_list() == pytest.approx(expected)
    assert binner.transform([[-999], [np.nan]]).ravel() == pytest.approx(expected)
    assert binner.bin_edges_[0][0] == 0


def test_special_values_match_in_float32():
    x = np.array([[-999.9], [1], [2], [3]], np.float32)
    binner = co.EqualWidthBinning(2, special_values=[-999.9]).fit(x)
    assert binner.transform(x).ravel().tolist() == [2, 0, 1, 1]


def test_labels_are_the_real_cuts():
    x = (np.arange(100) / 100_000)[:, None]
    binner = co.EqualFrequencyBinning(4, encode="label").fit(x)
    assert binner.transform(x[[0, 25, 50, 99]]).ravel().tolist() == [
        "[-inf, 0.00025)", "[0.00025, 0.0005)", "[0.0005, 0.00075)", "[0.00075, inf)"
    ]  # fmt: skip


def test_dates_and_booleans_read_as_themselves():
    days = [dt.date(2024, 1, d) for d in (1, 2, 3, 4)]
    frame = pl.DataFrame({"day": days, "flag": [True, False, True, False]})
    labels = co.EqualWidthBinning(2, encode="label").fit_transform(frame)
    assert labels[0].tolist() == ["[-inf, 2024-01-02 12:00)", "True"]


def test_rare_and_unseen_levels_share_a_bin():
    frame = pl.DataFrame({"c": ["a"] * 100 + ["b"] * 100 + [f"rare {i}" for i in range(30)]})
    binner = co.OptimalBinning().fit(frame, [0] * 90 + [1] * 60 + [0] * 50 + [1] * 30)
    assert binner.table("c")["bin"].to_list() == ["{a}", "{b}", "other"]
    assert binner.transform(pl.DataFrame({"c": ["new", "rare 1"]})).ravel().tolist() == [2, 2]


def test_with_no_rare_level_an_unseen_one_is_neutral():
    binner = co.Chi2Binning(encode="woe").fit(pl.DataFrame({"c": ["a", "b"] * 30}), [0, 1] * 30)
    assert binner.transform(pl.DataFrame({"c": ["new"]})).tolist() == [[0]]


def test_levels_group_by_class_when_there_are_many():
    frame = pl.DataFrame({"c": list("adbecf") * 30})
    binner = co.Chi2Binning().fit(frame, list("xxyyzz") * 30)
    assert set(binner.bins_of("c").groups) == {("a", "d"), ("b", "e"), ("c", "f"), ()}


def test_onehot_has_a_named_column_for_each_bin():
    columns, y = loans()
    frame = pd.DataFrame(columns, index=range(1000, 1400))
    binner = co.Chi2Binning(encode="onehot").set_output(transform="pandas")
    flags = binner.fit_transform(frame, y)
    assert (flags.sum(axis=1) == 5).all()
    assert flags["home: missing"].equals(frame["home"].isna().astype("uint8"))
    ordinal = co.Chi2Binning().fit(frame, y)
    assert np.array_equal(
        ordinal.transform(binner.inverse_transform(flags)), ordinal.transform(frame)
    )


def test_evidence_for_many_classes_has_a_column_for_each():
    x, y = np.repeat([0.0, 1.0], 30)[:, None], list("aaabbc") * 5 + list("abbccc") * 5
    binner = co.Chi2Binning(encode="woe").fit(x, y)
    assert binner.get_feature_names_out().tolist() == ["x0: a", "x0: b", "x0: c"]
    assert binner.transform([[0]])[0] == pytest.approx(np.log([2, 1, 0.4]))


def test_guidance_column(make_frame):
    columns, y = loans()
    frame = make_frame({"bad": y.tolist()} | columns)
    expected = co.Chi2Binning().fit_transform(make_frame(columns), y)
    assert np.array_equal(co.Chi2Binning(guidance_columns="bad").fit_transform(frame), expected)
    binner = co.Chi2Binning(guidance_columns=["bad"], preserve_dataframe=True)
    binned = binner.fit_transform(frame)
    assert type(binned) is type(frame)
    assert (
        nw.from_native(binned).columns == ["bad", *columns] == list(binner.get_feature_names_out())
    )
    assert nw.from_native(binned)["bad"].to_list() == y.tolist()
    assert np.array_equal(
        nw.from_native(binner.transform(make_frame(columns))).to_numpy(), expected
    )
    assert nw.from_native(binner.inverse_transform(binned)).columns == list(columns)
    with pytest.raises(co.InputError, match="not both"):
        binner.fit(frame, y)


def test_guidance_column_of_an_array():
    X = np.column_stack([np.arange(100) >= 50, np.arange(100.0)])
    binner = co.OptimalBinning(guidance_columns=[0]).fit(X)
    assert binner.bin_edges_[1].tolist() == [0, 50, 99]
    assert binner.transform(X).tolist() == binner.transform(X[:, 1:]).tolist() == X[:, :1].tolist()


def test_cuts_replaced_by_hand_keep_the_other_columns():
    columns, y = loans()
    frame = pl.DataFrame(columns)
    binner = co.OptimalBinning().fit(frame, y)
    before = binner.transform(frame)
    binner.set_cuts("age", [25, 65], frame, y).set_cuts("home", [["rent", "own"]], frame, y)
    after = binner.transform(frame)
    assert np.array_equal(after[:, 0], np.digitize(columns["age"], [25, 65]))
    assert after[:, 2].tolist() == [{None: -1, "parents": 1}.get(v, 0) for v in columns["home"]]
    assert np.array_equal(after[:, [1, 3, 4]], before[:, [1, 3, 4]])
    assert binner.table("age")["count"][0] == sum(age < 25 for age in columns["age"])


def test_manual_bins_take_another_binner_s_edges():
    columns, y = loans()
    frame = pl.DataFrame(columns).drop("home")
    fitted = co.OptimalBinning().fit(frame, y)
    assert np.array_equal(
        co.ManualBinning(fitted.bin_edges_).fit_transform(frame), fitted.transform(frame)
    )


def test_a_level_named_by_hand_keeps_its_group_though_fitting_never_saw_it():
    binner = co.ManualBinning({"c": [["x"], ["a", "y"]]}).fit(pl.DataFrame({"c": ["a", "b"]}))
    assert binner.transform(pl.DataFrame({"c": list("xaybz")})).ravel().tolist() == [0, 1, 1, 2, 2]


X4, Y4 = np.arange(4.0)[:, None], [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("estimator", "X", "y", "message"),
    [
        (co.Chi2Binning(), X4, [1, 1, 1, 1], "one class"),
        (co.Chi2Binning(), X4[:0], [], "empty"),
        (co.Chi2Binning(), X4, ["a", None, "b", "a"], "missing .* row 1"),
        (co.Chi2Binning(), X4, ["a", np.nan, "b", "a"], "missing .* row 1"),
        (co.Chi2Binning(), X4, None, "y is None"),
        (co.Chi2Binning(), X4, Y4[:3], "4 rows but y has 3"),
        (co.Chi2Binning(guidance_columns="aeg"), pl.DataFrame({"age": Y4}), None, "mean 'age'"),
        (co.Chi2Binning(max_bins=True), X4, Y4, "max_bins must be"),
        (co.Chi2Binning(alpha=float("nan")), X4, Y4, "alpha must be"),
        (co.Chi2Binning(min_bins=11), X4, Y4, "min_bins must be"),
        (co.Chi2Binning(initial_bins=10**9), X4, Y4, "limit of 10,000"),
        (co.Chi2Binning(n_jobs=0), X4, Y4, "n_jobs must be"),
        (co.Chi2Binning(special_values=-999), X4, Y4, "special_values must be"),
        (co.Chi2Binning(), np.array([[2**53 + 1]] * 4), Y4, r"beyond 2\^53"),
        (co.Chi2Binning(), pl.DataFrame({"id": [2**60, None, 1, 2]}), Y4, r"'id' .* 2\^53"),
        (co.EqualWidthBinning(encode="woe"), X4, None, "y is None"),
        (co.OptimalBinning(monotonic="peak"), X4, [0, 1, 2, 0], "more than two classes"),
        (co.IsotonicBinning(), X4, list("abca"), "an order"),
        (co.ManualBinning({0: [0, 5, 3, 9]}), X4, None, "must rise"),
        (co.ManualBinning({}), X4, None, "no entry for column 0"),
    ],
)
def test_bad_input_gets_a_clear_error(estimator, X, y, message):
    with pytest.raises(co.InputError, match=message):
        estimator.fit(X, y)


def test_transform_names_what_changed():
    binner = co.EqualWidthBinning().fit(pl.DataFrame({"age": [1, 2]}))
    with pytest.raises(co.InputError, match=r"needs the column.*'age'"):
        binner.transform(pl.DataFrame({"years": [1]}))
    with pytest.raises(co.InputError, match=r"'age' held numbers .* 'old'"):
        binner.transform(pl.DataFrame({"age": ["old"]}))


def test_the_figure_shows_counts_and_rates_with_names_as_text():
    frame = pl.DataFrame({"<b>": ["<i>"] * 30 + ["x"] * 20})
    figure = co.plot(co.Chi2Binning().fit(frame, [0] * 30 + [1] * 20))
    assert list(figure.data[0].y) == [30, 20]
    assert [rate for rate in figure.data[1].y if rate is not None] == [0, 1]
    assert figure.layout.title.text == "&lt;b&gt;"
    assert figure.layout.xaxis.ticktext[0] == "{&lt;i&gt;}"
