import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from coarsely import Calf, CalfCV, InputError, ParameterError


@pytest.fixture
def data():
    X, y = make_classification(240, 25, n_informative=8, n_redundant=0, random_state=2)
    return X * np.logspace(-3, 3, 25) + 100, y


def scaled_calf(**options):
    return Pipeline([("scale", StandardScaler()), ("calf", Calf(**options))])


@pytest.mark.parametrize(
    ("cv", "objective", "is_sparse"),
    [
        (StratifiedKFold(3), "auc", False),
        (GroupKFold(3), "t", False),
        (ShuffleSplit(3, test_size=0.3, random_state=0), "auc", True),
    ],
)
def test_one_path_equals_a_fit_for_each_choice(data, cv, objective, is_sparse):
    X, y = data
    groups = np.array(list("qwertyuiop"))[np.arange(240) % 10] if objective == "t" else None
    twin = scaled_calf(objective=objective)
    if is_sparse:
        X = sparse.csr_array(np.maximum(StandardScaler().fit_transform(X), 0))
        twin.set_params(scale="passthrough")
    model = CalfCV(cv=cv, objective=objective).fit(X, y, groups=groups)
    results = model.cv_results_
    choices = [{f"calf__{k}": [v] for k, v in params.items()} for params in results["params"]]
    expected = GridSearchCV(twin, choices, scoring="roc_auc", cv=cv).fit(X, y, groups=groups)
    for name in ("split0_test_score", "mean_test_score", "std_test_score"):
        np.testing.assert_allclose(results[name], expected.cv_results_[name], atol=1e-12)
    twin["calf"].set_params(**model.best_params_)
    np.testing.assert_allclose(model.predict_proba(X), twin.fit(X, y).predict_proba(X), atol=1e-9)
    np.testing.assert_array_equal(model.best_coef_, twin["calf"].coef_)


def test_takes_the_sparsest_within_one_standard_error():
    model = CalfCV().fit(*load_breast_cancer(return_X_y=True))
    table = pd.DataFrame(model.cv_results_)
    best = table.loc[table["mean_test_score"].idxmax()]
    near = table[
        table["mean_test_score"] >= best["mean_test_score"] - best.filter(like="split").sem()
    ]
    taken = table.loc[model.best_index_]
    assert len(table) == 12 and 1 < len(near) < 12
    assert taken["mean_n_terms"] == near["mean_n_terms"].min() < best["mean_n_terms"]
    assert (model.best_params_, model.best_score_) == (taken["params"], taken["mean_test_score"])


def test_a_scaler_in_front_changes_nothing(data):
    pipeline = Pipeline([("scaler", StandardScaler()), ("calf", CalfCV(cv=5, n_jobs=-1))])
    expected = CalfCV().fit(*data).predict_proba(data[0])
    np.testing.assert_allclose(pipeline.fit(*data).predict_proba(data[0]), expected, atol=1e-9)


def test_single_values_and_lists_are_both_choices(data):
    assert len(CalfCV(grid=(-1, 1), auc_tol=0.01).fit(*data).trials_) == 1
    many = CalfCV(
        grid=[(-1, 1), 1], auc_tol=np.array([0.1, 0.01]), order_col=[True, False], cv=None
    )
    assert len(many.fit(*data).trials_) == 8


def test_groups_are_kept_whole_by_default():
    random = np.random.default_rng(0)
    patients = np.tile(np.arange(40), 5)
    X, y = random.normal(size=(40, 100))[patients], patients % 2
    rows = random.permutation(len(y))
    X, y, patients = X[rows], y[rows], patients[rows]
    assert CalfCV().fit(X, y).best_score_ > 0.95
    assert CalfCV().fit(X, y, groups=patients).best_score_ < 0.75


def test_folds_of_one_class_are_pooled():
    X = np.random.default_rng(0).normal(size=(30, 4))
    model = CalfCV(cv=LeaveOneOut()).fit(X, X[:, 2] > 0)
    assert model.feature_index_.tolist() == [2] and model.best_score_ > 0.98


def test_threads_and_a_cluster_change_nothing(dask_client):
    X, y = make_classification(2000, 40, n_informative=8, random_state=0)
    alone = CalfCV(n_jobs=1).fit(X, y)
    assert CalfCV(n_jobs=-1).fit(X, y).trials_ == alone.trials_
    with joblib.parallel_config(backend="dask"), get_task_stream(dask_client) as stream:
        assert CalfCV().fit(X, y).trials_ == alone.trials_
    assert stream.data


def test_unusable_folds_are_explained(data):
    X, y = data
    for cv in (1, "five", 2.5, True):
        with pytest.raises(ParameterError, match="cv"):
            CalfCV(cv=cv).fit(X, y)
    with pytest.raises(InputError, match="groups"):
        CalfCV(cv=GroupKFold()).fit(X, y)
    with pytest.raises(InputError, match="groups has missing"):
        CalfCV().fit(X, y, groups=[None, *range(239)])
    with pytest.raises(InputError, match="no fold with both classes"):
        CalfCV(cv=[(np.flatnonzero(y), np.flatnonzero(y == 0))]).fit(X, y)
