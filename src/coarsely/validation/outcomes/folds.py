"""Cross-validation of the whole fit, for an amount or a time to event."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.metrics import r2_score

from coarsely.core.checks import check_int
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.concordance import concordance
from coarsely.data.follow_up import read_follow_up
from coarsely.data.frames import is_sparse, library_of
from coarsely.data.outcome import Outcome
from coarsely.data.repeats import unit_codes
from coarsely.data.tabulated import as_table
from coarsely.data.weighting import read_outcome
from coarsely.models.folds import read_cv, read_groups
from coarsely.validation.frozen import sliceable
from coarsely.validation.outcomes.results import TITLES
from coarsely.validation.resampling import (
    for_folds,
    is_fold_count,
    last_step,
    pipeline_steps,
    take_rows,
)

_STEADY_ROWS, _MOST_ROUNDS = 1000, 10
"""By default the folds are cut again until so many rows have been held out, or so often."""


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeEvaluation:
    """A model's R², or its Harrell's C, on rows that its fit did not see.

    Attributes:
        figure: "r2" or "c_index".
        score: Its mean over the folds.
        fold_scores: Its value in each fold that can give one.
    """

    figure: str
    score: float
    fold_scores: Floats

    def __repr__(self) -> str:
        own = self.fold_scores
        return (
            f"Cross-validated {TITLES[self.figure]} {self.score:z.3f} "
            f"({len(own)} folds, from {own.min():z.3f} to {own.max():z.3f})"
        )


def evaluate_outcome(
    model: Any,
    X: Any,
    y: Any,
    cv: Any,
    groups: Any,
    seed: int,
    sample_weight: Any,
    rounds: int | None,
) -> OutcomeEvaluation:
    """Fit without each fold, which keeps groups whole, and measure that fold."""
    last, n_rows = pipeline_steps(model)[-1], sliceable(X)[1]
    X, is_amount = X.tocsr() if is_sparse(X) else X, is_regressor(last)
    table = as_table(X) if library_of(X) or groups is not None else None
    _, outcome, found = read_outcome(
        y,
        n_rows,
        sample_weight,
        "continuous" if is_amount else "survival",
        groups,
        last.weighting,
        table,
    )
    if last.__sklearn_is_fitted__() and not _was_fitted_on(model, X, outcome):
        raise InputError(
            "These are not the rows that the model was fitted on, and evaluate would fit it anew. "
            "To test it on new rows, use validate. To cross-validate, give clone(model)."
        )
    if groups is None and table is not None and found.unit is not None:
        groups = unit_codes(table, found.unit)
    units = read_groups(groups, n_rows)
    if outcome.times is None:
        target = outcome.amounts
    else:
        fields = list(zip(_names(y), (bool, float), strict=True))
        target = np.rec.fromarrays([outcome.labels == 1, outcome.times], dtype=fields)
    assert target is not None
    if is_fold_count(cv):
        rounds = rounds or min(-(-_STEADY_ROWS // n_rows), _MOST_ROUNDS)
        folds = _dealt(
            np.arange(n_rows) if units is None else units, check_int("cv", cv, 2), rounds, seed
        )
    else:
        folds = list(read_cv(cv, grouped=False).split(X, target, units))
    scores, weights = [], outcome.weights
    for train, test in track(folds, "Cross-validating", len(folds)):
        fresh, prefix = (
            for_folds(model),
            "".join(f"{n}__" for n, _ in getattr(model, "steps", ())[-1:]),
        )
        pipeline_steps(fresh)[-1].set_params(weighting=found.kind or "auto")
        design = {"sample_weight": weights, "groups": units}
        given = {prefix + name: own[train] for name, own in design.items() if own is not None}
        given.setdefault(f"{prefix}groups", False)  # type: ignore[arg-type]
        fresh.fit(take_rows(X, train), target[train], **given)
        scores.append(_score(fresh.predict(take_rows(X, test)), outcome, test))
    if not len(known := np.array(scores)[np.isfinite(scores)]):
        raise InputError("No fold has enough rows to be measured. Use fewer folds, or more rows.")
    return OutcomeEvaluation("r2" if is_amount else "c_index", float(known.mean()), known)


def _names(y: Any) -> list[str]:
    """Keep the names of the outcome's columns, which a card then never takes for predictors."""
    *_, event, time = read_follow_up(y)
    return [event or "the event", time or "the time"]


def _dealt(units: Array, n_folds: int, rounds: int, seed: int) -> list[tuple[Ints, Ints]]:
    if (n_units := units.max() + 1) < n_folds:
        raise InputError(
            f"There are {n_units} rows or groups, which is too few for {n_folds} folds."
        )
    random = np.random.default_rng(seed)
    deals = (random.permutation(n_units).take(units) % n_folds for _ in range(rounds))
    return [
        (np.flatnonzero(own != k), np.flatnonzero(own == k))
        for own in deals
        for k in range(n_folds)
    ]


def _score(predicted: Floats, outcome: Outcome, rows: Ints) -> float:
    weights = np.ones(len(rows)) if outcome.weights is None else outcome.weights[rows]
    if outcome.amounts is None:
        assert outcome.labels is not None and outcome.times is not None
        return concordance(predicted, outcome.labels[rows], outcome.times[rows], weights).c_index
    amounts = outcome.amounts[rows]
    if len(np.unique(amounts[weights > 0])) < 2:
        return np.nan
    return float(r2_score(amounts, predicted, sample_weight=weights))


def _was_fitted_on(model: Any, X: Any, outcome: Outcome) -> bool:
    """A card's own rows give its counts at each total again, and CALF's its correlation."""
    last, X = last_step(model, X)
    (value, training), weights = last.fitted(), outcome.weights
    totals = value.points(X)
    if training is None:
        if not len(last.correlation_):
            return True
        moments = np.cov(totals, outcome.amounts, aweights=weights)
        return bool(
            np.isclose(moments[0, 1], last.correlation_[-1] * moments.diagonal().prod() ** 0.5)
        )
    shares = [np.average(totals == total, weights=weights) for total in training.totals]
    return bool(np.allclose(shares, training.counts.sum(axis=1) / training.counts.sum()))
