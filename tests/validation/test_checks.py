import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import coarsely
from coarsely import (
    Calf,
    CalfCV,
    InputError,
    ParameterError,
    TextCalf,
    auc_path,
    permutation_test,
    selection_frequency,
)

QUICK = {
    auc_path: {},
    selection_frequency: {"n_resamples": 20},
    permutation_test: {"n_permutations": 19, "cv": 3},
}


def study(n=100, p=200, effect=0.0, seed=0):
    X, y = np.random.default_rng(seed).normal(size=(n, p)), np.arange(n) % 2
    X[:, 3] += effect * y
    X[:, 7] -= effect * y
    return X, y


@pytest.mark.parametrize("check", QUICK)
def test_noise_is_called_noise_and_a_signal_is_found(check):
    assert Calf().fit(*study()).auc_[-1] > 0.95
    nothing, something = (check(Calf(), *study(effect=e), **QUICK[check]) for e in (0, 1.6))
    assert not nothing.has_signal and str(nothing).startswith("No evidence of any signal")
    assert something.has_signal and "No evidence" not in str(something)
    assert "no evidence" in coarsely.plot(nothing).layout.title.text
    assert "no evidence" not in coarsely.plot(something).layout.title.text


@pytest.mark.parametrize("check", [auc_path, selection_frequency])
def test_noise_seldom_passes(check):
    alarms = [check(Calf(), *study(60, 30, seed=s), **QUICK[check]).has_signal for s in range(40)]
    assert sum(alarms) <= 4


def test_the_path_equals_models_of_each_length():
    X, y = study(120, 12, effect=0.7)
    path = auc_path(Calf(), X, y, cv=KFold(4))
    for n_terms in (1, 2, len(path.held_out)):
        scores = cross_validate(
            Calf(max_features=n_terms),
            X,
            y,
            cv=KFold(4),
            scoring="roc_auc",
            return_train_score=True,
        )
        row = path.table().row(n_terms - 1)
        held_out = pd.Series(scores["test_score"])
        assert row == pytest.approx(
            (n_terms, scores["train_score"].mean(), held_out.mean(), held_out.sem())
        )
    test = permutation_test(Calf(), X, y, cv=KFold(4), n_permutations=3)
    assert test.auc == pytest.approx(path.held_out[-1])
    assert test.p_value == 0.25 and str(test).startswith("Too few shuffles")


def test_stable_columns_are_named_with_their_signs_through_a_pipeline(make_frame):
    X, y = study(300, 20, effect=1.5)
    frame = make_frame({f"m{j}": X[:, j] * 10.0**j for j in range(20)})
    inner = make_pipeline(FunctionTransformer(np.asarray), Calf(auc_tol=0.01))
    model = make_pipeline(StandardScaler(), "passthrough", SelectKBest(k=6), inner)
    result = selection_frequency(model, frame, np.where(y, "sick", "healthy"), n_resamples=10)
    assert result.stable == ("m3", "m7")
    assert result.table().rows()[:2] == [("m3", 1, 1, 0), ("m7", 1, 0, 1)]


def test_selection_in_an_earlier_step_does_not_leak():
    model = make_pipeline(SelectKBest(k=10), Calf())
    assert not auc_path(model, *study(p=2000)).has_signal


def test_no_column_is_stable_by_luck():
    X, y = study(seed=5)
    result = selection_frequency(Calf(), X, y)
    assert result.frequency[0] > 0.4 and result.stable == ()
    assert "No column can be trusted" in str(result)


@pytest.mark.parametrize(
    "model", [TextCalf(max_features=8), make_pipeline(TfidfVectorizer(), Calf(max_features=8))]
)
def test_words_are_counted_by_name(model, reviews):
    texts, y = reviews[1]
    result = selection_frequency(model, texts, y, n_resamples=4)
    assert result.negative[result.names.index("not")] >= 0.75


@pytest.mark.parametrize("check", QUICK)
def test_repeated_patients_are_no_signal(check):
    X, y = study(40, 60)
    patients = np.tile(np.arange(40), 4)
    assert check(Calf(), X[patients], y[patients], **QUICK[check]).has_signal
    assert not check(Calf(), X[patients], y[patients], groups=patients, **QUICK[check]).has_signal
    X, y = study(40, 10, effect=3)
    assert check(Calf(), X[patients], y[patients], groups=patients, **QUICK[check]).has_signal


def test_one_patient_with_both_labels_does_not_hide_a_signal():
    X, y = study(40, 8, effect=3)
    patients = np.arange(40).repeat(np.arange(40) % 3 + 2)
    y = y[patients]
    y[0] = 1 - y[0]
    test = permutation_test(Calf(), X[patients], y, groups=patients, cv=3, n_permutations=19)
    assert test.p_value == 0.05


def test_a_signal_within_matched_pairs_is_found():
    X, y = study(60, 8, effect=2)
    test = permutation_test(Calf(), X, y, groups=np.arange(60) // 2, cv=3, n_permutations=19)
    assert test.p_value == 0.05


@pytest.mark.parametrize("check", QUICK)
def test_weights_by_class_neither_make_a_signal_nor_hide_one(check):
    for effect in 0, 1.5:
        X, y = study(100, 8, effect, seed=1)
        result = check(Calf(), X, y, sample_weight=np.where(y, 1, 50), **QUICK[check])
        assert result.has_signal == bool(effect)


def test_other_models_splitters_and_storage():
    X, y = study(30, 10, effect=3)
    assert auc_path(Calf(), sparse.coo_array(X), y, cv=LeaveOneOut()).held_out[0] > 0.85
    assert auc_path(CalfCV(cv=2), X.tolist(), y.tolist()).has_signal


@pytest.mark.parametrize("check", QUICK)
def test_models_without_terms(check):
    result = check(Calf(), np.ones((20, 2)), np.arange(20) % 2, **QUICK[check])
    assert str(result).startswith("No evidence") and coarsely.plot(result).to_json()


def test_seeds_decide_the_result_and_workers_do_not(dask_client):
    X, y = study(300, 200, effect=0.5)
    options = {"model": Calf(max_features=3), "X": X, "y": y, "n_permutations": 5, "cv": 2}
    alone = permutation_test(**options, n_jobs=1).null_distribution.tolist()
    assert permutation_test(**options, n_jobs=2).null_distribution.tolist() == alone
    with joblib.parallel_config(backend="dask"):
        assert permutation_test(**options).null_distribution.tolist() == alone
    assert permutation_test(**options, random_state=1).null_distribution.tolist() != alone


def test_names_stay_text_in_figures():
    X, y = study(60, 8, effect=3)
    frame = pd.DataFrame(X).add_prefix("<b>%{x}")
    figure = coarsely.plot(selection_frequency(Calf(), frame, y, n_resamples=5), top=1)
    assert [text[:16] for text in figure.layout.yaxis.ticktext] == ["&lt;b&gt;%&#123;"]
    model = Calf().fit(frame, y)
    figure = coarsely.plot(model)
    assert figure.data[0].x.tolist() == model.auc_.tolist()
    assert all("1 &lt;b&gt;" in text for text in figure.layout.yaxis.ticktext)


def test_bad_input_is_explained():
    X, y = study(20, 8)
    with pytest.raises(ParameterError, match="model must be"):
        auc_path(LogisticRegression(), X, y)
    with pytest.raises(ParameterError, match="random_state"):
        auc_path(Calf(), X, y, random_state=-1)
    with pytest.raises(ParameterError, match="n_permutations"):
        permutation_test(Calf(), X, y, n_permutations=0)
    with pytest.raises(InputError, match="both halves"):
        selection_frequency(Calf(), X, np.arange(20) == 0)
    with pytest.raises(InputError, match="rows but y has"):
        auc_path(Calf(), X, y[1:])
