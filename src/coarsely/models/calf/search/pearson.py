"""Choose terms by the Pearson correlation of their sum with an amount, from running sums.

For a score s and a column x, cov(s + w x, y) = cov(s, y) + w cov(x, y), and
var(s + w x) = var(s) + 2 w cov(s, x) + var(x) for w of 1 or -1. So a step costs one product of the
matrix with the column that was just chosen, and a sparse matrix is never made dense.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from coarsely.core.types import Floats

_SIGNS = np.array([1.0, -1.0])
_TIE = 1e-11


class Moments(NamedTuple):
    """A matrix, centred if dense, with each row's share and each column's mean and variance."""

    matrix: Any
    shares: Floats
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, matrix: Any, shares: Floats) -> "Moments":
        """Take a CSC matrix, or a dense one that may be overwritten. No row's share may be 0."""
        if not sparse.issparse(matrix):
            firsts = matrix[0].copy()
            matrix -= firsts  # so that a constant column is exactly 0
            matrix -= (shifts := shares @ matrix)
            variances = np.einsum("i,ij,ij->j", shares, matrix, matrix)
            return cls(matrix, shares, firsts + shifts, variances)
        means, width = shares @ matrix, matrix.shape[1]
        columns, own = np.repeat(np.arange(width), np.diff(matrix.indptr)), shares[matrix.indices]
        variances = np.bincount(columns, own * (matrix.data - means[columns]) ** 2, width)
        variances = variances + means**2 * (1 - np.bincount(columns, own, width)).round(13)
        return cls(matrix, shares, means, np.where(variances > 1e-24 * means**2, variances, 0))

    def covariances(self, centred: Floats) -> Floats:
        products: Floats = (self.shares * centred) @ self.matrix
        return products

    def centred(self, column: int) -> Floats:
        own = self.matrix[:, [column]]
        values: Floats = own.toarray() - self.means[column] if sparse.issparse(own) else own
        return values.ravel()


class Step(NamedTuple):
    """A term, then the correlation and the least-squares slope of the sum so far."""

    column: int
    weight: int
    correlation: float
    slope: float


def choose_terms(
    moments: Moments, scales: Floats, amounts: Floats, tolerance: float, most: int | None
) -> list[Step]:
    """Add the term that raises the correlation most. Ties go to the lowest column, and to +1."""
    amounts = amounts - amounts[0]
    amounts -= moments.shares @ amounts
    spread, unused = np.sqrt(moments.shares @ amounts**2), moments.variances > 0
    with_amount, own = moments.covariances(amounts) / scales, moments.variances / scales**2
    with_score, covariance, variance, steps = np.zeros(len(own)), 0.0, 0.0, list[Step]()
    while spread and unused.any() and len(steps) != most:
        covariances = covariance + np.outer(with_amount, _SIGNS)
        variances = (variance + own)[:, None] + 2 * np.outer(with_score, _SIGNS)
        usable = unused[:, None] & (variances > _TIE * (variance + own)[:, None])
        values = np.where(usable, covariances / np.sqrt(np.where(usable, variances, 1)), 0) / spread
        j, way = divmod(int(np.argmax(values >= values.max() - _TIE)), 2)
        if values[j, way] - (steps[-1].correlation if steps else 0) < max(tolerance, _TIE):
            break
        covariance, variance, unused[j] = covariances[j, way], variances[j, way], False
        steps.append(Step(j, 1 - 2 * way, float(values[j, way]), float(covariance / variance)))
        with_score += _SIGNS[way] * moments.covariances(moments.centred(j) / scales[j]) / scales
    return steps
