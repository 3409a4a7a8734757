"""A `PointsModel` behind scikit-learn's interface for classifiers."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats
from coarsely.data.lazy import lazily
from coarsely.models.predictor import PointsPredictor

_TILE_ROWS = 32_768


class PointsClassifier(ClassifierMixin, PointsPredictor):
    """What every model of yes or no offers once fitted.

    Attributes:
        classes_: The two labels, sorted. `predict_proba` and `decision_function` follow them.
    """

    classes_: Array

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
    def risk(self, X: Any) -> Floats:
        """Return each row's probability of the event, `positive_`."""
        return self.fitted().model.link(self.points(X))

    @lazily
    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of `classes_[1]`, which are `slope_ * points(X) + intercept_`."""
        log_odds = self.fitted().model.logistic.log_odds(self.points(X))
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
