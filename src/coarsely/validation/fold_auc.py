"""The AUC of cross-validated scores, and its variance.

DeLong's variance takes the scores as given. But each fold's model has learned from the other folds,
so luck that one fold shares with another counts in both directions. That adds up to the same
variance again, for the part of the scores that is learned from luck. How large a part it is shows
in how much the folds' models disagree on the same rows (a jackknife).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from coarsely.core.errors import InputError
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.auc import Ranked, weight_below
from coarsely.models.folds import TOO_FEW
from coarsely.validation.intervals import wilson
from coarsely.validation.resampling import Resampler

_MOST_LEVERAGE = 40


class FoldScores(NamedTuple):
    """What one fold's model gives its held-out rows, and rows that every fold's model scores."""

    rows: Ints
    n_fitted: int
    scores: Floats
    reference: Floats

    def ranks(self, scores: Floats) -> Floats:
        """Return each score's place among the reference, from -0.5 to 0.5."""
        ordered = np.sort(self.reference)
        below = ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")
        return below / (2 * len(ordered)) - 0.5


@dataclass(frozen=True)
class FoldAucs:
    """The AUC of each fold, and what their mean's variance is made of.

    Attributes:
        aucs: One for each fold. Folds that hold out one class only are pooled into one.
        influences: For each of those, the group of each held-out row and how far it moves the mean.
        ranks: Each fold's ranks of the reference rows.
        leverage: The rows that are fitted for each that is held out.
        n_smaller: The groups in the smaller class.
    """

    aucs: Floats
    influences: Sequence[tuple[Ints, Floats]]
    ranks: Floats
    leverage: float
    n_smaller: int

    @classmethod
    def of(cls, folds: Sequence[FoldScores], data: Resampler) -> Self:
        events, weights = data.labels.codes > 0, data.row_weights
        blocks = [(fold.rows, fold.scores) for fold in folds]
        if lonely := [fold for fold in folds if has_one_class(fold.rows, data)]:
            rows = np.concatenate([fold.rows for fold in lonely])
            blocks.append((rows, np.concatenate([fold.ranks(fold.scores) for fold in lonely])))
        blocks = [(rows, scores) for rows, scores in blocks if not has_one_class(rows, data)]
        if not blocks:
            raise InputError(TOO_FEW)
        shares = [_pair_shares(scores, events[rows], weights[rows]) for rows, scores in blocks]
        aucs = np.array(
            [_mean(own, rows, data) for own, (rows, _) in zip(shares, blocks, strict=True)]
        )
        seen = np.concatenate([rows for rows, _ in blocks])
        sizes = np.array([len(np.unique(data.units[seen[events[seen] == k]])) for k in (0, 1)])
        scale = np.sqrt(sizes / np.maximum(sizes - 1, 1)) / len(blocks)
        influences = []
        for own, (rows, _) in zip(shares, blocks, strict=True):
            codes = data.labels.codes[rows]
            parts = weights[rows] * (scale / np.bincount(codes, weights[rows]))[codes]
            influences.append((data.units[rows], parts * (own - aucs.mean())))
        ranks = np.array([fold.ranks(fold.reference) for fold in folds])
        leverage = float(np.mean([fold.n_fitted / len(fold.rows) for fold in folds]))
        return cls(aucs, influences, ranks, leverage, int(sizes.min()))

    def __sub__(self, other: Self) -> Self:
        """Pair with another model's results on the same folds."""
        pairs = zip(self.influences, other.influences, strict=True)
        influences = [(units, own - its) for (units, own), (_, its) in pairs]
        aucs, ranks = self.aucs - other.aucs, self.ranks - other.ranks
        return replace(self, aucs=aucs, influences=influences, ranks=ranks)

    @property
    def mean(self) -> float:
        return float(self.aucs.mean())

    @property
    def has_empty_models(self) -> bool:
        """Whether some fold's model gives every row the same score."""
        return not self.ranks.any(axis=1).all()

    @cached_property
    def by_group(self) -> Array:
        return np.bincount(*map(np.concatenate, zip(*self.influences, strict=True)))

    @cached_property
    def one_pass(self) -> float:
        """DeLong's variance if each row were held out once. Repeats do not lessen it."""
        squares, turns = 0.0, []
        for units, influence in self.influences:
            present, places = np.unique(units, return_inverse=True)
            squares += float(np.square(np.bincount(places, influence)).sum())
            turns.append(present)
        held_out = np.concatenate(turns)
        return squares * len(held_out) / len(np.unique(held_out))

    @cached_property
    def instability(self) -> float:
        """The share of the scores' variance that is learned from luck, from 0 to 1."""
        whole = float(np.square(self.ranks).mean())
        if len(self.ranks) < 2 or not whole:
            return 0.0
        return min(1.0, self.leverage * float(self.ranks.var(axis=0, ddof=1).mean()) / whole)

    def error(self, instability: float) -> float:
        """Return the standard error of the mean."""
        # The more rows the folds share, the more alike is the luck that they learn.
        overlap = max(1.0, min(self.leverage, _MOST_LEVERAGE) / 4) ** 0.5
        return float(np.sqrt(self.by_group @ self.by_group + instability * overlap * self.one_pass))

    @cached_property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom, which are few if a few groups make the variance."""
        squares = np.square(self.by_group[self.by_group != 0])
        if not squares.sum() > 1e-30:
            return np.inf
        unevenness = float(np.square(squares / squares.sum()).sum()) - 1 / len(squares)
        return max(1.0, min(len(squares) - 1, 2 / max(unevenness, 1e-12)))

    def interval(self) -> tuple[float, float]:
        """Return a 95% interval for the AUC of the model that is fitted on all rows.

        An unstable model still gains from more rows, so the upper end allows twice for that.
        """
        return self._ends(self.instability)[0], self._ends(2 * self.instability)[1]

    @property
    def is_beyond_chance(self) -> bool:
        """On noise all of the scores are luck, however well the folds happen to agree."""
        return self._ends(1)[0] > 0.5

    def _ends(self, instability: float) -> tuple[float, float]:
        """Take the AUC for a share of as many trials as would vary as much."""
        auc, error = self.mean, self.error(instability)
        trials = auc * (1 - auc) / error**2 if error > 1e-10 else self.n_smaller
        low, high = wilson(auc, trials, stdtrit(self.freedom, 0.975))
        return float(low), float(high)

    def against_zero(self) -> tuple[tuple[float, float], float]:
        """Return the 95% interval of a difference, and its two-sided p-value."""
        reach = float(stdtrit(self.freedom, 0.975)) * (error := self.error(self.instability))
        p = 2 * stdtr(self.freedom, -abs(self.mean) / max(error, 1e-9))
        return (self.mean - reach, self.mean + reach), float(p)


def has_one_class(rows: Ints, data: Resampler) -> bool:
    codes = data.labels.codes[rows]
    return bool(codes.min() == codes.max())


def _mean(shares: Floats, rows: Ints, data: Resampler) -> float:
    weights = data.row_weights[rows] * data.labels.codes[rows]
    return round(float(np.average(shares, weights=weights)), 13)


def _pair_shares(scores: Floats, events: Array, weights: Floats) -> Floats:
    """Return, for each row, the share of its pairs with the other class that are in order."""
    order = np.argsort(scores)
    high, low = order[events[order]], order[~events[order]]
    highs, lows = (
        Ranked(scores[side], weights[side] / weights[side].sum()) for side in (high, low)
    )
    shares = np.empty(len(order))
    shares[high], shares[low] = (
        weight_below(highs.values, lows),
        1 - weight_below(lows.values, highs),
    )
    return shares
