"""Another classifier, fitted on the same folds and compared row by row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints
from coarsely.validation.fold_auc import FoldAucs
from coarsely.validation.resampling import Resampler, last_step, pipeline_steps

_SCORERS = "predict_proba", "decision_function"


@dataclass(frozen=True)
class Baseline:
    """How the model compares with the baseline.

    Attributes:
        name: The baseline's class, or that of its last step.
        auc: Its cross-validated AUC.
        auc_interval: The 95% interval of that.
        difference: The model's AUC less the baseline's.
        difference_interval: Its 95% interval. Luck that both share cancels out.
        p_value: The two-sided p-value of no difference.
    """

    name: str
    auc: float
    auc_interval: tuple[float, float]
    difference: float
    difference_interval: tuple[float, float]
    p_value: float

    @classmethod
    def of(cls, baseline: Any, own: FoldAucs, its: FoldAucs) -> Self:
        name, gap = type(pipeline_steps(baseline)[-1]).__name__, own - its
        return cls(name, its.mean, its.interval(), gap.mean, *gap.against_zero())

    def __str__(self) -> str:
        low, high = self.difference_interval
        return (
            f"{self.name} on the same folds: AUC {self.auc:.3f}. The model's is "
            f"{self.difference:+z.3f} from that (95% interval {low:+.3f} to {high:+.3f})."
        )


def check_baseline(baseline: Any) -> None:
    steps = pipeline_steps(baseline)
    is_model = steps and hasattr(steps[-1], "fit") and not isinstance(steps[-1], type)
    if not (is_model and any(hasattr(steps[-1], name) for name in _SCORERS)):
        refuse("baseline", "a classifier with predict_proba or decision_function", baseline)


def baseline_scores(baseline: Any, data: Resampler, train: Ints, rows: Ints) -> Floats:
    """Fit the baseline on `train`, and return scores of `rows` that rise with the event's risk."""
    try:
        last, X = last_step(data.fit(train, baseline), data.table(rows))
        scores = getattr(last, next(name for name in _SCORERS if hasattr(last, name)))(X)
    except (ValueError, TypeError) as error:
        raise InputError(
            "The baseline cannot take this table. If it has text or gaps, put an encoder such as "
            f"OptimalBinning(encode='woe') before it in a Pipeline. It says: {error}"
        ) from error
    scores, place = np.asarray(scores, float), list(last.classes_).index(data.labels.classes[1])
    return np.array(scores[:, place] if scores.ndim == 2 else scores * (2 * place - 1))
