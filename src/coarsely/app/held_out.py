"""The cross-validation that `coarsely fit` prints beside its model."""

import warnings
from typing import Any

import polars as pl
from sklearn.base import is_classifier

from coarsely.core.errors import CoarselyWarning, InputError
from coarsely.validation.evaluation import evaluate

_FOLDS = 5


def held_out(model: Any, features: pl.DataFrame, y: pl.Series, **options: Any) -> Any:
    """Cross-validate the model, or say why that cannot be done."""
    n_folds, figure = _FOLDS, "figure"
    if is_classifier(model):
        n_folds, figure = min(_FOLDS, *y.unique_counts()) if y.n_unique() == 2 else 0, "AUC"
    if n_folds < 2:
        return "No cross-validated AUC: one class has a single row."
    try:
        with warnings.catch_warnings(action="ignore", category=CoarselyWarning):  # said already
            return evaluate(model, features, y, cv=n_folds, **options)
    except InputError as error:
        return f"No cross-validated {figure}: the fit fails without one of the folds. {error}"
