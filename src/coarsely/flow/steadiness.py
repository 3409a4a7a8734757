"""Tell whether a series drifts: whether its level or its volatility changes slowly."""

import numpy as np
from scipy.special import fdtrc

from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import Floats

_RUN = 8
_ALPHA = 0.005
_CLIP = 3.0


def drifts(values: Floats) -> bool:
    """Test whether long stretches of the series differ more than short ones do.

    What the previous value predicts is taken off first, so that plain memory is no drift. The
    errors, and their sizes, are summed over short runs. An analysis of variance then compares the
    runs between and within stretches, for stretches of 4, 16, 64... runs.
    """
    if len(values) < 8 * _RUN:
        return False
    sums, size = _error_sums(frozen(values, np.float64)), 4
    while (n_stretches := sums.shape[1] // size) >= 2:
        runs = sums[:, : n_stretches * size]
        runs = runs - runs.mean(axis=1, keepdims=True)
        between = (np.add.reduceat(runs, np.arange(n_stretches) * size, 1) ** 2).sum(axis=1) / size
        within = np.maximum(np.einsum("ij,ij->i", runs, runs) - between, 1e-9)
        freedom = n_stretches - 1, n_stretches * (size - 1)
        if fdtrc(*freedom, between * freedom[1] / (within * freedom[0])).min() < _ALPHA:
            return True
        size *= 4
    return False


@kernel
def _error_sums(values: Floats) -> Floats:
    """Sum the standardised errors of an AR(1) fit, and their sizes. Outliers are clipped."""
    mean, squares, products = values.mean(), 1e-300, 0.0
    for i in range(1, len(values)):
        squares += (values[i] - mean) ** 2
        products += (values[i] - mean) * (values[i - 1] - mean)
    slope = min(max(products / squares, -1.0), 1.0)
    scale = 1 / np.sqrt(squares / len(values) * max(1 - slope**2, 1e-12))
    sums = np.empty((2, (len(values) - 1) // _RUN))
    for run in range(sums.shape[1]):
        level = size = 0.0
        for i in range(np.uint64(run * _RUN), np.uint64((run + 1) * _RUN)):
            error = scale * (values[i + np.uint64(1)] - mean - slope * (values[i] - mean))
            error = min(max(error, -_CLIP), _CLIP)
            level, size = level + error, size + abs(error)
        sums[0, run], sums[1, run] = level, size
    return sums
