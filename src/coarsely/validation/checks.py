"""Is there anything there? Three checks that repeat a model's whole selection on other rows.

They take one of our models, or a `Pipeline` that ends in one. All of its steps are fitted anew each
time, so nothing leaks from held-out rows.
"""

from collections import Counter
from typing import Any

import numpy as np

from coarsely.core.checks import as_seed, check_int
from coarsely.core.limits import MAX_REPEATS
from coarsely.core.types import Floats
from coarsely.models.folds import (
    Fold,
    HeldOut,
    fold_aucs,
    read_cv,
    standard_error,
    stretched,
)
from coarsely.validation.findings import AucPath, PermutationTest, SelectionFrequency
from coarsely.validation.resampling import Resampler, is_fold_count, pipeline_steps


def auc_path(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> AucPath:
    """Return the training and the held-out AUC after each term, averaged over folds.

    Args:
        model: One of our models, or a Pipeline that ends in one. It is cloned, not changed.
        X: The table, or texts, as the model takes them.
        y: The labels, of two classes.
        cv: A number of shuffled, stratified folds, or any scikit-learn splitter.
        groups: For each row, its patient or batch. A group is never split.
        sample_weight: The rows' weights, which the model's `weighting` says how to take.
        random_state: The seed of the shuffle.
        n_jobs: Threads to use. Inside joblib's Dask backend the cluster is used.

    Examples:
        >>> import numpy as np
        >>> from coarsely import Calf, auc_path
        >>> noise = np.random.default_rng(0).normal(size=(100, 200))
        >>> path = auc_path(Calf(), noise, np.arange(100) % 2)
        >>> bool(path.training[-1] > 0.95), path.has_signal
        (True, False)
    """
    data = Resampler.of(model, X, y, sample_weight, groups)
    folds = data.folds(cv, _seeds(random_state, 1)[0])

    def both_paths(fold: Fold) -> list[Floats | HeldOut]:
        fitted = data.fit(fold[0])
        return [data.score(fitted, rows, every_stage=True) for rows in fold]

    results = data.spread(both_paths, folds, n_jobs, "Folds")
    training, held_out = (fold_aucs([paths[side] for paths in results]) for side in (0, 1))
    fitted, tested, errors = stretched(
        [training.mean(axis=0), held_out.mean(axis=0), standard_error(held_out)]
    )
    return AucPath(fitted[1:], tested[1:], errors[1:], data.chance_spread())


def selection_frequency(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_resamples: int = 100,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> SelectionFrequency:
    """Fit on random halves of the rows, and count how often each column is chosen with each sign.

    Each fit is scored on the other half. A noise column that fits the labels by luck is chosen
    again and again too, so no column is called stable unless that AUC is beyond chance.

    Args:
        model: One of our models, or a Pipeline that ends in one. It is cloned, not changed.
        X: The table, or texts, as the model takes them.
        y: The labels, of two classes.
        n_resamples: The number of halves.
        groups: For each row, its patient or batch. A group is never split.
        sample_weight: The rows' weights, which the model's `weighting` says how to take.
        random_state: The seed of the halves.
        n_jobs: Threads to use. Inside joblib's Dask backend the cluster is used.

    Examples:
        >>> import numpy as np
        >>> from coarsely import Calf, selection_frequency
        >>> X = np.random.default_rng(0).normal(size=(200, 30))
        >>> selection_frequency(Calf(), X, X[:, 3] > X[:, 7], n_resamples=20).stable
        ('x3', 'x7')
    """
    n_resamples = check_int("n_resamples", n_resamples, 1, MAX_REPEATS)
    data = Resampler.of(model, X, y, sample_weight, groups)

    def choose(seed: int) -> tuple[dict[str, float], Floats | HeldOut]:
        train, test = data.halves(seed)
        fitted = data.fit(train)
        return _chosen(fitted), data.score(fitted, test)

    results = data.spread(choose, _seeds(random_state, n_resamples), n_jobs, "Resamples")
    times = Counter(name for chosen, _ in results for name in chosen)
    raising = Counter(name for chosen, _ in results for name in chosen if chosen[name] > 0)
    names = sorted(times, key=lambda name: (-times[name], name))
    return SelectionFrequency(
        tuple(names),
        np.array([raising[name] for name in names]) / n_resamples,
        np.array([times[name] - raising[name] for name in names]) / n_resamples,
        n_resamples,
        float(fold_aucs([held_out for _, held_out in results]).mean()),
        data.chance_spread(),
    )


def permutation_test(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_permutations: int = 99,
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> PermutationTest:
    """Compare the cross-validated AUC with what the whole selection reaches on shuffled labels.

    p = (1 + shuffles that do at least as well) / (1 + shuffles). Groups swap their labels whole,
    so that a shuffled patient's visits agree as often as a real one's.

    Args:
        model: One of our models, or a Pipeline that ends in one. It is cloned, not changed.
        X: The table, or texts, as the model takes them.
        y: The labels, of two classes.
        n_permutations: The number of shuffles.
        cv: A number of shuffled, stratified folds, or any scikit-learn splitter.
        groups: For each row, its patient or batch. A group is never split.
        sample_weight: The rows' weights, which the model's `weighting` says how to take.
        random_state: The seed of the folds and the shuffles.
        n_jobs: Threads to use. Inside joblib's Dask backend the cluster is used.

    Examples:
        >>> import numpy as np
        >>> from coarsely import Calf, permutation_test
        >>> X = np.random.default_rng(0).normal(size=(60, 10))
        >>> permutation_test(Calf(), X, X[:, 3] > 0, n_permutations=19).p_value
        0.05
    """
    n_permutations = check_int("n_permutations", n_permutations, 1, MAX_REPEATS)
    data = Resampler.of(model, X, y, sample_weight, groups)
    fold_seed, *seeds = _seeds(random_state, 1 + n_permutations)
    cv = cv if is_fold_count(cv) else read_cv(cv, grouped=False)  # a generator is read once

    def held_out_auc(seed: int | None) -> float:
        own = data if seed is None else data.shuffled(seed)
        scores = [own.score(own.fit(train), test) for train, test in own.folds(cv, fold_seed)]
        return float(fold_aucs(scores).mean())

    observed, *null = data.spread(held_out_auc, [None, *seeds], n_jobs, "Shuffles")
    return PermutationTest(observed, np.array(null))


def _seeds(random_state: Any, count: int) -> list[int]:
    random = np.random.default_rng(as_seed(random_state))
    return list(map(int, random.integers(2**32, size=count)))


def _chosen(fitted: Any) -> dict[str, float]:
    """Return the chosen columns' weights by name, since positions can differ from fit to fit."""
    steps, names = pipeline_steps(fitted), None
    for step in steps:
        if names is None or len(names) != getattr(step, "n_features_in_", len(names)):
            names = getattr(step, "feature_names_in_", None)
        if step is not steps[-1] and hasattr(step, "get_feature_names_out"):
            names = step.get_feature_names_out(names)
    model = steps[-1]
    names, coef = names if model.model_.words is None else model.words_, model.coef_
    return {f"x{j}" if names is None else str(names[j]): coef[j] for j in model.feature_index_}
