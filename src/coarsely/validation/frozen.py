"""A fitted model that is only applied, never fitted, perhaps behind the steps of a pipeline."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals as nw

from coarsely.data.frames import in_memory, is_sparse
from coarsely.points.model import PointsModel
from coarsely.points.training import Training, as_fitted


class Frozen(NamedTuple):
    """A model, what training saw, and the transformers that come before it."""

    model: PointsModel
    training: Training | None
    steps: Sequence[Any]

    @classmethod
    def of(cls, obj: Any, job: str) -> "Frozen":
        if isinstance(obj, cls):
            return obj
        steps = [obj]
        if hasattr(obj, "named_steps"):
            from coarsely.validation.resampling import pipeline_steps  # loads scikit-learn

            steps = pipeline_steps(obj) or steps
        return cls(*as_fitted(steps[-1], job), steps[:-1])

    def prepared(self, X: Any) -> Any:
        """Return the rows as the model itself takes them."""
        for step in self.steps:
            X = step.transform(X)
        return X


def sliceable(X: Any) -> tuple[Any, int]:
    """Return a table, a column or texts in a form that `rows_of` takes, and their length."""
    if is_sparse(X):
        return X.tocsr(), X.shape[0]
    table = in_memory(X)
    return table, len(table)


def rows_of(table: Any, rows: slice) -> Any:
    return None if table is None else nw.to_native(table[rows], pass_through=True)
