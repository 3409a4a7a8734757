import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely as co
from coarsely.counts.chi_square import log_tail
from coarsely.screening.selector import adjust


def frame_of(table):
    cells = [(f"y{i}", f"x{j}") for (i, j), n in np.ndenumerate(table) for _ in range(n)]
    return pd.DataFrame(cells, columns=["y", "x"])


def result_for(table, **options):
    return co.ChiSquare(frame_of(table), **options).TestIndependence("x", "y")


# From chisq.test in R 4.2.2: dof, Cramér's V, then chi-square and log p, without and with Yates.
LARGE_TABLES = [
    (
        [[30, 10], [15, 25]],
        1,
        0.377964473009227,
        11.4285714285714,
        -7.23177951148283,
        9.95555555555556,
        -6.43547470493498,
    ),
    ([[10, 10], [10, 11]], 1, 0.0238095238095238, 0.0232426303854876, -0.129166290213355, 0, 0),
    (
        [[20, 15, 25], [30, 35, 10]],
        2,
        0.332737562824346,
        14.9464285714286,
        -7.47321428571428,
        14.9464285714286,
        -7.47321428571428,
    ),
    (
        [[12, 7, 9, 14], [8, 15, 11, 6], [10, 9, 18, 13]],
        6,
        0.197008083672913,
        10.246416848573,
        -2.16586149631389,
        10.246416848573,
        -2.16586149631389,
    ),
    (
        [[5000, 100], [120, 4800]],
        1,
        0.95607812180996,
        9159.13545753667,
        -4584.35488280723,
        9155.31000508022,
        -4582.44194774836,
    ),
]


@pytest.mark.parametrize("case", LARGE_TABLES)
def test_matches_r(case):
    table, *expected = case
    plain, yates = result_for(table, yates=False), result_for(table)
    found = [plain.dof, yates.cramers_v, plain.statistic, plain.log_p, yates.statistic, yates.log_p]
    assert found == pytest.approx(expected, rel=1e-11)


# From fisher.test in R 4.2.2.
@pytest.mark.parametrize(
    ("table", "test", "p", "tolerance"),
    [
        ([[3, 1], [1, 3]], "Fisher exact", 0.485714285714286, 1e-12),
        ([[7, 0], [2, 5]], "Fisher exact", 0.020979020979021, 1e-12),
        ([[4, 0, 1], [1, 3, 0], [0, 2, 5]], "Monte Carlo", 0.00425962925962925, 0.002),
    ],
)
def test_small_counts_get_an_exact_test(table, test, p, tolerance):
    result = result_for(table)
    assert result.test == test
    assert result.p == pytest.approx(p, abs=tolerance)
    assert result == result_for(table)


@given(st.lists(st.integers(1, 4), min_size=3, max_size=3), st.integers(0, 40))
def test_fisher_matches_scipy(small, large):
    table = [small[:2], [small[2], large]]
    assert result_for(table).p == pytest.approx(stats.fisher_exact(table).pvalue)


def test_a_strong_column_with_rare_levels_is_not_capped_by_the_number_of_draws():
    result = result_for([[300, 5, 1, 1], [5, 300, 1, 0]])
    assert result.test == "exact bound"
    assert result.log_p < -300


def test_small_counts_hold_the_level():
    rng = np.random.default_rng(0)
    X = rng.choice(6, (40, 300), p=[0.6, 0.2, 0.05, 0.05, 0.05, 0.05])
    _, p = co.chi2_independence(X, np.arange(40) < 10)
    assert 0.01 < np.mean(p < 0.05) < 0.08


@pytest.mark.parametrize("dof", [2, 4, 40, 4000])
def test_log_tail_equals_the_poisson_sum(dof):
    for statistic in (3 * dof + 1500, 100 * dof + 1e5):
        expected = np.logaddexp.reduce(stats.poisson.logpmf(np.arange(dof // 2), statistic / 2))
        assert log_tail(statistic, dof) == pytest.approx(expected, rel=1e-11)


def test_adjustments_match_r():
    p = np.array([0.04, 0.001, 0.03, 0.5, 0.012, 0.03, 0.2, 0.008, 0.9, 0.049])
    assert adjust(p, "bh") == pytest.approx(
        [1 / 15, 0.01, 0.06, 5 / 9, 0.04, 0.06, 0.25, 0.04, 0.9, 0.07]
    )
    assert adjust(p, "holm") == pytest.approx(
        [0.21, 0.01, 0.21, 1, 0.096, 0.21, 0.6, 0.072, 1, 0.21]
    )
    assert adjust(p, "bonferroni") == pytest.approx(np.minimum(10 * p, 1))
    assert adjust(p, "none") == pytest.approx(p)


def test_the_verdict_is_printed_and_the_tables_are_kept(capsys):
    frame = frame_of([[30, 10], [15, 25]]).assign(dummy=[0, 1] * 40)
    tester = co.ChiSquare(frame)
    tester.TestIndependence(colX="dummy", colY="y")
    tester.TestIndependence(colX="x", colY="y")
    assert capsys.readouterr().out.splitlines() == [
        "dummy is NOT an important predictor. (Discard dummy from model)",
        "x is IMPORTANT for Prediction",
    ]
    pd.testing.assert_frame_equal(tester.dfObserved, pd.crosstab(frame["y"], frame["x"]))
    statistic, p, dof, expected = stats.chi2_contingency(tester.dfObserved)
    assert (tester.chi2, tester.p, tester.dof) == pytest.approx((statistic, p, dof))
    assert tester.dfExpected.to_numpy() == pytest.approx(expected)


def test_each_kind_of_column_gets_the_right_verdict(make_frame):
    rng = np.random.default_rng(0)
    y = np.tile([0, 0, 1, 1], 25)
    columns = {
        "perfect": (y + rng.random(100) / 2).tolist(),
        "name": [f"n{i // 2}" for i in range(100)],
        "day": list(range(100)),
        "only_missing": [None if label else "a" for label in y],
        "constant": [3] * 100,
        "empty": [None] * 100,
    }
    selector = co.Chi2Selector().fit(make_frame(columns), y, groups=False)
    assert selector.get_feature_names_out().tolist() == ["perfect", "only_missing"]
    assert [test.unusable for test in selector.tests_] == [
        None, "identifier", None, None, "constant", "constant"
    ]  # fmt: skip
    assert selector.transform(make_frame(columns)).shape == (100, 2)
    assert co.Chi2Selector(k=6).fit(make_frame(columns), y, groups=False).get_support(
        True
    ).tolist() == [0, 2, 3]
    tester = co.ChiSquare(make_frame(columns | {"y": y.tolist()}))
    for name, test in zip(columns, selector.tests_, strict=True):
        assert tester.TestIndependence(name, "y").log_p == test.log_p


def test_results_hold_a_row_for_each_column():
    frame = frame_of([[30, 10], [15, 25]]).assign(same="a")
    results = co.Chi2Selector().fit(frame[["same", "x"]], frame["y"]).results_.set_index("column")
    assert results.loc["x", "p_adjusted"] == pytest.approx(0.00160364726241411)
    assert results.loc["x", ["test", "rank", "important"]].tolist() == [
        "chi-square (Yates)",
        1,
        True,
    ]
    assert results.loc["same", "reason"].startswith("constant")


def test_codes_are_levels_and_not_amounts():
    X, y = np.repeat([0, 2, 1], [10, 10, 20])[:, None], np.repeat([0, 1], 20)
    assert co.Chi2Selector().fit(X, y).tests_[0].statistic == pytest.approx(40)
    assert co.chi2_independence(X, y)[1] == pytest.approx([2.061e-9], rel=1e-3)


def test_ranking_survives_underflow():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    X = np.column_stack([y ^ (rng.random(len(y)) < flip) for flip in (0.2, 0.05, 0.1)])
    assert co.Chi2Selector(k=1).fit(X, y).get_support(True).tolist() == [1]
    assert SelectKBest(co.chi2_independence, k=1).fit(X, y).get_support(True).tolist() == [1]


def test_scikit_learn_s_chi2_works_on_our_bins():
    X, y = load_iris(return_X_y=True)
    assert make_pipeline(co.Chi2Binning(), SelectKBest(chi2, k=2)).fit_transform(X, y).shape == (
        150,
        2,
    )


def test_errors():
    tester = co.ChiSquare(pl.DataFrame({"a": [1, 2], "same": [1, 1]}))
    with pytest.raises(co.InputError, match="no column 'b'"):
        tester.TestIndependence("b", "a")
    with pytest.raises(co.InputError, match="one class"):
        tester.TestIndependence("a", "same")
    with pytest.raises(co.ParameterError, match="correction must be one of"):
        co.Chi2Selector(correction="fdr").fit([[1], [2]], [0, 1])


@parametrize_with_checks([co.Chi2Selector(k=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
