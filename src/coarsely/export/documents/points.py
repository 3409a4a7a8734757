"""The documents of models that add up points: cards, and CALF on columns or on words."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field

from coarsely.core.types import Array, Name
from coarsely.data.events import Event
from coarsely.data.schema import Schema
from coarsely.data.targets import as_classes
from coarsely.export.documents.bins import Groups, Ranges, bins_document
from coarsely.export.documents.inputs import Library, OnTable, input_fields
from coarsely.export.documents.links import AnyLink, Outcome, link_document, read_link
from coarsely.export.documents.values import (
    Document,
    Finite,
    Real,
    dump_array,
    load_array,
    require,
)
from coarsely.points.conditions import Among, Condition, Equals, Interval, Missing
from coarsely.points.model import PointsModel
from coarsely.points.regression import Coefficient, Exclusion, RegressionTable
from coarsely.points.rules import Rule
from coarsely.points.terms import Term
from coarsely.points.training import Fitted, Training
from coarsely.points.wording import read_reasons
from coarsely.points.words import Word

_FUNCTIONS = {
    "ScorecardRegressor": "linear",
    "CalfRegressor": "linear",
    "SurvivalScorecard": "hazard",
}


class Points(OnTable):
    """What all models of points have."""

    outcome: Outcome
    link: AnyLink
    higher_is_safer: bool = False

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        return cls.fields_of(estimator.model_, getattr(estimator, "classes_", None))

    @classmethod
    def fields_of(cls, model: PointsModel, classes: Array | None = None) -> dict[str, Any]:
        event, link = model.event, model.link
        labels = dump_array(as_classes(list(event.classes)) if classes is None else classes)
        return input_fields(model.schema) | {
            "outcome": {"classes": labels, "event": event.position, "target": event.target},
            "link": link_document(link),
            "higher_is_safer": model.higher_is_safer,
        }

    def fitted(self) -> Fitted:
        """Return the model as a value, which needs no estimator."""
        schema, own = self.read_schema(), self.outcome
        event = Event(tuple(self._classes().tolist()), own.event, own.target)
        link, parts = read_link(self.link), self._parts(schema)
        return Fitted(
            PointsModel(schema, event, link, higher_is_safer=self.higher_is_safer, **parts)
        )

    def restore(self, estimator: Any) -> None:
        estimator.model_ = Points.fitted(self).model
        function = _FUNCTIONS.get(self.method or "", "logistic")
        require(self.link.function == function, "the link is of another kind")
        if function == "logistic":
            estimator.classes_ = self._classes()

    def _parts(self, schema: Schema) -> dict[str, Any]:
        raise NotImplementedError

    def _classes(self) -> Array:
        n_classes = 0 if self.link.function == "linear" else 2
        require(
            self.outcome.classes.shape == [n_classes],
            "there must be two classes, or none for an amount",
        )
        return load_array(dict(self.outcome.classes))


class Requirement(Document):
    """A condition on one column. Dates are days since 1970 (UTC), and Booleans are 0 and 1."""

    column: Name
    test: Literal["interval", "equals", "in", "not in", "missing"]
    at_least: Finite | None = None
    below: Finite | None = None
    but_not: list[Real] = Field(
        default=[], description="Special values that an interval leaves out."
    )
    values: list[Real] = Field(default=[])
    levels: list[str] = Field(default=[])

    @staticmethod
    def of(condition: Condition) -> dict[str, Any]:
        match condition:
            case Interval(_, low, high, but_not):
                ends = {"at_least": low, "below": high}
                ends = {key: end for key, end in ends.items() if math.isfinite(end)}
                fields = {"test": "interval", "but_not": but_not, **ends}
            case Equals(_, values):
                fields = {"test": "equals", "values": values}
            case Among(_, levels, negated):
                fields = {"test": "not in" if negated else "in", "levels": levels}
            case Missing():
                fields = {"test": "missing"}
        return {"column": condition.column, **fields}

    def read(self, schema: Schema) -> Condition:
        kind: Any = schema.kind(self.column)
        if self.test == "missing":
            return Missing(self.column)
        if self.test in ("in", "not in"):
            return Among(self.column, tuple(self.levels), self.test == "not in")
        require(kind != "category", "a category has no amounts")
        if self.test == "equals":
            return Equals(self.column, tuple(self.values), kind)
        low = -math.inf if self.at_least is None else self.at_least
        high = math.inf if self.below is None else self.below
        return Interval(self.column, low, high, tuple(self.but_not), kind)


class Line(Document):
    """A row that meets every condition gets the points."""

    conditions: list[Requirement] = Field(min_length=1, max_length=2)
    points: int
    step: int
    fallback: bool = Field(default=False, description="It is for values unknown in training.")


class Baseline(Document):
    """The points against which a column's reasons are measured."""

    column: Name
    points: int = Field(gt=-(10**8), lt=10**8)


class Wording(Document):
    """The owner's code and text for the reason that a column gives."""

    column: Name
    code: str
    text: str


class Counted(Document):
    """The training rows in each bin of a column, as non-events and events."""

    column: Name
    bins: Ranges | Groups


class LeftOut(Document):
    column: Name
    why: str
    iv: Finite | None = None
    displaced_by: Name | None = None


class Regressor(Counted):
    """A column of the regression on WoE. It has a WoE for each row of its counts."""

    iv: Finite
    coefficient: Finite
    std_error: Finite
    vif: Finite
    woe: list[Finite]

    def read(self, schema: Schema) -> Coefficient:
        bins = self.bins.read(schema.kind(self.column))
        require(bins.counts.shape == (len(self.woe), 2), "a column's WoE does not match its bins")
        figures = self.iv, self.coefficient, self.std_error, self.vif
        return Coefficient(self.column, *figures, bins, tuple(self.woe))


class WoeRegression(Document):
    """The logistic regression behind the points of a WoE scorecard."""

    intercept: Finite
    std_error: Finite
    columns: list[Regressor]

    @classmethod
    def of(cls, table: RegressionTable) -> "WoeRegression":
        columns = [
            each._asdict() | {"coefficient": each.value, "bins": bins_document(each.bins)}
            for each in table.coefficients
        ]
        own = [{key: column[key] for key in Regressor.model_fields} for column in columns]
        fields = {"intercept": table.intercept, "std_error": table.intercept_error, "columns": own}
        return cls.model_validate(fields)

    def read(self, schema: Schema, left_out: list[LeftOut]) -> RegressionTable:
        kept = tuple(each.read(schema) for each in self.columns)
        others = tuple(Exclusion(**dict(each)) for each in left_out)
        return RegressionTable(self.intercept, self.std_error, kept, others)


class CardTraining(Document):
    """What training saw. It never changes a score."""

    columns: list[Counted]
    totals: list[int]
    counts: list[list[Finite]] = Field(description="The non-events and events at each total.")
    left_out: list[LeftOut]
    leaks: list[Name]
    regression: WoeRegression | None = None
    span: list[Finite] = Field(
        default=[0.0, 1.0],
        min_length=2,
        max_length=2,
        description="Amounts from the first to the second count as 0 to 1 events.",
    )

    def read(self, model: PointsModel) -> Training:
        schema, (low, high) = model.schema, model.lowest_and_highest
        bins = {schema.position(c.column): c.bins.read(schema.kind(c.column)) for c in self.columns}
        require(list(bins) == model.columns, "the counts are of other columns than the rules")
        totals, counts = np.array(self.totals, np.int64), np.array(self.counts, float)
        for table in (counts, *(own.counts for own in bins.values())):
            sound = table.shape[1:] == (2,) and np.isfinite(table).all() and (table >= 0).all()
            require(sound and table.any(), "a table of counts is not one")
        require(len(totals) == len(counts), "the totals and their counts differ in length")
        require((np.diff([low - 1, *totals, high + 1]) > 0).all(), "a total is out of range")
        left_out = {each.column: each.why for each in self.left_out}
        fit = None if self.regression is None else self.regression.read(schema, self.left_out)
        return Training(
            bins, totals, counts, left_out, tuple(self.leaks), fit, (self.span[0], self.span[1])
        )


class Card(Points):
    """The total is the offset plus the points of every rule that a row meets."""

    offset: int = 0
    rules: list[Line]
    baselines: list[Baseline]
    refused: list[Requirement] = Field(default=[], description="A row that meets one has no score.")
    reason_codes: list[Wording] = Field(default=[])
    training: CardTraining | None = None
    library: Library = None

    @classmethod
    def fields_of(cls, model: PointsModel, classes: Array | None = None) -> dict[str, Any]:
        rules = [
            vars(rule) | {"conditions": map(Requirement.of, rule.conditions)}
            for rule in model.rules
        ]
        baselines = [Baseline(column=name, points=n) for name, n in model.baselines.items()]
        own = {"offset": model.offset, "rules": rules, "baselines": baselines}
        own["refused"] = list(map(Requirement.of, model.refused))
        own["reason_codes"] = [{"column": n, **r._asdict()} for n, r in model.reason_codes.items()]
        return super().fields_of(model, classes) | own

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        seen, names = estimator.training_, estimator.schema_.names
        left_out = [Exclusion(name, None, why) for name, why in seen.left_out.items()]
        if (table := seen.regression) is not None:
            left_out = list(table.exclusions)
        training = CardTraining(
            columns=[Counted(column=names[j], bins=bins_document(b)) for j, b in seen.bins.items()],
            totals=seen.totals.tolist(),
            counts=seen.counts.tolist(),
            left_out=[LeftOut(**each._asdict()) for each in left_out],
            regression=table and WoeRegression.of(table),
            leaks=seen.leaks,
            span=seen.span,
        )
        return super().state(estimator) | {"training": training, "library": estimator.library_}

    def fitted(self) -> Fitted:
        model = super().fitted().model
        return Fitted(model, None if self.training is None else self.training.read(model))

    def restore(self, estimator: Any) -> None:
        require(self.training, "the training counts are absent")
        assert self.training is not None
        super().restore(estimator)
        estimator.training_, estimator.library_ = self.training.read(estimator.model_), self.library

    def _parts(self, schema: Schema) -> dict[str, Any]:
        rules = tuple(
            Rule(tuple(each.read(schema) for each in r.conditions), r.points, r.step, r.fallback)
            for r in self.rules
        )
        baselines = {each.column: each.points for each in self.baselines}
        refused = tuple(each.read(schema) for each in self.refused)
        worded = read_reasons({r.column: (r.code, r.text) for r in self.reason_codes}, schema)
        own = {"rules": rules, "offset": self.offset, "baselines": baselines, "refused": refused}
        return own | {"reason_codes": worded}


class Weighted(Document):
    """A column that adds weight * ((value - center) / scale)."""

    column: Name
    weight: int = Field(gt=-(10**8), lt=10**8)
    center: Finite = 0.0
    scale: Finite = Field(default=1.0, gt=0)
    level: str | None = Field(default=None, description="The value is 1 at this level, else 0.")
    fills_gaps: bool = Field(default=False, description="A missing value counts as the center.")


class WeightedWord(Document):
    """A word that adds weight * idf * (1 + ln count) / sqrt(words in the text)."""

    word: str
    weight: int = Field(gt=-(10**8), lt=10**8)
    idf: Finite


class Trial(Document):
    """How one choice of parameters did in cross-validation."""

    grid: list[int]
    auc_tol: Real
    order_col: bool
    aucs: list[Real]
    mean_terms: Real


class CalfTraining(Document):
    """The training AUC and the objective after each term, and the choices that were compared."""

    auc: list[Real]
    statistic: list[Real]
    trials: list[Trial] = Field(default=[])
    chosen_trial: int | None = None


class Calf(Points):
    """The total is the sum of the terms, or of the words, in their order."""

    terms: list[Weighted] | None = None
    words: list[WeightedWord] | None = None
    training: CalfTraining | None = None

    @classmethod
    def fields_of(cls, model: PointsModel, classes: Array | None = None) -> dict[str, Any]:
        return super().fields_of(model, classes) | {"terms": model.terms, "words": model.words}

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        if "correlation_" in vars(estimator):
            path = {"auc": [], "statistic": estimator.correlation_}
            return super().state(estimator) | {"training": path}
        training = {"auc": estimator.auc_, "statistic": estimator.statistic_}
        if "trials_" in vars(estimator):
            training |= {"trials": estimator.trials_, "chosen_trial": estimator.best_index_}
        return super().state(estimator) | {"training": training}

    def restore(self, estimator: Any) -> None:
        from coarsely.models.calf import cv

        super().restore(estimator)
        require(
            (self.words is None) != (self.method == "TextCalf"), "the terms are of another kind"
        )
        if (seen := self.training) is None:
            raise ValueError("the path of the search is absent")
        n_terms, is_amount = len(estimator.model_.formula), self.link.function == "linear"
        fits = len(seen.statistic) == n_terms and len(seen.auc) == n_terms * (not is_amount)
        require(fits, "the terms and their path differ in length")
        if is_amount:
            estimator.correlation_ = np.array(seen.statistic)
            return
        estimator.auc_, estimator.statistic_ = np.array(seen.auc), np.array(seen.statistic)
        if self.method == "CalfCV":
            require(
                seen.chosen_trial in range(len(seen.trials)), "the chosen trial is out of range"
            )
            estimator.best_index_ = seen.chosen_trial
            estimator.trials_ = tuple(
                cv.Trial(tuple(t.grid), t.auc_tol, t.order_col, tuple(t.aucs), t.mean_terms)
                for t in seen.trials
            )

    def _parts(self, schema: Schema) -> dict[str, Any]:
        require((self.terms is None) != (self.words is None), "there must be terms or words")
        if self.words is not None:
            return {"words": tuple(Word(w.word, w.weight, w.idf) for w in self.words)}
        return {"terms": tuple(Term(**dict(term)) for term in self.terms or ())}
