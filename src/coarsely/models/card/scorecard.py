"""The point scorecard: a raw table in, a short card of integer points out."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from coarsely.binning.bins import CategoryBins
from coarsely.core.blas import one_blas_thread
from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import CoarselyWarning, InputError, ParameterError
from coarsely.core.limits import MAX_POINTS, MAX_RULES
from coarsely.core.types import Floats, Name
from coarsely.counts.dataset import read_dataset
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption
from coarsely.models.card.coding import Coded, code_columns
from coarsely.models.card.constraints import Line, Wishes
from coarsely.models.card.estimator import CardModel
from coarsely.models.card.finishing import CreditScale, Finisher
from coarsely.models.card.owner import GivenRules, OwnLines, read_own_lines
from coarsely.models.card.review import (
    IDENTIFIER,
    check_wishes,
    find_leaks,
    locked_trend,
    why_unused,
)
from coarsely.models.card.search import Search
from coarsely.models.families import Binomial
from coarsely.points.conditions import condition_of
from coarsely.points.rules import Rule
from coarsely.points.training import Training
from coarsely.points.unknown import Unknown, check_unknown

Direction: TypeAlias = Literal["increasing", "decreasing", "monotone", 1, -1]

_DIRECTIONS: dict[object, int] = {"increasing": 1, "decreasing": -1, "monotone": 0, 1: 1, -1: -1}
_SURE_Z = 3.0


class Scorecard(CardModel):
    """A short list of conditions, each worth a small integer, and a table from total to risk.

    It takes a raw table: numbers, text, dates, missing and special values. The search stops early
    when more lines would only fit noise. `print(model)` shows the card.

    Args:
        max_rules: The most lines, not counting those for unknown values.
        max_points: The most points of a line, either way. 1 gives a checklist.
        rules: The owner's lines: the text of each, as a card prints it, with its points or with
            None to have them fitted. The search fills the rest of `max_rules`. Points of 0 drop a
            line, and keep the search off its column.
        directions: For some columns of numbers or of ordered levels, whether risk is "increasing"
            or "decreasing" in them, or "monotone" for either. That word alone serves all columns.
            By default a column turns only on strong evidence.
        unknown: What a value earns that training gave no evidence about: the column's average
            points ("neutral"), its "worst" points, or an "error".
        required: Columns that must be on the card.
        excluded: Columns that must not be.
        special_values: Codes such as -999 that are not amounts: a list, or lists by column. In
            a column that is given none, codes that lie apart from the amounts are found.
        pdo: Points to double the odds. It puts the card on the credit scale, where
            higher is safer and `max_points` no longer bounds a line.
        base_score: With `pdo`, the score at which the odds against the event are `base_odds`.
        base_odds: Those odds.
        positive: The event, which the points and risks speak of. By default it is the label that
            sounds like one (bad, yes, case, 1), or else the rarer label.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
        max_conditions: With 2, a line may join two conditions, where the data show that their
            effects do not add up.
        n_jobs: Threads to use. None takes the available cores when the work is large enough.

    Examples:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"age": [20, 25, 40, 60] * 50})
        >>> [rule.text for rule in Scorecard().fit(frame, [1, 0, 0, 0] * 40 + [0] * 40).rules_]
        ['age < 22']
    """

    def __init__(
        self,
        max_rules: int = 10,
        max_points: int = 5,
        n_jobs: int | None = None,
        *,
        rules: GivenRules = None,
        directions: dict[Name, Direction] | Literal["monotone"] | None = None,
        unknown: Unknown = "neutral",
        required: list[Name] | tuple[Name, ...] | None = None,
        excluded: list[Name] | tuple[Name, ...] | None = None,
        special_values: SpecialValues = None,
        pdo: int | float | None = None,
        base_score: int | float = 600,
        base_odds: int | float = 50,
        positive: Any = None,
        weighting: WeightingOption = "auto",
        max_conditions: int = 1,
    ) -> None:
        self.max_rules = max_rules
        self.max_points = max_points
        self.n_jobs = n_jobs
        self.rules = rules
        self.directions = directions
        self.unknown = unknown
        self.required = required
        self.excluded = excluded
        self.special_values = special_values
        self.pdo = pdo
        self.base_score = base_score
        self.base_odds = base_odds
        self.positive = positive
        self.weighting = weighting
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the card. `groups` names each row's patient."""
        max_rules = check_int("max_rules", self.max_rules, 1, MAX_RULES)
        max_points = check_int("max_points", self.max_points, 1, MAX_POINTS)
        scale = self._credit_scale()
        check_unknown(self.unknown)
        data = read_dataset(
            X,
            y,
            sample_weight,
            "binary",
            groups=groups,
            weighting=self.weighting,
            special_values=self.special_values,
            unread=column_list("excluded", self.excluded),
            n_jobs=self.n_jobs,
        )
        data, event = self._facing_event(data)
        schema, directions = data.schema, read_directions(self.directions, data.schema)
        required, excluded = (
            sorted(set(map(schema.position, column_list(name, getattr(self, name)))))
            for name in ("required", "excluded")
        )
        if len(required) > max_rules or set(required) & set(excluded):
            refuse("required", "at most max_rules columns, none of them excluded", self.required)
        wanted = sorted(set(range(len(schema.names))) - set(excluded))
        own = read_own_lines(self.rules, data, wanted)
        conditions = [each for rule in own.rules for each in rule.conditions]
        coded = code_columns(data, wanted, self.special_values, required, conditions)
        own = own.judged(coded, data)

        wishes = Wishes(
            max_rules,
            None if scale else max_points,
            1 / scale.factor if scale else None,
            _by_row(directions, coded, schema, strict=self.directions != "monotone"),
            [coded.row_of[j] for j in required],
            closed={coded.row_of.get(j, -1) for j in own.dropped},
            max_conditions=check_int("max_conditions", self.max_conditions, 1, 2),
        )
        lines, points = _search(coded, schema, wishes, own, self.n_jobs)
        finisher = Finisher.of(coded, schema, event, lines, self.unknown)
        if scale:
            locked = [i for i, rule in enumerate(lines) if rule.points]
            model, totals, counts = finisher.on_credit_scale(points, locked, scale, own.start)
        else:
            model, totals, counts = finisher.calibrated(points.astype(np.int64), own.start or 0)
        check_wishes(model, finisher.bins, required, directions)

        unused = {
            j: why_unused(bins, coded.design_effect)
            for j, bins in coded.bins.items()
            if j not in finisher.bins
        }
        unused |= dict.fromkeys(coded.identifiers, IDENTIFIER)
        unused |= dict.fromkeys({*excluded, *own.dropped} - {*finisher.bins}, "excluded by request")
        left_out = {schema.names[j]: unused[j] for j in sorted(unused)}
        leaks = find_leaks(schema, coded.bins, coded.design_effect)
        self._keep(model, Training(finisher.bins, totals, counts, left_out, leaks), data, X)
        return self

    def _credit_scale(self) -> CreditScale | None:
        if self.pdo is None:
            return None
        return CreditScale.of(self.pdo, self.base_score, self.base_odds)


def read_directions(directions: Any, schema: Schema) -> dict[int, int]:
    """Return 1 where risk may only rise, -1 where only fall, and 0 where it may not turn."""
    given = {} if directions is None else directions
    if isinstance(given, str) and given == "monotone":
        return dict.fromkeys(range(len(schema.names)), 0)
    if not isinstance(given, Mapping) or any(d not in [*_DIRECTIONS] for d in given.values()):
        allowed = '"monotone", or a dict from columns to that, "increasing" or "decreasing"'
        refuse("directions", allowed, given)
    return {schema.position(name): _DIRECTIONS[way] for name, way in given.items()}


def column_list(parameter: str, names: Any) -> list[Name]:
    if isinstance(names, str) or not isinstance(names, Iterable | None):
        refuse(parameter, "a list of columns", names)
    return [] if names is None else list(names)


def _by_row(
    directions: Mapping[int, int], coded: Coded, schema: Schema, *, strict: bool
) -> dict[int, int]:
    """Key the directions by row of the codes. If `strict`, each column must have an order."""
    for j in directions if strict else ():
        if isinstance(bins := coded.bins.get(j), CategoryBins) and not bins.order:
            raise ParameterError(
                f"Column {schema.names[j]!r} holds categories, which have no direction unless "
                "they are given an order."
            )
    return {coded.row_of[j]: way for j, way in directions.items() if j in coded.row_of}


def _search(
    coded: Coded, schema: Schema, wishes: Wishes, own: OwnLines, n_jobs: int | None
) -> tuple[list[Rule], Floats]:
    """Return the card's lines, and the points or coefficient of each. Locked lines hold theirs."""
    if not coded.bins:
        return [], np.zeros(0)
    way = 1 if wishes.max_points else -1
    settled = [rule for rule in own.rules if rule.fallback and rule.points]
    rules = [rule for rule in own.rules if rule not in settled]
    given = [Line(coded.slots_of(rule, schema), locked=way * rule.points) for rule in rules]
    problem = coded.problem(Binomial(), n_jobs)
    if locked_trend(problem, given) < -_SURE_Z:
        _object_to_points(own, is_credit=way < 0)
    with one_blas_thread():
        draft = Search(problem, replace(wishes, lines=given)).run()
    positions = list(coded.bins)
    for line in draft.lines[len(given) :]:
        placed = ((positions[row], holds.nonzero()[0].tolist()) for row, holds in line.conditions)
        conditions = (condition_of(schema.names[j], coded.bins[j], slots) for j, slots in placed)
        rules.append(Rule(tuple(conditions), 0))
    rules = [replace(rule, step=step) for step, rule in enumerate(rules)]
    return rules + settled, np.append(draft.points, [rule.points for rule in settled])


def _object_to_points(own: OwnLines, *, is_credit: bool) -> None:
    """Say that the locked points run the wrong way. A whole score that does is refused."""
    message = "The points given in rules go against the data: " + (
        "with pdo, more points must mean less risk. Leave out pdo, or change their signs."
        if is_credit
        else "more points must mean more risk. If a higher score is safer, give pdo."
    )
    if own.start is not None:
        raise InputError(message)
    warnings.warn(message, CoarselyWarning, stacklevel=4)
