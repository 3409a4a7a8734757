"""The search against its definition, on data made to break the bounds."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from coarsely import Calf
from coarsely.counts.auc import auc
from coarsely.data.numbers import Numbers
from coarsely.models.calf.search.dense import DenseAuc
from coarsely.models.calf.search.sample import arrange
from coarsely.models.calf.search.sparse import SparseAuc
from coarsely.models.calf.search.welch import WelchT
from tests.models.calf.twins import pair_auc, slow_calf

SHAPES = {
    "normal": lambda X, r: X,
    "0/1": lambda X, r: (X > 0.3) * 1.0,
    "standardised 0/1": lambda X, r: scale((X > 0.3) * 1.0),
    "integers": lambda X, r: np.rint(X * r.choice([1, 40, 300])),
    "tenths": lambda X, r: X.round(1),
    "mostly zero": lambda X, r: X * (r.random(X.shape) < 0.2),
    "mostly zero integers": lambda X, r: np.rint(2 * X) * (r.random(X.shape) < 0.3),
    "outliers": lambda X, r: X * np.where(r.random(X.shape) < 0.05, 1e15, 1),
    "offsets": lambda X, r: X + r.choice([0, 1e9, -1e9, 1e15], X.shape[1]),
    "scales": lambda X, r: X * 10.0 ** r.integers(-99, 99, X.shape[1]),
    "subnormal": lambda X, r: X * 1e-322,
    "copies": lambda X, r: (
        X[:, r.integers(X.shape[1], size=X.shape[1])] * r.choice([-1, 0, 1], X.shape[1])
    ),
}
WEIGHTS = {
    "none": lambda r, n: None,
    "counts": lambda r, n: np.r_[1, 1, r.integers(4, size=n - 2)],
    "real": lambda r, n: r.random(n) + 0.01,
}
GRIDS = [(-1, 1), (1,), (-2, -1, 0, 1, 2), (3, -1)]


@st.composite
def problems(draw, shapes=tuple(SHAPES), weights=tuple(WEIGHTS), least_rows=3):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, p = draw(st.integers(least_rows, 120)), draw(st.integers(1, 9))
    y = np.r_[0, 1, random.random(n - 2) < draw(st.sampled_from([0.1, 0.5]))].astype(int)
    X = random.normal(size=(n, p)) + np.outer(y, random.normal(size=p) / 2)
    X = SHAPES[draw(st.sampled_from(shapes))](X, random)
    return X, y, WEIGHTS[draw(st.sampled_from(weights))](random, n)


def assert_path(model, expected):
    chosen = list(zip(model.feature_index_, model.weights_, strict=True))
    assert chosen == [step[:2] for step in expected]
    np.testing.assert_allclose(model.statistic_, [step[2] for step in expected], rtol=1e-6)


@settings(max_examples=400)
@given(problems(), st.sampled_from(GRIDS), st.sampled_from([0, 1e-3, 0.02]), st.booleans())
def test_dense_and_sparse_follow_the_definition(problem, grid, auc_tol, order_col):
    X, y, weights = problem
    options = {"grid": grid, "auc_tol": auc_tol, "order_col": order_col}
    expected = slow_calf(X, y, weights, **options)
    for table in (X, sparse.csr_array(X)):
        model = Calf(**options).fit(table, y, weights)
        assert_path(model, expected)
        staged = [pair_auc(points, y, weights) for points in model.staged_points(table)]
        np.testing.assert_allclose(model.auc_, staged, rtol=1e-12)


@pytest.mark.filterwarnings("ignore:Precision loss")
@settings(max_examples=40)
@given(
    problems(("normal", "mostly zero", "tenths", "copies"), ("none", "counts"), least_rows=30),
    st.sampled_from(GRIDS),
)
def test_t_follows_the_definition(problem, grid):
    X, y, weights = problem
    y[:8] = np.arange(8) % 2
    if weights is not None:
        weights[:8] = 1
    expected = slow_calf(X, y, weights, grid, objective="t")
    for table in (X, sparse.csc_array(X)):
        model = Calf(grid, objective="t").fit(table, y, weights)
        assert_path(model, expected)
        staged = [pair_auc(points, y, weights) for points in model.staged_points(table)]
        np.testing.assert_allclose(model.auc_, staged)


@settings(max_examples=300)
@given(problems(least_rows=8), st.integers(0, 4))
def test_no_bound_is_below_the_truth(problem, n_terms):
    X, y, weights = problem
    y[:8] = np.arange(8) % 2
    if weights is not None:
        weights[:8] += 1
    columns, grid = np.repeat(np.arange(X.shape[1]), 3), np.tile([1.0, -1.0, 2.0], X.shape[1])
    dense, stored = (arrange(data, y, weights, 1) for data in (Numbers.of(X), sparse.csr_array(X)))
    for objective in DenseAuc(dense, 1), SparseAuc(stored, 1), WelchT(dense, 1), WelchT(stored, 1):
        for column in range(min(n_terms, X.shape[1])):
            objective.add(column, (-1) ** column, objective.exact(column, (-1) ** column))
        truth = np.array(list(map(objective.exact, columns, grid)))
        for bound in objective.bounds():
            assert (bound(columns, grid) + objective.noise >= truth).all()


@pytest.mark.parametrize(
    ("shape", "store"),
    [
        *product(["normal", "0/1", "mostly zero"], [np.asarray, sparse.csr_array]),
        *product(["standardised 0/1", "outliers", "tenths"], [np.asarray]),
    ],
)
def test_bounds_leave_few_candidates_to_sort(shape, store, monkeypatch):
    X, y = make_classification(5000, 60, n_informative=20, n_redundant=0, random_state=0)
    X = SHAPES[shape](scale(X), np.random.default_rng(0))
    kind, sorted_candidates = DenseAuc if store is np.asarray else SparseAuc, []
    exact = kind.exact
    monkeypatch.setattr(kind, "exact", lambda *a: sorted_candidates.append(a) or exact(*a))
    steps = len(Calf().fit(store(X), y).weights_) + 1
    assert len(sorted_candidates) <= steps * 120 * 0.15


def test_many_rows_and_threads_change_nothing():
    X, y = make_classification(30_000, 40, n_informative=8, weights=[0.8], random_state=1)
    X = scale(X) * (np.random.default_rng(0).random(X.shape) < 0.6)
    model = Calf(max_features=3, n_jobs=1).fit(X, y)
    score = np.zeros(len(y))
    for column, weight in zip(model.feature_index_, model.weights_, strict=True):
        unused = set(range(40)) - set(
            model.feature_index_[: list(model.feature_index_).index(column)]
        )
        trials = [(auc(score + w * X[:, j], y), j, w) for j in unused for w in (1, -1)]
        assert max(trials)[1:] == (column, weight)
        score += weight * X[:, column]
    assert model.auc_[-1] == pytest.approx(roc_auc_score(y, score), abs=1e-12)
    for table in (np.asfortranarray(X), sparse.csr_array(X)):
        other = Calf(max_features=3, n_jobs=2).fit(table, y)
        np.testing.assert_array_equal(other.decision_function(table), model.decision_function(X))


# A brute-force search gave these. The R package CALF 1.0.17 picks the same columns for the AUC.
BREAST_CANCER = {
    "auc": [
        (22, -1, 0.975450557581523),
        (7, -1, 0.985003435336399),
        (21, -1, 0.987368532318588),
        (20, -1, 0.991808043972306),
        (13, -1, 0.993155752867185),
        (27, -1, 0.995058400718778),
        (23, -1, 0.995216954706411),
        (2, 1, 0.995467998520163),
    ],
    "t": [
        (27, -1, 29.1176591758406),
        (20, -1, 31.4600186646429),
        (21, -1, 32.3237782499467),
        (7, -1, 33.1285746700151),
    ],
}


@pytest.mark.parametrize("objective", BREAST_CANCER)
def test_reference_paths(objective):
    X, y = load_breast_cancer(return_X_y=True)
    model = Calf(auc_tol=1e-6, objective=objective, max_features=8).fit(scale(X), y)
    assert_path(model, BREAST_CANCER[objective])


def test_t_survives_offsets_and_classes_without_spread():
    X, y = make_classification(200, 12, n_informative=6, random_state=0)
    plain = Calf(objective="t").fit(X, y)
    shifted = Calf(objective="t").fit(X + 1e9, y)
    np.testing.assert_array_equal(shifted.coef_, plain.coef_)
    perfect = Calf(objective="t").fit(np.c_[X, y * 0.1], y)
    assert perfect.feature_index_.tolist() == [12]
    assert np.isfinite(perfect.statistic_).all()


def test_a_gain_equal_to_the_tolerance_is_enough():
    X, y = [[1], [0], [0], [0], [0], [0]], [1, 1, 1, 1, 1, 0]
    assert Calf(auc_tol=0.1).fit(X, y).auc_.tolist() == [0.6]
    assert Calf(auc_tol=0.1001).fit(X, y).auc_.tolist() == []


@given(problems())
def test_auc_counts_pairs(problem):
    X, y, weights = problem
    given_weights = None if weights is None else weights * 1.0
    assert auc(X[:, 0], y, given_weights) == pytest.approx(pair_auc(X[:, 0], y, weights))
