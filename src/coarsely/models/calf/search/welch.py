"""Welch's t of candidates, from each class's means and sums of squares. Nothing is sorted.

For a score s and a column x, SS(s + w x) = SS(s) + 2 w SP(s, x) + w^2 SS(x), so one product of
the matrix with the centred score serves every candidate of a step.
"""

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints
from coarsely.models.calf.search.objective import Bound, Objective
from coarsely.models.calf.search.sample import Sample

_LARGEST_T = 1e8
"""Where neither class has any spread, t is this and not infinite."""
_ROUNDING = 1e-15


class WelchT(Objective):
    """t = (mean1 - mean0) / sqrt(var1 / n1 + var0 / n0), with weights counted as rows."""

    def __init__(self, sample: Sample, n_jobs: int | None) -> None:
        super().__init__(sample, n_jobs)
        sizes = sample.class_weights
        if sizes.min() <= 1:
            raise InputError(
                'objective="t" needs a variance, so each class needs more than one row (or a '
                'total weight above 1). Use objective="auc".'
            )
        self.value, self.noise = 0.0, 1e-11
        self._divisors = sizes * (sizes - 1)
        self._means, squares = _column_moments(sample)
        self._gaps = self._means[:, 1] - self._means[:, 0]
        self._variances = (squares / self._divisors).sum(axis=1)
        self._sizes = np.abs(sample.extremes).max(axis=0)

    def goal(self, tolerance: float) -> float:
        return self.value * (1 + tolerance)

    def gain(self, value: float) -> float:
        return value / self.value - 1 if self.value else np.inf

    def add(self, column: int, weight: float, value: float) -> None:
        super().add(column, weight, value)
        self.noise = 1e-11 * max(value, 1.0)

    def bounds(self) -> list[Bound]:
        return [self._from_sums]

    def exact(self, column: int, weight: float) -> float:
        gap, variance, _ = self._moments(self.sample.plus(self.score, column, weight))
        return float(_ratio(gap, variance))

    def _from_sums(self, columns: Ints, weights: Floats) -> Floats:
        gap, variance, pulls = self._moments(self.score)
        # Sums of products lose digits to offsets. Leaving room for that makes this a true bound.
        slip = _ROUNDING * np.sqrt(self.sample.n_rows) * 4
        slip = slip * (np.abs(self.score).max() + np.abs(weights) * self._sizes[columns])
        own = weights**2 * self._variances[columns]
        variances = variance + 2 * weights * _products(self.sample, pulls)[columns] + own
        doubt = slip * np.sqrt((variance + own) / self.sample.class_weights.min().clip(2)) * 8
        gaps = np.maximum(gap + weights * self._gaps[columns] + slip, 0)
        return _ratio(gaps, np.maximum(variances - doubt - 1e-12 * (variance + own), 0))

    def _moments(self, score: Floats) -> tuple[float, float, Floats]:
        """Return the gap between the means, its variance, and each row's share in covariances."""
        weights, pulls, means, variance = self.sample.row_weights, np.empty(len(score)), [], 0.0
        for label, side in enumerate(self.sample.sides):
            apart = score[side] - score[0]
            means.append((weights[side] * apart).sum() / self.sample.class_weights[label])
            apart -= means[-1]
            pulls[side] = weights[side] * apart / self._divisors[label]
            variance += (pulls[side] * apart).sum()
        return means[1] - means[0], variance, pulls


def _ratio(gap: Floats | float, variance: Floats | float) -> Floats:
    error = np.maximum(np.sqrt(variance), np.abs(gap) / _LARGEST_T)
    return np.asarray(gap / np.maximum(error, 1e-300))


def _products(sample: Sample, vector: Floats) -> Floats:
    if sample.is_sparse:
        return np.asarray(sample.columns @ vector)
    return np.asarray(np.einsum("ji,i->j", sample.columns, vector))


def _column_moments(sample: Sample) -> tuple[Floats, Floats]:
    """Return each column's mean and sum of squared deviations, in each class."""
    if sample.is_sparse:
        data, sizes = sample.columns.data, sample.class_weights
        means = sample.class_sums(data) / sizes
        zeros = sizes - sample.class_sums(np.ones(len(data)))
        # In a full column the weight of the zeros must be exactly 0, not a rounding error.
        n_rows = [side.stop - side.start for side in sample.sides]
        zeros[np.diff(sample.class_starts).reshape(-1, 2) == n_rows] = 0
        apart = np.repeat(means.ravel(), np.diff(sample.class_starts))
        apart -= data
        return means, sample.class_sums(np.square(apart, out=apart)) + zeros * means**2
    means, squares = np.array([sample.moments(side) for side in sample.sides]).transpose(1, 2, 0)
    return means, squares
