"""Weight of evidence and information value, from counts.

A bin's weight of evidence is ln(its share of the events / its share of the non-events), so higher
means riskier. A bin that lacks one class gets half a row of it, and the same share of the other
class: the value stays finite, and keeps its sign. Every other bin is left exactly as counted.
"""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats


@kernel
def _evidence(
    events: float, others: float, all_events: float, all_others: float
) -> tuple[float, float]:
    if all_events <= 0 or all_others <= 0:
        return 0.0, 0.0
    share, other_share = events / all_events, others / all_others
    padding = 0.5 / all_events if events <= 0 else 0.5 / all_others if others <= 0 else 0.0
    woe = np.log((share + padding) / (other_share + padding))
    return woe, (share - other_share) * woe


@kernel
def bin_evidence(table: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Return each bin's WoE and IV: for the second of two classes, or for each against the rest."""
    n_bins, n_classes = table.shape
    first = 1 if n_classes == 2 else 0
    woe, value = np.empty((n_bins, n_classes - first)), np.empty((n_bins, n_classes - first))
    all_others = _others(totals)
    for i in range(n_bins):
        others = _others(table[i])
        for c in range(first, n_classes):
            pair = _evidence(table[i, c], others[c], totals[c], all_others[c])
            woe[i, c - first], value[i, c - first] = pair
    return woe, value


@kernel
def run_values(table: Floats, totals: Floats, least: float, min_events: float) -> Floats:
    """Return the IV of each run `table[i:j]` as one bin.

    It is -inf if the run weighs under `least`, or has under `min_events` of any class.
    """
    n_cells, n_classes = table.shape
    values = np.full((n_cells + 1, n_cells + 1), -np.inf)
    all_others, rest = _others(totals), np.empty((n_classes, n_cells))
    for i in range(n_cells):
        values[i, i + 1 :] = 0.0
        for c, others in enumerate(_others(table[i])):
            rest[c, i] = others
    for c in range(1 if n_classes == 2 else 0, n_classes):
        for i in range(n_cells):
            events, others = 0.0, 0.0
            for j in range(i, n_cells):
                events, others = events + table[j, c], others + rest[c, j]
                if events + others >= least and min(events, others) >= min_events:
                    values[i, j + 1] += _evidence(events, others, totals[c], all_others[c])[1]
                else:
                    values[i, j + 1] = -np.inf
    return values


@kernel
def run_deviances(table: Floats, totals: Floats, least: float, min_events: float) -> Floats:
    """Do as `run_values` for two classes, with each run's part of the likelihood-ratio test."""
    n_cells, shares = len(table), totals / (totals[0] + totals[1])
    values = np.full((n_cells + 1, n_cells + 1), -np.inf)
    for i in range(n_cells):
        events, others = 0.0, 0.0
        for j in range(i, n_cells):
            events, others = events + table[j, 1], others + table[j, 0]
            rows = events + others
            if rows >= least and min(events, others) >= min_events:
                value = events * np.log(events / (rows * shares[1])) if events else 0.0
                value += others * np.log(others / (rows * shares[0])) if others else 0.0
                values[i, j + 1] = 2 * max(value, 0.0)
    return values


@kernel
def _others(counts: Floats) -> Floats:
    """Return the sum of all counts but each. Subtracting from the total would lose small ones."""
    others, before, after = np.zeros(len(counts)), 0.0, 0.0
    for c in range(len(counts)):
        others[c] += before
        others[-1 - c] += after
        before, after = before + counts[c], after + counts[-1 - c]
    return others
