"""What every export starts from: one model as a value, and names for its inputs and variables."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from coarsely.core.errors import InputError
from coarsely.core.types import MICROSECONDS_PER_DAY, Ints
from coarsely.data.schema import Schema
from coarsely.points.model import PointsModel
from coarsely.points.reasons import baseline
from coarsely.points.rules import Rule
from coarsely.points.training import Fitted
from coarsely.points.wording import Reason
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


class Part(NamedTuple):
    """What can be a reason for a card's score: a column, or the rules on a pair of columns.

    Attributes:
        name: What a reason calls it.
        columns: The position of its column, or those of the pair.
        rules: The rules that give its points.
        baseline: The points that its loss is measured against.
        wording: The owner's code and text for it, if any.
    """

    name: str
    columns: tuple[int, ...]
    rules: Sequence[Rule]
    baseline: int
    wording: Reason | None = None


def card_parts(model: PointsModel) -> list[Part]:
    """List the parts whose points add up to the total. In a tie, the earlier is the reason."""
    names, parts = input_names(model.schema), []
    for j in model.columns:
        name = model.schema.names[j]
        rules = [rule for rule in model.rules if rule.column == name and not rule.conditions[1:]]
        parts.append(Part(names[j], (j,), rules, baseline(model, j), model.reason_codes.get(name)))
    return parts + [Part(*joint) for joint in joint_reasons(model)]


def pair_points(model: PointsModel, columns: Sequence[int], rules: Iterable[Rule]) -> Ints:
    """Return the points of some rules, for each slot of one column and each slot of another."""
    first, last = (model.bins[j] for j in (columns[0], columns[-1]))
    table = np.zeros((len(first.counts), len(last.counts)), np.int64)
    for rule in rules:
        one, other = sorted(
            rule.conditions, key=lambda each: model.schema.position(each.column) != columns[0]
        )
        table += rule.points * np.outer(one.holds(first), other.holds(last))
    return table


def joint_reasons(model: PointsModel) -> list[tuple[str, tuple[int, ...], list[Rule], int]]:
    groups: dict[tuple[int, ...], list[Rule]] = {}
    for rule in model.joint_rules:
        used = (model.schema.position(each.column) for each in rule.conditions)
        groups.setdefault(tuple(sorted(used, key=model.columns.index)), []).append(rule)
    names, way = input_names(model.schema), model.direction
    return [
        (
            " and ".join(names[j] for j in pair),
            pair,
            rules,
            way * int((way * pair_points(model, pair, rules)).min()),
        )
        for pair, rules in groups.items()
    ]


def input_names(schema: Schema) -> list[str]:
    """Name each column as an export does. An array's are x0, x1 and so on."""
    return [str(name) if schema.named else f"x{name}" for name in schema.names]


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
