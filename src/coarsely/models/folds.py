"""Cut rows into folds, and score what each fold holds out."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import InputError, LimitError
from coarsely.core.limits import MAX_TABLE_CELLS, check_limit
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.counts.auc import auc
from coarsely.data.targets import as_vector, encode_labels

_FEW_FOLDS = 100
TOO_FEW = (
    "cv leaves no fold with both classes to fit on and to test on. "
    "Each class needs at least two rows, in different groups."
)

Fold = tuple[Ints, Ints]
"""The rows to fit on, and the rows held out."""


def read_groups(groups: Any, n_rows: int) -> Array | None:
    """Number the groups from 0, in their sorted order."""
    if groups is None or groups is False:
        return None
    vector = as_vector(groups, n_rows, "groups")
    try:
        return encode_labels(vector, n_rows).codes.astype(np.int64)
    except InputError as error:
        raise InputError("groups has missing values. Give every row a group.") from error


def read_cv(cv: Any, *, grouped: bool, seed: int | None = None) -> Any:
    """Return a splitter. A number means stratified folds that keep groups whole."""
    if cv is None or isinstance(cv, Integral):
        n_folds = check_int("cv", 5 if cv is None else cv, 2)
        kind = StratifiedGroupKFold if grouped else StratifiedKFold
        return kind(n_folds, shuffle=seed is not None, random_state=seed)
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        refuse("cv", "a number of folds, a splitter, or a list of (train, test) rows", cv)
    return check_cv(cv)


def make_folds(
    splitter: Any, X: Any, labels: Codes, groups: Any, weights: Array | None = None
) -> list[Fold]:
    """Return the folds that have both classes to fit on and some rows to hold out."""
    rows = np.arange(len(labels))
    try:
        count = getattr(splitter, "get_n_splits", None)
        if count and (n_folds := count(X, labels, groups)) > _FEW_FOLDS:
            n_indices = n_folds * len(rows)  # each fold lists every row
            check_limit("Folds times rows", n_indices, MAX_TABLE_CELLS, "Use fewer folds.")
        folds = [(rows[train], rows[test]) for train, test in splitter.split(X, labels, groups)]
    except LimitError:
        raise
    except (ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from error
    if weights is not None:
        folds = [(fit[weights[fit] > 0], test[weights[test] > 0]) for fit, test in folds]
    return [(fit, test) for fit, test in folds if len(test) and 0 < labels[fit].sum() < len(fit)]


@dataclass(frozen=True)
class HeldOut:
    """One fold's held-out points, with a row for each of several models."""

    points: Floats
    labels: Array
    weights: Floats

    def scored(self) -> "Floats | HeldOut":
        """Return each model's AUC. A fold of one class has none, and stays as it is."""
        if self.labels.min() == self.labels.max():
            return self
        weights = None if (self.weights == 1).all() else self.weights
        return np.array([auc(points, self.labels, weights) for points in self.points])


def fold_aucs(results: Sequence[Floats | HeldOut]) -> Floats:
    """Return a row of AUCs for each fold. A shorter row repeats its last model.

    Folds that hold out one class only, as in leave-one-out, are pooled into one row.
    """
    lonely = [fold for fold in results if isinstance(fold, HeldOut)]
    if lonely:
        pooled = HeldOut(
            np.hstack(stretched([fold.points for fold in lonely])),
            np.concatenate([fold.labels for fold in lonely]),
            np.concatenate([fold.weights for fold in lonely]),
        )
        results = [*results, pooled.scored()]
    rows = [row for row in results if not isinstance(row, HeldOut)]
    if not rows:
        raise InputError(TOO_FEW)
    return np.array(stretched(rows))


def stretched(arrays: Sequence[Array]) -> list[Array]:
    """Bring arrays to one length by repeating the last item of each."""
    steps = np.arange(max(map(len, arrays)))
    return [array.take(steps, axis=0, mode="clip") for array in arrays]


def standard_error(by_fold: Floats) -> Floats:
    """Return the standard error of the mean over folds, or 0 where there is a single fold."""
    return np.asarray(by_fold.std(axis=0) / np.sqrt(max(len(by_fold) - 1, 1)))
