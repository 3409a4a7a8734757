"""Judge estimates against their surrogates."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from coarsely.core.types import Flags, Floats

ROUNDING = 1e-11
"""Values of information that are closer than this are equal."""
_SMALLEST = 1e-300


def p_values(observed: Any, null: Floats) -> Floats:
    """Return (b + 1) / (n + 1), where b of the n surrogates along the last axis are no smaller."""
    reached = (null >= np.asarray(observed)[..., None] - ROUNDING).sum(axis=-1)
    return np.asarray((reached + 1) / (null.shape[-1] + 1))


def adjusted(p_values: Floats) -> Floats:
    """Return Benjamini and Hochberg's adjustment of the p-values that are not NaN."""
    result, tested = np.full_like(p_values, np.nan), ~np.isnan(p_values)
    result[tested] = false_discovery_control(p_values[tested])
    return result


def at_floor(p_value: Any, n_surrogates: Any) -> Flags:
    """Flag the p-values of tests in which no surrogate was as large as the estimate."""
    return np.asarray((n_surrogates > 0) & (p_value * (n_surrogates + 1) < 1.5))


def p_text(p_value: float, n_surrogates: int) -> str:
    """Write "p = 0.03", or "p ≤ 0.005" at the floor, where more surrogates might give far less."""
    is_bound = at_floor(p_value, n_surrogates) or p_value < _SMALLEST
    return f"p {'≤' if is_bound else '='} {max(p_value, _SMALLEST):.2g}"


class Significance(NamedTuple):
    """The estimates of several candidates, and a row of surrogate values for each.

    Each candidate is judged against the best of all candidates in every surrogate, so the
    p-values allow for the search (Westfall and Young's maximum statistic).
    """

    values: Floats
    null: Floats

    @property
    def effective(self) -> Floats:
        """The estimates less their bias, which is the mean of their surrogates."""
        return np.asarray(self.values - self.null.mean(axis=1))

    @property
    def scores(self) -> Floats:
        """Each candidate's estimate, then its surrogates, as standard scores."""
        centres, spreads = self._standard()
        excess = np.column_stack([self.values, self.null]) - centres[:, None]
        excess[np.abs(excess) < ROUNDING] = 0.0
        return np.asarray(excess / spreads[:, None])

    @property
    def p_values(self) -> Floats:
        if len(self.values) == 1:
            return p_values(self.values, self.null)
        scores = self.scores
        return p_values(scores[:, 0], scores[:, 1:].max(axis=0))

    def levels(self, alpha: float) -> Floats:
        """Return the value that each estimate must pass to be significant at `alpha`."""
        best = np.sort(self.scores[:, 1:].max(axis=0))
        score = best[-max(int(alpha * (len(best) + 1)), 1)]
        centres, spreads = self._standard()
        return np.asarray(centres + score * spreads)

    def _standard(self) -> tuple[Floats, Floats]:
        """Return each candidate's mean and spread, with the top tenth of its values clipped.

        The estimate takes part as a surrogate does. Left out, it would stray further than they do,
        and look significant too often. The clip keeps a strong link from inflating its own spread.
        """
        pooled = np.sort(np.column_stack([self.values, self.null]))
        pooled = np.minimum(pooled, pooled[:, [-1 - pooled.shape[1] // 10]])
        spreads = pooled.std(axis=1)
        return pooled.mean(axis=1), np.maximum(spreads, max(np.median(spreads) / 4, 1e-9))
