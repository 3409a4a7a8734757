"""The point scorecard: a raw table in, a short card of integer points out."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from coarsely.binning.bins import ColumnBins, NumberBins, schema_for
from coarsely.core.blas import one_blas_thread
from coarsely.core.checks import check_int, check_real, refuse
from coarsely.core.errors import InputError, ParameterError
from coarsely.core.limits import MAX_POINTS, MAX_RULES
from coarsely.core.types import Name
from coarsely.counts.dataset import read_dataset
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues, special_lists
from coarsely.data.weighting import WeightingOption
from coarsely.models.calibration import link_for_totals
from coarsely.models.card.coding import Coded, code_columns
from coarsely.models.card.estimator import CardModel
from coarsely.models.card.joining import join_alike
from coarsely.models.card.problem import Problem
from coarsely.models.card.review import IDENTIFIER, find_leaks, why_unused
from coarsely.models.card.search import Draft, Search
from coarsely.points.conditions import condition_of
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule
from coarsely.points.training import Training

_DIRECTIONS: dict[object, int] = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1}


class Scorecard(CardModel):
    """A short list of conditions, each worth a small integer, and a table from total to risk.

    It takes a raw table: numbers, text, dates, missing and special values. The search stops early
    when more lines would only fit noise. `print(model)` shows the card.

    Args:
        max_rules: The most lines that carry points.
        max_points: The most points of a line, either way. 1 gives a checklist.
        directions: For some numeric columns, whether risk is "increasing" or "decreasing" in them.
        required: Columns that must be on the card.
        excluded: Columns that must not be.
        special_values: Codes such as -999 that are not amounts: a list, or lists by column.
        pdo: Points to double the odds. It restates the finished card on the credit scale, where
            higher is safer and `max_points` no longer bounds a line.
        base_score: With `pdo`, the score at which the odds against the event are `base_odds`.
        base_odds: Those odds.
        positive: The event, which the points and risks speak of. By default it is the label that
            sounds like one (bad, yes, case, 1), or else the rarer label.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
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
        directions: dict[Name, Literal["increasing", "decreasing", 1, -1]] | None = None,
        required: list[Name] | tuple[Name, ...] | None = None,
        excluded: list[Name] | tuple[Name, ...] | None = None,
        special_values: SpecialValues = None,
        pdo: int | float | None = None,
        base_score: int | float = 600,
        base_odds: int | float = 50,
        positive: Any = None,
        weighting: WeightingOption = "auto",
    ) -> None:
        self.max_rules = max_rules
        self.max_points = max_points
        self.n_jobs = n_jobs
        self.directions = directions
        self.required = required
        self.excluded = excluded
        self.special_values = special_values
        self.pdo = pdo
        self.base_score = base_score
        self.base_odds = base_odds
        self.positive = positive
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the card. `groups` names each row's patient."""
        max_rules = check_int("max_rules", self.max_rules, 1, MAX_RULES)
        max_points = check_int("max_points", self.max_points, 1, MAX_POINTS)
        scale = self._credit_scale()
        data = read_dataset(
            X,
            y,
            sample_weight,
            "binary",
            groups=groups,
            weighting=self.weighting,
            special_values=self.special_values,
            unread=_names(self, "excluded"),
            n_jobs=self.n_jobs,
        )
        data, event = self._facing_event(data)
        schema, directions = data.schema, self._signs(data.schema)
        required, excluded = (
            sorted(set(map(schema.position, _names(self, name))))
            for name in ("required", "excluded")
        )
        if len(required) > max_rules or set(required) & set(excluded):
            refuse("required", "at most max_rules columns, none of them excluded", self.required)
        wanted = sorted(set(range(len(schema.names))) - set(excluded))
        coded = code_columns(data, wanted, special_lists(schema, self.special_values), required)

        bins: dict[int, ColumnBins] = {}
        rules: tuple[Rule, ...] = ()
        if coded.bins:
            problem, rows = self._problem(coded, directions), list(coded.bins)
            with one_blas_thread():
                draft = Search(problem, max_rules, max_points, [*map(rows.index, required)]).run()
            bins, rules = _lines_by_column(schema, coded, draft)
        if lacking := [schema.names[j] for j in required if j not in bins]:
            raise InputError(
                f"The required column {lacking[0]!r} has no line to offer: it is constant, or the "
                "data go against its direction. Take it out of required."
            )
        model = PointsModel(schema_for(schema, bins), event, Logistic(0.0, 0.0), rules)
        totals, counts = coded.count_totals(model)
        model = replace(model, link=link_for_totals(totals, counts / coded.design_effect))
        if scale is not None:
            model = _on_credit_scale(model, *scale)
            totals, counts = coded.count_totals(model)

        unused = {
            j: why_unused(own, coded.design_effect)
            for j, own in coded.bins.items()
            if j not in bins
        }
        unused |= dict.fromkeys(coded.identifiers, IDENTIFIER)
        unused |= dict.fromkeys(excluded, "excluded by request")
        left_out = {schema.names[j]: unused[j] for j in sorted(unused)}
        training = Training(bins, totals, counts, left_out, find_leaks(schema, coded.bins))
        self._keep(model, training, data, X)
        return self

    def _credit_scale(self) -> tuple[float, float] | None:
        """Return the factor and offset in `score = offset - factor * log-odds`."""
        if self.pdo is None:
            return None
        factor = check_real("pdo", self.pdo, 1, 1000) / math.log(2)
        odds = check_real("base_odds", self.base_odds, 0, strict=True)
        return factor, check_real("base_score", self.base_score, 0, 1e6) - factor * math.log(odds)

    def _signs(self, schema: Schema) -> dict[int, int]:
        given = {} if self.directions is None else self.directions
        if not isinstance(given, Mapping) or any(d not in [*_DIRECTIONS] for d in given.values()):
            refuse("directions", 'a dict from columns to "increasing" or "decreasing"', given)
        for name in given:
            if schema.kinds[schema.position(name)] == "category":
                raise ParameterError(f"Column {name!r} holds categories, which have no direction.")
        return {schema.position(name): _DIRECTIONS[way] for name, way in given.items()}

    def _problem(self, coded: Coded, directions: dict[int, int]) -> Problem:
        columns = list(coded.bins.values())
        ordered = np.array([isinstance(bins, NumberBins) for bins in columns])
        n_bins = np.array([bins.n_bins for bins in columns]) - ~ordered  # "other" stands alone
        signs = np.array([directions.get(j, 0) for j in coded.bins])
        codes, labels, weights = coded.sample()
        n_slots = max(len(bins.counts) for bins in columns)
        sizes = np.array([np.bincount(column, weights, n_slots) for column in codes], np.float64)
        return Problem(codes, labels, weights, n_bins, ordered, signs, sizes, self.n_jobs)


def _names(model: Scorecard, parameter: str) -> list[Name]:
    names = getattr(model, parameter)
    if isinstance(names, str) or not isinstance(names, Iterable | None):
        refuse(parameter, "a list of columns", names)
    return [] if names is None else list(names)


def _lines_by_column(
    schema: Schema, coded: Coded, draft: Draft
) -> tuple[dict[int, ColumnBins], tuple[Rule, ...]]:
    """Group the lines by column, and keep only the bins that they tell apart."""
    positions, bins, rules = list(coded.bins), {}, []
    for row in dict.fromkeys(condition.column for condition in draft.conditions):
        j = positions[row]
        fine = coded.bins[j]
        own = {step: c.slots for step, c in enumerate(draft.conditions) if c.column == row}
        bins[j] = join_alike(fine, np.array(list(own.values())))
        conditions = {
            step: condition_of(schema.names[j], fine, np.flatnonzero(slots).tolist())
            for step, slots in own.items()
        }
        met = {step: np.flatnonzero(conditions[step].holds(bins[j])) for step in own}
        for step in sorted(own, key=lambda step: (met[step][0], met[step][-1])):
            rules.append(Rule((conditions[step],), int(draft.points[step]), step))
    return bins, tuple(rules)


def _on_credit_scale(model: PointsModel, factor: float, offset: float) -> PointsModel:
    """Restate a card so that its total is `offset - factor * log-odds`."""
    unit = -factor * model.link.slope
    rules = tuple(
        replace(rule, points=round(unit * rule.points) or -int(np.sign(rule.points)))
        for rule in model.rules
    )
    start, link = (
        round(offset - factor * model.link.intercept),
        Logistic(-1 / factor, offset / factor),
    )
    return replace(model, rules=rules, offset=start, link=link, higher_is_safer=True)
