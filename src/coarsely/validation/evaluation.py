"""How well a model does on rows that it has not seen, by cross-validation of its whole fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit

from coarsely.core.checks import as_seed, check_int, refuse
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_REPEATS
from coarsely.core.notebook import Shown, one_row
from coarsely.core.progress import track
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.auc import auc
from coarsely.counts.dataset import spread_rows
from coarsely.data.frames import library_of
from coarsely.data.weighting import WeightKind, read_outcome
from coarsely.models.classifier import PointsClassifier
from coarsely.models.folds import HeldOut, fold_aucs, standard_error
from coarsely.models.predictor import PointsPredictor
from coarsely.validation.baseline import Baseline, baseline_scores, check_baseline
from coarsely.validation.fold_auc import FoldAucs, FoldScores, has_one_class
from coarsely.validation.intervals import Calibration, Members, Sample
from coarsely.validation.outcomes.folds import evaluate_outcome
from coarsely.validation.resampling import Resampler, is_fold_count, last_step, pipeline_steps
from coarsely.validation.thresholds import ScoreCounts

_MOST_BANDS, _BAND_ROWS = 10, 20
_REFERENCE_ROWS = 1000
_STEADY, _MOST_ROUNDS = 0.01, 40
"""Folds are cut anew until another seed would move the AUC by about this much, or so often."""


@dataclass(frozen=True, eq=False)
class Evaluation(Shown):
    """What `evaluate` finds. It holds no rows, and no row's exact score.

    Attributes:
        auc: The mean of `fold_aucs`.
        auc_interval: A 95% interval for the AUC, on new rows, of the model fitted on all rows.
        has_signal: Whether it is beyond what a model of noise reaches by luck.
        fold_aucs: The held-out AUC of each fold. Folds that hold out one class count as one.
        repeats: How many times the rows were cut into folds.
        ks: The widest gap between the two classes' distributions of held-out risk.
        brier: The mean of (risk - outcome)^2.
        event_rate: The share of held-out rows that are of the positive class.
        roc: False and true positive rates, at 101 even steps along the curve.
        calibration: Predicted against observed risk. Each row counts once, whatever the repeats.
        scores: The non-events and events at each held-out risk, to three digits.
        auc_by_length: The mean held-out AUC of the first 0, 1, 2... terms of each fold's model.
        error_by_length: Its standard error, from the spread of the folds.
        weighting: How the sample weights were taken, if there were any.
        baseline: The comparison with the baseline, if one was given.
    """

    auc: float
    auc_interval: tuple[float, float]
    has_signal: bool
    fold_aucs: Floats
    repeats: int
    ks: float
    brier: float
    event_rate: float
    roc: tuple[Floats, Floats]
    calibration: Calibration
    scores: ScoreCounts
    auc_by_length: Floats
    error_by_length: Floats
    weighting: WeightKind | None
    baseline: Baseline | None
    library: str | None

    @property
    def baseline_brier(self) -> float:
        """The Brier score of giving every row the same risk."""
        return self.event_rate * (1 - self.event_rate)

    def thresholds(self, at: Any = None) -> Any:
        """Return a frame of what a cut-off would do at each held-out risk, or at the risks `at`.

        Each fold has a model of its own, so the cut-offs are risks and not totals.
        """
        return self.scores.thresholds(at, self.library)

    def _shown(self) -> list[Any]:
        figures = one_row(self, ["auc", "ks", "brier", "baseline_brier", "has_signal"])
        return [str(self), figures, "Calibration on held-out rows", vars(self.calibration)]

    def __str__(self) -> str:
        low, high = self.auc_interval
        return (
            f"Cross-validated AUC: {self.auc:.3f} (95% interval {low:.3f} to {high:.3f}), "
            f"KS: {self.ks:.3f}, Brier score: {self.brier:.3f}"
        ) + ("" if self.baseline is None else f"\n{self.baseline}")


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    random_state: Any = 0,
    sample_weight: Any = None,
    repeats: int | Literal["auto"] = "auto",
    baseline: Any = None,
) -> Any:
    """Repeat the whole fit without each fold, score that fold, and measure the results.

    The AUC is the mean over folds. KS, the Brier score, ROC and calibration pool the held-out
    risks. To test a fitted model on new rows, use `validate`. A model of an amount gets its
    R², and one of a time to event its Harrell's C, as the `score` of the result.

    Args:
        model: One of our models, or a Pipeline that ends in one. It is cloned, not changed.
        X: The table, or texts, as the model takes them.
        y: The labels, of two classes.
        cv: A number of shuffled, stratified folds, or any scikit-learn splitter.
        groups: For each row, its patient or batch. A group is never split.
        random_state: The seed of the shuffle.
        sample_weight: The rows' weights, which the model's `weighting` says how to take.
        repeats: How many times to cut a number of folds. "auto" goes on until the AUC is steady.
        baseline: Any scikit-learn classifier, to be compared on the same folds.

    Examples:
        >>> from sklearn.datasets import load_breast_cancer
        >>> from coarsely import Scorecard
        >>> result = evaluate(Scorecard(max_rules=5), *load_breast_cancer(return_X_y=True))
        >>> low, high = result.auc_interval
        >>> 0.95 < low < result.auc < high < 1
        True
    """
    seed, until_steady = as_seed(random_state), isinstance(repeats, str) and repeats == "auto"
    most = _MOST_ROUNDS if until_steady else check_int("repeats", repeats, 1, MAX_REPEATS)
    if not is_fold_count(cv) and most > 1 and not until_steady:
        refuse("repeats", '1 or "auto" when cv is a splitter, which has its own folds', repeats)
    last = (pipeline_steps(model) or [None])[-1]
    if isinstance(last, PointsPredictor) and not isinstance(last, PointsClassifier):
        if baseline is not None:
            refuse("baseline", "None for a model of an amount or a time to event", baseline)
        rounds = None if until_steady else most
        return evaluate_outcome(model, X, y, cv, groups, seed, sample_weight, rounds)
    if baseline is not None:
        check_baseline(baseline)
    data = Resampler.of(model, X, y, sample_weight, groups)
    _refuse_other_rows(model, data.X, y, sample_weight)
    reference = spread_rows(len(data.origins), _REFERENCE_ROWS)
    paths: list[Floats | HeldOut] = []
    own: list[FoldScores] = []
    its: list[FoldScores] = []
    means: list[float] = []
    for turn in range(most if is_fold_count(cv) else 1):
        folds, done = data.folds(cv, (seed + turn * 0x9E3779B1) % 2**32), len(own)
        title = "Cross-validating" + f", round {turn + 1}" * bool(turn)
        for train, test in track(folds, title, len(folds)):
            fitted, rows = data.fit(train), np.append(test, reference)
            paths.append(data.score(fitted, test, every_stage=True))
            scores = data.log_odds(fitted, rows)
            own.append(FoldScores(test, len(train), *np.split(scores, [len(test)])))
            if baseline is not None:
                scores = baseline_scores(baseline, data, train, rows)
                its.append(FoldScores(test, len(train), *np.split(scores, [len(test)])))
        latest = FoldAucs.of(own[done:], data)
        means.append(latest.mean)
        if until_steady and _is_steady(means, latest, data):
            break

    found, by_length = FoldAucs.of(own, data), fold_aucs(paths)
    rows, risks = np.concatenate([fold.rows for fold in own]), _pooled_risks(own, data)
    events, shares = data.labels.codes[rows], 1 / np.bincount(rows)[rows]
    weights = shares * data.row_weights[rows]
    exact = _count(risks, events, weights)
    return Evaluation(
        auc=found.mean,
        auc_interval=_interval(found, data),
        has_signal=found.is_beyond_chance,
        fold_aucs=found.aucs,
        repeats=len(means),
        ks=float(np.abs(np.diff(exact.flagged / exact.flagged[0])).max()),
        brier=float(np.average((risks - events) ** 2, weights=weights)),
        event_rate=float(np.average(events, weights=weights)),
        roc=exact.roc,
        calibration=_calibration(risks, rows, shares, data),
        scores=_count(_rounded_down(risks), events, weights),
        auc_by_length=by_length.mean(axis=0),
        error_by_length=standard_error(by_length) * len(means) ** 0.5,
        weighting=data.weighting.kind,
        baseline=Baseline.of(baseline, found, FoldAucs.of(its, data)) if its else None,
        library=library_of(X),
    )


def _refuse_other_rows(model: Any, X: Any, y: Any, sample_weight: Any) -> None:
    """A fitted model comes with its own rows only if they give it its training AUC again."""
    last = pipeline_steps(model)[-1]
    if not last.__sklearn_is_fitted__():
        return
    value, training = last.fitted()
    if training is None:
        expected = last.auc_[-1] if len(last.auc_) else 0.5
    else:
        n_totals = len(training.totals)
        sides = np.repeat([0, 1], n_totals)
        expected = auc(np.tile(training.totals, 2), sides, training.counts.T.ravel())
    try:
        totals = value.points(last_step(model, X)[1])
        outcome = read_outcome(y, len(totals), sample_weight, "binary", None, last.weighting)[1]
        assert outcome.labels is not None
        weightings = [outcome.weights, None]
        found = [auc(totals, outcome.labels, weights) for weights in weightings]
    except ValueError:  # it cannot even read them
        found = []
    if not any(abs(abs(each - 0.5) - abs(expected - 0.5)) < 1e-9 for each in found):
        raise InputError(
            "The model was fitted on other rows or weights than these, and evaluate would fit it "
            "anew. To test it as it stands, call validate(model, X, y). To cross-validate its "
            "settings on these rows, pass sklearn.base.clone(model)."
        )


def _interval(found: FoldAucs, data: Resampler) -> tuple[float, float]:
    """Where some folds choose nothing, the model of all rows may lie on either side of that edge.

    Its AUC is then 0.5 if it is empty too. If it is not, only its training AUC bounds it.
    """
    low, high = found.interval()
    if not found.has_empty_models:
        return low, high
    rows = np.arange(len(data.origins))
    bound = float(fold_aucs([data.score(data.fit(rows), rows)])[0, 0])
    return min(low, bound), max(high, bound)


def _is_steady(means: Sequence[float], latest: FoldAucs, data: Resampler) -> bool:
    """A few rounds cannot show their own spread, so the models' instability foretells it."""
    foretold = float(np.sqrt(latest.instability * latest.one_pass))
    if latest.has_empty_models:  # they agree, but other folds may choose something
        foretold = max(foretold, data.chance_spread() / 2)
    if len(means) == 1:
        return foretold <= _STEADY
    spread = max(float(np.std(means, ddof=1)), foretold / 2)
    return len(means) > 2 and spread <= _STEADY * len(means) ** 0.5


def _pooled_risks(folds: Sequence[FoldScores], data: Resampler) -> Floats:
    """Return the held-out risks.

    A fold of one class tilts its model's base rate against its own rows, as in leave-one-out. The
    risks are then handed out again by each row's rank under its model, which has no such tilt.
    """
    risks: Floats = expit(np.concatenate([fold.scores for fold in folds]))
    if not any(has_one_class(fold.rows, data) for fold in folds):
        return risks
    ranks = np.concatenate([fold.ranks(fold.scores) for fold in folds])
    _, places, sizes = np.unique(ranks, return_inverse=True, return_counts=True)
    means: Floats = np.add.reduceat(np.sort(risks), sizes.cumsum() - sizes) / sizes
    return means[places]


def _count(risks: Floats, events: Array, weights: Floats) -> ScoreCounts:
    distinct, places = np.unique(risks, return_inverse=True)
    counts: Array = np.bincount(2 * places + events, weights, 2 * len(distinct))
    return ScoreCounts(distinct, counts.reshape(-1, 2))


def _rounded_down(risks: Floats) -> Floats:
    """Keep three digits, so that a cut-off of three digits flags the same rows as before."""
    scale = 10 ** (2 - np.floor(np.log10(risks.clip(1e-6, 0.999))))
    rounded: Floats = np.floor(risks.clip(0, 0.9995) * scale) / scale
    return rounded


def _calibration(risks: Floats, rows: Ints, shares: Floats, data: Resampler) -> Calibration:
    """Cut bands of rising risk. Equal risks stay together, and no band is only a few rows."""
    _, places = np.unique(risks, return_inverse=True)
    reached = np.bincount(places, shares).cumsum().round(6)
    n_bands, ends = min(_MOST_BANDS, int(reached[-1] // _BAND_ROWS)), [0.0]
    for k in range(1, n_bands):
        end = reached[reached.searchsorted(k * reached[-1] // n_bands)]
        if ends[-1] + _BAND_ROWS <= end <= reached[-1] - _BAND_ROWS:
            ends.append(end)
    bands, weights = np.searchsorted(ends[1:], reached)[places], shares * data.row_weights[rows]
    members = Members(data.units[rows], 2 * bands + data.labels.codes[rows], weights)
    counts: Array = np.bincount(members.cells, weights, 2 * len(ends)).reshape(-1, 2)
    n_units = len(np.unique(members.groups))
    sample = Sample(np.arange(len(ends)), counts, counts, counts, counts, n_units, members)
    rates = [sample.event_rate(slice(k, k + 1)) for k in range(len(ends))]
    sizes = np.diff(np.round([*ends, reached[-1]])).astype(np.int64)
    predicted = np.bincount(bands, weights * risks) / counts.sum(axis=1)
    return Calibration(sizes, predicted, *np.array(rates).T)
