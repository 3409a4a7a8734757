"""CALF: a sum of a few columns with small integer weights."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin

from coarsely.core.checks import check_choice, check_flag, check_int, check_real, refuse
from coarsely.core.limits import MAX_SETTINGS, MAX_WEIGHT, check_limit
from coarsely.core.text import one_line
from coarsely.core.types import Array, Floats, Ints
from coarsely.data.estimator import TableEstimator
from coarsely.data.finite import count_rows, read_scoring, read_training
from coarsely.data.targets import read_labels, read_weights
from coarsely.models.calf.search.driver import Settings, search
from coarsely.models.calf.search.sample import Sample, arrange
from coarsely.models.calibration import PointsClassifier, fit_calibration
from coarsely.points.terms import TermColumns, Terms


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


class CalfModel(PointsClassifier, TableEstimator):
    """What every CALF model learns: its terms, their path, and a calibration."""

    feature_index_: Ints
    weights_: Ints
    auc_: Floats
    statistic_: Floats

    @property
    def coef_(self) -> Floats:
        """The weight of each column, 0 where it is unused."""
        coef = np.zeros(self.n_features_in_)
        coef[self.feature_index_] = self.weights_
        return coef

    @abstractmethod
    def term_names(self) -> list[str]:
        """Return the chosen columns' names, or words, in the order of their choice."""

    def points(self, X: Any) -> Floats:
        """Return each row's sum of weight times value."""
        return self._term_columns(X).add_up(self._terms(), self.n_jobs)

    def staged_points(self, X: Any) -> Iterator[Floats]:
        """Yield the points after one term, after two, and so on."""
        return self._term_columns(X).staged(self._terms())

    def __str__(self) -> str:
        """List the terms in the order of their choice, with the training AUC after each."""
        if "schema_" not in vars(self):
            return repr(self)
        if not len(self.weights_):
            return f"{type(self).__name__} with no terms: none gained enough."
        names = list(map(one_line, self.term_names()))
        width = max(4, *map(len, names))
        steps = zip(self.weights_, names, self.auc_, strict=True)
        lines = [f"{weight:+6d}  {name:<{width}}  {auc:12.3f}" for weight, name, auc in steps]
        return "\n".join([f"Weight  {'Term':<{width}}  Training AUC", *lines])

    def _shown(self) -> list[Any]:
        weights = [f"{weight:+d}" for weight in self.weights_]
        aucs = [f"{auc:.3f}" for auc in self.auc_]
        terms = {"Weight": weights, "Term": self.term_names(), "Training AUC": aucs}
        return [terms if weights else str(self)]

    @abstractmethod
    def _term_columns(self, X: Any) -> TermColumns: ...

    def _terms(self) -> Terms:
        return Terms(self.weights_, np.zeros(len(self.weights_)), np.ones(len(self.weights_)))

    def _learn(self, sample: Sample, settings: Settings) -> None:
        path = search(sample, settings, self.n_jobs)
        self.feature_index_, self.weights_ = path.columns, path.weights
        self.statistic_, self.auc_ = path.values, path.values.copy()
        if settings.objective != "auc":
            self.auc_[:] = [sample.auc(s) for s in sample.staged(path.columns, path.weights)]
        self.slope_, self.intercept_ = fit_calibration(path.score, sample.labels, sample.weights)


class ColumnCalf(TransformerMixin, CalfModel):
    """A CALF model whose terms are columns of a numeric table."""

    def transform(self, X: Any) -> Any:
        """Return the chosen columns, in the order of their choice. Sparse input stays sparse."""
        columns = self._term_columns(X)
        if sparse.issparse(X):
            return X.tocsr()[:, self.feature_index_]
        return columns.read(slice(0, columns.n_rows)).T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the chosen columns."""
        return np.array(self._input_names(input_features), dtype=object)[self.feature_index_]

    def term_names(self) -> list[str]:
        return list(self.get_feature_names_out())

    def _term_columns(self, X: Any) -> TermColumns:
        self._require_fitted()
        data = read_scoring(X, self.schema_, self.feature_index_, type(self).__name__, self.n_jobs)
        return TermColumns(data, self.feature_index_, self.schema_)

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

    Attributes:
        feature_index_: The chosen columns, in the order of their choice.
        weights_: The weight of each.
        auc_: The training AUC after each step. `auc_path` gives the held-out AUC.
        statistic_: The objective after each step: the AUC again, or t.
        classes_: The two labels. More points speak for the second.
        slope_: The log-odds that one point is worth.
        intercept_: The log-odds at 0 points.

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
    ) -> None:
        self.grid = grid
        self.auc_tol = auc_tol
        self.order_col = order_col
        self.objective = objective
        self.max_features = max_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the terms, then calibrate their sum. A weight of 2 counts as two rows."""
        settings = read_settings(
            self.grid, self.auc_tol, self.order_col, self.objective, self.max_features
        )
        schema, data = read_training(X, self.n_jobs)
        n_rows = count_rows(data)
        weights = read_weights(sample_weight, n_rows)
        labels = read_labels(y, n_rows, binary=True, weights=weights)
        self._learn(arrange(data, labels.codes, weights, self.n_jobs), settings)
        self.schema_, self.classes_ = schema, labels.classes
        return self
