"""What weights and groups mean, and how much evidence the rows hold under them.

Counts are sums of weights, so rates are always those of the weighted rows. Whatever judges evidence
divides the counts by one number, the design effect (Kish; Rao and Scott). With r a row's outcome
less the mean outcome, it is the variance of the sum of w * r, over what so many independent rows
would give:

    sum over groups of (sum of w * r)^2  /  sum of w * r^2

Without groups each row is its own group, and a frequency weight of 2 is two such rows. Groups never
add evidence: matched pairs count as the same rows would without them.

That much is lost by a column that is constant within each group. One that varies there loses less:
the groups' factor g becomes 1 + (g - 1) * the column's intraclass correlation (Moulton). A model
takes the largest effect among its columns.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from coarsely.core.checks import check_choice
from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.parts import Parts, Whole
from coarsely.core.types import Array, Floats
from coarsely.data.categories import factorize
from coarsely.data.intraclass import intraclass_correlations
from coarsely.data.outcome import Need, Outcome, Target, read_target
from coarsely.data.repeats import find_repeated_unit, unit_codes, warn_of_repeats
from coarsely.data.table import Table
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
        group_effect: The factor of it that is due to the groups. It is at least 1.
        group_effects: That factor for single columns, by position, where it was measured.
        unit: The position of a column that names the patient or customer of repeated rows.
        largest: The largest sampling weight, as it was given.
        largest_rescaled: The same weight once they average 1.
    """

    kind: WeightKind | None = None
    design_effect: float = 1.0
    group_effect: float = 1.0
    largest: float = 1.0
    largest_rescaled: float = 1.0
    group_effects: Mapping[int, float] = field(default_factory=dict)
    unit: int | None = None

    def group_effect_on(self, column: int) -> float:
        return self.group_effects.get(column, self.group_effect)

    def given_columns(self, correlations: Mapping[int, float]) -> "Weighting":
        """Lessen the effect of the groups by how much each column varies within them."""
        effects = {j: 1 + (self.group_effect - 1) * each for j, each in correlations.items()}
        others = (effect for j, effect in effects.items() if j != self.unit)
        largest = max(others, default=self.group_effect)
        whole = self.design_effect / self.group_effect * largest
        return replace(self, design_effect=whole, group_effect=largest, group_effects=effects)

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
    """Read the labels, the weights and the groups of rows that are in memory.

    `X` may show the weights to be counts. As a `Table` it also shows repeated rows, which give the
    groups if those are None. With `groups=False` the rows are independent, whatever they look like.
    """
    check_choice("weighting", weighting, get_args(WeightingOption))
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    if weights is not None and not weights.any():
        raise InputError("sample_weight is zero for every row. Give some row a positive weight.")
    target, outcome = read_target(y, n_rows, weights, need)
    table = X if isinstance(X, Table) and groups is not False else None
    unit = None if table is None else find_repeated_unit(table, outcome)
    if table is not None and unit is not None and groups is None:
        warn_of_repeats(table.schema.names[unit])
        groups = unit_codes(table, unit)
    groups = None if groups is None or groups is False else as_vector(groups, n_rows, "groups")
    if weights is None and groups is None:
        return target, outcome, UNWEIGHTED
    grouped = None if table is None else Whole((table, groups))
    found = weigh(Whole(Design(outcome, groups)), weighting, Whole((X, outcome)), grouped, unit)
    return target, found.applied(outcome), found


def weigh(
    parts: Parts[Design],
    option: WeightingOption,
    tables: Parts[tuple[Any, Outcome]],
    grouped: Parts[tuple[Table, Any]] | None = None,
    unit: int | None = None,
) -> Weighting:
    """Decide what the weights are, and measure the design effect.

    The columns are read only in doubt: `tables` pairs them with the outcome, and `grouped` with the
    groups.
    """
    sums = parts.reduce(summarize, WeightSummary.merged)
    kind = sums.kind(option, tables) if sums.weighted else None
    found, total = Weighting(kind, unit=unit), sums.weights.sum()
    if kind == "sampling":
        largest = float(sums.highs.max())
        found = replace(found, largest=largest, largest_rescaled=sums.n_rows / (total / largest))
    means = sums.outcomes / total
    if (followed := parts.reduce(_time_followed, operator.add)) > 0:
        parts, means = parts.map(partial(_surprises, rate=sums.outcomes[1] / followed)), np.zeros(1)
    spread = parts.reduce(partial(_spread, found=found, means=means), operator.add)
    if not spread.independent > 0:
        return found
    variance = max(spread.by_row, float(np.square(spread.by_group).sum()))
    effects = variance / spread.independent, variance / spread.by_row
    # Rounded, so that neither the order of the sums nor the scale can tip a decision.
    design_effect, group_effect = (float(f"{effect:.10g}") for effect in effects)
    found = replace(found, design_effect=design_effect, group_effect=group_effect)
    if grouped is None or group_effect == 1:
        return found
    return found.given_columns(intraclass_correlations(grouped, spread.groups))


def _time_followed(design: Design) -> float:
    times = design.outcome.times
    return 0.0 if times is None else float(_weights_and_labels(design)[0] @ times)


def _surprises(design: Design, rate: float) -> Design:
    """For a time to event, r is the event less what the mean rate expects in the row's time."""
    labels, times = design.outcome.labels, design.outcome.times
    assert labels is not None and times is not None
    return Design(Outcome(2, None, design.outcome.weights, labels - rate * times), design.groups)


def group_codes(groups: Any) -> tuple[Array, list[Any]]:
    """Return each row's index into the distinct groups, and those."""
    codes, names = factorize(groups)
    if len(codes) and codes.min() < 0:
        raise InputError("groups has missing values. Give every row a group.")
    return codes, names


class WeightSummary(NamedTuple):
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

    def merged(self, other: "WeightSummary") -> "WeightSummary":
        sums: Any = map(operator.add, self[1:-2], other[1:-2])
        ends = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return WeightSummary(self.weighted, *sums, *ends)  # type: ignore[call-arg]

    def kind(self, option: WeightingOption, tables: Parts[tuple[Any, Outcome]]) -> WeightKind:
        """Decide what the weights are. The `tables` are looked at only if they are short."""
        if option == "auto":
            are_counts = not self.n_fractions and (
                self.are_small_counts() or (self.n_rows <= MOST_CELLS and is_tabulated(tables))
            )
            return "frequency" if are_counts else "sampling"
        if option == "frequency" and (total := self.weights.sum()) < 2:
            raise InputError(
                f"As frequencies, the weights add up to only {total:.3g} rows. "
                'Give counts of rows, or weighting="sampling".'
            )
        return option

    def are_small_counts(self) -> bool:
        """Counts of repeated rows run 1, 2, 3..., and are not just one number for each class."""
        if self.highs.max() <= 2:
            return True
        is_small = self.weights.sum() <= _MEAN_COUNT * self.n_rows
        return bool(self.n_ones and self.n_small and is_small and (self.lows < self.highs).any())


def summarize(design: Design) -> WeightSummary:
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
    return WeightSummary(
        weighted, n_rows, n_fractions, n_ones, n_small, totals, outcomes, lows, highs
    )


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
