"""A `PointsModel` behind scikit-learn's interface, and that interface for regressors."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.base import RegressorMixin

from coarsely.core.types import Array, Floats
from coarsely.data.estimator import TableEstimator
from coarsely.data.lazy import lazily
from coarsely.data.schema import Schema
from coarsely.points.model import PointsModel
from coarsely.points.training import Fitted, PointsEstimator


class PointsPredictor(TableEstimator, PointsEstimator):
    """What every model offers once fitted.

    Attributes:
        model_: The fitted model as a value, a `PointsModel`.
    """

    model_: PointsModel

    def fitted(self) -> Fitted:
        self._require_fitted()
        return Fitted(self.model_)

    @property
    def schema_(self) -> Schema:
        return self.model_.schema

    @schema_.setter
    def schema_(self, schema: Schema) -> None:
        self.model_ = replace(self.model_, schema=schema)

    @lazily
    def points(self, X: Any) -> Array:
        """Return each row's total. A frame needs only the columns that the model uses."""
        return self.fitted().model.points(X, self.n_jobs)

    def staged_points(self, X: Any) -> Iterator[Array]:
        """Yield the totals after each step of the search."""
        return self.fitted().model.staged_points(X, self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)


class PointsRegressor(RegressorMixin, PointsPredictor):
    """What every model of an amount offers once fitted."""

    @property
    def slope_(self) -> float:
        """The amount that one point is worth."""
        return self.model_.link.slope

    @property
    def intercept_(self) -> float:
        """The amount at 0 points."""
        return self.model_.link.intercept

    @lazily
    def predict(self, X: Any) -> Floats:
        """Return each row's expected amount, which is `slope_ * points(X) + intercept_`."""
        return self.fitted().model.link(self.points(X))
