"""Each way of finding cuts, against reference values, slow twins and exhaustive search."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chi2
from sklearn.datasets import load_iris
from sklearn.isotonic import IsotonicRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import coarsely as co
from tests.binning import twins


def column(values):
    return np.asarray(values, float).reshape(-1, 1)


def cuts(binner):
    return binner.bin_edges_[0][1:-1].tolist()


def from_counts(rows):
    """Build x = row number and y = class from a table of counts."""
    pairs = [(i, c) for i, row in enumerate(rows) for c, n in enumerate(row) for _ in range(n)]
    x, y = zip(*pairs, strict=True)
    return column(x), np.array(y)


def count_tables(classes, most_rows):
    row = st.lists(st.integers(0, 6), min_size=classes, max_size=classes).filter(any)
    return st.lists(row, min_size=2, max_size=most_rows).filter(lambda t: np.all(np.sum(t, axis=0)))


def groups_of(values, codes):
    return [np.ravel(values)[codes.ravel() == code].tolist() for code in np.unique(codes)]


# From chiM in the R package discretization 1.0-1.1.
IRIS_CUTS = [
    (0, 0.1, [4.85, 4.95, 5.45, 5.75, 6.25, 7.05]),
    (0, 0.05, [5.45, 5.75, 7.05]),
    (0, 0.01, [5.45, 5.75]),
    (1, 0.1, [2.45, 2.85, 2.95, 3.35]),
    (1, 0.05, [2.95, 3.35]),
    (1, 0.01, [2.95, 3.35]),
    (2, 0.1, [2.45, 4.75, 5.15]),
    (2, 0.05, [2.45, 4.75, 5.15]),
    (2, 0.01, [2.45, 4.75, 5.15]),
    (3, 0.1, [0.8, 1.35, 1.75]),
    (3, 0.05, [0.8, 1.75]),
    (3, 0.01, [0.8, 1.75]),
]


@pytest.mark.parametrize(("j", "alpha", "expected"), IRIS_CUTS)
def test_chimerge_matches_r_on_iris(j, alpha, expected):
    X, y = load_iris(return_X_y=True)
    binner = co.Chi2Binning(150, 1, alpha, initial_strategy="unique").fit(X[:, [j]], y)
    assert cuts(binner) == pytest.approx(expected)


@given(
    st.integers(2, 5).flatmap(lambda classes: count_tables(classes, 14)),
    st.integers(1, 3),
    st.integers(3, 14),
    st.sampled_from([0.5, 0.1, 0.01]),
)
def test_chimerge_equals_exact_arithmetic(rows, min_bins, max_bins, alpha):
    binner = co.Chi2Binning(max_bins, min_bins, alpha, initial_strategy="unique")
    expected = twins.chimerge(rows, min_bins, max_bins, chi2.isf(alpha, len(rows[0]) - 1))
    assert cuts(binner.fit(*from_counts(rows))) == [start - 0.5 for start in expected]


@pytest.mark.parametrize("start", ["auto", "uniform", "quantile", "unique"])
def test_max_bins_is_a_hard_limit(start):
    binner = co.Chi2Binning(max_bins=2, initial_strategy=start)
    assert len(cuts(binner.fit(column([0, 1, 2] * 4), [0, 1, 0] * 4))) == 1


def test_noise_merges_further_as_alpha_falls():
    rng = np.random.default_rng(0)
    X, y = rng.random((1000, 30)), rng.integers(0, 2, 1000)
    sizes = [
        np.mean([len(edges) - 1 for edges in co.Chi2Binning(alpha=a).fit(X, y).bin_edges_.values()])
        for a in (0.5, 0.05, 0.001)
    ]
    assert sizes[0] > sizes[1] > sizes[2]
    assert sizes[1] < 3


def test_critical_value_follows_the_number_of_classes():
    rows = [[16, 4, 10, 10, 10], [8, 12, 10, 10, 10]]  # chi-square 6.67: above 5.991, below 9.488
    assert cuts(co.Chi2Binning(min_bins=1).fit(*from_counts(rows))) == []


def test_an_outlier_does_not_hide_the_cut():
    x = np.append(np.arange(100), 1e6)
    assert min(abs(cut - 50) for cut in cuts(co.Chi2Binning().fit(column(x), x >= 50))) <= 1


def test_uniform_start_keeps_its_edges():
    x = np.linspace(0.3, 7.3, 200)
    binner = co.Chi2Binning(initial_strategy="uniform").fit(column(x), x > 3.1)
    assert cuts(binner) == [3.1]


def test_equal_width():
    assert cuts(co.EqualWidthBinning(4).fit(column([0, 3, 8, np.inf, np.nan]))) == [2, 4, 6]
    assert cuts(co.EqualWidthBinning(2).fit(column([-1e308, 1e308]))) == [0]
    assert cuts(co.EqualWidthBinning(9).fit(column([1, np.nextafter(1, 2)]))) == [1 + 2**-52]


@given(st.integers(1, 400), st.integers(1, 30))
def test_quantile_bins_differ_by_at_most_one_row(n, n_bins):
    x = column(np.random.default_rng(n).normal(size=n))
    sizes = np.bincount(co.EqualFrequencyBinning(n_bins).fit_transform(x).ravel())
    assert len(sizes) == min(n, n_bins)
    assert np.ptp(sizes) <= 1


@given(
    st.lists(st.sampled_from([1, 1, 1, 2, 5, 40, 300]), min_size=1, max_size=25), st.integers(1, 12)
)
def test_quantiles_spend_the_whole_budget_under_ties(counts, n_bins):
    x = column(np.repeat(np.arange(len(counts)), counts))
    codes = co.EqualFrequencyBinning(n_bins).fit_transform(x)
    assert len(np.unique(codes)) == min(n_bins, len(counts))


def test_a_dominant_value_takes_one_bin():
    assert cuts(co.EqualFrequencyBinning(2).fit(column([5] * 7 + [9] * 2))) == [7]
    x = column([0] * 900 + list(range(-30, 0)) + list(range(1, 61)))
    sizes = np.bincount(co.EqualFrequencyBinning(10).fit_transform(x).ravel())
    assert sizes.tolist() == [10] * 3 + [900] + [10] * 6


def test_quantiles_are_exact_past_the_sample_size():
    x = column(np.random.default_rng(0).lognormal(size=300_000))
    assert set(np.bincount(co.EqualFrequencyBinning().fit_transform(x).ravel())) == {30_000}


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=11), st.integers(1, 5))
def test_kmeans_equals_exhaustive_search(values, n_bins):
    values = sorted(values)
    least = min(
        twins.squared_error([values[a:b] for a, b in runs])
        for runs in twins.partitions(len(values), n_bins)
    )
    codes = co.KMeansBinning(n_bins).fit_transform(column(values))
    assert twins.squared_error(groups_of(values, codes)) == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("repeats", [1, 50_000])
def test_kmeans_sees_small_clusters_beside_outliers(repeats):
    x = np.append(np.repeat([0, 0.1, 5, 5.1, 9, 9.1], repeats), [-1e9, 1e9])
    codes = co.KMeansBinning(5).fit_transform(column(x))
    assert [set(group) for group in groups_of(x, codes)] == [
        {-1e9}, {0, 0.1}, {5, 5.1}, {9, 9.1}, {1e9}
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(6))
def test_tree_makes_the_leaves_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x = column(rng.normal(size=800).astype(np.float32))
    y = np.sin(2 * x[:, 0]) + rng.normal(size=800)
    y, tree = (
        (y, DecisionTreeRegressor) if seed % 2 else (np.digitize(y, [0, 1]), DecisionTreeClassifier)
    )
    leaves = tree(max_depth=3, min_samples_leaf=30).fit(x, y).apply(x)
    codes = co.TreeBinning(3, 30).fit_transform(x, y)
    assert groups_of(x, codes) == groups_of(x, leaves)


@pytest.mark.parametrize("sign", [1, -1])
def test_isotonic_bins_are_the_steps_of_the_regression(sign):
    rng = np.random.default_rng(1)
    x = rng.normal(size=500)
    y = sign * x + rng.normal(size=500)
    steps = sign * IsotonicRegression(increasing=sign > 0).fit_transform(x, y)
    codes = co.IsotonicBinning(max_bins=500).fit_transform(column(x), y)
    assert groups_of(x, codes) == groups_of(x, steps.round(9))
    means = co.IsotonicBinning(max_bins=4).fit(column(x), y).table(0)["mean"].to_numpy()
    assert len(means) == 4
    assert (sign * np.diff(means) > 0).all()


@pytest.mark.parametrize("shape", ["auto", "increasing", "decreasing", "peak", "valley", None])
@given(count_tables(2, 9), st.integers(1, 6), st.integers(1, 8))
def test_optimal_equals_exhaustive_search(shape, rows, max_bins, least):
    def allowed(bins):
        rates = [Fraction(int(event), int(other + event)) for other, event in bins]
        return min(map(sum, bins)) >= least and twins.has_shape(rates, shape)

    assume(np.sum(rows) >= least)
    options = [
        [np.sum(rows[a:b], axis=0) for a, b in runs]
        for runs in twins.partitions(len(rows), max_bins)
    ]
    table = co.OptimalBinning(max_bins, least, shape).fit(*from_counts(rows)).table(0)
    found = list(zip(table["count"] - table["events"], table["events"], strict=True))
    assert allowed(found)
    assert len(found) <= max_bins
    best = max(map(twins.information_value, filter(allowed, options)))
    assert table["iv"].sum() == pytest.approx(best, abs=1e-9)


@given(count_tables(3, 8), st.integers(1, 4))
def test_optimal_with_many_classes_equals_exhaustive_search(rows, max_bins):
    def value(runs):
        bins = [np.sum(rows[a:b], axis=0) for a, b in runs]
        return sum(
            twins.information_value([(b.sum() - b[c], b[c]) for b in bins]) for c in range(3)
        )

    table = co.OptimalBinning(max_bins, 0).fit(*from_counts(rows)).table(0)
    best = max(map(value, twins.partitions(len(rows), max_bins)))
    assert table["iv"].sum() == pytest.approx(best, abs=1e-9)


@given(st.lists(st.integers(-9, 9), min_size=3, max_size=9), st.integers(1, 4))
def test_optimal_with_a_continuous_target_equals_exhaustive_search(y, max_bins):
    binner = co.OptimalBinning(max_bins, 0, None, "continuous")
    codes = binner.fit_transform(column(range(len(y))), y)
    least = min(
        twins.squared_error([y[a:b] for a, b in runs])
        for runs in twins.partitions(len(y), max_bins)
    )
    assert twins.squared_error(groups_of(y, codes)) == pytest.approx(least, abs=1e-9)


def test_a_perfect_split_has_one_cut_and_finite_evidence():
    x = np.arange(100)
    binner = co.OptimalBinning(encode="woe").fit(column(x), x >= 50)
    assert cuts(binner) == [50]
    assert binner.transform([[0], [99]]).ravel() == pytest.approx([-np.log(101), np.log(101)])


def test_optimal_bins_do_not_depend_on_the_unit_of_the_target():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1))
    y = x[:, 0] + rng.normal(size=500)
    binner = co.OptimalBinning(target_type="continuous")
    edges = [binner.fit(x, y * unit).bin_edges_[0].tolist() for unit in (1, 1e-12, 1e12)]
    assert edges[0] == edges[1] == edges[2]
    assert len(binner.fit(x, np.full(500, 1e9 + 0.1)).bin_edges_[0]) == 2
