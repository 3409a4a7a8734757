"""Check that the parts of a loaded estimator fit each other.

Kernels trust their indices, so whatever becomes an index or a length is checked here first.
"""

import dataclasses
from collections.abc import Callable, Sized
from typing import Any

import numpy as np

_MOST_POINTS = 10**8
_TABLES = {"counts"}
"""The fields that hold two-dimensional arrays. All others are vectors."""


def check_consistent(estimator: Any) -> None:
    """Raise a ValueError that says what does not fit."""
    for name, value in vars(estimator).items():
        if name.endswith("_"):
            _check_dimensions(name, value)
    for kind in type(estimator).__mro__:
        if kind.__name__ in _CHECKS:
            _CHECKS[kind.__name__](estimator)


def _require(holds: Any, claim: str) -> None:
    if not holds:
        raise ValueError(claim)


def _same_length(what: str, *parts: Sized) -> None:
    _require(len(set(map(len, parts))) == 1, f"{what} differ in length")


def _check_dimensions(name: str, value: Any) -> None:
    if isinstance(value, np.ndarray):
        _require(value.ndim == 1 + (name in _TABLES), f"{name} has the wrong number of dimensions")
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            _check_dimensions(field.name, getattr(value, field.name))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _check_dimensions(name, item)


def _check_bins(bins: Any, kind: str) -> None:
    _require(getattr(bins, "kind", "category") == kind, "a column's bins are of another kind")
    if kind != "category":
        _require(len(bins.edges) >= 2, "a column has fewer than two edges")
        _require((bins.cuts[1:] > bins.cuts[:-1]).all(), "a column's cuts do not rise")
        _require(not np.isnan(bins.cuts).any(), "a cut is NaN")


def _check_table_estimator(estimator: Any) -> None:
    _require(estimator.schema_.names, "there are no columns")


def _check_binner(binner: Any) -> None:
    _same_length("the columns and their bins", binner.schema_.names, binner.bins_.columns)
    for bins, kind in zip(binner.bins_.columns, binner.schema_.kinds, strict=True):
        _check_bins(bins, kind)
    if binner.guidance_ is not None:
        _require(0 <= binner.guidance_[1] <= binner.n_features_in_, "guidance_ is out of range")


def _check_selector(selector: Any) -> None:
    parts = selector.tests_, selector.adjusted_p_, selector.support_
    _same_length("the columns and their tests", selector.schema_.names, *parts)


def _check_classifier(model: Any) -> None:
    _require(len(model.classes_) == 2, "there must be two classes")
    _require(np.isfinite([model.slope_, model.intercept_]).all(), "the calibration is not finite")


def _check_terms(model: Any, n_columns: int, *more: Sized) -> None:
    index = model.feature_index_
    _same_length("the terms' parts", index, model.weights_, model.auc_, model.statistic_, *more)
    _require(((index >= 0) & (index < n_columns)).all(), "a term's column is out of range")
    _require(len(set(index.tolist())) == len(index), "a column is in two terms")


def _check_column_calf(model: Any) -> None:
    _check_terms(model, model.n_features_in_)
    _require("category" not in model.schema_.kinds, "a column holds text")


def _check_calf_cv(model: Any) -> None:
    _check_terms(model, model.n_features_in_, model.center_, model.scale_)
    _require(0 <= model.best_index_ < len(model.trials_), "best_index_ is out of range")


def _check_text_calf(model: Any) -> None:
    _check_terms(model, len(model.words_), model.words_, set(model.words_), model.idf_)


def _check_card_model(model: Any) -> None:
    card, totals = model.card_, model.totals_
    _require(card.schema == model.schema_, "the card has other columns than the model")
    for position, bins in card.bins.items():
        _check_bins(bins, card.schema.kinds[position])
        _require(bins.counts.shape[1] == 2 and bins.counts.any(), "a column has no counts by class")
    _require(all(rule.slots for rule in card.rules), "a rule has no bins")
    reach = abs(card.base_points) + sum(abs(rule.points) for rule in card.rules)
    _require(reach < _MOST_POINTS, "the points are too large")
    _same_length("the totals and their counts", totals, *model.total_counts_)
    low, high = card.lowest_and_highest
    _require(len(totals) and low <= totals[0] and totals[-1] <= high, "a total is out of range")
    _require((totals[1:] > totals[:-1]).all(), "the totals do not rise")
    counts = np.array(model.total_counts_)
    sound = np.isfinite(counts).all() and (counts >= 0).all() and counts.any()
    _require(sound, "the totals' counts are not counts")


def _check_scaler(scaler: Any) -> None:
    needed = [scaler.mean_] * bool(scaler.with_mean) + [scaler.scale_] * bool(scaler.with_std)
    shapes = {np.shape(part) for part in needed}
    _require(shapes <= {(scaler.n_features_in_,)}, "a scaler does not fit its columns")


def _check_one_vs_rest(wrapper: Any) -> None:
    _require(hasattr(wrapper.estimator, "fit"), "the wrapped model is not an estimator")
    n_models = len(wrapper.classes_) if len(wrapper.classes_) > 2 else 1
    _require(len(wrapper.estimators_) == n_models, "the classes and their models differ in number")
    parts = [wrapper.label_binarizer_, *wrapper.estimators_]
    _require(all(hasattr(part, "classes_") for part in parts), "a part is not a fitted classifier")


_CHECKS: dict[str, Callable[[Any], None]] = {
    "TableEstimator": _check_table_estimator,
    "Binner": _check_binner,
    "Chi2Selector": _check_selector,
    "PointsClassifier": _check_classifier,
    "ColumnCalf": _check_column_calf,
    "CalfCV": _check_calf_cv,
    "TextCalf": _check_text_calf,
    "CardModel": _check_card_model,
    "StandardScaler": _check_scaler,
    "OneVsRestClassifier": _check_one_vs_rest,
}
"""By the name of a class or of its base, so that loading one kind imports no other."""
