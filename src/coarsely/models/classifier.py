"""A `PointsModel` behind scikit-learn's interface for classifiers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats
from coarsely.data.estimator import TableEstimator
from coarsely.data.lazy import lazily
from coarsely.data.schema import Schema
from coarsely.points.model import PointsModel
from coarsely.points.training import Fitted, PointsEstimator

_TILE_ROWS = 32_768


class PointsClassifier(ClassifierMixin, TableEstimator, PointsEstimator):
    """What every model offers once fitted.

    Attributes:
        model_: The fitted model as a value, a `PointsModel`.
        classes_: The two labels, sorted. `predict_proba` and `decision_function` follow them.
    """

    model_: PointsModel
    classes_: Array

    def fitted(self) -> Fitted:
        self._require_fitted()
        return Fitted(self.model_)

    @property
    def schema_(self) -> Schema:
        return self.model_.schema

    @schema_.setter
    def schema_(self, schema: Schema) -> None:
        self.model_ = replace(self.model_, schema=schema)

    @property
    def positive_(self) -> Any:
        """The event: the label whose probability `risk` gives."""
        return self.model_.event.label

    @property
    def slope_(self) -> float:
        """The log-odds of `classes_[1]` that one point is worth."""
        return self._toward_second * self.model_.link.slope

    @property
    def intercept_(self) -> float:
        """The log-odds of `classes_[1]` at 0 points."""
        return self._toward_second * self.model_.link.intercept

    @lazily
    def points(self, X: Any) -> Array:
        """Return each row's total. A frame needs only the columns that the model uses."""
        return self.fitted().model.points(X, self.n_jobs)

    def staged_points(self, X: Any) -> Iterator[Array]:
        """Yield the totals after each step of the search."""
        return self.fitted().model.staged_points(X, self.n_jobs)

    @lazily
    def risk(self, X: Any) -> Floats:
        """Return each row's probability of the event, `positive_`."""
        return self.fitted().model.link(self.points(X))

    @lazily
    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of `classes_[1]`, which are `slope_ * points(X) + intercept_`."""
        log_odds = self.fitted().model.link.log_odds(self.points(X))
        log_odds *= self._toward_second
        return log_odds

    @lazily
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, one column for each of `classes_`."""
        totals, link, event = self.points(X), self.model_.link, self.model_.event.position
        both = np.empty((len(totals), 2))

        def fill(rows: slice) -> None:
            both[rows, event] = risks = link(totals[rows])
            np.subtract(1.0, risks, out=both[rows, 1 - event])

        map_threads(fill, spans(len(both), _TILE_ROWS), self.n_jobs, len(both))
        return both

    @lazily
    def predict(self, X: Any) -> Array:
        """Return the more probable class."""
        places = self.fitted().model.predicted(self.points(X))
        return self.classes_.take(places)

    @property
    def _toward_second(self) -> int:
        return 1 if self.model_.event.position else -1

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
