"""From a table to a card, whatever it predicts: code the columns, search, and finish."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from coarsely.binning.bins import CategoryBins
from coarsely.core.blas import one_blas_thread
from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import CoarselyWarning, InputError, ParameterError
from coarsely.core.limits import MAX_POINTS, MAX_RULES
from coarsely.core.types import Floats, Name
from coarsely.counts.dataset import Dataset, read_dataset
from coarsely.data.outcome import Need
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues
from coarsely.models.card.coding import Coded, code_columns
from coarsely.models.card.constraints import Line, Wishes
from coarsely.models.card.estimator import FittedCard
from coarsely.models.card.finishing import CreditScale, Finisher
from coarsely.models.card.owner import GivenRules, OwnLines, read_own_lines
from coarsely.models.card.problem import Problem
from coarsely.models.card.responses import Response
from coarsely.models.card.review import (
    IDENTIFIER,
    check_wishes,
    locked_trend,
)
from coarsely.models.card.search import Search
from coarsely.points.conditions import condition_of
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule
from coarsely.points.training import Training
from coarsely.points.unknown import Unknown, check_unknown

Direction: TypeAlias = Literal["increasing", "decreasing", "monotone", 1, -1]
Directions: TypeAlias = dict[Name, Direction] | Literal["monotone"] | None
Columns: TypeAlias = list[Name] | tuple[Name, ...] | None

_DIRECTIONS: dict[object, int] = {"increasing": 1, "decreasing": -1, "monotone": 0, 1: 1, -1: -1}
_SURE_Z = 3.0


class SearchedCard(FittedCard):
    """A card whose lines the search chooses. `Scorecard` describes the parameters."""

    max_rules: int
    max_points: int
    max_conditions: int
    rules: GivenRules
    directions: Directions
    unknown: Unknown
    required: Columns
    excluded: Columns
    special_values: SpecialValues

    def _read(self, X: Any, y: Any, sample_weight: Any, groups: Any, need: Need) -> Dataset:
        check_int("max_rules", self.max_rules, 1, MAX_RULES)
        check_int("max_points", self.max_points, 1, MAX_POINTS)
        check_unknown(self.unknown)
        return read_dataset(
            X,
            y,
            sample_weight,
            need,
            groups=groups,
            weighting=self.weighting,
            special_values=self.special_values,
            unread=column_list("excluded", self.excluded),
            n_jobs=self.n_jobs,
        )

    def _build(
        self,
        data: Dataset,
        response: Response,
        scale: CreditScale | None = None,
        banned: Mapping[int, str] | None = None,
    ) -> tuple[PointsModel, Training]:
        """Make the card. `banned` says why some columns may never be on it."""
        max_rules, max_points, banned = int(self.max_rules), int(self.max_points), banned or {}
        schema, directions = data.schema, read_directions(self.directions, data.schema)
        required, excluded = (
            sorted(set(map(schema.position, column_list(name, getattr(self, name)))))
            for name in ("required", "excluded")
        )
        if len(required) > max_rules or set(required) & set(excluded):
            refuse("required", "at most max_rules columns, none of them excluded", self.required)
        wanted = sorted(set(range(len(schema.names))) - {*excluded, *banned})
        for j in set(required).intersection(banned):
            raise InputError(f"The required column {schema.names[j]!r} is {banned[j]}.")
        own = read_own_lines(self.rules, data, wanted, self.special_values)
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
        problem = response.problem(coded, self.n_jobs)
        lines, points = _search(coded, problem, schema, wishes, own)
        finisher = Finisher.of(coded, schema, response, lines, self.unknown)
        if scale:
            locked = [i for i, rule in enumerate(lines) if rule.points]
            model, totals, counts = finisher.on_credit_scale(points, locked, scale, own.start)
        else:
            model, totals, counts = finisher.calibrated(points.astype(np.int64), own.start or 0)
        check_wishes(model, finisher.bins, required, directions)

        unused = {
            j: response.why_unused(coded, problem, j) for j in coded.bins if j not in finisher.bins
        }
        unused |= dict.fromkeys(coded.identifiers, IDENTIFIER)
        unused |= dict.fromkeys({*excluded, *own.dropped} - {*finisher.bins}, "excluded by request")
        unused |= banned
        left_out = {schema.names[j]: unused[j] for j in sorted(unused)}
        leaks = response.leaks(coded, schema)
        return model, Training(finisher.bins, totals, counts, left_out, leaks)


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
    coded: Coded, problem: Problem, schema: Schema, wishes: Wishes, own: OwnLines
) -> tuple[list[Rule], Floats]:
    """Return the card's lines, and the points or coefficient of each. Locked lines hold theirs."""
    if not coded.bins:
        return [], np.zeros(0)
    way = 1 if wishes.max_points else -1
    settled = [rule for rule in own.rules if rule.fallback and rule.points]
    rules = [rule for rule in own.rules if rule not in settled]
    given = [Line(coded.slots_of(rule, schema), locked=way * rule.points) for rule in rules]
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
    warnings.warn(message, CoarselyWarning, stacklevel=5)
