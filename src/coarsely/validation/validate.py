"""`validate`: how a fitted model does on new rows, without fitting anything."""

import operator
import warnings
from typing import Any, Protocol, get_args

import narwhals as nw

from coarsely.core.checks import check_choice
from coarsely.core.errors import CoarselyWarning
from coarsely.core.parts import Parts, Whole
from coarsely.core.types import Name
from coarsely.data.follow_up import read_follow_up
from coarsely.data.frames import library_of
from coarsely.data.outcome import read_target
from coarsely.data.repeats import find_repeated_unit, is_unit_name, unit_names, warn_of_repeats
from coarsely.data.schema import find_column
from coarsely.data.table import Source
from coarsely.data.targets import as_vector
from coarsely.data.weighting import WeightingOption
from coarsely.points.links import Hazard, Linear, Logistic
from coarsely.validation.frozen import Frozen, rows_of, sliceable
from coarsely.validation.outcomes.amounts import AmountValidator
from coarsely.validation.outcomes.survival import SurvivalValidator
from coarsely.validation.risk_validator import RiskValidator
from coarsely.validation.tally import NewRows


class Validator(Protocol):
    """Validates the models of one link. What `count` gives for separate rows adds up with +."""

    def count(self, rows: NewRows) -> Any: ...

    def result(self, counts: Any, library: str | None) -> Any: ...


_ROWS_SEARCHED = 100_000
_VALIDATORS: dict[type, Any] = {
    Logistic: RiskValidator,
    Linear: AmountValidator,
    Hazard: SurvivalValidator,
}


def validator_for(
    model: Any, weighting: WeightingOption = "auto", threshold: float | None = None
) -> Validator:
    """Choose by the model's link. No other code of validation asks what that is."""
    check_choice("weighting", weighting, get_args(WeightingOption))
    frozen = Frozen.of(model, "Validation")
    validator: Validator = _VALIDATORS[type(frozen.model.link)](frozen, weighting, threshold)
    return validator


def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    by: Any = None,
    weighting: WeightingOption = "auto",
    threshold: float | None = None,
) -> Any:
    """Score new rows with a fitted model, and return a `Validation` of how well it did.

    The model is neither fitted nor changed. To judge a way of fitting instead, see `evaluate`.

    Args:
        model: A fitted model, a `PointsModel`, or a Pipeline that ends in a model.
        X: The new rows, as the model takes them, or a Dask DataFrame.
        y: Their labels, their amounts, or their events and times, as in fitting.
        sample_weight: The weight of each row.
        groups: For each row, its patient or customer. The intervals then allow for a group's rows
            being alike. As in fitting, a key whose rows are alike is found, unless this is False.
        by: For each row, a period or segment to repeat the figures in, or the name of such a column
            of `X`. Dates count by calendar month.
        weighting: Whether the weights are "frequency" or "sampling" weights, as in fitting.
        threshold: The cut-off for approval rates: a risk between 0 and 1, or a card's total. Rows
            that are safer are approved. By default it is the mean risk of the rows.

    Examples:
        >>> from sklearn.datasets import load_breast_cancer
        >>> from coarsely import Scorecard
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> result = validate(Scorecard(max_rules=5).fit(X[::2], y[::2]), X[1::2], y[1::2])
        >>> low, high = result.auc_interval
        >>> 0.9 < low < result.auc < high < 1
        True
    """
    validator = validator_for(model, weighting, threshold)
    library = library_of(X)
    if isinstance(by, str):
        by = _column(X, by)
    key = None
    if groups is None and library and any(map(is_unit_name, _names(X))):
        first = in_parts(NewRows(X, y)).first()
        groups = (key := repeated_key(model, first.X, first.y)) and _column(X, key)
    parts = in_parts(NewRows(X, y, sample_weight, None if groups is False else groups, by))
    if key:
        parts = parts.numbered().map(_with_gaps_named)
    result = validator.result(parts.reduce(validator.count, operator.add), library)
    for text in result.level_warnings:
        warnings.warn(text, CoarselyWarning, stacklevel=2)
    return result


def in_parts(rows: NewRows) -> Parts[NewRows]:
    """Return the partitions of a Dask DataFrame with their columns, or other rows as one part."""
    if not nw.dependencies.is_dask_dataframe(rows.X):
        return Whole(rows)
    from coarsely.data.cluster import check_partitions, together

    check_partitions(rows.X, dict(zip(rows._fields[1:], rows[1:], strict=True)))
    return together(*rows).map(NewRows._make)


def repeated_key(model: Any, X: Any, y: Any) -> str | None:
    """Name the column of a frame, such as `patient_id`, whose rows are alike, and warn of it."""
    frame, n_rows = sliceable(X)
    head = slice(0, min(n_rows, _ROWS_SEARCHED))
    keys = [name for name in frame.columns if is_unit_name(name)]
    keys = [key for key in keys if frame[key][head].n_unique() < head.stop]
    if not keys or y is None:
        return None
    value = Frozen.of(model, "Validation").model
    schema, y = value.schema, read_follow_up(y).times if isinstance(value.link, Hazard) else y
    own = [name for name in schema.names if name in frame.columns and name not in keys]
    table = Source(rows_of(frame[[*keys, *own]], head)).read()
    labels = rows_of(sliceable(as_vector(y, n_rows))[0], head)
    found = find_repeated_unit(table, read_target(labels, head.stop, None, "optional")[1])
    if found is None or found >= len(keys):
        return None
    warn_of_repeats(keys[found])
    return str(keys[found])


def _with_gaps_named(part: tuple[int, NewRows]) -> NewRows:
    index, rows = part
    return rows._replace(groups=unit_names(rows.groups, index))


def _names(X: Any) -> list[Name]:
    return Source(X._meta if nw.dependencies.is_dask_dataframe(X) else X).names


def _column(X: Any, name: str) -> Any:
    find_column(_names(X), name)
    return X[name]
