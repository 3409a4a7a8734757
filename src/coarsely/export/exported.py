"""What every export starts from: one model as a value, and names for its inputs and variables."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from coarsely.core.errors import InputError
from coarsely.core.types import MICROSECONDS_PER_DAY
from coarsely.data.schema import Schema
from coarsely.points.model import PointsModel
from coarsely.points.training import Fitted
from coarsely.validation.frozen import Frozen

_LONGEST_STEM = 30


def exported(obj: Any, target: str) -> Fitted:
    """Return the model in `obj`, with a scaler that stands before it folded into its terms."""
    model, training, earlier = Frozen.of(obj, target)
    fitted = Fitted(model, training)
    if fitted.model.words is not None:
        raise InputError(
            f"There is no {target} for a model of text, which must split words exactly as Python "
            "does. Score it with Python or coarsely score."
        )
    for step in reversed(earlier):
        fitted = Fitted(_behind(step, fitted.model, target))
    return fitted


def first_moment(days: float) -> str:
    """Write the earliest microsecond that Python, which counts in days, reads as `days` or more."""
    near = round(days * MICROSECONDS_PER_DAY)
    around = range(near - 4096, near + 4096)
    first = around[bisect_left(around, days, key=lambda tick: float(tick) / MICROSECONDS_PER_DAY)]
    return str(np.datetime64(first, "us")).removesuffix(".000000")


def _behind(scaler: Any, model: PointsModel, target: str) -> PointsModel:
    """A term does a scaler's arithmetic in its order, so the total keeps even its last bit."""
    are_plain = model.terms is not None and all(
        term == type(term)(term.column, term.weight) for term in model.terms
    )
    if not (isinstance(scaler, StandardScaler) and are_plain):
        raise InputError(
            f"There is no {target} for this pipeline, because of its {type(scaler).__name__}. Only "
            "one StandardScaler before Calf can be exported. Fit the model on the table itself."
        )
    check_is_fitted(scaler)
    width, named = scaler.n_features_in_, hasattr(scaler, "feature_names_in_")
    names = tuple(scaler.feature_names_in_.tolist() if named else range(width))
    centers = scaler.mean_ if scaler.with_mean else np.zeros(width)
    scales = scaler.scale_ if scaler.with_std else np.ones(width)
    terms = tuple(
        replace(term, column=names[j], center=float(centers[j]), scale=float(scales[j]))
        for j, term in zip(model.columns, model.terms or (), strict=True)
    )
    return replace(model, schema=Schema(names, ("number",) * width, named), terms=terms)


class Names:
    """Hands out names that differ from each other, and from those `taken`, in any letter case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(str.casefold, taken))

    def unused(self, name: str) -> str:
        free, number = name, 1
        while free.casefold() in self._taken:
            number += 1
            free = f"{name}_{number}"
        self._taken.add(free.casefold())
        return free

    def variable(self, about: str, ending: str = "") -> str:
        """Return a name that any language takes without quotes, such as annual_income."""
        stem = "_".join(re.findall("[a-z0-9]+", about.lower()))[:_LONGEST_STEM].strip("_")
        return self.unused("x" * (not stem[:1].isalpha()) + stem + ending)
