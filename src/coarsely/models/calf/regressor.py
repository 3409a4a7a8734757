"""CALF for an amount: a few columns, added or subtracted, that correlate with it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from coarsely.core.blas import one_blas_thread
from coarsely.core.checks import check_flag, check_int, check_real
from coarsely.core.types import Floats, Ints
from coarsely.counts.dataset import read_dataset
from coarsely.data.events import amount_named
from coarsely.data.finite import count_rows
from coarsely.data.frames import is_sparse
from coarsely.data.numbers import Numbers
from coarsely.data.outcome import Outcome
from coarsely.data.schema import Schema
from coarsely.data.weighting import WeightingOption, read_outcome
from coarsely.models.calf.estimator import read_numbers
from coarsely.models.calf.search.pearson import Moments, choose_terms
from coarsely.models.calf.standardized import candidate_terms
from coarsely.models.predictor import PointsRegressor
from coarsely.points.links import Linear
from coarsely.points.model import PointsModel
from coarsely.points.printing import term_names, terms_text
from coarsely.points.terms import Term, term_values


class CalfRegressor(PointsRegressor):
    """A regressor that adds and subtracts a few columns, and draws a line through their sum.

    Each step adds the unused column, with a weight of +1 or -1, that gives the sum the highest
    Pearson correlation with the target. Sparse input is never made dense.

    Args:
        max_features: The most terms to choose.
        tol: The least gain in correlation that is worth a term.
        standardize: Whether each column is first centred and scaled, as columns in different units
            must be. A dense table may then be raw: each common level is a column of 0 and 1, and a
            missing value counts as the mean.
        n_jobs: Threads to use. None uses all cores when the work is large enough.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".

    Attributes:
        correlation_: The training correlation after each step.

    Examples:
        >>> X = [[1, 3, 7], [2, 3, 7], [0, 1, 7], [1, 0, 7], [3, 2, 7], [4, 3, 7]]
        >>> print(CalfRegressor().fit(X, [10, 20, 20, 40, 40, 40]))
        Weight  Term  Training r
            +1  x0         0.596
            -1  x1         1.000
        amount = 10 * total + 30
    """

    correlation_: Floats

    def __init__(
        self,
        max_features: int | None = None,
        tol: float = 1e-3,
        standardize: bool = False,
        n_jobs: int | None = None,
        *,
        weighting: WeightingOption = "auto",
    ) -> None:
        self.max_features = max_features
        self.tol = tol
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the terms, and fit the line. `groups` names each row's patient or customer."""
        tolerance, scaled = (
            check_real("tol", self.tol, 0),
            check_flag("standardize", self.standardize),
        )
        most = (
            None if self.max_features is None else check_int("max_features", self.max_features, 1)
        )
        read = self._read_raw if scaled and not is_sparse(X) else self._read_numbers
        schema, candidates, data, outcome = read(X, y, sample_weight, groups)
        assert outcome.amounts is not None
        rows = slice(None) if (counted := outcome.counted_rows()) is None else counted
        amounts = outcome.amounts[rows]
        weights = np.ones(len(amounts)) if outcome.weights is None else outcome.weights[rows]
        with one_blas_thread():
            moments = Moments.of(_own_matrix(data, rows), weights / weights.sum())
            scales = np.sqrt(np.where(scaled & (moments.variances > 0), moments.variances, 1))
            steps = choose_terms(moments, scales, amounts, tolerance, most)
        terms, mean_total = [], 0.0
        for j, weight, *_ in steps:
            term = Term(schema.names[j], 1) if candidates is None else candidates[j]
            center = float(moments.means[j]) if scaled else 0.0
            terms.append(replace(term, weight=weight, center=center, scale=float(scales[j])))
            mean_total += weight * (moments.means[j] - center)
        slope, used = steps[-1].slope if steps else 0.0, {term.column for term in terms}
        link = Linear(slope, float(moments.shares @ amounts - slope * mean_total))
        target = amount_named(getattr(y, "name", None))
        self.model_ = PointsModel(schema.for_columns(used), target, link, terms=tuple(terms))
        self.correlation_ = np.array([step.correlation for step in steps])
        return self

    @property
    def weights_(self) -> Ints:
        """The weight of each term, in the order of their choice."""
        return self.model_.formula[:, 0].astype(np.int64)

    @property
    def feature_index_(self) -> Ints:
        """The positions of the chosen columns."""
        return np.array(self.model_.columns, np.int64)

    @property
    def coef_(self) -> Floats:
        """The weight of each column, or 0 if it is unused. A category has its first term's."""
        return self.model_.column_weights

    def term_names(self) -> list[str]:
        """Return the names of the terms, in the order of their choice."""
        return term_names(self.fitted().model)

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return terms_text(self.model_, self.correlation_, "r")

    def _shown(self) -> list[Any]:
        return [{"Weight": [f"{w:+d}" for w in self.weights_], "Term": self.term_names()}]

    def _read_numbers(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Schema, list[Term] | None, Any, Outcome]:
        schema, data, groups = read_numbers(X, y, groups, self.n_jobs)
        _, outcome, found = read_outcome(
            y, count_rows(data), sample_weight, "continuous", groups, self.weighting, X
        )
        self._keep_weighting(found)
        return schema, None, data, outcome

    def _read_raw(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Schema, list[Term] | None, Any, Outcome]:
        options = {"groups": groups, "weighting": self.weighting, "n_jobs": self.n_jobs}
        data = read_dataset(X, y, sample_weight, "continuous", **options)
        self._keep_weighting(data.weighting)
        outcome = data.whole().outcome
        terms, table = candidate_terms(data, outcome.weights)
        values = term_values(terms, table) if terms else Numbers.of(np.zeros((table.n_rows, 1)))
        return table.schema, terms, values, outcome

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = bool(self.standardize)
        return tags


def _own_matrix(data: Any, rows: slice | Ints) -> Any:
    """Copy some rows, in doubles, into one dense or CSC matrix."""
    if not isinstance(data, Numbers):
        matrix = data.astype(np.float64)[rows].tocsc()
        matrix.sum_duplicates()
        return matrix
    matrix = np.empty((sum(len(block.columns) for block in data.blocks), data.n_rows))
    for block in data.blocks:
        matrix[block.columns] = block.stored(slice(None)).T
    return matrix.T[rows]
