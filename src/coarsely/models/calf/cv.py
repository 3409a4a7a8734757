"""CALF with its tolerance and weights chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata

from coarsely.core.checks import refuse
from coarsely.core.errors import LimitError
from coarsely.core.limits import MAX_SETTINGS, check_limit
from coarsely.core.tasks import map_tasks
from coarsely.core.types import Codes, Floats, Ints
from coarsely.data.finite import count_rows
from coarsely.data.weighting import WeightingOption
from coarsely.models.calf.estimator import ColumnCalf, read_numbers, read_settings
from coarsely.models.calf.search.driver import Settings, search
from coarsely.models.calf.search.sample import Sample, arrange
from coarsely.models.folds import (
    Fold,
    HeldOut,
    fold_aucs,
    make_folds,
    read_cv,
    read_groups,
    standard_error,
)


@dataclass(frozen=True)
class Trial:
    """How one choice of parameters did."""

    grid: tuple[int, ...]
    auc_tol: float
    order_col: bool
    aucs: tuple[float, ...]
    """The held-out AUC in each fold."""
    mean_terms: float

    @property
    def params(self) -> dict[str, Any]:
        return {"grid": self.grid, "auc_tol": self.auc_tol, "order_col": self.order_col}


class CalfCV(ColumnCalf):
    """`Calf` on standardised columns, with `auc_tol` and `grid` chosen by cross-validation.

    Of the choices whose mean held-out AUC is within one standard error of the best, it takes the
    one with the fewest terms, and fits it on all rows. Dense columns are standardised inside each
    fold, so points = sum of weight * (column - center) / scale. Sparse columns stay as they are.

    Args:
        grid: A list of the weight grids to compare, or one grid.
        auc_tol: The tolerances to compare, or one. More of them cost next to nothing.
        cv: A number of stratified folds, any scikit-learn splitter, or (train, test) pairs.
        n_jobs: Threads to use. None uses all cores when the work is large enough.
        order_col: As for `Calf`, or a list to compare both.
        objective: As for `Calf`. Folds are always compared by their AUC.
        max_features: The most terms to choose.
        positive: As for `Calf`.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".

    Attributes:
        trials_: Each choice of parameters with its folds' AUCs; `cv_results_` tabulates them.
        best_index_: The position of the one that was taken.

    Examples:
        >>> from sklearn.datasets import load_breast_cancer
        >>> from coarsely import CalfCV
        >>> model = CalfCV().fit(*load_breast_cancer(return_X_y=True))
        >>> len(model.weights_) < 10, model.best_score_ > 0.98
        (True, True)
    """

    trials_: tuple[Trial, ...]
    best_index_: int

    def __init__(
        self,
        grid: Sequence[Sequence[int]] | Sequence[int] | int = ((-1, 1), (-2, -1, 1, 2)),
        auc_tol: Sequence[float] | float = (3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4),
        cv: Any = 5,
        n_jobs: int | None = None,
        order_col: Sequence[bool] | bool = False,
        objective: str = "auc",
        max_features: int | None = None,
        *,
        positive: Any = None,
        weighting: WeightingOption = "auto",
    ) -> None:
        self.grid = grid
        self.auc_tol = auc_tol
        self.cv = cv
        self.n_jobs = n_jobs
        self.order_col = order_col
        self.objective = objective
        self.max_features = max_features
        self.positive = positive
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Compare the choices and fit the best. Rows of one group are never split between folds."""
        searches = self._searches()
        schema, data, groups = read_numbers(X, y, groups, self.n_jobs)
        splitter = read_cv(self.cv, grouped=groups is not None and groups is not False)
        n_rows = count_rows(data)
        labels = self._read_labels(X, y, n_rows, sample_weight, groups)
        weights = labels.weights
        folds = make_folds(splitter, X, labels.codes, read_groups(groups, n_rows), weights)

        run = _FoldRunner(data, labels.codes, weights, self.n_jobs)
        tasks = list(product(searches, folds))
        results = map_tasks(run, tasks, self.n_jobs, data.size * len(tasks))
        trials = []
        for k, choices in enumerate(searches):
            own = results[k * len(folds) : (k + 1) * len(folds)]
            aucs = fold_aucs([held_out for held_out, _ in own]).T.tolist()
            sizes = np.mean([lengths for _, lengths in own], axis=0).tolist()
            trials += [
                Trial(tuple(sorted(c.grid)), c.tolerance, c.order_col, tuple(by_fold), size)
                for c, by_fold, size in zip(choices, aucs, sizes, strict=True)
            ]
        best = _sparsest_near_best(trials)

        sample = arrange(data, labels.codes, weights, self.n_jobs)
        settings = [choice for choices in searches for choice in choices][best]
        self._learn(schema, sample, settings, labels, sample.standardize())
        self.trials_, self.best_index_ = tuple(trials), best
        return self

    @property
    def center_(self) -> Floats:
        """The mean of each chosen column."""
        return self.model_.formula[:, 1].copy()

    @property
    def scale_(self) -> Floats:
        """Its standard deviation."""
        return self.model_.formula[:, 2].copy()

    @property
    def best_params_(self) -> dict[str, Any]:
        """The `grid`, `auc_tol` and `order_col` that were taken."""
        return self.trials_[self.best_index_].params

    @property
    def best_score_(self) -> float:
        """Their mean held-out AUC. The same folds chose them, so it is a little optimistic."""
        return float(np.mean(self.trials_[self.best_index_].aucs))

    @property
    def best_coef_(self) -> Floats:
        """The weight of each standardised column in the final model, as `coef_`."""
        return self.coef_

    @property
    def cv_results_(self) -> dict[str, Any]:
        """A row for each choice, laid out as `GridSearchCV` does, ready for a DataFrame."""
        params = [trial.params for trial in self.trials_]
        aucs = np.array([trial.aucs for trial in self.trials_])
        return {
            "params": params,
            **{f"param_{name}": [row[name] for row in params] for name in params[0]},
            **{f"split{k}_test_score": by_choice for k, by_choice in enumerate(aucs.T)},
            "mean_test_score": aucs.mean(axis=1),
            "std_test_score": aucs.std(axis=1),
            "sem_test_score": standard_error(aucs.T),
            "rank_test_score": rankdata(-aucs.mean(axis=1), method="min").astype(int),
            "mean_n_terms": np.array([trial.mean_terms for trial in self.trials_]),
        }

    def _searches(self) -> list[list[Settings]]:
        """Return the choices, in lists that differ only in tolerance and so share one path."""
        grids = _choices("grid", self.grid)
        if all(isinstance(weight, Integral) for weight in grids):
            grids = [self.grid]
        tolerances = _choices("auc_tol", self.auc_tol)
        orders = _choices("order_col", self.order_col)
        n_choices = len(grids) * len(tolerances) * len(orders)
        check_limit("The number of choices to compare", n_choices, MAX_SETTINGS, "Give fewer.")
        return [
            [read_settings(grid, t, order, self.objective, self.max_features) for t in tolerances]
            for grid, order in product(grids, orders)
        ]


@dataclass(frozen=True, eq=False)  # joblib's Dask backend hashes its functions
class _FoldRunner:
    data: Any
    labels: Codes
    weights: Floats | None
    n_jobs: int | None

    def __call__(self, task: tuple[list[Settings], Fold]) -> tuple[Floats | HeldOut, list[int]]:
        """Search once at the smallest tolerance. Each larger one stops somewhere on that path."""
        choices, (train, test) = task
        sample = self._sample(train)
        scaling = sample.standardize()
        path = search(sample, min(choices, key=lambda choice: choice.tolerance), self.n_jobs)
        lengths = [path.length_at(choice.tolerance) for choice in choices]
        held_out = self._sample(test)
        held_out.rescale(*scaling)
        points = np.zeros((len(lengths), held_out.n_rows))
        for length, score in enumerate(held_out.staged(path.columns, path.weights), start=1):
            points[np.equal(lengths, length)] = score
        return HeldOut(points, held_out.labels, held_out.row_weights).scored(), lengths

    def _sample(self, rows: Ints) -> Sample:
        repeats = np.bincount(rows, minlength=len(self.labels)).astype(np.float64)
        weights = repeats if self.weights is None else repeats * self.weights
        return arrange(self.data, self.labels, weights, self.n_jobs)


def _choices(name: str, value: Any) -> list[Any]:
    is_list = np.iterable(value) and not isinstance(value, str)
    choices = list(islice(value, MAX_SETTINGS + 1)) if is_list else [value]
    if len(choices) > MAX_SETTINGS:
        raise LimitError(f"{name} has more values than the limit of {MAX_SETTINGS:,}. Give fewer.")
    return choices or refuse(name, "a value or a list of at least one", value)


def _sparsest_near_best(trials: Sequence[Trial]) -> int:
    aucs = np.array([trial.aucs for trial in trials]).T
    means = aucs.mean(axis=0).round(12)
    near = np.flatnonzero(means >= means.max() - standard_error(aucs)[means.argmax()])
    return int(min(near.tolist(), key=lambda k: (trials[k].mean_terms, -means[k])))
