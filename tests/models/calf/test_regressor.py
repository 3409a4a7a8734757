import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import coarsely as co
from tests.outcomes import costs, patients


@parametrize_with_checks([co.CalfRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def slow_terms(X, y):
    terms, score, best = [], np.zeros(len(y)), 0
    while True:
        free = [j for j in range(X.shape[1]) if j not in dict(terms) and np.ptp(X[:, j])]
        tried = {(j, w): np.corrcoef(score + w * X[:, j], y)[0, 1] for j in free for w in (1, -1)}
        if not tried or max(tried.values()) < best + 1e-3:
            return terms, score
        j, w = max(tried, key=tried.get)
        terms, score, best = [*terms, (j, w)], score + w * X[:, j], tried[j, w]


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("standardize", [False, True])
def test_it_equals_a_slow_twin_on_repeated_rows(form, standardize):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 12)) * (rng.random((200, 12)) < 0.4) * rng.uniform(0.5, 2, 12)
    X[:, 3], X[:, 4], weights = 0.1, X[:, 4] + 1e6, rng.integers(0, 3, 200)
    y = X[:, :8] @ rng.normal(size=8) + rng.normal(size=200)
    model = co.CalfRegressor(standardize=standardize).fit(form(X), y, weights)
    X, y = X.repeat(weights, axis=0), y.repeat(weights)
    terms, score = slow_terms(X / (X.std(axis=0) + 1e-15) if standardize else X, y)
    assert list(zip(model.feature_index_, model.weights_, strict=True)) == terms
    line = np.polynomial.Polynomial.fit(score, y, 1)
    np.testing.assert_allclose(model.predict(form(X)), line(score), atol=1e-5)


def test_a_raw_table_has_terms_for_levels():
    X, truth = patients(2000)
    model = co.CalfRegressor(standardize=True).fit(X, costs(truth))
    assert model.term_names()[:2] == ["stage = late", "age"]
