"""What every estimator that reads a table has in common."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from coarsely.core.notebook import as_html
from coarsely.core.types import Array
from coarsely.data.table import Schema, Source, Table


class TableEstimator(BaseEstimator):
    """An estimator that remembers its input columns, and finds them again by name.

    The fitted state is exactly the attributes annotated on the class whose names end in an
    underscore. That is what the model file holds; everything else is derived from it.
    """

    schema_: Schema
    n_jobs: int | None

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> Array:
        if not all(isinstance(name, str) for name in self.schema_.names):
            raise AttributeError("The estimator was fitted on columns with no names.")
        return np.array(self.schema_.names, dtype=object)

    def _shown(self) -> list[Any]:
        """Return the texts and tables that a notebook shows of the fitted estimator."""
        return []

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if "schema_" not in vars(self):
            return dict(super()._repr_mimebundle_(**options))
        title = " ".join(repr(self).split())
        return {"text/plain": str(self), "text/html": as_html([title, *self._shown()])}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def _require_fitted(self) -> None:
        if "schema_" not in vars(self):
            check_is_fitted(self, "schema_")

    def _read_fitted(self, X: Any, only: Collection[int] | None = None) -> Table:
        self._require_fitted()
        source = X if isinstance(X, Source) else Source(X)
        return source.read_like(self.schema_, type(self).__name__, only=only, n_jobs=self.n_jobs)

    def _input_names(self, input_features: Any = None) -> list[str]:
        """Name the input columns as scikit-learn's `get_feature_names_out` does."""
        self._require_fitted()
        own = [name if isinstance(name, str) else f"x{name}" for name in self.schema_.names]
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
