"""What every estimator that reads a table has in common."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from coarsely.core.notebook import as_html
from coarsely.core.types import Array
from coarsely.data.schema import Notation, Schema, shown_name
from coarsely.data.table import Source, Table
from coarsely.data.weighting import Weighting, WeightingOption, WeightKind


class TableEstimator(BaseEstimator):
    """An estimator that remembers its input columns, and finds them again by name."""

    schema_: Schema
    n_jobs: int | None
    weighting: WeightingOption
    weighting_: WeightKind | None
    """How `fit` took the sample weights, or None if it had none."""
    design_effect_: float
    """How many counted rows held the evidence of one independent row."""

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> Array:
        if not all(isinstance(name, str) for name in self.schema_.names):
            raise AttributeError("The estimator was fitted on columns with no names.")
        return np.array(self.schema_.names, dtype=object)

    def written_as(self, notation: Notation) -> None:
        """Record how the training file wrote its values, so that later text is read in that way."""
        self.schema_ = replace(self.schema_, notation=notation)

    def _keep_weighting(self, found: Weighting) -> None:
        self.weighting_, self.design_effect_ = found.kind, found.design_effect

    def _shown(self) -> list[Any]:
        """Return the texts and tables that a notebook shows of the fitted estimator."""
        return []

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return dict(super()._repr_mimebundle_(**options))
        title = " ".join(repr(self).split())
        return {"text/plain": str(self), "text/html": as_html([title, *self._shown()])}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in vars(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _read_fitted(self, X: Any, only: Collection[int] | None = None) -> Table:
        self._require_fitted()
        source = X if isinstance(X, Source) else Source(X)
        return source.read_like(self.schema_, type(self).__name__, only=only, n_jobs=self.n_jobs)

    def _input_names(self, input_features: Any = None) -> list[str]:
        """Name the input columns as scikit-learn's `get_feature_names_out` does."""
        self._require_fitted()
        own = list(map(shown_name, self.schema_.names))
        if input_features is None:
            return own
        given = list(map(str, input_features))
        if hasattr(self, "feature_names_in_") and given != own:
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != len(own):
            raise ValueError(
                f"input_features should have length equal to {len(own)}, got {len(given)}."
            )
        return given
