"""Which way an ordered column goes with the target, and a test of that trend by ranks."""

from dataclasses import replace

import numpy as np

from coarsely.binning.levels import is_rare
from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import Floats
from coarsely.counts.chi_square import log_tail
from coarsely.screening.independence import Independence
from coarsely.screening.levels import LevelCounts

_LEAST_EXPECTED = 5
_SIGNIFICANT = np.log(0.05)


@kernel
def rank_test(table: Floats) -> tuple[float, int, Floats]:
    """Return Kruskal and Wallis's H, its degrees of freedom, and each class's centred mean rank.

    The table has a row for each value, in order. For two classes H is the square of Mann and
    Whitney's z, and Cochran and Armitage's test of trend on mid-ranks.
    """
    (n_values, n_classes), total = table.shape, 0.0
    sizes, classes, means = np.zeros(n_values), np.zeros(n_classes), np.zeros(n_classes)
    for i in range(n_values):
        for c in range(n_classes):
            sizes[i], classes[c] = sizes[i] + table[i, c], classes[c] + table[i, c]
        total += sizes[i]
    below, whole, between, dof = 0.0, 0.0, 0.0, -1
    for i in range(n_values):
        rank = below + sizes[i] / 2 - total / 2
        below, whole = below + sizes[i], whole + sizes[i] * rank**2
        for c in range(n_classes):
            means[c] += rank * table[i, c]
    for c in range(n_classes):
        if classes[c] > 0:
            means[c] /= classes[c]
            between, dof = between + classes[c] * means[c] ** 2, dof + 1
    return max(total - 1, 0.0) * between / whole if whole else 0.0, dof, means


def by_trend(found: Independence, ordered: Floats) -> Independence:
    """Replace a test by that of a trend, unless the values are too few or too tied for its law."""
    sizes, classes = ordered.sum(axis=1), ordered.sum(axis=0)
    if found.unusable or np.count_nonzero(sizes) < 3 or np.count_nonzero(classes) < 2:
        return found
    if (1 - sizes.max() / sizes.sum()) * classes[classes > 0].min() < _LEAST_EXPECTED:
        return found
    statistic, dof, _ = rank_test(frozen(ordered, np.float64))
    return replace(
        found, statistic=statistic, dof=dof, log_p=log_tail(statistic, dof), test="trend"
    )


def direction(found: Independence, levels: LevelCounts, ordered: Floats | None, event: int) -> str:
    """Say how the event's rate goes with an ordered column, or at which level it is highest."""
    if ordered is not None:
        statistic, _, means = rank_test(frozen(ordered, np.float64))
        has_no_trend = found.dof > 1 and found.log_p < _SIGNIFICANT < log_tail(statistic, 1)
        if not has_no_trend and means[event] != 0:
            return "increasing" if means[event] > 0 else "decreasing"
    return f"highest at {name}" if (name := _highest(levels, event)) else ""


def _highest(levels: LevelCounts, event: int) -> str:
    """Name the level of the highest rate. A rare one would often be so by luck."""
    sizes = levels.table.sum(axis=1)
    common = np.flatnonzero((sizes > 0) & ~is_rare(np.append(sizes, 0)))
    rates = levels.table[common, event] / sizes[common]
    return levels.labels()[common[rates.argmax()]] if len(common) > 1 and np.ptp(rates) else ""
