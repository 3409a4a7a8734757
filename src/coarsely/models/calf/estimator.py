"""CALF: a sum of a few columns with small integer weights."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin

from coarsely.core.checks import check_choice, check_flag, check_int, check_real, refuse
from coarsely.core.limits import MAX_SETTINGS, MAX_WEIGHT, check_limit
from coarsely.core.parts import Whole
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.counts.dataset import Dataset
from coarsely.counts.grid import NO_VALUES
from coarsely.counts.identifiers import running_numbers
from coarsely.data.events import Event, choose_event
from coarsely.data.finite import count_rows, read_training
from coarsely.data.outcome import NO_TARGET, Outcome, read_target
from coarsely.data.repeats import find_repeated_unit, is_unit_name, unit_codes, warn_of_repeats
from coarsely.data.rows import Part
from coarsely.data.schema import Schema
from coarsely.data.table import Table
from coarsely.data.weighting import Weighting, WeightingOption, read_outcome
from coarsely.models.calf.search.driver import Path, Settings, search
from coarsely.models.calf.search.sample import Sample, arrange
from coarsely.models.calibration import fit_calibration
from coarsely.models.classifier import PointsClassifier
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.printing import term_names, terms_text
from coarsely.points.terms import Term


def read_settings(
    grid: Any, auc_tol: Any, order_col: Any, objective: Any, max_features: Any
) -> Settings:
    """Check the parameters of one search."""
    given = [grid] if isinstance(grid, Integral) else grid
    is_list = isinstance(given, Sequence | set) or np.ndim(given) == 1
    if is_list:
        check_limit("The number of weights in grid", len(given), MAX_SETTINGS, "Give fewer.")
    if not (is_list and all(map(_is_weight, given)) and any(given)):
        refuse("grid", "integer weights of at most a million in size, not all 0", grid)
    check_choice("objective", objective, ("auc", "t"))
    return Settings(
        sorted({int(weight) for weight in given} - {0}, key=lambda w: (w < 0, abs(w))),
        check_real("auc_tol", auc_tol, 0),
        check_flag("order_col", order_col),
        objective,
        None if max_features is None else check_int("max_features", max_features, 1),
    )


def _is_weight(value: Any) -> bool:
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    return is_integer and abs(int(value)) <= MAX_WEIGHT


class CalfLabels(NamedTuple):
    """The target as the search takes it: code 1 is the class that the weights speak for."""

    classes: Array
    event: Event
    favoured: int
    codes: Codes
    weights: Floats | None
    weighting: Weighting

    @property
    def higher_is_safer(self) -> bool:
        return self.favoured != self.event.position


def read_numbers(X: Any, y: Any, groups: Any, n_jobs: int | None) -> tuple[Schema, Any, Any]:
    """Read the table, with any identifier made constant so that it is never chosen.

    Also return the groups. If none are given, a column that names repeated rows gives them.
    """
    schema, data = read_training(X, n_jobs)
    if not schema.named:
        return schema, data, groups
    table = Table(schema, data, {})
    parts = Whole(Part(0, table, Outcome()))
    rows = Dataset(schema, NO_TARGET, parts, [data.n_rows], [NO_VALUES] * len(schema.names), 1)
    identifiers = running_numbers(rows, range(len(schema.names)))
    if groups is not False and any(map(is_unit_name, schema.names)):
        unit = find_repeated_unit(table, read_target(y, data.n_rows, None, "optional")[1])
        if unit is not None:
            identifiers = sorted({*identifiers, unit})
            if groups is None:
                warn_of_repeats(schema.names[unit])
                groups = unit_codes(table, unit)
    return schema, data.zeroed(identifiers), groups


class CalfModel(PointsClassifier):
    """What every CALF model learns: its terms, their path, and a calibration."""

    positive: Any
    auc_: Floats
    statistic_: Floats

    @property
    def weights_(self) -> Ints:
        return self.model_.formula[:, 0].astype(np.int64)

    @property
    def feature_index_(self) -> Ints:
        return np.array(self.model_.columns, np.int64)

    @property
    def coef_(self) -> Floats:
        """The weight of each column, 0 where it is unused."""
        coef = np.zeros(self.n_features_in_)
        coef[self.feature_index_] = self.weights_
        return coef

    def term_names(self) -> list[str]:
        """Return the chosen columns' names, or words, in the order of their choice."""
        return term_names(self.fitted().model)

    def __str__(self) -> str:
        """List the terms in the order of their choice, with the training AUC after each."""
        if not self.__sklearn_is_fitted__():
            return repr(self)
        if not len(self.weights_):
            return f"{type(self).__name__} with no terms: none gained enough."
        return terms_text(self.model_, self.auc_)

    def _shown(self) -> list[Any]:
        weights = [f"{weight:+d}" for weight in self.weights_]
        aucs = [f"{auc:.3f}" for auc in self.auc_]
        terms = {"Weight": weights, "Term": self.term_names(), "Training AUC": aucs}
        return [terms if weights else str(self)]

    def _read_labels(
        self, X: Any, y: Any, n_rows: int, sample_weight: Any, groups: Any
    ) -> CalfLabels:
        target, outcome, found = read_outcome(
            y, n_rows, sample_weight, "binary", groups, self.weighting, X
        )
        codes, weights = outcome.labels, outcome.weights
        assert codes is not None
        sizes, name = partial(np.bincount, codes, weights), getattr(y, "name", None)
        event = choose_event(target.classes.tolist(), self.positive, sizes, name)
        favoured = 1 if self.positive is None else event.position
        return CalfLabels(
            target.classes, event, favoured, codes if favoured else 1 - codes, weights, found
        )

    def _search(
        self, sample: Sample, settings: Settings, labels: CalfLabels
    ) -> tuple[Path, Logistic]:
        """Choose the terms, keep their path, and fit the link from their sum to the event."""
        path = search(sample, settings, self.n_jobs)
        self.classes_, self.statistic_, self.auc_ = labels.classes, path.values, path.values.copy()
        if settings.objective != "auc":
            self.auc_[:] = [sample.auc(s) for s in sample.staged(path.columns, path.weights)]
        self._keep_weighting(labels.weighting)
        evidence = sample.row_weights / labels.weighting.design_effect
        slope, intercept = fit_calibration(path.score, sample.labels, evidence)
        sign = -1 if labels.higher_is_safer else 1
        rate = np.average(labels.codes == (sign > 0), weights=labels.weights)
        prevalence = float(f"{rate:.12g}")  # so that the order of the sums leaves no trace
        return path, Logistic(
            sign * slope, sign * intercept, prevalence if prevalence < 1 else None
        )


class ColumnCalf(TransformerMixin, CalfModel):
    """A CALF model whose terms are columns of a numeric table."""

    def transform(self, X: Any) -> Any:
        """Return the chosen columns, in the order of their choice. Sparse input stays sparse."""
        columns = self.fitted().model.term_columns(X, self.n_jobs)
        if sparse.issparse(X):
            return X.tocsr()[:, self.feature_index_]
        return columns.read(slice(0, columns.n_rows)).T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the chosen columns."""
        return np.array(self._input_names(input_features), dtype=object)[self.feature_index_]

    def _learn(
        self,
        schema: Schema,
        sample: Sample,
        settings: Settings,
        labels: CalfLabels,
        scaling: tuple[Floats, Floats] | None = None,
    ) -> None:
        path, link = self._search(sample, settings, labels)
        centers, scales = scaling or (np.zeros(len(schema.names)), np.ones(len(schema.names)))
        terms = tuple(
            Term(schema.names[j], weight, float(centers[j]), float(scales[j]))
            for j, weight in zip(path.columns.tolist(), path.weights.tolist(), strict=True)
        )
        safer = labels.higher_is_safer
        self.model_ = PointsModel(schema, labels.event, link, terms=terms, higher_is_safer=safer)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Calf(ColumnCalf):
    """A classifier that adds and subtracts a few columns: points = sum of weight * column.

    Each step tries every unused column with every weight in `grid`, and adds the one that gives
    the highest training AUC, until the gain is below `auc_tol`. Ties go to the lowest column, and
    to a positive weight first. A constant column is never chosen.

    Columns are added as they are, so dense ones need one scale: put a `StandardScaler` in front,
    or use `CalfCV`. Sparse input is never made dense.

    Args:
        grid: The integer weights to try.
        auc_tol: The least gain in AUC, counted from 0.5, that is worth a term. For
            `objective="t"`, the least relative gain in t.
        order_col: Give ties to the column with the higher AUC on its own.
        objective: "auc", or "t" for Welch's t statistic between the classes' points.
        max_features: The most terms to choose.
        n_jobs: Threads to use. None uses all cores when the work is large enough.
        positive: The event, whose probability `risk` gives. If it is given, the weights speak for
            it. Otherwise it is chosen as a card's is, and they speak for `classes_[1]`.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".

    Attributes:
        feature_index_: The chosen columns, in the order of their choice.
        weights_: The weight of each.
        auc_: The training AUC after each step. `auc_path` gives the held-out AUC.
        statistic_: The objective after each step: the AUC again, or t.

    Examples:
        >>> from coarsely import Calf
        >>> X = [[1, 3, 7], [2, 3, 7], [0, 1, 7], [1, 0, 7], [3, 2, 7], [4, 3, 7]]
        >>> model = Calf().fit(X, [0, 0, 0, 1, 1, 1])
        >>> print(model)
        Weight  Term  Training AUC
            +1  x0           0.833
            -1  x1           1.000
        >>> model.points([[5, 1, 7]]), model.predict([[5, 1, 7]])
        (array([4.]), array([1]))
    """

    def __init__(
        self,
        grid: Sequence[int] | int = (-1, 1),
        auc_tol: float = 1e-3,
        order_col: bool = False,
        objective: str = "auc",
        max_features: int | None = None,
        n_jobs: int | None = None,
        *,
        positive: Any = None,
        weighting: WeightingOption = "auto",
    ) -> None:
        self.grid = grid
        self.auc_tol = auc_tol
        self.order_col = order_col
        self.objective = objective
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.positive = positive
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the terms, then calibrate their sum. `groups` names each row's patient."""
        settings = read_settings(
            self.grid, self.auc_tol, self.order_col, self.objective, self.max_features
        )
        schema, data, groups = read_numbers(X, y, groups, self.n_jobs)
        labels = self._read_labels(X, y, count_rows(data), sample_weight, groups)
        self._learn(
            schema, arrange(data, labels.codes, labels.weights, self.n_jobs), settings, labels
        )
        return self
