"""What the rows are counted by: nothing, a class, or a continuous amount."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.data.follow_up import read_follow_up
from coarsely.data.targets import (
    FEW_VALUES,
    as_vector,
    check_classes,
    encode_labels,
)

Task: TypeAlias = Literal["none", "classes", "continuous"]
Need: TypeAlias = Literal["binary", "classes", "continuous", "survival", "auto", "optional"]
"""What a method needs of its target. With "optional" the target only adds rates to the tables."""


@dataclass(frozen=True)
class Outcome:
    """What each row adds to its slot.

    A row adds its weight to the column of its label. With `amounts` (a continuous target) there is
    a second column for the weighted sum of those.
    """

    n_columns: int = 1
    labels: Codes | None = None
    weights: Floats | None = None
    amounts: Floats | None = None
    sampled: bool = False
    """Whether the weights are sampling weights, so that each row is one observation."""
    times: Floats | None = None
    """For a time to event, how long each row was followed. Its label is 1 if it had the event."""

    def counted_rows(self) -> Ints | None:
        """Return the rows that have any weight, or None if all do."""
        return None if self.weights is None or self.weights.all() else self.weights.nonzero()[0]


@dataclass(frozen=True, eq=False)
class Target:
    task: Task
    classes: Array
    is_timed: bool = False

    @property
    def n_columns(self) -> int:
        """The width of a count table: one column per class, or weight and sum, or weight alone."""
        return {"none": 1, "continuous": 2, "classes": len(self.classes)}[self.task]

    def weights(self, table: Floats) -> Floats:
        """Return the total weight in each row of a count table."""
        return table @ np.ones(table.shape[1]) if self.task == "classes" else table[:, 0]

    def outcome(self, y: Any, n_rows: int, weights: Floats | None) -> Outcome:
        """Code part of the target, in which some classes may be absent."""
        if self.is_timed:
            seen = read_follow_up(y, n_rows)
            return Outcome(2, seen.events, weights, times=seen.times)
        if self.task == "continuous":
            return Outcome(2, None, weights, _read_amounts(as_vector(y, n_rows)))
        if self.task == "none":
            return Outcome(weights=weights)
        labels = encode_labels(y, n_rows)
        known = self.classes.tolist()
        unknown = [label for label in labels.classes.tolist() if label not in known]
        if unknown:
            raise InputError(f"The label {unknown[0]!r} is not among the fitted classes {known}.")
        codes = np.array([known.index(label) for label in labels.classes.tolist()], np.int32)
        return Outcome(self.n_columns, frozen(codes.take(labels.codes), np.int32), weights)


NO_TARGET = Target("none", np.empty(0))
TIME_TO_EVENT = Target("classes", np.array([False, True]), is_timed=True)


def read_target(y: Any, n_rows: int, weights: Floats | None, need: Need) -> tuple[Target, Outcome]:
    """Decide what kind of target `y` is, and code it."""
    if need == "survival":
        return TIME_TO_EVENT, TIME_TO_EVENT.outcome(y, n_rows, weights)
    if need == "optional":
        try:
            return read_target(y, n_rows, weights, "auto")
        except InputError:  # a pipeline hands any y to every step, also to those that ignore it
            return NO_TARGET, Outcome(weights=weights)
    vector = as_vector(y, n_rows)
    if need != "continuous" and not (need == "auto" and is_measurement(np.asarray(vector[:999]))):
        labels = encode_labels(vector, n_rows)
        if need != "auto" or not is_measurement(labels.classes):
            check_classes(labels.classes, binary=need == "binary")
            if weights is not None:
                check_classes(labels.classes[np.bincount(labels.codes, weights) > 0])
            target = Target("classes", labels.classes)
            return target, Outcome(target.n_columns, labels.codes, weights)
    target = Target("continuous", np.empty(0))
    return target, target.outcome(vector, n_rows, weights)


def is_measurement(values: Array) -> bool:
    """Whether numbers have too many distinct values to be labels."""
    if values.dtype.kind not in "iuf":
        return False
    distinct = np.unique(values)
    return len(distinct) > (FEW_VALUES if (distinct == np.round(distinct)).all() else 2)


def _read_amounts(vector: Any) -> Floats:
    try:
        amounts = frozen(np.asarray(vector), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A continuous target must hold numbers: {error}.") from error
    if not np.isfinite(amounts).all():
        raise InputError("The target is missing (NaN) or infinite in some rows. Drop those rows.")
    return amounts
