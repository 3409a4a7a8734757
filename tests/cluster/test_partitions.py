"""A fit on Dask equals the fit in memory, however the rows are split."""

import os
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone

import coarsely as co

BINNERS = [
    co.Chi2Binning(),
    co.Chi2Binning(initial_strategy="unique"),
    co.EqualWidthBinning(),
    co.EqualFrequencyBinning(special_values=[-999]),
    co.KMeansBinning(),
    co.TreeBinning(),
    co.IsotonicBinning(),
    co.OptimalBinning(encode="woe"),
]


def book(n):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "skewed": np.where(rng.random(n) < 0.3, 0, rng.lognormal(0, 3, n)),
            "gappy": rng.choice([np.nan, -999, np.inf, 1], n, p=[0.1, 0.1, 0.01, 0.79]),
            "town": rng.choice(["a", "b", "c"], n),
        }
    )
    frame["gappy"] *= np.where(frame["gappy"] == 1, rng.normal(size=n), 1)
    frame.loc[n - 40 :, "town"] = "only in the last partition"
    log_odds = np.log1p(frame["skewed"]) / 2 + frame["gappy"].isna() - (frame["town"] == "a")
    frame["bad"] = np.where(rng.random(n) < expit(log_odds - 1), "yes", "no")
    frame.loc[:50, "bad"] = "no"  # a partition with one class
    return frame.assign(weight=rng.integers(0, 3, n))


def scattered(frame, read=lambda part: part):
    ends = [0, 0, 50, len(frame) // 3, len(frame) // 3, len(frame) - 40, len(frame)]
    parts = [dask.delayed(read)(frame[start:stop]) for start, stop in pairwise(ends)]
    return dd.from_delayed(parts, meta=frame[:0])


FEATURES = ["skewed", "gappy", "town"]


@pytest.fixture(scope="module", params=[3000, 140_000])
def frame(request):
    return book(request.param)


@pytest.fixture
def in_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("template", BINNERS, ids=repr)
def test_binners(template, frame, in_process):
    lazy = scattered(frame)
    expected = clone(template).fit(frame[FEATURES], frame["bad"], frame["weight"])
    found = clone(template).fit(lazy[FEATURES], lazy["bad"], lazy["weight"])
    for name in FEATURES:
        pd.testing.assert_frame_equal(found.table(name), expected.table(name))
    assert np.array_equal(found.transform(lazy).compute(), expected.transform(frame))


def test_guidance_and_a_class_in_one_partition(dask_client):
    frame = book(3000).drop(columns="weight")
    frame.loc[2990:, "bad"] = "maybe"
    binner = co.Chi2Binning(guidance_columns="bad", preserve_dataframe=True)
    expected = clone(binner).fit_transform(frame)
    found = binner.fit_transform(scattered(frame))
    assert isinstance(found, dd.DataFrame)
    pd.testing.assert_frame_equal(found.compute(), expected, check_dtype=False)


def test_continuous_target(in_process):
    frame = book(3000)
    lazy = scattered(frame)
    found = co.TreeBinning().fit(lazy[["gappy", "town"]], lazy["skewed"])
    expected = co.TreeBinning().fit(frame[["gappy", "town"]], frame["skewed"])
    pd.testing.assert_frame_equal(found.table("gappy"), expected.table("gappy"))


def test_selector(frame, dask_client):
    lazy = scattered(frame).drop(columns="bad")
    expected = co.Chi2Selector().fit(frame.drop(columns="bad"), frame["bad"])
    found = co.Chi2Selector().fit(lazy, scattered(frame)["bad"])
    pd.testing.assert_frame_equal(found.results_, expected.results_)
    assert found.transform(lazy).compute().columns.tolist() == FEATURES


def test_scorecard(frame, dask_client):
    lazy = scattered(frame)
    expected = co.Scorecard().fit(frame[FEATURES], frame["bad"], frame["weight"])
    found = co.Scorecard().fit(lazy[FEATURES], lazy["bad"], lazy["weight"])
    assert str(found) == str(expected)
    assert np.array_equal(found.predict_proba(lazy).compute(), expected.predict_proba(frame))
    assert np.array_equal(found.predict(lazy).compute(), expected.predict(frame))


def test_a_worker_killed_in_the_middle_of_a_fit_changes_nothing(dask_client, tmp_path):
    def read(part):
        # One partition counts its reads. The second comes after the fit has begun.
        if len(part) == 50:
            with (tmp_path / "reads").open("a") as log:
                log.write("x")
            if (tmp_path / "reads").read_text() == "xx":
                os._exit(1)
        return part

    frame = book(3000)
    lazy = scattered(frame, read)
    found = co.Scorecard().fit(lazy[FEATURES], lazy["bad"])
    assert len((tmp_path / "reads").read_text()) > 2
    assert str(found) == str(co.Scorecard().fit(frame[FEATURES], frame["bad"]))


def test_errors(in_process):
    frame = book(3000)
    lazy = scattered(frame)
    with pytest.raises(co.InputError, match="Dask Series with the same partitions"):
        co.Scorecard().fit(lazy[FEATURES], frame["bad"])
    with pytest.raises(co.InputError, match="missing"):
        co.Scorecard().fit(lazy[FEATURES], lazy["bad"].where(lazy["weight"] > 0))
    with pytest.raises(co.InputError, match="in memory"):
        co.TableCalf().fit(lazy[FEATURES], lazy["bad"])


def test_drift(in_process):
    frame = book(3000)
    model = co.Scorecard().fit(frame[FEATURES][:1500], frame["bad"][:1500])
    pd.testing.assert_frame_equal(co.drift(model, scattered(frame)), co.drift(model, frame))


def test_columns_of_parquet_files_stay_lined_up(in_process, tmp_path):
    frame = book(3000)
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    found = co.Scorecard().fit(lazy[FEATURES], lazy["bad"], lazy["weight"])
    assert str(found) == str(co.Scorecard().fit(frame[FEATURES], frame["bad"], frame["weight"]))


@pytest.mark.parametrize("scheduler", ["in_process", "dask_client"])
@pytest.mark.parametrize("step", ["merge", "shuffle", "sort", "merge and filter"])
def test_labels_stay_with_their_rows_through_a_shuffle(step, scheduler, request, tmp_path):
    request.getfixturevalue(scheduler)
    frame = book(4000).assign(key=np.random.default_rng(1).permutation(4000))
    dd.from_pandas(frame, npartitions=6).to_parquet(tmp_path)
    lazy, other = dd.read_parquet(tmp_path), dd.from_pandas(frame[["key"]], npartitions=6)
    lazy = {"shuffle": lazy.shuffle("key"), "sort": lazy.sort_values("key")}.get(
        step, lazy.merge(other)
    )
    if "filter" in step:
        lazy, frame = lazy[lazy["key"] % 3 > 0], frame[frame["key"] % 3 > 0]
    found = co.OptimalBinning().fit(lazy[FEATURES], lazy["bad"] == "yes", lazy["weight"])
    expected = co.OptimalBinning().fit(frame[FEATURES], frame["bad"] == "yes", frame["weight"])
    pd.testing.assert_frame_equal(found.summary(), expected.summary())
