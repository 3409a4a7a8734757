"""The estimators of conditional mutual information, behind the one interface `Measure`."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from coarsely.core.checks import check_choice
from coarsely.flow.measures.base import Measure
from coarsely.flow.measures.coding import Coding
from coarsely.flow.measures.discrete import DiscreteMeasure
from coarsely.flow.measures.gaussian import GaussianMeasure
from coarsely.flow.measures.ksg import KSGMeasure
from coarsely.flow.recording import Recording

__all__ = ["Measure", "MeasureName", "make_measure"]

MeasureName: TypeAlias = Literal["discrete", "gaussian", "ksg"]


def make_measure(
    name: Any,
    recording: Recording,
    columns: Sequence[int],
    n_jobs: int | None = None,
    *,
    c: Any = 3,
    quantize: Any = "quantile",
    k: Any = 4,
    theiler: Any = 0,
) -> Measure:
    """Prepare a measure on these columns. It takes the options that concern it."""
    check_choice("estimator", name, ("discrete", "gaussian", "ksg"))
    if name == "discrete":
        return DiscreteMeasure(recording, columns, n_jobs, Coding.checked(quantize, c))
    if name == "ksg":
        return KSGMeasure(recording, columns, n_jobs, k, theiler)
    return GaussianMeasure(recording, columns, n_jobs)
