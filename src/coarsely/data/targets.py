"""Read and check labels, continuous targets and sample weights."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.limits import MAX_CLASSES, check_limit
from coarsely.core.types import Array, Codes, Floats
from coarsely.data.categories import factorize, recode

FEW_VALUES = 20
"""A numeric target with more distinct values than this can be a measurement, not a label."""


@dataclass(frozen=True)
class Labels:
    """Each row's index into the sorted `classes`."""

    classes: Array
    codes: Codes


def as_vector(y: Any, n_rows: int, name: str = "y") -> Any:
    """Return a NumPy vector or a native series with one value for each row."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if not isinstance(y, np.ndarray):
        wrapped = nw.from_native(y, pass_through=True, allow_series=True)
        if isinstance(wrapped, nw.Series):
            y = wrapped.to_native()
        else:
            array = np.asarray(y)
            # NumPy would turn a NaN among text into the text "nan".
            y = np.asarray(y, dtype=object) if array.dtype.kind in "US" else array
    if isinstance(y, np.ndarray):
        if y.ndim == 2 and y.shape[1] == 1:
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            y = y[:, 0]
        if y.ndim != 1:
            raise InputError(f"{name} should be a 1d array, got shape {y.shape}.")
        if y.dtype.kind == "c":
            raise InputError(f"Complex data not supported in {name}.")
    if len(y) != n_rows:
        raise InputError(
            f"The table has {n_rows:,} rows but {name} has {len(y):,}: "
            "inconsistent numbers of samples."
        )
    return y


def encode_labels(y: Any, n_rows: int) -> Labels:
    """Code labels of any type, with no demand on how many classes there are."""
    vector = as_vector(y, n_rows)
    plain = isinstance(getattr(vector, "dtype", None), np.dtype) and vector.dtype.kind in "biuf"
    codes, values = factorize(np.asarray(vector) if plain else vector)
    if n_rows and codes.min() < 0:
        absent = np.flatnonzero(codes < 0)
        raise InputError(
            f"The target is missing (NaN) in {len(absent):,} row(s), first in row {absent[0]}. "
            "Drop those rows or fill in their labels."
        )
    if plain:
        classes = np.array(values, vector.dtype)
    else:
        order = sort_labels(values, np.flatnonzero(np.bincount(codes)).tolist())
        ranks = np.zeros(len(values), np.int32)
        ranks[order] = np.arange(len(order))
        codes, classes = recode(codes, ranks), as_classes([values[i] for i in order])
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise InputError("The target contains infinity. Drop those rows or correct them.")
    return Labels(classes, frozen(codes, np.int32))


def sort_labels(values: list[Any], present: list[int]) -> list[int]:
    """Order the `present` positions by their label, or by its text if labels cannot be compared."""
    try:
        return sorted(present, key=values.__getitem__)
    except TypeError:
        return sorted(present, key=lambda position: str(values[position]))


def as_classes(values: list[Any]) -> Array:
    if all(isinstance(value, Real | np.bool_) for value in values):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def check_classes(classes: Array, *, binary: bool = False) -> None:
    if len(classes) < 2:
        raise InputError(
            f"The target has only one class, {classes.tolist()}. "
            "Give it rows (with some weight) of at least two."
        )
    fractional = classes.dtype.kind == "f" and (classes != np.round(classes)).any()
    if fractional and len(classes) > (2 if binary else FEW_VALUES):
        raise InputError(
            f"Unknown label type: the target is continuous, with {len(classes):,} distinct values. "
            "Cut it into classes first."
        )
    if binary and len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. The target has {len(classes):,} classes: "
            "wrap the model in sklearn.multiclass.OneVsRestClassifier."
        )
    check_limit("The number of classes", len(classes), MAX_CLASSES, "Is the target an identifier?")


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}.") from error
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError("sample_weight must be finite and not negative.")
    return frozen(weights, np.float64)
