"""Scored rows, and intervals for figures of them that allow for weights and groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.cuts import distinct_values, quantile_boundaries


class Scored(NamedTuple):
    """Rows that have weight.

    Attributes:
        totals: Each row's total.
        values: Its amount, or its follow-up time.
        events: 1 if it had the event.
        weights: Its weight.
        copies: How many independent rows it stands for: its frequency weight, or 1.
        groups: Its group's key, or None if the rows are independent.
    """

    totals: Array
    values: Floats
    events: Array
    weights: Floats
    copies: Floats
    groups: Ints | None

    def only(self, chosen: Array) -> "Scored":
        return Scored._make(None if each is None else each[chosen] for each in self)

    def margin(self, influences: Floats) -> float:
        """Return half of a 95% interval, given how far a figure moves with each row's weight.

        The variance is the sum of the squared moves of the independent units. Where a few units
        hold most of it, it is itself unsure, and Satterthwaite's degrees of freedom allow for that.
        """
        moves: Array = influences * self.weights / self.copies
        copies = self.copies
        if self.groups is not None:
            moves = np.bincount(np.unique(self.groups, return_inverse=True)[1], moves * copies)
            copies = np.ones(len(moves))
        n, variance = copies.sum(), copies @ moves**2
        if n < 2 or not variance > 0:
            return np.nan
        excess = copies @ (moves**2 / variance) ** 2 - 1 / n
        freedom = min(n - 1, 2 / max(excess, 1e-300))
        return float(stdtrit(freedom, 0.975) * np.sqrt(variance) * n / (n - 1))

    def bands(self, most: int) -> list[tuple[str, "Scored"]]:
        """Cut the rows into bands of totals with about equal weight, and name each."""
        values, sizes = distinct_values(self.totals.astype(np.float64), self.weights)
        cuts = values[quantile_boundaries(np.array(sizes), most)]
        places = np.searchsorted(cuts, self.totals, side="right")
        parts = [self.only(places == band) for band in range(len(cuts) + 1)]
        ends = ([f"{end:.4g}" for end in (own.totals.min(), own.totals.max())] for own in parts)
        return [(" to ".join(dict.fromkeys(e)), own) for e, own in zip(ends, parts, strict=True)]
