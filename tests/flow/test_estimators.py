import json
import math
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely
from coarsely import (
    CoarselyWarning,
    DiscretePartialTransferEntropy,
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    InformationNetwork,
    InputError,
    LimitError,
    ParameterError,
)
from coarsely.flow.measures.coding import Coding
from coarsely.flow.recording import Recording
from tests.flow import twins

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())["cases"]
X, Y = [0, 1, 1, 0, 0], [0, 0, 1, 1, 0]
LN2 = pytest.approx(math.log(2), abs=1e-12)


def transfer(series, drivers=0, targets=1, **options):
    return DiscreteTransferEntropy(drivers, targets, **options).fit(series).transfer_entropy_


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["name"])
def test_values_of_other_tools(case):
    data, expected = case["data"], pytest.approx(case["expected"], abs=1e-12)
    if case["measure"] == "quantization":
        assert Coding(True, case["c"]).code(Recording(data), 0).codes.tolist() == case["expected"]
        return
    kinds = {"pte": DiscretePartialTransferEntropy, "se": DiscreteSelfEntropy}
    kind = kinds.get(case["measure"], DiscreteTransferEntropy)
    options = {name: case[name] for name in kind._get_param_names() if name in case}
    model = kind(**options, local=True).fit(data)
    assert np.nanmean(model.local_values_) == expected
    if kind is DiscreteSelfEntropy:
        assert model.self_entropy_ == expected
        over_all = model.set_params(marginal="all").fit(data).self_entropy_
        assert over_all == pytest.approx(case["expected_marginal_all"], abs=1e-12)
    else:
        assert model.transfer_entropy_ == expected
    if "expected_local" in case:
        np.testing.assert_allclose(
            model.local_values_, [np.nan, *case["expected_local"]], atol=1e-12
        )


def test_drivers_count_jointly_in_any_order():
    series = np.array([X, Y, [7] * 5]).T
    assert transfer(series, [2, 0], quantize=False) == LN2
    assert transfer(series, [0, 2], quantize=False) == LN2


@pytest.mark.parametrize(
    "symbols",
    [
        np.array([0, 1000]),
        np.array([-1, -7], np.int8),
        np.array([-128, 127], np.int8),
        np.array([-(2**63), 2**63 - 1]),
        np.array([2**62, 2**62 + 1]),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        np.array([10**30, 10**30 + 1], object),
        np.array([0.0, 2.0**60]),
        np.array([-3.0, 4.0], np.float32),
        np.array([1, 2], ">i4"),
        np.array([False, True]),
        np.array(["up", "down"]),
    ],
    ids=str,
)
def test_any_symbols(symbols):
    assert transfer(symbols[np.array([X, Y]).T], quantize=False) == LN2


def test_a_low_symbol_that_first_appears_late(rng):
    series = rng.integers(20, 23, size=(3000, 2))
    series[-5], series[-9] = -4, 60
    expected = twins.transfer_entropy([series.tolist()], [0], [1])
    for dtype in (int, float):
        assert transfer(series.astype(dtype), quantize=False) == pytest.approx(expected, abs=1e-12)


def test_narrow_integers_do_not_overflow():
    series = np.array([-20_000, 20_000], np.int16)[np.array([X, Y]).T]
    assert transfer(series, 0, -1, c=2) == LN2


@pytest.mark.parametrize("odd", [0.5, np.inf, 1e-20])
def test_fractions_are_not_symbols(odd):
    series = np.array([X, Y], float).T - 1
    series[3, 0] = odd
    with pytest.raises(InputError, match=r"Column 0.*quantize=True"):
        transfer(series, quantize=False)


def test_frames_by_name(make_frame):
    words = [["down", "up"][x] for x in X]
    frame = make_frame({"note": list("abcde"), "x": [*X[:4], None], "y": Y, "word": words})
    assert transfer(frame, "x", "y", c=2) == LN2
    assert transfer(frame, ["x"], ["y"], quantize=False) == LN2
    assert transfer(frame, "word", -2, quantize=False) == LN2
    with pytest.raises(InputError, match=r"'word' holds text.*quantize=False"):
        transfer(frame, "word", "y")


def test_trials_match_columns_by_name_and_symbols_by_value():
    first = pd.DataFrame({"x": list("abba"), "y": list("aabb")})
    second = pl.DataFrame({"y": list("bcabc"), "x": list("cabca")})
    rows = [first.to_numpy().tolist(), second["x", "y"].rows()]
    expected = twins.transfer_entropy(rows, [0], [1])
    assert transfer([first, second], "x", "y", quantize=False) == pytest.approx(expected)


def test_one_series_alone():
    values = [0, 1] * 50 + [0]
    for series in (values, np.array(values), pd.Series(values), pl.Series(values)):
        assert DiscreteSelfEntropy(0).fit(series).self_entropy_ == LN2


symbols = st.sampled_from([0, 0, 0, 1, 1, 1, 1, 2, 2, 2, -5, 900, None])
trials = st.lists(st.lists(st.tuples(*[symbols] * 4), max_size=40), min_size=1, max_size=3)


@given(trials, st.integers(1, 2), st.integers(1, 2), st.integers(1, 3), st.integers(0, 2))
def test_equals_a_direct_count(trials, lags, tau, delay, layout):
    columns = [([0], [1], []), ([0, 3], [1], [2]), ([2], [0, 1], [3])][layout]
    spacing = {"lags": lags, "tau": tau, "delay": delay}
    arrays = [np.array(rows, float).reshape(-1, 4) for rows in trials]
    model = DiscretePartialTransferEntropy(*columns, **spacing, quantize=False, local=True)
    windows = twins.windows(trials, *columns, **spacing)
    if not windows:
        with pytest.raises(InputError):
            model.fit(arrays)
        return
    model.set_params(n_surrogates=5).fit(arrays)
    expected = twins.transfer_entropy(trials, *columns, **spacing)
    assert model.transfer_entropy_ == pytest.approx(expected, abs=1e-12)
    assert model.n_windows_ == len(windows) == np.isfinite(model.local_values_).sum()
    assert np.nanmean(model.local_values_) == pytest.approx(expected, abs=1e-12)
    assert len(model.null_distribution_) == 5


@given(
    st.lists(st.floats(-1e6, 1e6) | st.sampled_from([np.nan, np.inf, -np.inf, 1.0]), min_size=2),
    st.sampled_from([2, 3, 5, 8, 33, 34, 200]),
)
def test_equal_widths_follow_the_rule(values, c):
    assume(np.isfinite(values).any())
    expected = [-1 if code is None else code for code in twins.equal_widths(values, c)]
    assume(np.ptp([value for value in values if np.isfinite(value)]) / c > 0)
    assert Coding(True, c).code(Recording(values), 0).codes.tolist() == expected


def test_quantiles_count_ranks(coupled):
    ranks = coupled.argsort(axis=0).argsort(axis=0) * 4 // len(coupled)
    expected = twins.transfer_entropy([ranks.tolist()], [0], [1])
    assert transfer(np.exp(coupled), c=4, quantize="quantile") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("length", [2, 3, 5])
def test_ordinal_patterns(rng, length):
    series = rng.integers(6, size=(2, 200, 2)).astype(object)
    series[0, 50, 1] = None
    rows = [
        list(zip(*(twins.patterns(column, length) for column in trial.T.tolist()), strict=True))
        for trial in series
    ]
    found = transfer(series.astype(float), c=length, quantize="ordinal")
    assert found == pytest.approx(twins.transfer_entropy(rows, [0], [1]), abs=1e-12)


@pytest.mark.parametrize("lags", [2, 3, 7, 8, 40])
def test_wide_states_are_exact_and_small(rng, lags):
    """Rare symbols make states repeat, and differ in any one factor."""
    series = rng.integers(16, size=(1500, 2)) * (rng.random((1500, 2)) < 1 / lags)
    model = DiscreteTransferEntropy(0, 1, lags=lags, quantize=False, local=True).fit(series)
    expected = twins.transfer_entropy([series.tolist()], [0], [1], lags=lags)
    assert expected > 0.01
    assert model.transfer_entropy_ == pytest.approx(expected, abs=1e-12)
    assert np.nanmean(model.local_values_) == pytest.approx(expected, abs=1e-12)
    tracemalloc.start()
    model.fit(series)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6


def test_long_series_add_up_alike_on_any_threads(rng, monkeypatch):
    monkeypatch.setattr("coarsely.core.threads.WORK_PER_THREAD", 1)
    series = rng.integers(3, size=(300_000, 2))
    table = np.zeros((3, 3, 3))
    np.add.at(table, (series[:-1, 1], series[:-1, 0], series[1:, 1]), 1)
    margins = table.sum(1, keepdims=True) * table.sum(2, keepdims=True)
    expected = (table * np.log(table * table.sum((1, 2), keepdims=True) / margins)).sum()
    found = {transfer(series, c=3, n_jobs=n_jobs) for n_jobs in (1, 2)}
    assert list(found) == [pytest.approx(expected / table.sum(), abs=1e-14)]


def test_local_values_line_up_with_trials(coupled):
    trials = coupled.reshape(3, 1000, 3).copy()
    trials[1, 10, 0] = np.nan
    before = trials.copy()
    local = DiscreteTransferEntropy(0, 1, delay=2, local=True).fit(trials).local_values_
    gaps = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 12), (2, 0), (2, 1)]
    assert list(map(tuple, np.argwhere(np.isnan(local)))) == gaps
    np.testing.assert_array_equal(trials, before)


def test_noise_is_all_bias_and_says_so(rng):
    noise = rng.normal(size=(2000, 2))
    with pytest.warns(CoarselyWarning, match=r"lower c \(now 8\)"):
        model = DiscreteTransferEntropy(0, 1, n_surrogates=99, random_state=0).fit(noise)
    assert model.transfer_entropy_ > 0.04
    assert abs(model.effective_transfer_entropy_) < 0.01
    with warnings.catch_warnings(action="error"):
        transfer(noise, c=4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"targets": [0]}, ParameterError, "driver_indices and again in target_indices"),
        ({"drivers": [-2]}, ParameterError, "driver_indices and again in target_indices"),
        ({"drivers": []}, ParameterError, "driver_indices must be"),
        ({"drivers": 5}, InputError, "no column 5"),
        ({"lags": 0}, ParameterError, "lags"),
        ({"delay": 0}, ParameterError, "delay"),
        ({"delay": 3000}, InputError, "one window spans 3,001"),
        ({"tau": 10**30, "lags": 2}, InputError, "one window spans"),
        ({"c": 1}, ParameterError, "c must be"),
        ({"quantize": "kmeans"}, ParameterError, "quantize"),
        ({"random_state": -1, "n_surrogates": 9}, ParameterError, "random_state"),
        ({"surrogates": "trials", "n_surrogates": 9}, InputError, "needs several trials"),
        ({"lags": 10**9}, LimitError, "lags"),
        ({"c": 10**9}, LimitError, "c must be"),
        ({"c": 13, "quantize": "ordinal"}, LimitError, "pattern length"),
        ({"n_surrogates": 10**12}, LimitError, "n_surrogates"),
    ],
)
def test_refusals(coupled, options, error, message):
    with pytest.raises(error, match=message):
        transfer(coupled, **options)


def test_states_too_large_for_memory_are_refused(rng):
    with pytest.raises(LimitError, match="Lower lags or c"):
        transfer(rng.normal(size=(400_000, 2)), lags=1000, c=10_000)


@pytest.mark.parametrize("quantize", [True, False, "quantile", "ordinal"])
def test_an_empty_column_is_an_error(quantize):
    with pytest.raises(InputError, match="missing value"):
        transfer(np.array([[np.nan, 1.0]] * 20), c=3, quantize=quantize)


@pytest.mark.parametrize(
    "model",
    [
        DiscreteTransferEntropy("x", ["y"], n_surrogates=19, local=True, random_state=0),
        DiscretePartialTransferEntropy([0], [1], [2], c=3, quantize="ordinal"),
        DiscreteSelfEntropy([1], n_surrogates=19, marginal="all"),
        InformationNetwork(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_save_and_load(coupled, tmp_path, model):
    coarsely.save(model.fit(pl.DataFrame(coupled, ["x", "y", "z"])), tmp_path / "model.json")
    np.testing.assert_equal(vars(coarsely.load(tmp_path / "model.json")), vars(model))


@pytest.mark.filterwarnings("ignore::coarsely.CoarselyWarning")
@parametrize_with_checks(
    [
        DiscreteTransferEntropy((0,), (1,)),
        DiscretePartialTransferEntropy((0,), (1,), ()),
        DiscreteSelfEntropy((0,)),
        InformationNetwork(max_lag=1, alpha=0.2),
    ],
    expected_failed_checks=lambda model: (
        {"check_fit1d": "One series is all it needs."}
        if isinstance(model, DiscreteSelfEntropy)
        else {}
    ),
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
