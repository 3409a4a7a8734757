"""How well a model does on rows that it has not seen, by cross-validation of its whole fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtri
from sklearn.metrics import roc_curve

from coarsely.core.checks import as_seed
from coarsely.core.notebook import Shown, one_row
from coarsely.core.progress import track
from coarsely.core.types import Array, Flags, Floats, Ints
from coarsely.counts.auc import ranked, weight_below
from coarsely.models.folds import fold_aucs, read_cv, standard_error
from coarsely.validation.resampling import Study

_Z = float(ndtri(0.975))
_ROC_POINTS = 101
_MOST_GROUPS, _GROUP_ROWS = 10, 20


@dataclass(frozen=True, eq=False)
class Calibration:
    """Held-out rows in up to ten groups of rising risk, with a 95% interval for each rate."""

    rows: Ints
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Evaluation(Shown):
    """What `evaluate` finds. It holds no rows, and no row's score.

    Attributes:
        auc: The mean of `fold_aucs`.
        auc_interval: Its 95% interval.
        fold_aucs: The held-out AUC of each fold. Folds that hold out one class count as one.
        ks: The widest gap between the two classes' distributions of held-out risk.
        brier: The mean of (risk - outcome)^2.
        event_rate: The share of held-out rows that are of the positive class.
        roc: False and true positive rates, at 101 even steps along the curve.
        calibration: Predicted against observed risk.
        auc_by_length: The mean held-out AUC of the first 0, 1, 2... terms of each fold's model.
        error_by_length: Its standard error, from the spread of the folds.
    """

    auc: float
    auc_interval: tuple[float, float]
    fold_aucs: Floats
    ks: float
    brier: float
    event_rate: float
    roc: tuple[Floats, Floats]
    calibration: Calibration
    auc_by_length: Floats
    error_by_length: Floats

    @property
    def baseline_brier(self) -> float:
        """The Brier score of giving every row the same risk."""
        return self.event_rate * (1 - self.event_rate)

    @property
    def has_signal(self) -> bool:
        """Whether the AUC is beyond chance.

        On noise, each pair of folds agrees by the same luck in both directions, which doubles
        the variance. So the interval is widened by the root of 2 for this question.
        """
        return self.auc - 2**0.5 * (self.auc - self.auc_interval[0]) > 0.5

    def _shown(self) -> list[Any]:
        figures = one_row(self, ["auc", "ks", "brier", "baseline_brier", "has_signal"])
        return [str(self), figures, "Calibration on held-out rows", vars(self.calibration)]

    def __str__(self) -> str:
        low, high = self.auc_interval
        return (
            f"Cross-validated AUC: {self.auc:.3f} (95% interval {low:.3f} to {high:.3f}), "
            f"KS: {self.ks:.3f}, Brier score: {self.brier:.3f}"
        )


class _Scored(NamedTuple):
    """Held-out rows: the group of each, its class, and its log-odds."""

    units: Ints
    positive: Flags
    log_odds: Floats

    @property
    def has_both_classes(self) -> bool:
        return bool(self.positive.any() and not self.positive.all())


def evaluate(
    model: Any, X: Any, y: Any, *, cv: Any = 5, groups: Any = None, random_state: Any = 0
) -> Evaluation:
    """Repeat the whole fit without each fold, score that fold, and measure the results.

    The AUC is the mean over folds, and its variance is DeLong's, from each row's share of the
    pairs in the right order. KS, the Brier score, ROC and calibration pool the held-out risks.

    Args:
        model: One of our models, or a Pipeline that ends in one. It is cloned, not changed.
        X: The table, or texts, as the model takes them.
        y: The labels, of two classes.
        cv: A number of shuffled, stratified folds, or any scikit-learn splitter.
        groups: For each row, its patient or batch. A group is never split.
        random_state: The seed of the shuffle.

    Examples:
        >>> from sklearn.datasets import load_breast_cancer
        >>> from coarsely import Scorecard
        >>> result = evaluate(Scorecard(max_rules=5), *load_breast_cancer(return_X_y=True))
        >>> low, high = result.auc_interval
        >>> 0.95 < low < result.auc < high < 1
        True
    """
    seed = as_seed(random_state)
    study = Study.of(model, X, y, groups)
    folds = study.folds(read_cv(cv, grouped=groups is not None, seed=seed))
    paths, scored = [], []
    for train, test in track(folds, "Cross-validating", len(folds)):
        fitted = study.fit(train)
        paths.append(study.score(fitted, test, every_stage=True))
        log_odds = study.log_odds(fitted, test)
        scored.append(_Scored(study.units[test], study.labels.codes[test] > 0, log_odds))
    by_length, pooled = fold_aucs(paths), _joined(scored)
    aucs, interval = _auc_with_interval(scored)
    risks = expit(pooled.log_odds)
    false, true, _ = roc_curve(pooled.positive, pooled.log_odds)
    along = np.linspace(0, 2, _ROC_POINTS)
    return Evaluation(
        auc=float(aucs.mean()),
        auc_interval=interval,
        fold_aucs=aucs,
        ks=float(np.abs(true - false).max()),
        brier=float(np.mean((risks - pooled.positive) ** 2)),
        event_rate=float(pooled.positive.mean()),
        roc=(np.interp(along, false + true, false), np.interp(along, false + true, true)),
        calibration=_calibration(risks, pooled.positive),
        auc_by_length=by_length.mean(axis=0),
        error_by_length=standard_error(by_length),
    )


def _joined(parts: Sequence[_Scored]) -> _Scored:
    return _Scored(*map(np.concatenate, zip(*parts, strict=True)))


def _auc_with_interval(folds: Sequence[_Scored]) -> tuple[Floats, tuple[float, float]]:
    """Return each fold's AUC, and an interval for their mean that allows for groups and repeats."""
    lonely = [fold for fold in folds if not fold.has_both_classes]
    blocks = [*folds, _joined(lonely)] if lonely else folds
    blocks = [block for block in blocks if block.has_both_classes]
    aucs, influences = zip(*map(_auc_and_influence, blocks), strict=True)
    units, positive, _ = _joined(blocks)
    by_unit = np.bincount(units, np.concatenate(influences)) / len(blocks)
    auc, variance = float(np.mean(aucs)), float(by_unit @ by_unit)
    # The AUC counts as a share of this many trials, which keeps its interval inside 0 to 1.
    trials = min(np.count_nonzero(np.bincount(units, side)) for side in (positive, ~positive))
    low, high = _wilson(auc, auc * (1 - auc) / variance if variance > 1e-20 else trials)
    return np.array(aucs), (float(low), float(high))


def _auc_and_influence(fold: _Scored) -> tuple[float, Floats]:
    """A row's influence is how far its own share of well-ordered pairs moves the AUC."""
    order = np.argsort(fold.log_odds)
    positives, negatives = order[fold.positive[order]], order[~fold.positive[order]]
    high, low = fold.log_odds[positives], fold.log_odds[negatives]
    shares = np.empty(len(order))
    shares[positives] = weight_below(high, ranked(low)) / len(low)
    shares[negatives] = 1 - weight_below(low, ranked(high)) / len(high)
    auc, sizes = shares[positives].mean(), np.where(fold.positive, len(high), len(low))
    return float(auc), (shares - auc) / np.sqrt(sizes * np.maximum(sizes - 1, 1))


def _wilson(share: Any, trials: Any) -> tuple[Array, Array]:
    """Return Wilson's 95% interval."""
    pull = _Z**2 / trials
    middle, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
    return np.clip(low, 0, share), np.clip(high, share, 1)


def _calibration(risks: Floats, positive: Flags) -> Calibration:
    """Group the rows by risk. Equal risks stay together, and no group is only a few rows."""
    ordered, starts = np.sort(risks), [0]
    n_groups = min(_MOST_GROUPS, len(risks) // _GROUP_ROWS)
    for k in range(1, n_groups):
        start = int(ordered.searchsorted(ordered[k * len(risks) // n_groups - 1], side="right"))
        if starts[-1] + _GROUP_ROWS <= start <= len(risks) - _GROUP_ROWS:
            starts.append(start)
    groups = ordered[starts[1:]].searchsorted(risks, side="right")
    rows = np.bincount(groups)
    predicted, observed = (np.bincount(groups, values) / rows for values in (risks, positive))
    return Calibration(rows, predicted, observed, *_wilson(observed, rows))
