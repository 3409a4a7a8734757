"""Is there anything there? Three checks that repeat a model's whole selection on other rows.

They take any estimator with `coef_`, `feature_index_` and `staged_points`, or a `Pipeline` that
ends in one. All of its steps are fitted anew each time, so nothing leaks from held-out rows.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.core.targets import Labels, read_labels
from coarsely.core.tasks import map_tasks
from coarsely.core.threads import spans
from coarsely.core.types import Array, Floats, Ints
from coarsely.models.findings import AucPath, PermutationTest, SelectionFrequency
from coarsely.models.folds import (
    Fold,
    HeldOut,
    fold_aucs,
    make_folds,
    read_cv,
    read_groups,
    standard_error,
    stretched,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_REPEATS = 1_000_000
_PROGRESS_STEPS = 10
_THREADED_SIZE = 50_000
"""Values in a table below which a fit is mostly Python, and threads only slow it."""


def auc_path(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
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
    study = _Study.of(model, X, y, groups)
    folds = study.folds(read_cv(cv, grouped=groups is not None, seed=_seeds(random_state, 1)[0]))

    def both_paths(fold: Fold) -> list[Floats | HeldOut]:
        fitted = study.fit(fold[0])
        return [study.score(fitted, rows, every_stage=True) for rows in fold]

    results = study.spread(both_paths, folds, n_jobs, "Folds")
    training, held_out = (fold_aucs([paths[side] for paths in results]) for side in (0, 1))
    fitted, tested, errors = stretched(
        [training.mean(axis=0), held_out.mean(axis=0), standard_error(held_out)]
    )
    return AucPath(fitted[1:], tested[1:], errors[1:], study.chance_spread())


def selection_frequency(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_resamples: int = 100,
    groups: Any = None,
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
        random_state: The seed of the halves.
        n_jobs: Threads to use. Inside joblib's Dask backend the cluster is used.

    Examples:
        >>> import numpy as np
        >>> from coarsely import Calf, selection_frequency
        >>> X = np.random.default_rng(0).normal(size=(200, 30))
        >>> selection_frequency(Calf(), X, X[:, 3] > X[:, 7], n_resamples=20).stable
        ('x3', 'x7')
    """
    n_resamples = check_int("n_resamples", n_resamples, 1, _MOST_REPEATS)
    study = _Study.of(model, X, y, groups)

    def choose(seed: int) -> tuple[dict[str, float], Floats | HeldOut]:
        train, test = study.halves(seed)
        fitted = study.fit(train)
        return _chosen(fitted), study.score(fitted, test)

    results = study.spread(choose, _seeds(random_state, n_resamples), n_jobs, "Resamples")
    times = Counter(name for chosen, _ in results for name in chosen)
    raising = Counter(name for chosen, _ in results for name in chosen if chosen[name] > 0)
    names = sorted(times, key=lambda name: (-times[name], name))
    return SelectionFrequency(
        tuple(names),
        np.array([raising[name] for name in names]) / n_resamples,
        np.array([times[name] - raising[name] for name in names]) / n_resamples,
        n_resamples,
        float(fold_aucs([held_out for _, held_out in results]).mean()),
        study.chance_spread(),
    )


def permutation_test(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_permutations: int = 99,
    cv: Any = 5,
    groups: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> PermutationTest:
    """Compare the cross-validated AUC with what the whole selection reaches on shuffled labels.

    p = (1 + shuffles that do at least as well) / (1 + shuffles). Where each group has one label,
    as patients do, the groups swap labels. Otherwise labels are shuffled inside each group.

    Args:
        model: One of our models, or a Pipeline that ends in one. It is cloned, not changed.
        X: The table, or texts, as the model takes them.
        y: The labels, of two classes.
        n_permutations: The number of shuffles.
        cv: A number of shuffled, stratified folds, or any scikit-learn splitter.
        groups: For each row, its patient or batch. A group is never split.
        random_state: The seed of the folds and the shuffles.
        n_jobs: Threads to use. Inside joblib's Dask backend the cluster is used.

    Examples:
        >>> import numpy as np
        >>> from coarsely import Calf, permutation_test
        >>> X = np.random.default_rng(0).normal(size=(60, 10))
        >>> permutation_test(Calf(), X, X[:, 3] > 0, n_permutations=19).p_value
        0.05
    """
    n_permutations = check_int("n_permutations", n_permutations, 1, _MOST_REPEATS)
    study = _Study.of(model, X, y, groups)
    fold_seed, *seeds = _seeds(random_state, 1 + n_permutations)
    splitter = read_cv(cv, grouped=groups is not None, seed=fold_seed)

    def held_out_auc(seed: int | None) -> float:
        own = study if seed is None else study.shuffled(seed)
        scores = [own.score(own.fit(train), test) for train, test in own.folds(splitter)]
        return float(fold_aucs(scores).mean())

    observed, *null = study.spread(held_out_auc, [None, *seeds], n_jobs, "Shuffles")
    return PermutationTest(observed, np.array(null))


@dataclass(frozen=True)
class _Study:
    """A model with its data. Without groups, each row is a group of its own."""

    model: Any
    X: Any
    labels: Labels
    groups: Array | None

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, groups: Any) -> "_Study":
        if not any(hasattr(last, "staged_points") for last in _steps(model)[-1:]):
            refuse("model", "one of coarsely's models, or a Pipeline that ends in one", model)
        table = nw.from_native(X, pass_through=True, allow_series=True)
        if isinstance(table, nw.LazyFrame):
            raise InputError("This needs the rows in memory. Collect the lazy frame first.")
        X = X.tocsr() if sparse.issparse(X) else X
        n_rows = X.shape[0] if sparse.issparse(X) else len(X)
        return cls(
            clone(model), X, read_labels(y, n_rows, binary=True), read_groups(groups, n_rows)
        )

    @property
    def units(self) -> Array:
        return np.arange(len(self.labels.codes)) if self.groups is None else self.groups

    def unit_counts(self) -> Array:
        """Return each group's number of negative rows, and of positive ones."""
        cells = 2 * self.units + self.labels.codes
        return np.bincount(cells, minlength=2 * self.units.max() + 2).reshape(-1, 2)

    def chance_spread(self) -> float:
        """Return the standard deviation of the AUC of a score that knows nothing of the labels."""
        counts = self.unit_counts()
        # Groups count as single rows, and unequal ones as fewer (Kish's effective size).
        negatives, positives = counts.sum(axis=0) ** 2 / (counts**2).sum(axis=0)
        return float(np.sqrt((negatives + positives + 1) / (12 * negatives * positives)))

    def folds(self, splitter: Any) -> list[Fold]:
        return make_folds(splitter, self.X, self.labels.codes, self.groups)

    def halves(self, seed: int) -> Fold:
        """Sort the groups by their share of positives, and split each pair at random."""
        random, counts = np.random.default_rng(seed), self.unit_counts()
        order = np.lexsort((random.random(len(counts)), counts[:, 1] / counts.sum(axis=1)))
        pairs = np.arange(len(order)) // 2
        fits = np.empty(len(order), bool)
        fits[order] = np.arange(len(order)) % 2 == random.integers(2, size=len(order))[pairs]
        if not (counts[fits].any(axis=0).all() and counts[~fits].any(axis=0).all()):
            raise InputError("A class has too few rows or groups to be in both halves of the data.")
        return np.flatnonzero(fits[self.units]), np.flatnonzero(~fits[self.units])

    def shuffled(self, seed: int) -> "_Study":
        random, counts = np.random.default_rng(seed), self.unit_counts()
        codes = self.labels.codes.copy()
        if counts.all(axis=1).any():
            inside = np.lexsort((random.random(len(codes)), self.units))
            codes[np.argsort(self.units, kind="stable")] = codes[inside]
        else:
            codes[:] = random.permutation(counts[:, 1] > 0)[self.units]
        return replace(self, labels=Labels(self.labels.classes, codes))

    def fit(self, rows: Ints) -> Any:
        y = self.labels.classes[self.labels.codes[rows]]
        return clone(self.model).fit(_take(self.X, rows), y)

    def score(self, fitted: Any, rows: Ints, *, every_stage: bool = False) -> Floats | HeldOut:
        """Return the AUC on these rows: of the whole model, or after 0, 1, 2... terms."""
        X = _take(self.X, rows)
        *transformers, model = _steps(fitted)
        for transformer in transformers:
            X = transformer.transform(X)
        stages = [np.zeros(len(rows)), *model.staged_points(X)]
        points = np.array(stages if every_stage else stages[-1:], np.float64)
        return HeldOut(points, self.labels.codes[rows], np.ones(len(rows))).scored()

    def spread(
        self, task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, what: str
    ) -> list[Result]:
        size = self.X.nnz if sparse.issparse(self.X) else math.prod(getattr(self.X, "shape", [0]))
        work = (size if size >= _THREADED_SIZE else 0) * 10 * len(items)
        batches = spans(len(items), max(20, len(items) // _PROGRESS_STEPS))
        return [
            result
            for batch in track(batches, what, len(batches))
            for result in map_tasks(task, items[batch], n_jobs, work)
        ]


def _seeds(random_state: Any, count: int) -> list[int]:
    try:
        random = np.random.default_rng(random_state)
    except (TypeError, ValueError):
        refuse("random_state", "None, an integer of at least 0, or a Generator", random_state)
    return list(map(int, random.integers(2**32, size=count)))


def _take(X: Any, rows: Ints) -> Any:
    table = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(table, nw.DataFrame | nw.Series):
        return table[rows].to_native()
    return [X[row] for row in rows] if isinstance(X, list | tuple) else X[rows]


def _steps(model: Any) -> list[Any]:
    """Flatten a Pipeline, and those inside it."""
    if isinstance(model, Pipeline):
        return [step for _, part in model.steps for step in _steps(part)]
    return [] if model in (None, "passthrough") else [model]


def _chosen(fitted: Any) -> dict[str, float]:
    """Return the chosen columns' weights by name, since positions can differ from fit to fit."""
    steps, names = _steps(fitted), None
    for step in steps:
        if names is None or len(names) != getattr(step, "n_features_in_", len(names)):
            names = getattr(step, "feature_names_in_", None)
        if step is not steps[-1] and hasattr(step, "get_feature_names_out"):
            names = step.get_feature_names_out(names)
    model = steps[-1]
    names, coef = getattr(model, "words_", names), model.coef_
    return {f"x{j}" if names is None else str(names[j]): coef[j] for j in model.feature_index_}
