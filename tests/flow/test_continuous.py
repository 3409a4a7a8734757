import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely
from coarsely import (
    DiscreteTransferEntropy,
    GaussianPartialTransferEntropy,
    GaussianSelfEntropy,
    GaussianTransferEntropy,
    InputError,
    KSGPartialTransferEntropy,
    KSGSelfEntropy,
    KSGTransferEntropy,
)
from coarsely.flow.measures.neighbours import count_within, kth_distances
from tests.flow import twins

REFERENCE = json.loads((Path(__file__).parent / "reference_continuous.json").read_text())
BOTH = pytest.mark.parametrize("kind", [GaussianTransferEntropy, KSGTransferEntropy])


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda c: c["estimator"] + c["measure"])
def test_values_of_jidt(case):
    family = {"gaussian": "Gaussian", "ksg": "KSG"}[case["estimator"]]
    quantity = {"te": "Transfer", "pte": "PartialTransfer", "se": "Self"}[case["measure"]]
    model = getattr(coarsely, f"{family}{quantity}Entropy")(**case["parameters"], local=True)
    model.fit(REFERENCE["data"])
    assert getattr(model, model.quantity) == pytest.approx(case["expected"], abs=1e-10)
    assert np.nanmean(model.local_values_) == pytest.approx(case["expected"], abs=1e-10)


def windows_of(trials, *columns, **spacing):
    """The twins' windows on standardised columns, with a time column that parts the trials."""
    scaled = (trials - np.nanmean(trials, (0, 1))) / np.nanstd(trials, (0, 1), ddof=1)
    times = np.arange(trials.shape[1]) + 10_000 * np.arange(len(trials))[:, None]
    rows = np.where(np.isnan(scaled), None, scaled)
    found = []
    for trial, clock in zip(rows.tolist(), times, strict=True):
        reach = len(trial) - len(twins.windows([[[0] * 4] * len(trial)], *columns, **spacing))
        for t in range(reach, len(trial)):
            one = twins.windows([trial[t - reach : t + 1]], *columns, **spacing)
            found += [(*parts, clock[t]) for parts in one]
    return map(np.array, zip(*found, strict=True))


@pytest.fixture
def gapped(rng):
    trials = lfilter([1], [1, -0.8], rng.normal(size=(3, 150, 4)), axis=1) * [1, 50, 0.01, 1] + 7
    trials[rng.random(trials.shape) < 0.01] = np.nan
    return trials


@pytest.mark.parametrize("theiler", [0, 5])
@pytest.mark.parametrize("columns", [([0], [1], []), ([0, 3], [1], [2]), ([2], [0, 1], [3])])
def test_local_values_equal_the_twins(gapped, columns, theiler):
    spacing = {"lags": 1 + bool(theiler), "tau": 2, "delay": 3}
    *parts, times = windows_of(gapped, *columns, **spacing)
    for model, expected in [
        (GaussianPartialTransferEntropy(*columns), twins.log_density_ratios(*parts)),
        (
            KSGPartialTransferEntropy(*columns, k=3, theiler=theiler),
            twins.nearest_neighbours(*parts, times, 3, theiler),
        ),
    ]:
        local = model.set_params(**spacing, local=True).fit(gapped).local_values_
        assert local.shape == (3, 150)
        np.testing.assert_allclose(local[~np.isnan(local)], expected, atol=1e-9)


def test_self_entropy_leaves_out_neighbours_in_time(gapped):
    source, _, present, times = windows_of(gapped, [], [0], [], lags=2)
    expected = twins.nearest_neighbours(source[:, :0], source, present, times, 4, 7).mean()
    assert KSGSelfEntropy(0, 2, theiler=7).fit(gapped).self_entropy_ == pytest.approx(expected)


@pytest.mark.parametrize("n_dimensions", [2, 3, 7])
def test_neighbours_equal_a_tree(rng, n_dimensions):
    points = rng.standard_cauchy(size=(n_dimensions, 4500))
    radii = kth_distances(points, np.arange(4500), 5, 0, 2)
    assert (radii == KDTree(points.T).query(points.T, 6, p=np.inf)[0][:, -1]).all()
    counts = count_within(points, np.array([1, n_dimensions]), radii, 2)
    near = KDTree(points[:1].T).query_ball_point(
        points[:1].T, np.nextafter(radii, 0), np.inf, return_length=True
    )
    assert (counts[0] == near).all() and (counts[1] == 5).all()


def test_the_gaussian_test_is_grangers(rng):
    x, y = rng.normal(size=(2, 3000))
    y[2:] += 0.04 * x[:-2]
    own, other = y[1:-1, None], np.column_stack([x[1:-1], x[:-2]])
    reduced, full = ((twins.errors(y[2:], own, *more) ** 2).sum() for more in ([], [other]))
    expected = stats.f.sf((reduced - full) / 2 / (full / 2994), 2, 2994)
    model = GaussianTransferEntropy(0, 1, source_lags=2).fit(np.column_stack([x, y]))
    assert model.p_value_ == pytest.approx(expected) and model.null_distribution_ is None


def test_the_gaussian_test_of_several_targets_is_uniform(rng):
    model = GaussianTransferEntropy([0, 1], [2, 3, 4])
    p_values = [model.fit(rng.normal(size=(100, 5))).p_value_ for _ in range(200)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.001


@BOTH
@pytest.mark.parametrize("column", [0, 1])
def test_nothing_flows_from_or_to_a_constant(coupled, kind, column):
    coupled[:, column] = 0.1
    model = kind(0, 1, n_surrogates=19, local=True).fit(coupled[:300])
    assert (model.transfer_entropy_, model.p_value_, np.nanmax(model.local_values_)) == (0, 1, 0)


@BOTH
def test_an_exact_copy_is_finite_and_found_in_50_rows(rng, kind):
    x = rng.normal(size=51)
    model = kind(0, 1, n_surrogates=199, random_state=0).fit(np.column_stack([x[1:], x[:-1]]))
    assert 0.5 < model.transfer_entropy_ < 20 and model.p_text() == "p ≤ 0.005"


@BOTH
def test_units_do_not_matter(coupled, kind):
    expected = kind(0, 1).fit(coupled[:500]).transfer_entropy_
    for scaled in (coupled * [1e300, 1e-300, 1], coupled + 1e6):
        assert kind(0, 1).fit(scaled[:500]).transfer_entropy_ == pytest.approx(expected, abs=1e-4)


def test_repeated_series_add_nothing(coupled):
    series = np.column_stack([coupled, 3 * coupled[:, 0]])
    assert GaussianPartialTransferEntropy(0, 1, 3).fit(series).transfer_entropy_ == 0
    one, both = (GaussianTransferEntropy(drivers, 1).fit(series) for drivers in (0, [0, 3]))
    assert both.transfer_entropy_ == pytest.approx(one.transfer_entropy_)


def test_tied_values_give_the_information_in_the_symbols(rng):
    x = rng.integers(2, size=4001)
    series = np.column_stack([x[1:], x[:-1]])
    first, again = (KSGTransferEntropy(0, 1).fit(series).transfer_entropy_ for _ in range(2))
    assert first == again == pytest.approx(np.log(2), abs=0.04)


@pytest.mark.parametrize(
    "kind", [DiscreteTransferEntropy, GaussianTransferEntropy, KSGTransferEntropy]
)
@pytest.mark.parametrize("order", [1, 3])
def test_auto_lags_find_the_order(rng, tmp_path, kind, order):
    series = lfilter([1], [1, *[0] * (order - 1), -0.8], rng.normal(size=(2000, 2)), axis=0)
    model = kind(0, 1, "auto", **({"c": 3} if kind is DiscreteTransferEntropy else {})).fit(series)
    assert model.lags_ == order
    assert (
        model.transfer_entropy_ == clone(model).set_params(lags=order).fit(series).transfer_entropy_
    )
    coarsely.save(model, tmp_path / "model.json")
    np.testing.assert_equal(vars(coarsely.load(tmp_path / "model.json")), vars(model))


@BOTH
def test_threads_change_nothing(coupled, kind):
    one, two = (kind(0, 1, n_surrogates=9, random_state=1, n_jobs=n).fit(coupled) for n in (1, 2))
    assert one.null_distribution_.tolist() == two.null_distribution_.tolist()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KSGTransferEntropy(0, 1, k=0), "k must be"),
        (KSGTransferEntropy(0, 1, theiler=30), "lower k or theiler"),
        (GaussianTransferEntropy(0, 1, lags=20), "lower lags"),
        (GaussianTransferEntropy(0, 1, lags="best"), "or 'auto'"),
        (GaussianTransferEntropy(0, 1, source_lags=0), "source_lags"),
        (GaussianTransferEntropy(0, 1, season="daily"), "season"),
        (GaussianTransferEntropy(0, 2), "Column 2 holds an infinite value"),
    ],
)
def test_refusals(coupled, model, message):
    coupled[3, 2] = np.inf
    with pytest.raises(InputError, match=message):
        model.fit(coupled[:50])


@parametrize_with_checks(
    [GaussianTransferEntropy((0,), (1,)), KSGPartialTransferEntropy((0,), (1,), ())]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_lone_series_has_an_analytic_test(rng):
    noise = rng.normal(size=400)
    expected = stats.pearsonr(noise[1:], noise[:-1]).pvalue
    assert GaussianSelfEntropy(0).fit(noise).p_value_ == pytest.approx(expected)
