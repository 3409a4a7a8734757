import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_wine, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from coarsely import Calf, CalfCV, InputError, ParameterError


@pytest.fixture
def data():
    X, y = make_classification(300, 12, n_informative=6, random_state=0)
    return scale(X), y


@parametrize_with_checks([Calf(), Calf(objective="t", order_col=True), CalfCV()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_row_scores_the_same_in_any_batch(data):
    model = Calf().fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    assert model.predict([[2]]).tolist() == [1]
    assert model.predict([[2], [-2]]).tolist() == [1, 0]
    X, y = data
    for model in Calf().fit(X, y), CalfCV().fit(X, y):
        alone = np.vstack([model.predict_proba(row[None]) for row in X])
        many = np.tile(X, (200, 1))
        for store in (
            np.asarray,
            np.asfortranarray,
            sparse.csr_array,
            sparse.csc_matrix,
            pd.DataFrame,
        ):
            np.testing.assert_array_equal(
                model.predict_proba(store(many)), np.tile(alone, (200, 1))
            )
        assert model.predict(X[:0]).shape == (0,)


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 6))
    truth = expit(2 * (X[:, 1] - X[:, 4]) - 1)
    model = Calf().fit(X, random.random(len(X)) < truth)
    assert model.coef_.tolist() == [0, 1, 0, 0, -1, 0]
    np.testing.assert_allclose(model.points(X), X @ model.coef_)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], truth, atol=0.02)


def test_the_order_of_columns_and_constants_change_nothing(data):
    X, y = data
    coef = Calf().fit(X, y).coef_
    np.testing.assert_array_equal(Calf().fit(X[:, ::-1], y).coef_, coef[::-1])
    np.testing.assert_array_equal(Calf().fit(np.c_[np.ones(len(y)), X], y).coef_, np.r_[0, coef])


@pytest.mark.parametrize("kind", [Calf, CalfCV])
@pytest.mark.parametrize("X", [np.ones((100, 3)), sparse.csr_array((100, 3))])
def test_with_nothing_to_choose_it_predicts_the_base_rate(kind, X):
    model = kind().fit(X, np.arange(100) % 4 == 0)
    assert not model.coef_.any() and "no terms" in str(model)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.25, atol=0.01)
    assert model.transform(X).shape == (100, 0)


@pytest.mark.parametrize("kind", [Calf, CalfCV])
def test_a_model_holds_no_rows(kind):
    X, y = make_classification(5000, 5, random_state=0)
    assert len(pickle.dumps(kind().fit(X, y))) < 4000


@pytest.mark.filterwarnings("error")
def test_frames_are_matched_by_name_and_need_only_the_chosen_columns(data, make_frame):
    X, y = data
    columns = {f"marker {j}": X[:, j] for j in range(12)}
    model = Calf(max_features=3).fit(make_frame(columns), np.where(y, "ill", "healthy"))
    names = model.get_feature_names_out().tolist()
    assert names == [f"marker {j}" for j in Calf(max_features=3).fit(X, y).feature_index_]
    fewer = make_frame({"note": ["a"] * len(y)} | {name: columns[name] for name in names[::-1]})
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        np.testing.assert_array_equal(model.points(fewer), model.points(X))
    np.testing.assert_array_equal(model.transform(fewer), X[:, model.feature_index_])
    assert set(model.predict(fewer)) == {"ill", "healthy"}
    with pytest.raises(InputError, match=names[0]):
        model.predict(make_frame({name: columns[name] for name in names[1:]}))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8, bool])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_narrow_types_do_not_overflow(data, dtype, store):
    X, y = data
    narrow = np.clip(60 * X, 0, 127).astype(dtype)
    model, wide = Calf().fit(store(narrow), y), Calf().fit(narrow.astype(float), y)
    np.testing.assert_array_equal(model.points(store(narrow)), wide.points(narrow.astype(float)))


@pytest.mark.parametrize(
    "kind", ["csr_array", "csr_matrix", "csc_array", "csc_matrix", "coo_array"]
)
def test_duplicates_and_explicit_zeros_mean_what_scipy_means(kind):
    random = np.random.default_rng(0)
    values, indices = random.integers(-2, 3, 600).astype(float), random.integers(60, size=600)
    if kind == "coo_array":
        X = sparse.coo_array((values, (np.arange(600) // 10, indices)), shape=(60, 60))
    else:
        X = getattr(sparse, kind)((values, indices, np.arange(61) * 10), shape=(60, 60))
    before, y = pickle.dumps(X), np.arange(60) % 2
    model, dense = Calf().fit(X, y), Calf().fit(X.copy().toarray(), y)
    np.testing.assert_array_equal(model.coef_, dense.coef_)
    np.testing.assert_array_equal(model.points(X), dense.points(X.copy().toarray()))
    assert sparse.issparse(model.transform(X))
    np.testing.assert_array_equal(X.data, pickle.loads(before).data)


def test_sparse_input_is_never_made_dense():
    X = sparse.random_array((20_000, 20_000), density=0.002, format="csr", rng=0)
    y = X[:, :50].sum(axis=1) > 0
    Calf(max_features=1).fit(X, y)
    tracemalloc.start()
    Calf(max_features=5).fit(X, y).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * (X.data.nbytes + X.indices.nbytes)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_one_against_the_rest_compares_across_classes(store):
    X, y = load_wine(return_X_y=True)
    # Each class's sum has its own offset, so raw points would always favour one of them.
    X = store(scale(X) + 5)
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        Calf().fit(X, y)
    model = OneVsRestClassifier(Calf(order_col=True)).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.85
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_reviews_give_a_short_list_of_words(reviews):
    (texts, y), (new_texts, new_y) = reviews
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True, max_df=0.5), Calf(order_col=True))
    assert roc_auc_score(new_y, model.fit(texts, y).decision_function(new_texts)) > 0.8
    assert len(model[-1].weights_) <= 60


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e300, "too large")]
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, sparse.csc_array, pd.DataFrame])
def test_unusable_values_are_located(data, value, message, store):
    X, y = data
    model = Calf().fit(X, y)
    column = model.feature_index_[1]
    X[17, column] = value
    for use in (lambda: Calf().fit(store(X), y), lambda: model.predict(store(X))):
        with pytest.raises(InputError, match=f"Column {column} has .*{message}.* row 17"):
            use()


def test_other_bad_input_is_refused(data):
    X, y = data
    with pytest.raises(InputError, match=r"'home' holds text.*TableCalf"):
        Calf().fit(pd.DataFrame({"age": [1, 2], "home": ["a", "b"]}), [0, 1])
    with pytest.raises(InputError, match="one class"):
        Calf().fit(X, y, sample_weight=y)
    with pytest.raises(InputError, match="empty"):
        Calf().fit(sparse.csr_array((0, 3)), [])
    with pytest.raises(InputError, match="more than one row"):
        Calf(objective="t").fit(X[:3], [0, 1, 1])
    with pytest.raises(NotFittedError):
        Calf().staged_points(X)


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"grid": grid}
            for grid in [(), (0,), (0.5, 1), "ab", None, (True,), (10**30,), [(1,), 2]]
        ),
        *({"auc_tol": tolerance} for tolerance in [-1, np.nan, "0.1"]),
        {"objective": "f"},
        {"order_col": "yes"},
        {"max_features": 0},
        {"n_jobs": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [Calf, CalfCV])
def test_bad_parameters_are_named(data, kind, options):
    if kind is CalfCV and options.get("grid") == [(1,), 2]:
        options = {"grid": [(1,), ()]}
    with pytest.raises(ParameterError, match=next(iter(options))):
        kind(**options).fit(*data)


def test_names_cannot_drive_the_terminal():
    model = Calf().fit(pd.DataFrame({"a\x1b[2J\nb": [0, 1]}), [0, 1])
    assert str(model).splitlines()[1].split() == ["+1", r"a\x1b[2J\nb", "1.000"]


@pytest.mark.parametrize("model", [Calf(), CalfCV(cv=2)], ids=repr)
def test_wholly_empty_columns_are_left_out(model):
    X = np.random.default_rng(0).normal(size=(60, 4))
    y, X[:, [0, 3]] = X[:, 1] > X[:, 2], np.nan
    assert set(model.fit(X, y).feature_index_) == {1, 2}
    assert model.score(X, y) > 0.9
    assert model.fit(pd.DataFrame(X).assign(blank=None).rename(columns=str), y).coef_[4] == 0
