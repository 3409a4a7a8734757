"""What weights and groups mean, and how much evidence the rows hold under them.

Counts are sums of weights, so rates are always those of the weighted rows. Whatever judges evidence
divides the counts by one number, the design effect (Kish; Rao and Scott). With r a row's outcome
less the mean outcome, it is the variance of the sum of w * r, over what so many independent rows
would give:

    sum over groups of (sum of w * r)^2  /  sum of w * r^2

Without groups each row is its own group, and a frequency weight of 2 is two such rows. Groups never
add evidence: matched pairs count as the same rows would without them.
"""

import operator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from coarsely.core.checks import check_choice
from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.parts import Parts, Whole
from coarsely.core.types import Array, Floats
from coarsely.data.categories import factorize
from coarsely.data.outcome import Need, Outcome, Target, read_target
from coarsely.data.tabulated import MOST_CELLS, is_tabulated
from coarsely.data.targets import as_vector, checked_weights

WeightKind: TypeAlias = Literal["frequency", "sampling"]
WeightingOption: TypeAlias = Literal["auto", "frequency", "sampling"]

_SMALL_COUNT, _MEAN_COUNT = 4, 20


@dataclass(frozen=True)
class Weighting:
    """How the weights and groups of one table are taken.

    Attributes:
        kind: "frequency" or "sampling", or None if there are no weights.
        design_effect: Divide counts by it to get as many independent rows as hold their evidence.
        group_effect: The part of it that is due to the groups. It is at least 1.
        largest: The largest sampling weight, as it was given.
        largest_rescaled: The same weight once they average 1.
    """

    kind: WeightKind | None = None
    design_effect: float = 1.0
    group_effect: float = 1.0
    largest: float = 1.0
    largest_rescaled: float = 1.0

    def applied(self, outcome: Outcome) -> Outcome:
        """Rescale sampling weights to average 1, so that counts add up to the rows seen."""
        if self.kind != "sampling" or outcome.weights is None:
            return outcome
        weights = outcome.weights / self.largest * self.largest_rescaled  # equal ones stay exact
        return replace(outcome, weights=frozen(weights, np.float64), sampled=True)


UNWEIGHTED = Weighting()


class Design(NamedTuple):
    """Some rows' outcome and weights as they were given, and their groups."""

    outcome: Outcome
    groups: Any


def read_outcome(
    y: Any,
    n_rows: int,
    sample_weight: Any,
    need: Need,
    groups: Any = None,
    weighting: WeightingOption = "auto",
    X: Any = None,
) -> tuple[Target, Outcome, Weighting]:
    """Read the labels, the weights and the groups. `X` may show the weights to be counts."""
    check_choice("weighting", weighting, get_args(WeightingOption))
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    if weights is not None and not weights.any():
        raise InputError("sample_weight is zero for every row. Give some row a positive weight.")
    target, outcome = read_target(y, n_rows, weights, need)
    if weights is None and groups is None:
        return target, outcome, UNWEIGHTED
    design = Design(outcome, None if groups is None else as_vector(groups, n_rows, "groups"))
    found = weigh(Whole(design), weighting, Whole((X, outcome)))
    return target, found.applied(outcome), found


def weigh(
    parts: Parts[Design], option: WeightingOption, tables: Parts[tuple[Any, Outcome]]
) -> Weighting:
    """Decide what the weights are, and measure the design effect, in two passes."""
    sums = parts.reduce(_summarize, _Summary.merged)
    kind: WeightKind | None = None
    if sums.weighted and option != "auto":
        kind = option
    elif sums.weighted:
        are_counts = not sums.n_fractions and (
            sums.are_small_counts() or (sums.n_rows <= MOST_CELLS and is_tabulated(tables))
        )
        kind = "frequency" if are_counts else "sampling"
    found, total = Weighting(kind), sums.weights.sum()
    if kind == "frequency" and total < 2:
        raise InputError(
            f"As frequencies, the weights add up to only {total:.3g} rows. "
            'Give counts of rows, or weighting="sampling".'
        )
    if kind == "sampling":
        largest = float(sums.highs.max())
        found = Weighting(kind, 1, 1, largest, float(sums.n_rows / (total / largest)))
    spread = parts.reduce(partial(_spread, found=found, means=sums.outcomes / total), operator.add)
    if not spread.independent > 0:
        return found
    variance = max(spread.by_row, float(np.square(spread.by_group).sum()))
    effects = variance / spread.independent, variance / spread.by_row
    # Rounded, so that neither the order of the sums nor the scale can tip a decision.
    design_effect, group_effect = (float(f"{effect:.10g}") for effect in effects)
    return replace(found, design_effect=design_effect, group_effect=group_effect)


def group_codes(groups: Any) -> tuple[Array, list[Any]]:
    """Return each row's index into the distinct groups, and those."""
    codes, names = factorize(groups)
    if len(codes) and codes.min() < 0:
        raise InputError("groups has missing values. Give every row a group.")
    return codes, names


class _Summary(NamedTuple):
    """The rows that have any weight. The arrays have an item for each class."""

    weighted: bool
    n_rows: int
    n_fractions: int
    n_ones: int
    n_small: int
    weights: Floats
    outcomes: Floats
    lows: Floats
    highs: Floats

    def merged(self, other: "_Summary") -> "_Summary":
        sums: Any = map(operator.add, self[1:-2], other[1:-2])
        ends = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return _Summary(self.weighted, *sums, *ends)  # type: ignore[call-arg]

    def are_small_counts(self) -> bool:
        """Counts of repeated rows run 1, 2, 3..., and are not just one number for each class."""
        if self.highs.max() <= 2:
            return True
        is_small = self.weights.sum() <= _MEAN_COUNT * self.n_rows
        return bool(self.n_ones and self.n_small and is_small and (self.lows < self.highs).any())


def _summarize(design: Design) -> _Summary:
    outcome = design.outcome
    weights, labels = _weights_and_labels(design)
    n_classes = 1 if outcome.labels is None else outcome.n_columns
    totals = np.bincount(labels, weights, n_classes).astype(np.float64)
    outcomes = totals if outcome.amounts is None else np.array([weights @ outcome.amounts])
    lows, highs = np.full(n_classes, np.inf), np.zeros(n_classes)
    np.minimum.at(lows, labels, np.where(weights > 0, weights, np.inf))
    np.maximum.at(highs, labels, weights)
    kinds = weights, weights != weights.round(), weights == 1
    n_rows, n_fractions, n_ones = (int(np.count_nonzero(kind)) for kind in kinds)
    n_small = int(np.count_nonzero((weights > 1) & (weights <= _SMALL_COUNT)))
    weighted = outcome.weights is not None
    return _Summary(weighted, n_rows, n_fractions, n_ones, n_small, totals, outcomes, lows, highs)


@dataclass(frozen=True)
class _Spread:
    """The sum of w * r^2, the variance if rows are independent, and each group's sum of w * r."""

    independent: float
    by_row: float
    groups: list[Any]
    by_group: Floats

    def __add__(self, other: "_Spread") -> "_Spread":
        places = {name: i for i, name in enumerate(dict.fromkeys(self.groups + other.groups))}
        sums = np.zeros((len(places), self.by_group.shape[1]))
        sums[: len(self.groups)] = self.by_group
        sums[[places[name] for name in other.groups]] += other.by_group
        independent, by_row = self.independent + other.independent, self.by_row + other.by_row
        return _Spread(independent, by_row, list(places), sums)


def _spread(design: Design, found: Weighting, means: Floats) -> _Spread:
    outcome = found.applied(design.outcome)
    weights, labels = _weights_and_labels(Design(outcome, design.groups))
    if outcome.amounts is None:
        squares = (1 - 2 * means + means @ means).take(labels)
    else:
        squares = (outcome.amounts - means[0]) ** 2
    independent = float(weights @ squares)
    by_row = float(weights**2 @ squares) if outcome.sampled else independent
    if design.groups is None:
        return _Spread(independent, by_row, [], np.zeros((0, len(means))))
    codes, names = group_codes(design.groups)
    cells = codes.astype(np.int64) * len(means) + labels
    amounts = weights if outcome.amounts is None else weights * outcome.amounts
    seen = np.bincount(cells, amounts, len(names) * len(means)).reshape(-1, len(means))
    expected = np.outer(np.bincount(codes, weights, len(names)), means)
    return _Spread(independent, by_row, list(names), seen - expected)


def _weights_and_labels(design: Design) -> tuple[Floats, Array]:
    weights, labels = design.outcome.weights, design.outcome.labels
    weights = np.ones(len(design.groups)) if weights is None else weights
    return weights, np.zeros(len(weights), np.int32) if labels is None else labels
