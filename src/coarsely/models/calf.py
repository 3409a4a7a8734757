"""CALF: a sum of a few columns with small integer weights."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin

from coarsely.core.checks import check_choice, check_flag, check_int, check_real, refuse
from coarsely.core.estimator import TableEstimator
from coarsely.core.numbers import Numbers
from coarsely.core.targets import read_labels, read_weights
from coarsely.core.threads import check_jobs
from coarsely.core.types import Array, Floats, Ints
from coarsely.models.calf_input import Terms, add_up, read_scoring, read_training, term_values
from coarsely.models.calf_search.driver import Settings, search
from coarsely.models.calf_search.sample import Sample, arrange
from coarsely.models.calibration import PointsClassifier, fit_calibration

_LARGEST_WEIGHT = 1_000_000


def read_settings(
    grid: Any, auc_tol: Any, order_col: Any, objective: Any, max_features: Any
) -> Settings:
    """Check the parameters of one search."""
    given = [grid] if isinstance(grid, Integral) else grid
    is_list = isinstance(given, Sequence | set) or np.ndim(given) == 1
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
    return is_integer and abs(int(value)) <= _LARGEST_WEIGHT


class CalfModel(PointsClassifier, TableEstimator):
    """What every CALF model learns: its terms, their path, and a calibration."""

    feature_index_: Ints
    weights_: Ints
    auc_: Floats
    statistic_: Floats

    def _learn(self, sample: Sample, settings: Settings) -> None:
        path = search(sample, settings, self.n_jobs)
        self.feature_index_, self.weights_ = path.columns, path.weights
        self.statistic_ = self.auc_ = path.values
        if settings.objective != "auc":
            self.auc_ = np.array(
                [sample.auc(score) for score in sample.staged(path.columns, path.weights)]
            )
        self.slope_, self.intercept_ = fit_calibration(path.score, sample.labels, sample.weights)


class ColumnCalf(TransformerMixin, CalfModel):
    """A CALF model whose terms are columns of a numeric table."""

    @property
    def coef_(self) -> Floats:
        """The weight of each input column, 0 where it is unused."""
        coef = np.zeros(self.n_features_in_)
        coef[self.feature_index_] = self.weights_
        return coef

    def points(self, X: Any) -> Floats:
        """Return each row's sum of weight times value, added in the order of the terms."""
        return add_up(self._read(X), self._terms(), self.schema_, self.n_jobs)

    def staged_points(self, X: Any) -> Iterator[Floats]:
        """Yield the points after one term, after two, and so on."""
        data, terms = self._read(X), self._terms()
        n_rows = data.n_rows if isinstance(data, Numbers) else data.shape[0]
        points = np.zeros(n_rows)
        for k, values in enumerate(term_values(data, slice(0, n_rows), terms, self.schema_)):
            points = points + terms.weights[k] * ((values - terms.centers[k]) / terms.scales[k])
            yield points

    def transform(self, X: Any) -> Any:
        """Return the chosen columns, in the order of their choice. Sparse input stays sparse."""
        data = self._read(X)
        if sparse.issparse(X):
            return X.tocsr()[:, self.feature_index_]
        return term_values(data, slice(0, data.n_rows), self._terms(), self.schema_).T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self._input_names(input_features), dtype=object)[self.feature_index_]

    def _terms(self) -> Terms:
        n_terms = len(self.weights_)
        return Terms(self.feature_index_, self.weights_, np.zeros(n_terms), np.ones(n_terms))

    def _read(self, X: Any) -> Any:
        self._require_fitted()
        return read_scoring(X, self.schema_, self._terms(), type(self).__name__, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Calf(ColumnCalf):
    """Coarse approximation linear function."""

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
        check_jobs(self.n_jobs)
        settings = read_settings(
            self.grid, self.auc_tol, self.order_col, self.objective, self.max_features
        )
        schema, data, n_rows = read_training(X, self.n_jobs)
        weights = read_weights(sample_weight, n_rows)
        labels = read_labels(y, n_rows, binary=True, weights=weights)
        self._learn(arrange(data, labels.codes, weights, self.n_jobs), settings)
        self.schema_, self.classes_ = schema, labels.classes
        return self
