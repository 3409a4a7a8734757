"""What a reviewer asks about each column: is it a leak, and why is it not on the card?"""

import math
import warnings
from collections.abc import Mapping

import numpy as np

from coarsely.binning.bins import ColumnBins, NumberBins
from coarsely.core.errors import CoarselyWarning
from coarsely.core.types import Name
from coarsely.counts.chi_square import expected_counts, log_tail, pearson
from coarsely.data.schema import Schema
from coarsely.points.printing import leak_text

CONSTANT = "constant: it has only one value, or only rare ones"
IDENTIFIER = "identifier: nearly every row has a value of its own"
UNRELATED = "no evidence that it is related to the target"
REDUNDANT = "related to the target, but adds too little to the lines on the card"

_LEAK_SEPARATION = 0.95
_LEAK_ROWS = 10


def find_leaks(schema: Schema, columns: Mapping[int, ColumnBins]) -> tuple[Name, ...]:
    """Name, and warn of, columns in which one split separates the classes almost fully."""
    leaks = tuple(schema.names[j] for j, bins in columns.items() if _separates(bins))
    if leaks:
        warnings.warn(leak_text(leaks), CoarselyWarning, stacklevel=3)
    return leaks


def _separates(bins: ColumnBins) -> bool:
    totals = bins.counts.sum(axis=0)
    gaps = bins.counts[:, 1] / totals[1] - bins.counts[:, 0] / totals[0]
    if isinstance(bins, NumberBins):
        below = gaps[: bins.n_bins].cumsum()
        apart = (np.abs(below) + np.abs(below[-1] - below)).max() + np.abs(
            gaps[bins.n_bins :]
        ).sum()
    else:
        apart = np.abs(gaps).sum()
    return bool(totals.min() >= _LEAK_ROWS and apart / 2 >= _LEAK_SEPARATION)


def why_unused(bins: ColumnBins, design_effect: float) -> str:
    """Judge a column by itself, from its counts in fine bins."""
    table = bins.counts / design_effect
    if np.count_nonzero(table.any(axis=1)) < 2:
        return CONSTANT
    if isinstance(bins, NumberBins):  # a few wide bins give the test more power
        starts = [*range(0, bins.n_bins, -(-bins.n_bins // 5)), *range(bins.n_bins, len(table))]
        table = np.add.reduceat(table, starts)
    table = table[table.any(axis=1)]
    statistic = pearson(table, expected_counts(table))
    related = len(table) > 1 and log_tail(statistic, len(table) - 1) < math.log(0.05)
    return REDUNDANT if related else UNRELATED
