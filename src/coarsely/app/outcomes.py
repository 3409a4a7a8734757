"""What `coarsely fit` predicts: one of two classes, an amount, or a time to event."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import coarsely
from coarsely.app.labels import Classes, two_classes
from coarsely.app.tables import Labelled
from coarsely.core.errors import InputError
from coarsely.data.events import Event, find_label
from coarsely.data.outcome import is_measurement

_FOR_AMOUNTS: dict[str, Callable[[], Any]] = {
    "Scorecard": lambda: coarsely.ScorecardRegressor(),
    "StandardizedCalf": lambda: coarsely.CalfRegressor(standardize=True),
}


class Posed(NamedTuple):
    """An estimator, the rows with the target as it takes that, and a line that says what it is."""

    estimator: Any
    data: Labelled
    heading: str
    classes: Classes | None

    @property
    def is_yes_or_no(self) -> bool:
        return self.classes is not None and self.data.time is None

    def name_event(self) -> None:
        """Give a fitted card for a time to event the file's own labels."""
        if self.data.time and (own := self.classes):
            event = Event((own.negative, own.positive), 1, own.target)
            self.estimator.model_ = replace(self.estimator.model_, event=event)


def pose(estimator: Any, data: Labelled, positive: str | None, *, amount: bool) -> Posed:
    """Decide what the target is. An amount takes the estimator's counterpart, with its settings."""
    if data.time is not None:
        return _time_to_event(estimator, data, positive, data.time)
    values = np.array([label for label in data.counts if label is not None])
    if amount or (positive is None and is_measurement(values)):
        if values.dtype.kind not in "iuf" or positive is not None:
            raise InputError(f"--amount needs numbers in {data.target!r}, and no --positive.")
        heading = f"Amount: {data.target} ({sum(data.lengths):,} rows)"
        return Posed(_for_amounts(estimator, data.target), data, heading, None)
    classes = two_classes(data.target, data.counts, positive)
    data = data._replace(labels=data.labels.map(classes.named))
    return Posed(estimator.set_params(positive=classes.positive), data, str(classes), classes)


def _for_amounts(estimator: Any, target: str) -> Any:
    advice = "To predict one of its values against the rest, give --positive."
    if type(estimator).__name__ not in _FOR_AMOUNTS:
        raise InputError(
            f"The target {target!r} is an amount, which takes --model scorecard or calf. {advice}"
        )
    other, defaults = _FOR_AMOUNTS[type(estimator).__name__](), type(estimator)().get_params()
    given = {name: own for name, own in estimator.get_params().items() if own != defaults[name]}
    for name in given.keys() - other.get_params().keys():
        raise InputError(
            f"--{name.replace('_', '-')} does not apply, since {target!r} is an amount. {advice}"
        )
    return other.set_params(**given)


def _time_to_event(estimator: Any, data: Labelled, positive: str | None, time: str) -> Posed:
    labels, n_rows = list(data.counts), sum(data.lengths)
    if len(labels) == 1 and not _means_event(labels[0], positive):
        raise InputError(
            f"There are no events: {data.target!r} is {labels[0]!r} in every row. If that is the "
            "event, give it to --positive."
        )
    if len(labels) == 1:
        classes = Classes(
            data.target, f"not {labels[0]}", str(labels[0]), labels[0], n_rows, n_rows
        )
    else:  # R's survival package writes 1 for censored and 2 for the event
        classes = two_classes(
            data.target, data.counts, positive or ("2" if {*labels} == {1, 2} else None)
        )
    assert data.follow_up is not None
    data = data._replace(labels=data.follow_up.map(partial(_with_flags, classes=classes)))
    heading = str(classes).replace("Positive class", "Event", 1) + f", followed for {time}"
    return Posed(estimator, data, heading, classes)


def _means_event(label: Any, positive: str | None) -> bool:
    return label == 1 if positive is None else find_label([label], positive) is not None


def _with_flags(follow_up: pl.DataFrame, classes: Classes) -> Any:
    flags = classes.is_positive(follow_up[classes.target])
    return follow_up.with_columns(pl.Series(classes.target, flags))
