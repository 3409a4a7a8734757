"""What every export starts from: one model as a value, and the names of its input columns."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from coarsely.core.errors import InputError
from coarsely.data.schema import Schema
from coarsely.points.model import PointsModel
from coarsely.points.training import Fitted, as_fitted
from coarsely.validation.resampling import pipeline_steps


def exported(obj: Any, target: str) -> Fitted:
    """Return the model in `obj`, with a scaler that stands before it folded into its terms."""
    *earlier, last = (pipeline_steps(obj) if isinstance(obj, Pipeline) else []) or [obj]
    fitted = as_fitted(last, target)
    if fitted.model.words is not None:
        raise InputError(
            f"There is no {target} for a model of text, which must split words exactly as Python "
            "does. Score it with Python or coarsely score."
        )
    for step in reversed(earlier):
        fitted = Fitted(_behind(step, fitted.model, target))
    return fitted


def input_names(schema: Schema) -> list[str]:
    """Name each column as an export does. An array's are x0, x1 and so on."""
    return [str(name) if schema.named else f"x{name}" for name in schema.names]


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
